//! The exact value of a formula. The precision rises until a running bound on the error is small,
//! since two precisions that agree may both have lost everything.

use super::condition::{Magnitude, gains};
use super::mpfr::{Big, Mpfr};
use crate::formula::{Expr, Term};

const PRECISIONS: [u32; 5] = [128, 384, 1216, 2432, 4608];
/// The bound on the result's relative error must be below this power of two.
const ENOUGH: f64 = -64.0;
/// Above this power of two, an operand is too wrong for a bound of the first order.
const LINEAR: f64 = -20.0;

/// The value of a formula at a point.
pub struct Exact {
    /// The nearest double.
    pub value: f64,
    /// The precision that it took.
    pub bits: u32,
    /// Whether a part left even MPFR's range, so that the value may be wrong.
    pub is_saturated: bool,
}

struct Bounded {
    value: Big,
    magnitude: Magnitude,
    /// The binary logarithm of its relative error.
    error: f64,
}

struct Attempt<'a> {
    mpfr: Mpfr,
    point: &'a [f64],
    bits: u32,
    is_saturated: bool,
}

impl Attempt<'_> {
    /// Gives `None` if the precision is too low.
    fn evaluate(&mut self, expr: &Expr) -> Option<Bounded> {
        let operands =
            expr.operands().iter().map(|operand| self.evaluate(operand)).collect::<Option<Vec<_>>>()?;
        let value = match expr.term() {
            Term::Variable(index) => self.mpfr.real(self.point[*index]),
            Term::Number(number) => self.mpfr.rational(number, self.bits),
            Term::Apply(op, _) => self.mpfr.apply(
                *op,
                &Vec::from_iter(operands.iter().map(|operand| &operand.value)),
                self.bits,
            ),
        };
        let magnitude = value.magnitude();
        let mut error = if value.is_rounded { -f64::from(self.bits) } else { f64::NEG_INFINITY };
        if value.is_rounded && !value.is_regular() {
            self.is_saturated = true;
        } else if let Some(op) = expr.op().filter(|_| !self.is_saturated) {
            let sizes = [0, 1, 2].map(|index| operands.get(index).map(|it| it.magnitude).unwrap_or_default());
            for (operand, gain) in operands.iter().zip(gains(op, sizes, magnitude)) {
                // `max` passes over the NaN that an exact operand with an infinite gain gives.
                error = error.max(operand.error + gain + 1.0);
            }
        }
        // What has cancelled to nothing even at the highest precision is taken to be zero.
        if Some(&self.bits) == PRECISIONS.last() && !value.is_regular() {
            error = f64::NEG_INFINITY;
        }
        (error < LINEAR).then_some(Bounded { value, magnitude, error })
    }
}

/// Gives `None` if no precision is enough.
pub fn exact(mpfr: Mpfr, expr: &Expr, point: &[f64]) -> Option<Exact> {
    PRECISIONS.into_iter().find_map(|bits| {
        let mut attempt = Attempt { mpfr, point, bits, is_saturated: false };
        let result = attempt.evaluate(expr).filter(|result| result.error < ENOUGH)?;
        Some(Exact { value: result.magnitude.value, bits, is_saturated: attempt.is_saturated })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::text::template;

    fn at(text: &str, x: f64) -> Exact {
        exact(Mpfr::load().unwrap(), &template(text), &[x]).unwrap()
    }

    #[test]
    fn the_precision_rises_until_a_cancellation_leaves_enough() {
        assert_eq!(at("(a + 1) - a", 1e300).value, 1.0);
        assert_eq!(at("log(1 + a)", 1e-300).value, 1e-300);
        assert_eq!(at("a * a / a", 1e300).bits, PRECISIONS[0]);
    }

    #[test]
    fn what_is_undefined_or_beyond_all_range_is_told() {
        assert!(at("sqrt(a)", -1.0).value.is_nan());
        assert!(at("log(exp(a))", 1e300).is_saturated && !at("log(exp(a))", 1e3).is_saturated);
    }
}
