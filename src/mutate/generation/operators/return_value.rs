//! Replaces what a function returns by a constant.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, Role};

pub fn sites(outline: &Outline, _: Breadth) -> Vec<Site> {
    Site::expressions(outline, |found| {
        found.role == Role::Returned && found.scalar.is_some() && !found.is_constant
    })
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.constants(["0", "42"])
}
