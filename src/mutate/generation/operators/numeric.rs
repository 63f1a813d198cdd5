//! Replaces a number by -1, 0 or 1.

use crate::mutate::generation::site::{Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, _is_paper: bool) -> Vec<Site> {
    Site::tokens(outline, |token| token.kind == TokenKind::Number)
}

pub fn replacements(_: &mut Request) -> Vec<Replacement> {
    Replacement::tame(["-1", "0", "1"])
}
