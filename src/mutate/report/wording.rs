//! How reports quote code and name a mutant's edit.

use crate::mutate::mutant::{Mutant, Suggestion};
use crate::mutate::outcome::Mechanism;

pub fn short(code: &str) -> String {
    let words = code.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.chars().count() > 50 { words.chars().take(47).chain("...".chars()).collect() } else { words }
}

pub fn change(mutant: &Mutant) -> String {
    match (short(&mutant.original), short(&mutant.replacement)) {
        (original, new) if original.is_empty() => format!("inserting `{new}`"),
        (original, new) if new.is_empty() && original.len() == 1 => format!("removing `{original}`"),
        (original, new) if new.len() <= 1 && original.ends_with([';', '}', '.']) => {
            format!("deleting `{original}`")
        }
        (original, new) => format!("changing `{original}` to `{new}`"),
    }
}

pub fn mechanism(mechanism: Mechanism) -> &'static str {
    match mechanism {
        Mechanism::Overwritten => "the wrong value is overwritten here",
        Mechanism::BoundedUse => "it is bounded here, to what the right one gives",
        Mechanism::Rounding => "it is rounded away here",
        Mechanism::Logic => "it leads to the same decision here",
        Mechanism::MultipliedByZero => "it is multiplied by zero here",
        Mechanism::OutOfScope => "it goes out of scope here",
        Mechanism::RedundantStatement => "the state comes out the same with this statement or without",
        Mechanism::UnusedData => "nothing reads what is stored here",
        Mechanism::UnusedVariable => "nothing reads this variable",
        Mechanism::EmptyLoop => "this loop has nothing to do",
        Mechanism::Unknown => "the trace does not show where it vanishes",
    }
}

/// Says how a mutant ended, what it costs, and which result it last changes.
pub fn remarks(mutant: &Mutant) -> Vec<String> {
    let killers = mutant.killed_by.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    let ending = mutant.detail.iter().map(|detail| {
        if killers.is_empty() { detail.clone() } else { format!("killed by {killers}: {detail}") }
    });
    let output =
        mutant.output.iter().filter(|text| !text.is_empty()).map(|text| format!("it printed:\n{text}"));
    let costs = mutant.costs.iter().map(|cost| format!("it needs much more {cost}"));
    let result =
        mutant.suggestion.iter().filter_map(|Suggestion { test, function, original, mutant, .. }| {
            Some(format!(
                "in `{test}`, `{}` returns {} in place of {}",
                function.as_ref()?,
                mutant.as_ref()?,
                original.as_ref()?
            ))
        });
    ending.chain(output).chain(costs).chain(result).collect()
}

/// Gives the assertion that is known to kill a mutant.
pub fn advice(mutant: &Mutant) -> Option<String> {
    let assertion = mutant.suggestion.as_ref()?.assertion.as_ref()?;
    Some(format!("`{assertion}` kills it; `errflow mutate --suggestion {}` prints the patch", mutant.id))
}
