//! Replaces a call whose result is a number by a constant.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, Role, Scalar};

/// A call that is a whole condition, or that is assigned or returned, usually has those operators' mutants.
pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::expressions(outline, |found| {
        let is_call = found.role == Role::Call || found.is_call && breadth != Breadth::Usual;
        is_call && found.scalar.is_some_and(|scalar| scalar != Scalar::Pointer)
    })
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    request.constants(["42", "0"])
}
