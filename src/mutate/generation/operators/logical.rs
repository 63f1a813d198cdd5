//! Exchanges `&&` and `||`.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Logical)
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.swaps("&& ||, || &&", &["&&", "||"])
}
