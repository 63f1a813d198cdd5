//! Replaces a statement by `;`.

pub use crate::mutate::generation::site::statements as sites;
use crate::mutate::generation::site::{Replacement, Request};

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    Replacement::tame([format!(";{}", request.padding())])
}
