//! Expands a formula in one of its variables, around 0, 1, -1 or infinity.
//!
//! What has no power series there, such as `log(x)` at 0, stays whole within the coefficients.

use super::polynomial::{Polynomial, sum};
use super::powers::Series;
use crate::formula::expr::{Rational, ratio};
use crate::formula::numeric::native::{Precision, evaluate};
use crate::formula::text::template;
use crate::formula::{Expr, Op, Term};
use num_traits::{One, Signed, ToPrimitive};
use std::collections::HashMap;

/// How many orders are worked out, with one variable and with more. Cancellation uses up some.
const LONG: usize = 32;
const SHORT: usize = 8;
const LARGEST_FORM: u32 = 150;

/// The point around which a variable is expanded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Centre {
    Zero,
    /// It is 1 or -1, as the variable's sign is.
    One,
    Infinity,
}

/// An expansion in a small positive quantity, `t`.
struct Expansion<'a> {
    variable: Expr,
    centre: Centre,
    /// This is `t`, or at infinity its inverse.
    distance: Expr,
    /// The variable is the centre plus `sign` times the distance.
    sign: i64,
    /// A point that gives the signs of all else.
    witness: &'a [f64],
    length: usize,
    known: HashMap<Expr, Series>,
}

/// A function in terms of others.
fn definition(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Expm1 => "exp(a) - 1",
        Op::Exp2 => "exp(a * log(2))",
        Op::Log1p => "log(1 + a)",
        Op::Log2 => "log(a) / log(2)",
        Op::Log10 => "log(a) / log(10)",
        Op::Tan => "sin(a) / cos(a)",
        Op::Tanh => "sinh(a) / cosh(a)",
        Op::Pow => "exp(b * log(a))",
        Op::Hypot => "sqrt(a * a + b * b)",
        Op::Fma => "a * b + c",
        _ => return None,
    })
}

fn derivative(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Asin => "1 / sqrt(1 - a * a)",
        Op::Acos => "-1 / sqrt(1 - a * a)",
        Op::Atan => "1 / (1 + a * a)",
        Op::Asinh => "1 / sqrt(1 + a * a)",
        Op::Acosh => "1 / sqrt(a * a - 1)",
        Op::Atanh => "1 / (1 - a * a)",
        Op::Erf => "exp(-a * a) / sqrt(atan(1))",
        Op::Erfc => "-exp(-a * a) / sqrt(atan(1))",
        _ => return None,
    })
}

impl Expansion<'_> {
    fn constant(&self, value: Polynomial) -> Series {
        Series::monomial(value, 0, self.length)
    }

    fn sign_of(&self, expr: &Expr) -> Rational {
        ratio(if evaluate(expr, self.witness, Precision::Double) < 0.0 { -1 } else { 1 }, 1)
    }

    /// The power of the distance that `t` is.
    fn direction(&self) -> i32 {
        if self.centre == Centre::Infinity { -1 } else { 1 }
    }

    fn expand(&mut self, expr: &Expr) -> Option<Series> {
        if let Some(known) = self.known.get(expr) {
            return Some(known.clone());
        }
        let series = match expr.term() {
            _ if !expr.contains(&self.variable) => self.constant(Polynomial::of(expr)?),
            Term::Apply(op, operands) => match self.apply(*op, operands) {
                None if op.is_function() => self.constant(Polynomial::atom(expr.clone(), 1)),
                series => series?,
            },
            _ => {
                let step = Series::monomial(
                    Polynomial::constant(ratio(self.sign, 1)),
                    self.direction(),
                    self.length,
                );
                match self.centre {
                    Centre::One => step.plus(&self.constant(Polynomial::constant(self.sign_of(expr))))?,
                    _ => step,
                }
            }
        };
        self.known.insert(expr.clone(), series.clone());
        Some(series)
    }

    fn apply(&mut self, op: Op, operands: &[Expr]) -> Option<Series> {
        let power =
            operands.get(1).filter(|_| op == Op::Pow).and_then(|power| Polynomial::of(power)?.as_constant());
        if let Some(text) = definition(op).filter(|_| power.is_none()) {
            return self.expand(&template(text).substitute(operands));
        }
        let a = self.expand(&operands[0])?;
        let at_centre = |op| Polynomial::call(op, &[a.at(0)]);
        match op {
            Op::Add => a.plus(&self.expand(&operands[1])?),
            Op::Sub => a.plus(&self.expand(&operands[1])?.negated()),
            Op::Mul => a.times(&self.expand(&operands[1])?),
            Op::Div => a.times(&self.expand(&operands[1])?.inverse()?),
            Op::Neg => Some(a.negated()),
            Op::Fabs => a.scaled(&Polynomial::constant(self.sign_of(&operands[0])), 0),
            Op::Sqrt => self.raise(&a, &ratio(1, 2)),
            Op::Cbrt => self.raise(&a, &ratio(1, 3)),
            Op::Pow => self.raise(&a, &power?),
            Op::Log => self.logarithm(&a),
            Op::Atan if a.low < 0 => {
                let sign = Expr::number(self.sign_of(&operands[0]));
                self.expand(
                    &template("2 * b * atan(1) - atan(1 / a)").substitute(&[operands[0].clone(), sign]),
                )
            }
            _ if a.low < 0 => None,
            Op::Exp => a.circular([at_centre(op), at_centre(op)], 1).map(|[exp, _]| exp),
            Op::Sin | Op::Cos => a
                .circular([at_centre(Op::Sin), at_centre(Op::Cos)], -1)?
                .into_iter()
                .nth((op == Op::Cos).into()),
            Op::Sinh | Op::Cosh => a
                .circular([at_centre(Op::Sinh), at_centre(Op::Cosh)], 1)?
                .into_iter()
                .nth((op == Op::Cosh).into()),
            _ => {
                // An integral needs coefficients that do not depend on the variable.
                let slope =
                    self.expand(&template(derivative(op)?).substitute(operands))?.times(&a.derivative())?;
                (slope.low >= 0 && self.is_pure(&a) && self.is_pure(&slope))
                    .then(|| slope.integral(at_centre(op)))
            }
        }
    }

    fn is_pure(&self, series: &Series) -> bool {
        series.terms.iter().all(|term| !term.to_expr().contains(&self.variable))
    }

    fn logarithm(&self, series: &Series) -> Option<Series> {
        let unit = series.relative_power(&Rational::one())?;
        let of_distance = Polynomial::atom(Expr::apply(Op::Log, [self.distance.clone()]), 1);
        let of_power = of_distance.scaled(&ratio((series.low * self.direction()).into(), 1));
        let first = Polynomial::call(Op::Log, &series.terms[..1]).plus(&of_power)?;
        Some(unit.derivative().times(&unit.inverse()?)?.integral(first))
    }

    fn raise(&self, series: &Series, power: &Rational) -> Option<Series> {
        let (first, order) = (series.terms.first()?, power * ratio(series.low.into(), 1));
        let (numerator, degree) =
            (power.numer().to_i32().filter(|it| it.abs() <= 12)?, power.denom().to_i32()?);
        let root = |base: &Polynomial| match (degree, base.plain_root()) {
            (1, _) => Some(base.clone()),
            (2, Some(root)) => Some(root.scaled(&self.sign_of(&root.to_expr()))),
            (2, None) => Some(Polynomial::call(Op::Sqrt, std::slice::from_ref(base))),
            (3, _) => Some(Polynomial::call(Op::Cbrt, std::slice::from_ref(base))),
            _ => None,
        };
        // A fractional power of `t` is a whole one times a root, which joins the coefficients.
        let (whole, fraction) =
            (order.trunc().to_i32()?, (order.fract() * ratio(degree.into(), 1)).to_i32()?);
        let rest = root(&Polynomial::atom(self.distance.clone(), 1))?.power(fraction * self.direction())?;
        series.relative_power(power)?.scaled(&root(first)?.power(numerator)?.times(&rest)?, whole)
    }

    /// Multiplies a formula by a power of `t`. Even powers are of the square, which needs no sign.
    fn shifted(&self, mut expr: Expr, power: i32) -> Expr {
        let power = power * self.direction();
        let base = if self.centre == Centre::One { &self.distance } else { &self.variable };
        let mut factors = vec![base.clone() * base.clone(); power.unsigned_abs() as usize / 2];
        factors.extend((power % 2 != 0).then(|| self.distance.clone()));
        for factor in factors {
            expr = match expr.as_number() {
                _ if power < 0 => expr / factor,
                Some(value) if value.is_one() => factor,
                Some(value) if value.abs().is_one() => -factor,
                Some(_) => expr * factor,
                None => factor * expr,
            };
        }
        expr
    }

    /// Writes these terms, each with its order, by Horner's scheme.
    fn write(&self, terms: &[(i32, Polynomial)]) -> Option<Expr> {
        // What the first term has beside its number usually stands in all of them.
        let inverse = terms[0].1.inverse()?;
        let relative =
            terms.iter().map(|(_, term)| term.times(&inverse)?.as_constant()).collect::<Option<Vec<_>>>();
        let relative = relative.filter(|_| terms.len() > 1 && terms[0].1.as_constant().is_none());
        let coefficient = |index: usize| match &relative {
            Some(numbers) => Expr::number(numbers[index].clone()),
            None => terms[index].1.to_expr(),
        };
        let mut expr = coefficient(terms.len() - 1);
        for index in (1..terms.len()).rev() {
            let tail = self.shifted(expr, terms[index].0 - terms[index - 1].0);
            let head = coefficient(index - 1);
            expr = if index + 1 == terms.len() { sum(head, tail) } else { head + tail };
        }
        let expr = if relative.is_some() { terms[0].1.to_expr() * expr } else { expr };
        Some(self.shifted(expr, terms[0].0))
    }
}

/// The first terms of the series, in each number, for points on the same side of the centre as the witness.
pub fn truncations(formula: &Expr, index: usize, centre: Centre, witness: &[f64]) -> Vec<Expr> {
    let (variable, value) = (Expr::variable(index), witness[index]);
    let absolute = Expr::apply(Op::Fabs, [variable.clone()]);
    let (offset, side) = match centre {
        Centre::One if value < 0.0 => (variable.clone() + Expr::integer(1), value + 1.0),
        Centre::One => (variable.clone() - Expr::integer(1), value - 1.0),
        _ => (variable.clone(), value),
    };
    let sign = if side < 0.0 { -1 } else { 1 };
    let is_absolute = centre != Centre::One && formula.contains(&absolute);
    let distance = match () {
        () if is_absolute => absolute,
        () if sign < 0 => -offset.clone(),
        () => offset.clone(),
    };
    let mut expansion =
        Expansion { variable, centre, distance, sign, witness, length: 0, known: HashMap::new() };
    let lengths = [LONG, SHORT, SHORT / 2].into_iter().skip((formula.variables().len() > 1).into());
    let series = lengths.into_iter().find_map(|length| {
        (expansion.length, expansion.known) = (length, HashMap::new());
        expansion
            .expand(formula)
            .filter(|series| series.terms.iter().skip(1).any(|term| !term.is_zero()) || length <= SHORT)
    });
    let Some(Series { low, terms }) = series else { return Vec::new() };
    let mut terms: Vec<_> = (low..).zip(terms).filter(|(_, term)| !term.is_zero()).collect();
    // With the sign in the coefficients, both sides of the centre get the same formula where they can.
    if sign < 0 && !is_absolute {
        expansion.distance = offset;
        terms.iter_mut().filter(|(order, _)| order % 2 != 0).for_each(|(_, term)| *term = term.negated());
    }
    let forms = (1..=terms.len()).map_while(|count| expansion.write(&terms[..count]));
    forms.take_while(|form| form.size() <= LARGEST_FORM).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::Mpfr;
    use crate::formula::numeric::oracle::exact;

    fn check(formula: &Expr, centre: Centre, point: &[f64]) {
        let truth = exact(Mpfr::load().unwrap(), formula, point).unwrap().value;
        let longest = truncations(formula, 0, centre, point).pop().unwrap();
        let value = evaluate(&longest, point, Precision::Double);
        assert!(
            !truth.is_finite() || (value - truth).abs() < truth.abs() * 1e-12,
            "{formula:?}: {value} for {truth}"
        );
    }

    #[test]
    fn the_series_of_each_function_converges_to_it() {
        for &op in Op::ALL.iter().filter(|op| op.arity() == 1) {
            for inner in ["a - 3 * a * a", "a + b"].map(template) {
                for x in [1e-4, -1e-4] {
                    check(&Expr::apply(op, [inner.clone()]), Centre::Zero, &[x, 0.5]);
                }
            }
        }
    }

    #[test]
    fn roots_and_logarithms_cancel_within_the_coefficients() {
        check(&template("sqrt(a + 3) - sqrt(a - 2)"), Centre::Infinity, &[1e20]);
        check(&template("a * log(a + 2) - a * log(a) - 2"), Centre::Infinity, &[1e20]);
        check(&template("sqrt(a * a + b) + a"), Centre::Infinity, &[-1e20, 3.0]);
        check(&template("log(a) - (a - 1)"), Centre::One, &[1.0 - 1e-9]);
    }
}
