//! What a form should give at a point, and how wrong it may be there.

use super::Problem;
use super::drawing::Zone;
use crate::formula::numeric::native::evaluate_noisy;
use crate::formula::numeric::oracle::exact;
use crate::formula::{Expr, Mpfr, Precision};

/// A form is notably worse if it has this many more wrong bits than the original, and more than `FEW`.
const NOTABLY: f64 = 3.0;
const FEW: f64 = 5.0;

/// What a form must give at a point.
#[derive(Clone, Copy)]
enum Truth {
    Value(f64),
    /// The original gives this infinity by an overflow so large that the true value is not known.
    Beyond(f64),
    /// This operand is NaN, and so must be the result of a form that uses it.
    Poisoned(usize),
}

/// A point, with the original's accuracy there.
pub struct Sample {
    pub point: Vec<f64>,
    pub zone: Zone,
    truth: Truth,
    /// The original's wrong bits.
    pub error: f64,
    /// More wrong bits than this are notably worse.
    pub tolerated: f64,
    /// The precision that the exact value took, if that is a finite number.
    pub bits: Option<u32>,
}

/// Measures forms against one formula.
pub struct Judge<'a> {
    pub mpfr: Mpfr,
    pub formula: &'a Expr,
    pub precision: Precision,
    /// How many bits may be wrong at home.
    pub goal: f64,
}

impl<'a> Judge<'a> {
    pub fn new(mpfr: Mpfr, &Problem { formula, precision, tolerance, .. }: &Problem<'a>) -> Self {
        Self {
            mpfr,
            formula,
            precision,
            goal: ((tolerance / precision.epsilon()).log2() - 1.0).clamp(2.0, FEW),
        }
    }

    pub fn sample(&self, zone: Zone, points: Vec<Vec<f64>>) -> Vec<Sample> {
        points.into_iter().filter_map(|point| self.sample_at(zone, point)).collect()
    }

    /// Gives `None` where any result will do.
    pub fn sample_at(&self, zone: Zone, point: Vec<f64>) -> Option<Sample> {
        let (precision, original) = (self.precision, evaluate_noisy(self.formula, &point, self.precision));
        let exact = exact(self.mpfr, self.formula, &point);
        let value = exact.as_ref().map_or(original.value, |exact| precision.round(exact.value));
        let is_known = exact.as_ref().is_some_and(|exact| !exact.is_saturated);
        let is_landmark = |value: &f64| zone == Zone::Special || *value == 0.0 || value.is_infinite();
        let truth = match point.iter().position(|operand| operand.is_nan()) {
            Some(index) if original.value.is_nan() => Truth::Poisoned(index),
            _ if !is_known && original.value.is_infinite() => Truth::Beyond(original.value),
            // A form may give the limit where the original has 0/0, but must not hide an argument out of its domain.
            _ if value.is_nan()
                && (!is_known || !original.value.is_nan() || point.iter().any(is_landmark)) =>
            {
                return None;
            }
            // At a pole, the sign of a zero decides that of the infinity, and no program relies on it.
            _ if value.is_infinite()
                && point.iter().any(|operand| *operand == 0.0 && operand.is_sign_negative()) =>
            {
                return None;
            }
            _ => Truth::Value(value),
        };
        let bits = exact.filter(|_| is_known && value.is_finite()).map(|exact| exact.bits);
        let mut sample = Sample { point, zone, truth, error: 0.0, tolerated: 0.0, bits };
        sample.error = self.error(&sample, original.value);
        // The original's roundings may have been lucky at this very point. At a landmark that is no luck.
        let usual = if zone == Zone::Special {
            0.0
        } else {
            (original.noise.log2() - 2.0).clamp(0.0, precision.bits())
        };
        sample.tolerated = (sample.error.max(usual) + NOTABLY).max(FEW);
        Some(sample)
    }

    /// How many bits of a form's value are wrong.
    pub fn error(&self, sample: &Sample, value: f64) -> f64 {
        let exact = match sample.truth {
            Truth::Value(exact) => exact,
            Truth::Beyond(_) if value.is_finite() => value,
            Truth::Beyond(infinity) => infinity,
            Truth::Poisoned(_) => f64::NAN,
        };
        self.precision.wrong_bits(value, exact)
    }

    /// The same, but a form need not pass on the NaN of an operand that has cancelled out of it.
    pub fn error_of(&self, sample: &Sample, value: f64, uses: impl FnOnce(&Expr) -> bool) -> f64 {
        match sample.truth {
            Truth::Poisoned(index) if !uses(&Expr::variable(index)) => 0.0,
            _ => self.error(sample, value),
        }
    }
}
