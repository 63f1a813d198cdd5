//! Decides whether what a patch changed in the results is only what was wrong. This file is pure.

use super::findings::{Finding, Report};
use crate::float::document::{Kind, Sample};
use crate::judge::numbers::{Piece, Printed, pieces};

/// What the findings that a patch has changed allow it to do to the results.
pub struct Allowance {
    /// Any number may change by this much.
    pub threshold: f64,
    /// So many numbers may change by more, since they were wrong or mere noise.
    pub numbers: u64,
    /// How much taking a decision the other way may change; infinite if that may be anything.
    pub by_flips: f64,
    /// Each wrong value with the one that should take its place.
    pub expected: Vec<[f64; 2]>,
}

impl Allowance {
    /// For a patch that has turned the `original` report into `patched`.
    pub fn new(original: &Report, patched: &Report, threshold: f64) -> Self {
        let is_changed = |old: &&Finding| {
            !patched.findings.iter().any(|new| {
                new.is_like(old) && new.count == old.count && new.native.0.to_bits() == old.native.0.to_bits()
            })
        };
        let changed: Vec<_> = original.findings.iter().filter(is_changed).collect();
        let excused = original.notes.iter().chain(&original.suppressed);
        let reach = |finding: &&Finding| match &finding.effect {
            _ if finding.kind == Kind::Output => 0.0,
            Some(effect) if finding.is_decision() => effect.change.0,
            _ => f64::INFINITY,
        };
        let is_sure = |old: &&&Finding| {
            let is_gone = !patched.findings.iter().any(|new| new.is_like(old));
            old.kind == Kind::Output
                && is_gone
                && !old.follows_flip
                && old.doubt.is_none()
                && old.precise.0.is_normal()
        };
        Self {
            threshold,
            numbers: changed
                .iter()
                .copied()
                .chain(excused)
                .filter(|finding| finding.kind == Kind::Output)
                .fold(0, |sum, finding| sum.saturating_add(finding.count)),
            by_flips: changed.iter().map(reach).fold(0.0, f64::max),
            expected: changed.iter().filter(is_sure).map(|old| [old.native.0, old.precise.0]).collect(),
        }
    }
}

/// The numbers of the original that a patch has moved, and where the wrong ones went.
pub struct Tally<'a> {
    allowance: &'a Allowance,
    moved: u64,
    /// For each expected value, whether its wrong one was printed, and whether the right one then was.
    sightings: Vec<(bool, bool)>,
}

fn is_near(printed: Printed, value: f64, share: f64) -> bool {
    printed.shows(value)
        || (printed.value - value).abs() <= share * value.abs().max(printed.value.abs()) + printed.last_place
}

impl<'a> Tally<'a> {
    pub fn new(allowance: &'a Allowance) -> Self {
        Self { allowance, moved: 0, sightings: vec![(false, false); allowance.expected.len()] }
    }

    /// Compares a patched text with the original's. A second run of that shows what varies anyway, such as a time.
    pub fn compare(&mut self, name: &str, [first, second, patched]: [&[u8]; 3]) -> Result<(), String> {
        let Allowance { threshold, by_flips, expected, .. } = self.allowance;
        let lines = |text| <[u8]>::split(text, |&byte| byte == b'\n');
        let reshaped = |what: String| if by_flips.is_infinite() { Ok(()) } else { Err(what) };
        if lines(first).count() != lines(patched).count() {
            return reshaped(format!("{name} then has another number of lines"));
        }
        let again = lines(second).chain(std::iter::repeat(&[][..]));
        for (((old, again), new), number) in lines(first).zip(again).zip(lines(patched)).zip(1..) {
            if old == new && expected.is_empty() {
                continue;
            }
            let [old, again, new] = [old, again, new].map(|line| pieces(line).collect::<Vec<_>>());
            let is_alike = |one: &[Piece], other: &[Piece]| {
                one.len() == other.len()
                    && one.iter().zip(other).all(|pair| match pair {
                        (Piece::Text(one), Piece::Text(other)) => one == other,
                        pair => matches!(pair, (Piece::Number(_), Piece::Number(_))),
                    })
            };
            if !is_alike(&old, &again) {
                continue;
            } else if !is_alike(&old, &new) {
                reshaped(format!("line {number} of {name} then changes in more than its numbers"))?;
                continue;
            }
            for pieces in old.iter().zip(&again).zip(&new) {
                let ((&Piece::Number(old), &Piece::Number(again)), &Piece::Number(new)) = pieces else {
                    continue;
                };
                // With a few digits, many a value looks like the wrong one.
                for ([wrong, right], seen) in
                    expected.iter().zip(&mut self.sightings).filter(|_| !old.is_integer || old.value == 0.0)
                {
                    let is_it = old.shows(*wrong) && (old.digits() > 3 || old != new);
                    *seen = (seen.0 || is_it, seen.1 || is_it && is_near(new, *right, 2.0 * threshold));
                }
                let is_steady = old.value.to_bits() == again.value.to_bits();
                let rounding =
                    if old.is_integer && new.is_integer { 0.0 } else { old.last_place.min(new.last_place) };
                let is_explained = by_flips.is_infinite()
                    || is_near(
                        Printed { last_place: rounding, ..new },
                        old.value,
                        threshold + 1.1 * by_flips,
                    );
                self.moved += u64::from(is_steady && !is_explained);
            }
        }
        Ok(())
    }

    pub fn conclude(self) -> Result<(), String> {
        let missed = self
            .sightings
            .iter()
            .zip(&self.allowance.expected)
            .find(|((was_wrong, is_right), _)| *was_wrong && !is_right);
        match missed {
            Some((_, [_, right])) => {
                Err(format!("the program then does not print the precise value, {right:e}"))
            }
            None if self.moved > self.allowance.numbers => {
                Err("outputs that were right then change beyond the threshold".into())
            }
            None => Ok(()),
        }
    }
}

/// A function's results that were right must stay as they were. The shadow cannot vouch for a call that left
/// the range of its type, and it follows a flipped decision the wrong way.
pub fn compare_samples(original: &[Sample], patched: &[Sample], allowance: &Allowance) -> Result<(), String> {
    let &Allowance { threshold, by_flips, .. } = allowance;
    for (old, new) in original.iter().zip(patched).filter(|_| by_flips.is_finite()) {
        let is_accurate = old.relative_error.is_some_and(|error| error <= threshold);
        let was_right = is_accurate && old.native.0.is_normal() && !old.out_of_range;
        let is_same =
            (new.native.0 - old.native.0).abs() <= (3.0 * threshold + 1.1 * by_flips) * old.native.0.abs();
        if old.args == new.args && old.result == new.result && was_right && !is_same {
            let arguments = serde_json::json!(old.args);
            return Err(format!("the result for {arguments}, which was right, then changes"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(by_flips: f64, patched: &str) -> bool {
        let allowance = Allowance { threshold: 1e-8, numbers: 1, by_flips, expected: vec![[0.49343, 0.5]] };
        let mut tally = Tally::new(&allowance);
        let texts = ["x 0.49343 y 2.5000 n 7 took 31", "x 0.49343 y 2.5000 n 7 took 35", patched];
        tally.compare("stdout", texts.map(str::as_bytes)).and_then(|()| tally.conclude()).is_ok()
    }

    #[test]
    fn only_what_was_wrong_may_change_and_only_to_what_is_right() {
        assert!(verdict(0.0, "x 0.50000 y 2.5000 n 7 took 99"));
        assert!(!verdict(0.0, "x 0.60000 y 2.5000 n 7 took 31"));
        assert!(!verdict(0.0, "x 0.50000 y 2.6000 n 7 took 31"));
        assert!(!verdict(0.0, "x 0.50000 y 2.5000 n 8 took 31"));
        assert!(!verdict(0.0, "x 0.50000 z 2.5000 n 7 took 31"));
    }

    #[test]
    fn a_sample_may_change_only_if_it_was_not_surely_right() {
        let sample = |native: f64, error: f64, out_of_range: bool| {
            let fields = serde_json::json!({
                "args": [1], "native": native, "shadow": "", "relative_error": error, "out_of_range": out_of_range
            });
            [serde_json::from_value::<Sample>(fields).unwrap()]
        };
        let may_change = |error, out_of_range, by_flips| {
            let allowance = Allowance { threshold: 1e-8, numbers: 0, by_flips, expected: Vec::new() };
            compare_samples(&sample(1.0, error, out_of_range), &sample(1.1, 0.0, false), &allowance).is_ok()
        };
        assert!(!may_change(0.0, false, 0.0) && !may_change(0.0, false, 0.01));
        assert!(may_change(0.1, false, 0.0) && may_change(0.0, true, 0.0) && may_change(0.0, false, 0.1));
    }

    #[test]
    fn a_decision_may_change_the_result_as_much_as_steering_it_did() {
        assert!(verdict(0.15, "x 0.50000 y 2.5000 n 6 took 31"));
        assert!(!verdict(0.15, "x 0.50000 y 1.5000 n 3 took 31"));
    }
}
