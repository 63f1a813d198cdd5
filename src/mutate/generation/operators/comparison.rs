//! Replaces a comparison operator by another.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{COMPARISONS, Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Comparison)
}

/// The usual ones move the boundary, and negate.
pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.swaps("< <= >=, <= < >, > >= <=, >= > <, == !=, != ==", &COMPARISONS)
}
