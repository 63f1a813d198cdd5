//! Replaces an arithmetic operator by another.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{ARITHMETIC, Outline, TokenKind};

/// The published study also mutates signs and dereferences, and leaves `%` alone.
pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    let is_paper = breadth == Breadth::Paper;
    Site::tokens(outline, breadth, |token| match token.kind {
        TokenKind::Arithmetic => !is_paper || outline.text[token.range.start] != b'%',
        kind => is_paper && kind == TokenKind::Unary,
    })
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.swaps("+ -, - +, * /, / *, % /", &ARITHMETIC)
}
