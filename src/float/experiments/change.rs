//! One difference between the results of two runs. This file is pure.

use crate::float::abi::{self, Precision};
use std::hash::{DefaultHasher, Hash, Hasher};

/// A source is a file that a run wrote, or the series of values at one output. It is the same in every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Source(u64);

impl Source {
    /// This stands for how the run ended.
    pub const ENDING: Self = Self(0);

    pub fn of(identity: &impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        identity.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// A spot is a place in the undisturbed run's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spot {
    pub source: Source,
    /// From 1 in a text, and otherwise 0.
    pub line: usize,
    /// Which number of the line or the series it is, or a number's offset in a binary file. `None` for all of it.
    pub number: Option<usize>,
}

impl Spot {
    pub fn all_of(source: Source) -> Self {
        Self { source, line: 0, number: None }
    }

    pub fn whole(self) -> Self {
        Self { number: None, ..self }
    }
}

/// A shift is a number that has another value in the second run.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub from: f64,
    pub to: f64,
    pub precision: Precision,
    /// The worth of the last digit that is shown, or 0 if all are.
    pub last_place: f64,
    /// That of the first number alone, which in a text may show fewer digits than the second.
    pub first_place: f64,
    /// For a value that the runtime recorded, the errors that the shadows gave it in the two runs.
    pub errors: Option<[f64; 2]>,
    pub is_integer: bool,
    /// Whether the words before it speak of a check.
    pub is_labelled: bool,
    /// Numbers that one statement printed, as far as a text shows, have this in common.
    pub column: Source,
}

impl Shift {
    pub fn new(from: f64, to: f64, precision: Precision) -> Self {
        let (last_place, first_place, errors, is_integer, is_labelled, column) = Default::default();
        Self { from, to, precision, last_place, first_place, errors, is_integer, is_labelled, column }
    }

    /// It is infinite between a finite number and another kind, and 0 below the range of normal numbers.
    pub fn distance(&self) -> f64 {
        let least =
            if self.precision == Precision::Single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        match (self.to - self.from).abs() {
            _ if self.from == self.to || self.from.is_nan() && self.to.is_nan() => 0.0,
            distance if distance < least => 0.0,
            distance if distance.is_finite() => distance,
            _ => f64::INFINITY,
        }
    }

    /// Gives a distance from the first value as a fraction of that.
    pub fn relative(&self, distance: f64) -> f64 {
        match distance / self.from.abs().max(distance) {
            _ if distance == 0.0 => 0.0,
            fraction if fraction.is_finite() => fraction,
            _ => 1.0,
        }
    }

    /// Whether a distance shows in the output and passes the threshold, which is the user's or the type's.
    pub fn is_beyond(&self, distance: f64, threshold: Option<f64>) -> bool {
        distance > self.last_place / 2.0
            && self.relative(distance) > threshold.unwrap_or(self.precision.threshold())
    }

    /// Whether it is more than rounding for print can make of any change at all.
    pub fn passes_last_place(&self) -> bool {
        self.is_integer || self.distance() > 1.5 * self.last_place
    }

    /// Whether it is as small as a residual, in both runs.
    pub fn is_slight(&self) -> bool {
        abi::is_slight(self.from.abs(), self.distance(), self.precision)
    }
}

/// This says how a spot differs.
#[derive(Clone, Debug)]
pub enum Difference {
    Shift(Shift),
    /// More than a number has changed. The text completes a sentence about the spot.
    Other(String),
    /// A binary file differs, and its numbers cannot be told.
    Opaque,
}

/// A change is a difference at a spot.
#[derive(Clone, Debug)]
pub struct Change {
    pub spot: Spot,
    pub difference: Difference,
}

impl Change {
    /// Gives what another run must show too, to repeat this change.
    pub fn outcome(&self) -> (Spot, Option<u64>) {
        (self.spot, self.shift().map(|shift| shift.to.to_bits()))
    }

    pub fn shift(&self) -> Option<&Shift> {
        if let Difference::Shift(shift) = &self.difference { Some(shift) } else { None }
    }

    /// Gives how much has changed: a fraction for a number, and infinity for anything else.
    pub fn size(&self) -> f64 {
        self.shift().map_or(f64::INFINITY, |shift| shift.relative(shift.distance()))
    }

    /// Whether the second run's result is another than the first's. Where shadows tell, the precise values
    /// must differ by more than the rounding error, which any small change would stir up.
    pub fn matters(&self, threshold: Option<f64>) -> bool {
        let Some(shift) = self.shift() else { return true };
        let is_more_than_noise = |[before, after]: [f64; 2]| {
            let precise = ((shift.to - shift.from) + (after - before)).abs();
            !precise.is_finite()
                || precise > before.abs().max(after.abs()) && shift.is_beyond(precise, threshold)
        };
        shift.is_beyond(shift.distance(), threshold) && shift.errors.is_none_or(is_more_than_noise)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matters(shift: Shift) -> bool {
        Change { spot: Spot::all_of(Source::ENDING), difference: Difference::Shift(shift) }.matters(None)
    }

    #[test]
    fn a_shift_matters_if_it_shows_and_passes_the_threshold() {
        let shift = |from, to| Shift::new(from, to, Precision::Double);
        assert!(matters(shift(1.0, 1.000001)) && matters(shift(0.0, 1e-40)) && matters(shift(1.0, f64::NAN)));
        assert!(
            !matters(shift(1.0, 1.000000001))
                && !matters(shift(0.0, 5e-324))
                && !matters(shift(f64::NAN, f64::NAN))
        );
        assert!(!matters(Shift { last_place: 1e-3, ..shift(1.0, 1.000001) }));
    }

    #[test]
    fn noise_that_another_path_stirs_up_is_no_effect() {
        let shift = |errors| Shift { errors: Some(errors), ..Shift::new(3e-16, 5e-16, Precision::Double) };
        assert!(!matters(shift([-3e-16, -5e-16])));
        assert!(matters(shift([1e-32, 0.0])));
    }
}
