//! Replaces a statement by a copy of another.

pub use crate::mutate::generation::site::statements as sites;
use crate::mutate::generation::site::{Replacement, Request};
use crate::syntax::tokens::next_token;

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    let (text, padding) = (&request.outline().text, request.padding());
    let is_before_else = text[next_token(text, request.site.range.end)..].starts_with(b"else");
    // A bare `if` would take the `else` that follows its new place.
    request.copies(|code| match is_before_else && code.contains("if") {
        true => format!("{{ {code} }}{padding}"),
        false => format!("{code}{padding}"),
    })
}
