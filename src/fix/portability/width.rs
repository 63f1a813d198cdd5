//! Gives `long` one width: in a function's body or in the whole program, with its literals, limits, functions
//! and formats. This file is pure.

use super::repairs::Line;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::Text;
use crate::patch::{Draft, Edit};
use crate::syntax::tokens;
use memchr::memmem;
use regex::bytes::Regex;
use std::ops::Range;

/// A larger change of the whole program is no local repair.
const MOST_EDITS: usize = 60;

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

/// The same change in every file of the program, so that no declaration can disagree with another.
fn everywhere(line: &Line, files: &[Text], is_wide: bool, description: String) -> Option<Proposal> {
    let (mut draft, mut count) = (Draft::default(), 0);
    for Text { name, bytes } in files {
        let mut edits = edits(bytes, 0..bytes.len(), is_wide);
        count += edits.len();
        if let Some(first) = edits.first().filter(|_| !is_wide).map(|edit| edit.range.start) {
            // It goes before the first standard header, and so after any feature macros.
            let at = memmem::find(&bytes[..first], b"\n#include <").map_or(0, |end| end + 1);
            let ending = if memmem::find(bytes, b"\r\n").is_some() { "\r\n" } else { "\n" };
            let is_missing = memmem::find(&bytes[..first], b"<inttypes.h>").is_none();
            edits.extend(is_missing.then(|| Edit::insertion(at, format!("#include <inttypes.h>{ending}"))));
        }
        draft = draft.join(&Draft::of(name, bytes, edits)?)?;
    }
    let placed = line.proposal(Method::FixedWidth, description, vec![Edit::insertion(0, "")])?;
    (1..=MOST_EDITS).contains(&count).then_some(Proposal { edits: draft, ..placed })
}

pub fn propose(line: &Line, files: &[Text]) -> Vec<Option<Proposal>> {
    let (function, source, body) = (line.function, line.function.source, line.function.body().range.clone());
    // A mask of exactly 32 bits says that the code was written for such a `long`.
    let text = source.bytes(body.clone()).to_ascii_lowercase();
    let is_narrow =
        memmem::find(&text, b"0xffffffff").is_some() && memmem::find(&text, b"0xfffffffff").is_none();
    let with = |is_wide: bool| {
        let describe =
            |scope: &str| format!("give each `long` in {scope} {} bits", if is_wide { 64 } else { 32 });
        let mut own = edits(&source.text, body.clone(), is_wide);
        own.extend(function.include("inttypes.h").filter(|_| !is_wide && !own.is_empty()));
        [
            line.proposal(Method::FixedWidth, describe(&format!("`{}`", function.node.name)), own),
            everywhere(line, files, is_wide, describe("the program")),
        ]
    };
    [!is_narrow, is_narrow].into_iter().flat_map(with).collect()
}
