//! Replaces a number by one that is near it.

pub use super::numeric::sites;
use crate::mutate::generation::site::{Replacement, Request};

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    let number = request.original();
    // `0x1E+1` would be one token.
    let space = if number.ends_with(['e', 'E']) { " " } else { "" };
    Replacement::tame(
        ["+1", "-1", "/2", "*2", "*3/2", "*2/3"].map(|change| format!("({number}{space}{change})")),
    )
}
