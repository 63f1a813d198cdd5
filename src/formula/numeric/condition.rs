//! How much each operation magnifies the relative errors of its operands.

use crate::formula::Op;

/// A number that may lie far outside a double's range.
#[derive(Clone, Copy, Debug, Default)]
pub struct Magnitude {
    /// The nearest double.
    pub value: f64,
    /// The binary logarithm of its absolute value.
    pub log: f64,
}

impl Magnitude {
    pub fn of(value: f64) -> Self {
        Self { value, log: value.abs().log2() }
    }
}

/// The binary logarithm of each operand's condition number, to within a bit or so.
pub fn gains(op: Op, [a, b, c]: [Magnitude; 3], result: Magnitude) -> [f64; 3] {
    let share = |operand: Magnitude| operand.log - result.log;
    let from_one = || ((1.0 - a.value) * (1.0 + a.value)).abs().log2();
    let first = match op {
        Op::Add | Op::Sub => return [share(a), share(b), 0.0],
        Op::Fma => return [share(a) + b.log, share(a) + b.log, share(c)],
        Op::Hypot => return [2.0 * share(a), 2.0 * share(b), 0.0],
        Op::Pow => return [b.log, result.log.abs().log2(), 0.0],
        Op::Mul | Op::Div | Op::Neg | Op::Fabs | Op::Copysign | Op::Fmin | Op::Fmax => 0.0,
        Op::Atan | Op::Atan2 | Op::Tanh | Op::Asinh | Op::Erf => 0.0,
        Op::Sqrt | Op::Cbrt => -1.0,
        Op::Exp | Op::Exp2 => a.log,
        Op::Expm1 | Op::Erfc if a.value < 1.0 => 0.0,
        Op::Expm1 | Op::Sinh => a.log.max(0.0),
        Op::Erfc => 2.0 * a.log + 1.0,
        Op::Cosh => a.log + a.log.min(0.0),
        Op::Log | Op::Log2 | Op::Log10 => -result.log,
        Op::Log1p | Op::Acosh if a.log > 30.0 => -result.log,
        Op::Log1p => share(a) - (1.0 + a.value).log2(),
        Op::Sin => share(a),
        Op::Cos => share(a) + a.log.min(0.0),
        Op::Tan => a.log + result.log.abs(),
        Op::Asin | Op::Acos | Op::Acosh => share(a) - from_one() / 2.0,
        Op::Atanh => share(a) - from_one(),
    };
    [first, 0.0, 0.0]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Expr;
    use crate::formula::numeric::native::{Precision, evaluate};

    #[test]
    fn no_gain_is_much_less_than_a_small_step_shows() {
        let mut random = fastrand::Rng::with_seed(1);
        for &op in Op::ALL {
            let call = Expr::apply(op, Vec::from_iter((0..op.arity()).map(Expr::variable)));
            let at = |point: [f64; 3]| evaluate(&call, &point, Precision::Double);
            for _ in 0..200 {
                let point = [(); 3].map(|()| (random.f64() * 8.0 - 5.0).exp2().copysign(random.f64() - 0.3));
                let claimed = gains(op, point.map(Magnitude::of), Magnitude::of(at(point)));
                for index in (0..op.arity()).filter(|_| at(point).is_finite()) {
                    let mut moved = point;
                    moved[index] *= 1.0 + 1e-9;
                    let seen = ((at(moved) / at(point) - 1.0) / 1e-9).abs().log2();
                    assert!(seen < claimed[index].max(-10.0) + 1.5, "{op:?} at {point:?}: {seen}");
                }
            }
        }
    }
}
