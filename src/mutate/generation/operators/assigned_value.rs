//! Replaces a number that is assigned, or that a variable starts with, by a constant.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, Role, Scalar};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::expressions(outline, |found| {
        let is_number = found.scalar.is_some_and(|scalar| scalar != Scalar::Pointer);
        found.role == Role::Assigned && is_number && !(found.is_constant && breadth == Breadth::Usual)
    })
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.constants(["42", "0"])
}
