//! Replaces a comparison operator by another.

use crate::mutate::generation::site::{Replacement, Request, Site};
use crate::mutate::source::outline::{COMPARISONS, Outline, TokenKind};

pub fn sites(outline: &Outline, _is_paper: bool) -> Vec<Site> {
    Site::tokens(outline, |token| token.kind == TokenKind::Comparison)
}

pub fn replacements(_: &mut Request) -> Vec<Replacement> {
    Replacement::tame(COMPARISONS)
}
