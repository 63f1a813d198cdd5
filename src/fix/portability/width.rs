//! Gives `long` one width: in a function's body, a declaration or the whole program, with its literals, limits,
//! functions and formats. This file is pure.

use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::{Source, Text};
use crate::patch::{Draft, Edit};
use crate::syntax::tokens;
use memchr::memmem;
use regex::bytes::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// A larger change of the whole program is no local repair.
const MOST_EDITS: usize = 60;

/// A mask or a rotation of exactly 32 bits says that the code was written for such a `long`.
static NARROW: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)0xf{8}[ul]*\b|>> *\(? *32 *-|\|[^;|]*>> *31\b").expect("the pattern is valid")
});
static GUARD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m-u)^#ifndef\b.*\n#define\b.*\n").expect("the pattern is valid"));

/// Names that follow `long`, each with those for 32 and for 64 bits.
const NAMES: [(&str, [&str; 2]); 9] = [
    ("LONG_MAX", ["INT32_MAX", "LLONG_MAX"]),
    ("LONG_MIN", ["INT32_MIN", "LLONG_MIN"]),
    ("ULONG_MAX", ["UINT32_MAX", "ULLONG_MAX"]),
    ("atol", ["atol", "atoll"]),
    ("strtol", ["strtol", "strtoll"]),
    ("strtoul", ["strtoul", "strtoull"]),
    ("labs", ["abs", "llabs"]),
    ("lround", ["lround", "llround"]),
    ("lrint", ["lrint", "llrint"]),
];

/// The edits for the formats in a string.
fn formats(text: &[u8], start: usize, is_wide: bool, is_scanned: bool) -> Vec<Edit> {
    let pattern = Regex::new(r"%%|%[-+ #0-9.*]*l[diouxX]").ok();
    let found = pattern.iter().flat_map(|pattern| pattern.find_iter(text)).filter(|found| found.len() > 2);
    let edit = |end: usize| match is_wide {
        true => Edit::insertion(start + end - 1, "l"),
        false => {
            let name =
                format!("\" {}{}32", if is_scanned { "SCN" } else { "PRI" }, char::from(text[end - 1]));
            let is_last = end + 1 == text.len();
            Edit::new(
                start + end - 2..start + end + usize::from(is_last),
                if is_last { name } else { name + " \"" },
            )
        }
    };
    found.map(|found| edit(found.end())).collect()
}

fn edits(code: &[u8], scope: Range<usize>, is_wide: bool) -> Vec<Edit> {
    let all: Vec<_> = tokens::split(code).into_iter().filter(|token| tokens::holds(&scope, token)).collect();
    let word = |index: usize| all.get(index).map_or(&[][..], |token| &code[token.clone()]);
    let (mut edits, mut index, mut is_scanned) = (Vec::new(), 0, false);
    while let Some(token) = all.get(index).cloned() {
        let is_specifier = |word: &[u8]| {
            ["long", "int", "signed", "unsigned", "double"].iter().any(|known| known.as_bytes() == word)
        };
        let specifiers: Vec<_> = (index..).map(word).take_while(|word| is_specifier(word)).collect();
        let (text, count) =
            (word(index), |name: &str| specifiers.iter().filter(|word| **word == name.as_bytes()).count());
        let suffix =
            text.len() - text.iter().rposition(|byte| !b"uUlL".contains(byte)).map_or(0, |last| last + 1);
        let els: Vec<_> = (token.end - suffix..token.end).filter(|&at| b"lL".contains(&code[at])).collect();
        is_scanned = text.ends_with(b"scanf") || is_scanned && text != b";";
        if count("long") == 1 && count("double") == 0 {
            let name = [["int32_t", "uint32_t"], ["long long", "unsigned long long"]][usize::from(is_wide)]
                [count("unsigned").min(1)];
            edits.push(Edit::new(token.start..all[index + specifiers.len() - 1].end, name));
        } else if text.starts_with(b"\"") {
            edits.extend(formats(text, token.start, is_wide, is_scanned));
        } else if let ([at], true) =
            (&els[..], text[0].is_ascii_digit() && !code[..token.start].ends_with(b"."))
        {
            let letter = char::from(code[*at]);
            edits.push(Edit::new(
                *at..at + 1,
                if is_wide { format!("{letter}{letter}") } else { String::new() },
            ));
        } else if let Some((_, names)) =
            NAMES.iter().find(|(name, names)| name.as_bytes() == text && names[usize::from(is_wide)] != *name)
        {
            edits.push(Edit::new(token, names[usize::from(is_wide)]));
        }
        index += specifiers.len().max(1);
    }
    edits
}

/// Includes the header for the new types, unless the file does before its first edit.
fn include(code: &[u8], edits: &[Edit]) -> Option<Edit> {
    let before = &code[..edits.first()?.range.start];
    // It goes before the first standard header, and so after any feature macros, or else within a header's guard.
    let guard = || Some(GUARD.find(before)?.end());
    let at = memmem::find(before, b"\n#include <").map(|end| end + 1).or_else(guard).unwrap_or(0);
    let ending = if memmem::find(code, b"\r\n").is_some() { "\r\n" } else { "\n" };
    let is_missing = memmem::find(before, b"<inttypes.h>").is_none();
    is_missing.then(|| Edit::insertion(at, format!("#include <inttypes.h>{ending}")))
}

/// The same change in every file of the program, so that no declaration can disagree with another.
fn everywhere(files: &[Text], is_wide: bool) -> Option<Draft> {
    let (mut draft, mut count) = (Draft::default(), 0);
    for Text { name, bytes } in files {
        let mut edits = edits(bytes, 0..bytes.len(), is_wide);
        count += edits.len();
        edits.extend(include(bytes, &edits).filter(|_| !is_wide));
        draft = draft.join(&Draft::of(name, bytes, edits)?)?;
    }
    (1..=MOST_EDITS).contains(&count).then_some(draft)
}

/// `line` is the cause's, which may be in a function or declare a type or a global.
pub fn propose(source: &Source, line: Range<usize>, files: &[Text]) -> Vec<Proposal> {
    let (function, start) = (source.function_at(line.clone()), line.start + source.margin(line.start).len());
    let (scope, name) = match &function {
        Some(function) => (function.body().range.clone(), format!("`{}`", function.node.name)),
        None => (line, "this declaration".into()),
    };
    let is_narrow = match function {
        Some(_) => NARROW.is_match(source.bytes(scope.clone())),
        None => files.iter().any(|file| NARROW.is_match(&file.bytes)),
    };
    let with = |is_wide: bool| {
        let proposal = |scope: &str, edits| {
            let description = format!("give each `long` in {scope} {} bits", if is_wide { 64 } else { 32 });
            Proposal::new(Method::FixedWidth, description, source, start, edits)
        };
        let mut own = edits(&source.text, scope.clone(), is_wide);
        let header = match &function {
            Some(function) => function.include("inttypes.h"),
            None => include(&source.text, &own),
        };
        own.extend(header.filter(|_| !is_wide && !own.is_empty()));
        let placed = proposal("the program", vec![Edit::insertion(0, "")]);
        let whole =
            placed.zip(everywhere(files, is_wide)).map(|(placed, edits)| Proposal { edits, ..placed });
        [proposal(&name, own), whole]
    };
    [!is_narrow, is_narrow].into_iter().flat_map(with).flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_or_a_rotation_of_32_bits_tells_the_width_that_was_meant() {
        let narrow = ["x & 0xFFFFFFFFUL", "x << n | x >> (32 - n)", "x << 1 | x >> 31"];
        assert!(narrow.iter().all(|code| NARROW.is_match(code.as_bytes())));
        assert!(
            !["x & 0xfffffffff", "x >> 32", "32 - n"].iter().any(|code| NARROW.is_match(code.as_bytes()))
        );
    }
}
