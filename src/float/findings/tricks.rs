//! The precision-specific operations that a run met, and the evidence for each. This file is pure.

use super::finding::{Pattern, Place, Trick};
use crate::float::abi::Observation;
use std::collections::BTreeMap;

/// Spells a constant as a power of two, or 1.5 times one, plus the remainder.
fn describe(constant: f64) -> String {
    let power = (constant.abs() * 1.1).log2().floor();
    let halves = (2.0 * constant.abs() / power.exp2()).round();
    let rest = constant.abs() - halves * (power - 1.0).exp2();
    let factor = if halves == 3.0 { "1.5 * " } else { "" };
    format!("{factor}2^{power}")
        + &if rest == 0.0 {
            String::new()
        } else {
            format!(" {} {}", if rest < 0.0 { '-' } else { '+' }, rest.abs())
        }
}

pub fn recognised(seen: &Observation, places: &BTreeMap<u64, Place>) -> Option<Trick> {
    let (place, begins) = (places.get(&seen.site)?.clone(), places.get(&seen.causes[0].site).cloned());
    (seen.verdict == crate::float::abi::Verdict::Trick as u32).then_some(())?;
    let constant = describe(seen.native[0]);
    let (pattern, evidence) = match (&*place.operation, &begins) {
        ("rounding", None) => {
            (Pattern::Rounding, format!("adds {constant} to round, and reads the sum's bits"))
        }
        ("rounding", Some(start)) if (&start.file, start.line) == (&place.file, place.line) => {
            (Pattern::Rounding, format!("adds and removes {constant} to round"))
        }
        ("rounding", Some(start)) => (
            Pattern::Rounding,
            format!("removes the {constant} that {}:{} adds to round", start.file, start.line),
        ),
        ("split", _) => {
            (Pattern::Split, format!("keeps a number's leading bits, by way of its product with {constant}"))
        }
        ("bits", _) => (Pattern::Bits, "makes a number from the edited bits of another".into()),
        _ => (Pattern::Marked, "errflow_trick_begin() marks it".into()),
    };
    Some(Trick { place, pattern, evidence, begins })
}

/// One for each place, in source order. An addition that a subtraction completes is not listed twice.
pub fn merge(mut tricks: Vec<Trick>) -> Vec<Trick> {
    let spot = |place: &Place| (place.file.clone(), place.line, place.column);
    let first_halves: Vec<_> = tricks.iter().filter_map(|trick| trick.begins.as_ref().map(spot)).collect();
    tricks.retain(|trick| {
        trick.pattern != Pattern::Rounding
            || trick.begins.is_some()
            || !first_halves.contains(&spot(&trick.place))
    });
    tricks.sort_by_key(|trick| (spot(&trick.place), trick.pattern, trick.begins.is_none()));
    tricks.dedup_by_key(|trick| (spot(&trick.place), trick.pattern));
    tricks
}

#[cfg(test)]
mod tests {
    #[test]
    fn constants_are_spelt_as_their_authors_think_of_them() {
        let spelt = [6755399441055744.0, 134217729.0, -16777216.0, 16777215.5].map(super::describe);
        assert_eq!(spelt, ["1.5 * 2^52", "2^27 + 1", "2^24", "2^24 - 0.5"]);
    }
}
