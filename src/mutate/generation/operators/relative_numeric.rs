//! Replaces a number by one that is near it.

pub use super::numeric::sites;
use crate::mutate::generation::site::{Breadth, Replacement, Request};

const CHANGES: [&str; 6] = ["+1", "-1", "/2", "*2", "*3/2", "*2/3"];

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    let number = request.original();
    let changes = match request.breadth {
        // `numeric` moves these two by one.
        Breadth::Usual if number == "0" || number == "1" => &[],
        Breadth::Usual => &CHANGES[..1],
        _ => &CHANGES,
    };
    // `0x1E+1` would be one token.
    let space = if number.ends_with(['e', 'E']) { " " } else { "" };
    Replacement::tame(changes.iter().map(|change| format!("({number}{space}{change})")))
}
