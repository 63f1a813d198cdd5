//! Puts a copy of a statement between two others.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::Outline;

pub fn sites(outline: &Outline, _: Breadth) -> Vec<Site> {
    outline.gaps.iter().map(|&(at, surroundings)| Site { range: at..at, surroundings }).collect()
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.copies(|code| format!("{code} "))
}
