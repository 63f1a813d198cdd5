//! Replaces a bitwise operator by another, and removes `~`.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Bitwise)
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    if request.original() == "~" {
        request.values(&[""])
    } else {
        request.swaps("& |, | &, ^ |", &["&", "|", "^"])
    }
}
