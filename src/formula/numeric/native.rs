//! Evaluates a formula as compiled C does, with the system's libm.

use super::condition::{Magnitude, gains};
use crate::formula::{Expr, Op, Term};
use std::{collections::HashMap, rc::Rc};

/// The type in which a formula is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    /// The precision of the C type with this name.
    pub fn of(name: &str) -> Option<Self> {
        [Self::Single, Self::Double].into_iter().find(|precision| precision.name() == name)
    }

    pub fn name(self) -> &'static str {
        ["float", "double"][self as usize]
    }

    pub fn bits(self) -> f64 {
        [24.0, 53.0][self as usize]
    }

    /// The gap between 1 and the next number.
    pub fn epsilon(self) -> f64 {
        [f32::EPSILON.into(), f64::EPSILON][self as usize]
    }

    pub fn largest(self) -> f64 {
        [f32::MAX.into(), f64::MAX][self as usize]
    }

    /// The smallest positive number, which is subnormal.
    pub fn smallest(self) -> f64 {
        [f32::from_bits(1).into(), f64::from_bits(1)][self as usize]
    }

    pub fn round(self, value: f64) -> f64 {
        if self == Self::Single { (value as f32).into() } else { value }
    }

    /// How many bits of a value are wrong. One that is wrongly infinite or NaN is worse than any number.
    pub fn wrong_bits(self, value: f64, exact: f64) -> f64 {
        if value == exact || value.is_nan() && exact.is_nan() {
            return 0.0;
        } else if !value.is_finite() || !exact.is_finite() {
            return self.bits() + 8.0;
        }
        let last_place = (exact.abs() * self.epsilon()).max(self.smallest());
        (1.0 + (value - exact).abs() / last_place).log2().min(self.bits())
    }
}

/// Declares libm's functions for both types, and defines [`apply`] by them.
macro_rules! libm {
    ($($op:ident $double:ident $single:ident ($($operand:ident $index:literal),*))*) => {
        unsafe extern "C" {$(
            safe fn $double($($operand: f64),*) -> f64;
            safe fn $single($($operand: f32),*) -> f32;
        )*}

        fn apply(op: Op, operands: [f64; 3], precision: Precision) -> f64 {
            let ([a, b, _], is_single) = (operands, precision == Precision::Single);
            // A double has so many more bits than a float that rounding these twice changes nothing.
            precision.round(match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div => a / b,
                Op::Neg => -a,
                $(
                    Op::$op if is_single => $single($(operands[$index] as f32),*).into(),
                    Op::$op => $double($(operands[$index]),*),
                )*
            })
        }
    };
}

libm! {
    Fabs fabs fabsf (a 0) Sqrt sqrt sqrtf (a 0) Cbrt cbrt cbrtf (a 0)
    Exp exp expf (a 0) Expm1 expm1 expm1f (a 0) Exp2 exp2 exp2f (a 0)
    Log log logf (a 0) Log1p log1p log1pf (a 0) Log2 log2 log2f (a 0) Log10 log10 log10f (a 0)
    Sin sin sinf (a 0) Cos cos cosf (a 0) Tan tan tanf (a 0)
    Asin asin asinf (a 0) Acos acos acosf (a 0) Atan atan atanf (a 0)
    Sinh sinh sinhf (a 0) Cosh cosh coshf (a 0) Tanh tanh tanhf (a 0)
    Asinh asinh asinhf (a 0) Acosh acosh acoshf (a 0) Atanh atanh atanhf (a 0)
    Erf erf erff (a 0) Erfc erfc erfcf (a 0)
    Pow pow powf (a 0, b 1) Hypot hypot hypotf (a 0, b 1) Atan2 atan2 atan2f (a 0, b 1)
    Fmin fmin fminf (a 0, b 1) Fmax fmax fmaxf (a 0, b 1) Copysign copysign copysignf (a 0, b 1)
    Fma fma fmaf (a 0, b 1, c 2)
}

pub fn evaluate(expr: &Expr, point: &[f64], precision: Precision) -> f64 {
    match expr.term() {
        Term::Variable(index) => point[*index],
        Term::Number(_) => precision.round(expr.as_real().unwrap_or(f64::NAN)),
        Term::Apply(op, operands) => {
            let mut values = [0.0; 3];
            for (value, operand) in values.iter_mut().zip(operands) {
                *value = evaluate(operand, point, precision);
            }
            apply(*op, values, precision)
        }
    }
}

/// A computed value, with the error that its roundings may well have given it.
pub struct Noisy {
    pub value: f64,
    /// In units of one rounding. It is NaN where it cannot be told, as after an overflow.
    pub noise: f64,
}

/// Unlike the actual error, the noise does not depend on lucky roundings.
pub fn evaluate_noisy(expr: &Expr, point: &[f64], precision: Precision) -> Noisy {
    let Some(op) = expr.op() else { return Noisy { value: evaluate(expr, point, precision), noise: 0.0 } };
    let (mut values, mut noises) = ([0.0; 3], [0.0; 3]);
    for (index, operand) in expr.operands().iter().enumerate() {
        Noisy { value: values[index], noise: noises[index] } = evaluate_noisy(operand, point, precision);
    }
    let value = apply(op, values, precision);
    let gains = gains(op, values.map(Magnitude::of), Magnitude::of(value));
    let inherited = gains.iter().zip(noises).filter(|(_, noise)| *noise != 0.0);
    let noise = inherited.map(|(gain, noise)| gain.exp2() * noise).sum::<f64>() + 1.0;
    Noisy { value, noise: if value.is_finite() { noise } else { f64::NAN } }
}

/// Evaluates many formulas at the same points, and each part that they share once.
pub struct Columns {
    points: Vec<Vec<f64>>,
    precision: Precision,
    known: HashMap<Expr, Rc<[f64]>>,
}

impl Columns {
    pub fn new(points: Vec<Vec<f64>>, precision: Precision) -> Self {
        Self { points, precision, known: HashMap::new() }
    }

    pub fn of(&mut self, expr: &Expr) -> Rc<[f64]> {
        if let Some(known) = self.known.get(expr) {
            return Rc::clone(known);
        }
        let column: Rc<[f64]> = match expr.term() {
            Term::Variable(index) => self.points.iter().map(|point| point[*index]).collect(),
            Term::Number(_) => vec![evaluate(expr, &[], self.precision); self.points.len()].into(),
            Term::Apply(op, operands) => {
                let [a, b, c] = [0, 1, 2].map(|index| self.of(operands.get(index).unwrap_or(&operands[0])));
                (0..a.len()).map(|row| apply(*op, [a[row], b[row], c[row]], self.precision)).collect()
            }
        };
        self.known.insert(expr.clone(), Rc::clone(&column));
        column
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::text::template;

    #[test]
    fn each_operation_rounds_to_the_type() {
        let gap = |precision| evaluate(&template("(a + 1) - 1"), &[2f64.powi(-30)], precision);
        assert_eq!([gap(Precision::Single), gap(Precision::Double)], [0.0, 2f64.powi(-30)]);
    }

    #[test]
    fn noise_shows_a_cancellation_even_where_the_roundings_are_lucky() {
        let noise = |x| evaluate_noisy(&template("(a + 1) - 1"), &[x], Precision::Double).noise;
        assert!(noise(2f64.powi(-30)) > 1e9 && noise(8.0) < 3.0);
    }

    #[test]
    fn a_nan_is_worse_than_any_number() {
        let wrong = |value| Precision::Double.wrong_bits(value, 1.0);
        assert_eq!([1.0, 1.0 + f64::EPSILON, 1e300, f64::NAN].map(wrong), [0.0, 1.0, 53.0, 61.0]);
    }
}
