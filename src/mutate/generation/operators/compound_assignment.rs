//! Replaces a compound assignment by its opposite, or by a plain one.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::tokens(outline, breadth, |token| token.kind == TokenKind::Compound)
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    let mut all =
        request.opposites("+= -=, -= +=, *= /=, /= *=, %= /=, &= |=, |= &=, ^= |=, <<= >>=, >>= <<=");
    all.extend(Replacement::tame((request.breadth != Breadth::Usual).then_some("=")));
    all
}
