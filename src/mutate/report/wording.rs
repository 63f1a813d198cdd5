//! How reports quote code and name a mutant's edit.

use crate::mutate::mutant::{Mutant, Suggestion};
use crate::mutate::outcome::Mechanism;

pub fn short(code: &str) -> String {
    let words = code.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.chars().count() > 50 { words.chars().take(47).chain("...".chars()).collect() } else { words }
}

/// Names a mutant's edit. Baselines know survivors by this text.
pub fn change(mutant: &Mutant) -> String {
    describe(short(&mutant.original), short(&mutant.replacement))
}

/// The same, but two long texts that start alike are quoted from where they differ.
pub fn telling_change(mutant @ Mutant { original, replacement, .. }: &Mutant) -> String {
    if original == replacement || short(original) != short(replacement) {
        return change(mutant);
    }
    let alike = original.chars().zip(replacement.chars()).take_while(|(one, other)| one == other).count();
    let rest =
        |code: &str| short(&format!("...{}", String::from_iter(code.chars().skip(alike.saturating_sub(15)))));
    describe(rest(original), rest(replacement))
}

/// Names the tests that run a survivor's code.
pub fn reach(mutant: &Mutant) -> Option<String> {
    let names: Vec<_> = mutant.reached_by.iter().take(3).map(|name| format!("`{name}`")).collect();
    let more = Some(mutant.reached_by.len() - names.len()).filter(|&more| more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    (!names.is_empty()).then(|| format!("it is reached by {}{more}", names.join(", ")))
}

fn describe(original: String, replacement: String) -> String {
    match (original, replacement) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::report::figures::tests::mutant;

    #[test]
    fn the_two_halves_of_a_long_change_never_read_the_same() {
        let [original, replacement] =
            ["first", "other"].map(|end| format!("f({}{end})", "argument, ".repeat(9)));
        let text = telling_change(&Mutant { original, replacement, ..mutant("masked", 1) });
        assert!(text.contains("first)`") && text.contains("other)`"), "{text}");
    }
}
