//! Gives `long` one width: in a function's body or in the whole file, with its literals, limits, functions
//! and formats. This file is pure.

use super::repairs::Line;
use crate::fix::proposal::Proposal;
use crate::fix::results::Method;
use crate::fix::source::Source;
use crate::patch::Edit;
use crate::syntax::{Kind, Node, tokens};
use regex::bytes::Regex;
use std::ops::Range;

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

fn edits(source: &Source, scope: Range<usize>, is_wide: bool) -> Vec<Edit> {
    let all: Vec<_> =
        tokens::split(&source.text).into_iter().filter(|token| tokens::holds(&scope, token)).collect();
    let word = |index: usize| all.get(index).map_or(&[][..], |token| source.bytes(token.clone()));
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
        let els: Vec<_> =
            (token.end - suffix..token.end).filter(|&at| b"lL".contains(&source.text[at])).collect();
        is_scanned = text.ends_with(b"scanf") || is_scanned && text != b";";
        if count("long") == 1 && count("double") == 0 {
            let name = [["int32_t", "uint32_t"], ["long long", "unsigned long long"]][usize::from(is_wide)]
                [count("unsigned").min(1)];
            edits.push(Edit::new(token.start..all[index + specifiers.len() - 1].end, name));
        } else if text.starts_with(b"\"") {
            edits.extend(formats(text, token.start, is_wide, is_scanned));
        } else if let ([at], true) =
            (&els[..], text[0].is_ascii_digit() && !source.text[..token.start].ends_with(b"."))
        {
            let letter = char::from(source.text[*at]);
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

pub fn propose(line: &Line) -> Vec<Option<Proposal>> {
    let (function, source) = (line.function, line.function.source);
    let mentions = |range: Range<usize>, word: &str| {
        memchr::memmem::find(&source.bytes(range).to_ascii_lowercase(), word.as_bytes()).is_some()
    };
    // Other files may declare these for themselves, and would then disagree in silence.
    let is_exported = |node: &Node| {
        let head = node.range.start
            ..node
                .children
                .last()
                .filter(|body| body.kind == Kind::Block)
                .map_or(node.range.end, |body| body.range.start);
        let is_object = matches!(node.kind, Kind::Function | Kind::Static);
        is_object && mentions(head.clone(), "long") && !mentions(head, "static")
    };
    let is_closed = !source.name.ends_with(".h") && !source.tree.declarations.iter().any(is_exported)
        || source.has("main(") && !source.has("#include \"");
    // A mask of exactly 32 bits says that the code was written for such a `long`.
    let body = function.body().range.clone();
    let is_narrow = mentions(body.clone(), "0xffffffff") && !mentions(body.clone(), "0xfffffffff");
    let scopes = [(body, format!("`{}`", function.node.name))]
        .into_iter()
        .chain(is_closed.then(|| (0..source.text.len(), source.name.clone())));
    let with = |(scope, name): &(Range<usize>, String), is_wide: bool| {
        let mut edits = edits(source, scope.clone(), is_wide);
        let first = source.function_at(scope.clone())?;
        let header = first.include("inttypes.h").filter(|header| {
            !is_wide && edits.first().is_some_and(|edit| header.range.start <= edit.range.start)
        });
        edits.splice(0..0, header);
        line.proposal(
            Method::FixedWidth,
            format!("give each `long` in {name} {} bits", if is_wide { 64 } else { 32 }),
            edits,
        )
    };
    let scopes: Vec<_> = scopes.collect();
    [!is_narrow, is_narrow]
        .into_iter()
        .flat_map(|is_wide| scopes.iter().map(move |scope| (scope, is_wide)))
        .map(|(scope, is_wide)| with(scope, is_wide))
        .collect()
}
