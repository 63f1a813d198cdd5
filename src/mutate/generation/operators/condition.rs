//! Forces a condition to hold, or not to.

use crate::mutate::generation::site::{Breadth, Replacement, Request, Site};
use crate::mutate::source::outline::{Outline, Role};

/// Without a condition that sets a variable, chance would decide the outcome.
pub fn sites(outline: &Outline, breadth: Breadth) -> Vec<Site> {
    Site::expressions(outline, |found| {
        matches!(found.role, Role::Condition | Role::LoopCondition)
            && !found.is_constant
            && !(found.sets_variable && breadth == Breadth::Usual)
    })
}

/// A loop that never ends would only cost time.
pub fn replacements(request: &mut Request) -> Vec<Replacement> {
    let is_loop = request.expression().is_some_and(|found| found.role == Role::LoopCondition);
    request.values(&request.truths()[..if is_loop { 1 } else { 2 }])
}
