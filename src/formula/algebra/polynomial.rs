//! A normal form for sums and products. It collects and cancels terms in one step, where an e-graph
//! would have to try every order of them.

use crate::formula::expr::{Rational, ratio};
use crate::formula::{Expr, Op, Term};
use num_traits::{One, Signed, ToPrimitive, Zero};
use std::collections::BTreeMap;

const MOST_TERMS: usize = 24;
const HIGHEST_POWER: i32 = 40;

/// Atoms with their powers, which may be negative. An atom is a formula that cannot be multiplied out.
type Monomial = BTreeMap<Expr, i32>;

/// A sum of monomials, each with a coefficient that is not zero. What would grow too large gives `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Polynomial(BTreeMap<Monomial, Rational>);

/// Whether two formulas are the same once they are multiplied out.
pub fn are_equal(one: &Expr, other: &Expr) -> bool {
    Polynomial::of(&(one.clone() - other.clone())).is_some_and(|gap| gap.is_zero())
}

impl Polynomial {
    pub fn constant(value: Rational) -> Self {
        Self((!value.is_zero()).then(|| (Monomial::new(), value)).into_iter().collect())
    }

    pub fn one() -> Self {
        Self::constant(Rational::one())
    }

    pub fn atom(atom: Expr, power: i32) -> Self {
        Self([((power != 0).then_some((atom, power)).into_iter().collect(), Rational::one())].into())
    }

    pub fn of(expr: &Expr) -> Option<Self> {
        let (op, operands) = match expr.term() {
            Term::Variable(_) => return Some(Self::atom(expr.clone(), 1)),
            Term::Number(value) => return Some(Self::constant(value.clone())),
            Term::Apply(op, operands) => (*op, operands.iter().map(Self::of).collect::<Option<Vec<_>>>()?),
        };
        let small = |power: &Self| {
            power
                .as_constant()
                .filter(Rational::is_integer)?
                .to_i32()
                .filter(|power| (-6..=6).contains(power))
        };
        match (op, &operands[..]) {
            (Op::Add, [a, b]) => a.plus(b),
            (Op::Sub, [a, b]) => a.plus(&b.negated()),
            (Op::Mul, [a, b]) => a.times(b),
            (Op::Div, [a, b]) => a.times(&b.inverse()?),
            (Op::Neg, [a]) => Some(a.negated()),
            (Op::Fma, [a, b, c]) => a.times(b)?.plus(c),
            (Op::Pow, [a, b]) if small(b).is_some() => a.power(small(b)?),
            _ => Some(Self::call(op, &operands)),
        }
    }

    /// A function's value: a number where that is plain, and otherwise an atom.
    pub fn call(op: Op, operands: &[Self]) -> Self {
        use Op::*;
        let root = |value: &Rational, degree: u32| {
            let root = Rational::new(value.numer().nth_root(degree), value.denom().nth_root(degree));
            (root.pow(degree as i32) == *value).then_some(root)
        };
        let folded = operands[0].as_constant().and_then(|value| match op {
            Fabs => Some(value.abs()),
            Sqrt if !value.is_negative() => root(&value, 2),
            Cbrt => root(&value, 3),
            Exp | Exp2 | Cos | Cosh | Erfc if value.is_zero() => Some(Rational::one()),
            Expm1 | Log1p | Sin | Tan | Asin | Atan | Sinh | Tanh | Asinh | Atanh | Erf => {
                value.is_zero().then_some(value)
            }
            Log | Log2 | Log10 | Acos | Acosh => value.is_one().then(Rational::zero),
            Pow => value.is_one().then_some(value),
            _ => None,
        });
        let atom = || Self::atom(Expr::apply(op, Vec::from_iter(operands.iter().map(Self::to_expr))), 1);
        folded.map_or_else(atom, Self::constant)
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_constant(&self) -> Option<Rational> {
        self.0.keys().all(Monomial::is_empty).then(|| self.0.values().sum())
    }

    fn only_term(&self) -> Option<(&Monomial, &Rational)> {
        self.0.first_key_value().filter(|_| self.0.len() == 1)
    }

    /// A square root of either sign, if it is a single term that is a square.
    pub fn plain_root(&self) -> Option<Self> {
        let (monomial, coefficient) = self.only_term()?;
        let root = Self::call(Op::Sqrt, &[Self::constant(coefficient.clone())]).as_constant()?;
        let halve = |(atom, power): (&Expr, &i32)| (power % 2 == 0).then(|| (atom.clone(), power / 2));
        Some(Self([(monomial.iter().map(halve).collect::<Option<_>>()?, root)].into()))
    }

    pub fn scaled(&self, factor: &Rational) -> Self {
        let terms = self.0.iter().filter(|_| !factor.is_zero());
        Self(terms.map(|(monomial, coefficient)| (monomial.clone(), coefficient * factor)).collect())
    }

    pub fn negated(&self) -> Self {
        Self(self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), -coefficient)).collect())
    }

    fn add_term(&mut self, monomial: Monomial, coefficient: Rational) {
        let sum = match self.0.remove(&monomial) {
            Some(earlier) => earlier + coefficient,
            None => coefficient,
        };
        self.0.extend((!sum.is_zero()).then_some((monomial, sum)));
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        other
            .0
            .iter()
            .for_each(|(monomial, coefficient)| sum.add_term(monomial.clone(), coefficient.clone()));
        (sum.0.len() <= MOST_TERMS).then_some(sum)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for (left, left_coefficient) in &self.0 {
            for (right, right_coefficient) in &other.0 {
                let (monomial, coefficient) =
                    (multiply(left, right, 1), left_coefficient * right_coefficient);
                for (monomial, coefficient) in Self::without_roots(monomial, coefficient)?.0 {
                    product.add_term(monomial, coefficient);
                }
            }
        }
        (product.0.len() <= MOST_TERMS).then_some(product)
    }

    /// One term, with the powers of roots multiplied out.
    fn without_roots(mut monomial: Monomial, coefficient: Rational) -> Option<Self> {
        let reducible = |(atom, &power): (&Expr, &i32)| {
            let (degree, inner_power) = match atom.op()? {
                Op::Sqrt => (2, 1),
                Op::Cbrt => (3, 1),
                Op::Fabs | Op::Hypot => (2, 2),
                _ => return None,
            };
            (power >= degree).then(|| (atom.clone(), degree, inner_power))
        };
        let Some((atom, degree, inner_power)) = monomial.iter().find_map(reducible) else {
            let is_small = monomial.values().all(|power| power.abs() <= HIGHEST_POWER);
            return is_small.then(|| Self([(monomial, coefficient)].into()));
        };
        monomial = multiply(&monomial, &[(atom.clone(), degree)].into(), -1);
        let add = |sum: Self, operand: &Expr| sum.plus(&Self::of(operand)?.power(inner_power)?);
        Self([(monomial, coefficient)].into()).times(&atom.operands().iter().try_fold(Self::default(), add)?)
    }

    pub fn inverse(&self) -> Option<Self> {
        match self.only_term() {
            Some((monomial, coefficient)) => {
                Some(Self([(multiply(&Monomial::new(), monomial, -1), coefficient.recip())].into()))
            }
            None => (!self.is_zero()).then(|| Self::atom(self.to_expr(), -1)),
        }
    }

    pub fn power(&self, power: i32) -> Option<Self> {
        let base = if power < 0 { self.inverse()? } else { self.clone() };
        (0..power.abs()).try_fold(Self::one(), |product, _| product.times(&base))
    }

    /// Writes it out, with the atom that most terms share factored out of them, as in Horner's scheme.
    pub fn to_expr(&self) -> Expr {
        if let Some((monomial, coefficient)) = self.only_term() {
            return product(Expr::number(coefficient.clone()), monomial);
        }
        let mut counts = BTreeMap::<(&Expr, i32), usize>::new();
        for (atom, power) in self.0.keys().flatten() {
            *counts.entry((atom, power.signum())).or_default() += 1;
        }
        let shared = counts.into_iter().filter(|(_, count)| *count > 1).max_by_key(|(_, count)| *count);
        let Some(((atom, sign), _)) = shared else {
            // Positive terms come first, so that the others can be subtracted, and numbers come last.
            let mut terms: Vec<_> = self.0.iter().collect();
            terms.sort_by_key(|(monomial, coefficient)| (coefficient.is_negative(), monomial.is_empty()));
            let terms =
                terms.into_iter().map(|(monomial, value)| product(Expr::number(value.clone()), monomial));
            return terms.reduce(sum).unwrap_or(Expr::integer(0));
        };
        let (factor, mut inner, mut rest) = ([(atom.clone(), sign)].into(), Self::default(), Self::default());
        for (monomial, coefficient) in &self.0 {
            match monomial.get(atom).is_some_and(|power| power.signum() == sign) {
                true => inner.add_term(multiply(monomial, &factor, -1), coefficient.clone()),
                false => rest.add_term(monomial.clone(), coefficient.clone()),
            }
        }
        let factored = product(inner.to_expr(), &factor);
        if rest.is_zero() { factored } else { sum(rest.to_expr(), factored) }
    }
}

/// Multiplies by the second monomial, or with a `sign` of -1 divides by it.
fn multiply(left: &Monomial, right: &Monomial, sign: i32) -> Monomial {
    let mut monomial = left.clone();
    for (atom, power) in right {
        let total = monomial.remove(atom).unwrap_or(0) + sign * power;
        monomial.extend((total != 0).then(|| (atom.clone(), total)));
    }
    monomial
}

/// The negative of a formula that is written with a leading minus.
fn without_minus(expr: &Expr) -> Option<Expr> {
    match expr.term() {
        Term::Number(value) => value.is_negative().then(|| -expr.clone()),
        Term::Apply(Op::Neg, operands) => Some(operands[0].clone()),
        Term::Apply(op @ (Op::Mul | Op::Div), operands) => {
            Some(Expr::apply(*op, [without_minus(&operands[0])?, operands[1].clone()]))
        }
        _ => None,
    }
}

/// Adds two formulas as a person would write it.
pub fn sum(left: Expr, right: Expr) -> Expr {
    match (without_minus(&left), without_minus(&right)) {
        (_, Some(right)) => left - right,
        (Some(left), None) => right - left,
        (None, None) => left + right,
    }
}

fn product(factor: Expr, monomial: &Monomial) -> Expr {
    let atoms = |sign: i32| {
        let repeat = |(atom, power): (&Expr, &i32)| vec![atom.clone(); (power * sign).max(0) as usize];
        monomial.iter().flat_map(repeat).collect::<Vec<_>>()
    };
    let (mut above, below) = (atoms(1), atoms(-1));
    match factor.as_number() {
        Some(value) if value.is_one() && !above.is_empty() => {}
        Some(value) if *value == ratio(-1, 1) && !above.is_empty() => above[0] = -above[0].clone(),
        Some(_) => above.insert(0, factor),
        None => above.push(factor),
    }
    let above = above.into_iter().reduce(|left, right| left * right).unwrap_or(Expr::integer(1));
    // Dividing step by step cannot overflow where the quotient does not.
    below.into_iter().fold(above, |quotient, atom| quotient / atom)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::numeric::native::{Precision, evaluate};
    use crate::formula::text::template;

    #[test]
    fn terms_cancel_through_products_and_roots() {
        for (one, other, is_equal) in [
            ("(a + b) * (a - b)", "a * a - b * b", true),
            ("sqrt(a + 1) * sqrt(1 + a) - a", "1", true),
            ("pow(cbrt(a), 3) / a", "1", true),
            ("sqrt(a * a)", "a", false),
            ("a / (b + 1)", "a / b + a", false),
        ] {
            assert_eq!(are_equal(&template(one), &template(other)), is_equal, "{one}");
        }
    }

    fn any_formula(random: &mut fastrand::Rng, depth: u32) -> Expr {
        let ops = [Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::Div, Op::Neg, Op::Sqrt, Op::Fabs, Op::Cbrt];
        match (depth, ops[random.usize(..ops.len())]) {
            (0, _) if random.bool() => Expr::variable(random.usize(..2)),
            (0, _) => Expr::integer(random.i64(1..5)),
            (_, op) => {
                Expr::apply(op, Vec::from_iter((0..op.arity()).map(|_| any_formula(random, depth - 1))))
            }
        }
    }

    #[test]
    fn the_normal_form_has_the_same_value() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let formula = any_formula(&mut random, 3);
            let Some(normal) = Polynomial::of(&formula) else { continue };
            let [old, new] =
                [&formula, &normal.to_expr()].map(|it| evaluate(it, &[0.73, -1.9], Precision::Double));
            assert!(!old.is_finite() || (old - new).abs() < 1e-9 * (1.0 + old.abs()), "{formula:?}");
        }
    }
}
