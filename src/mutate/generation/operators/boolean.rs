//! Exchanges `true` and `false`.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Boolean)
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.swaps("true false, false true", &["true", "false"])
}
