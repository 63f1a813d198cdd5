//! Removes `!` or a minus sign, and negates a condition.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, Role, TokenKind};

pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    let signs = Site::tokens(outline, breadth, |token| match token.kind {
        TokenKind::Unary => outline.text[token.range.start] == b'-',
        kind => kind == TokenKind::Not,
    });
    // Other operators negate a condition that compares.
    let conditions = Site::expressions(outline, |found| {
        matches!(found.role, Role::Condition | Role::LoopCondition) && !found.is_logical && !found.is_constant
    });
    signs.into_iter().chain(conditions).collect()
}

pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    match request.expression() {
        Some(_) => Replacement::tame([format!("!({})", request.original())]),
        None => request.values(&[""]),
    }
}
