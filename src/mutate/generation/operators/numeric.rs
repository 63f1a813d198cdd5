//! Replaces a number by -1, 0 or 1.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Number)
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.swaps("0 1, 1 0", &["-1", "0", "1"])
}
