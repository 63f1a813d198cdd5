//! How reports quote code and name a mutant's edit.

use crate::mutate::mutant::Mutant;

pub fn short(code: &str) -> String {
    let words = code.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.chars().count() > 50 { words.chars().take(47).chain("...".chars()).collect() } else { words }
}

pub fn change(mutant: &Mutant) -> String {
    match (short(&mutant.original), short(&mutant.replacement)) {
        (original, new) if original.is_empty() => format!("inserting `{new}`"),
        (original, new) if new.len() <= 1 && original.ends_with([';', '}', '.']) => {
            format!("deleting `{original}`")
        }
        (original, new) => format!("changing `{original}` to `{new}`"),
    }
}
