//! Replaces an arithmetic operator by another.

use crate::mutate::generation::site::{Replacement, Request, Site};
use crate::mutate::source::outline::{ARITHMETIC, Outline, TokenKind};

/// The published study also mutates signs and dereferences, and leaves `%` alone.
pub fn sites(outline: &Outline, is_paper: bool) -> Vec<Site> {
    Site::tokens(outline, |token| match token.kind {
        TokenKind::Arithmetic => !is_paper || outline.text[token.range.start] != b'%',
        kind => is_paper && kind == TokenKind::Unary,
    })
}

pub fn replacements(_: &mut Request) -> Vec<Replacement> {
    Replacement::tame(ARITHMETIC)
}
