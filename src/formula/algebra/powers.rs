//! Arithmetic on truncated power series, whose coefficients are polynomials in all else.

use super::polynomial::Polynomial;
use crate::formula::expr::{Rational, ratio};

/// The sum of `terms[k] * t^(low + k)`. What follows them is not known, and the first is not zero.
#[derive(Clone)]
pub struct Series {
    pub low: i32,
    pub terms: Vec<Polynomial>,
}

/// The sum of `weight(k) * left[k] * right[n - k]`, over the `k` for which both are there.
fn convolve(
    left: &[Polynomial],
    right: &[Polynomial],
    n: usize,
    weight: impl Fn(i64) -> Option<Rational>,
) -> Option<Polynomial> {
    let mut sum = Polynomial::default();
    for (k, one) in left.iter().enumerate().take(n + 1).filter(|(_, one)| !one.is_zero()) {
        if let Some(other) = right.get(n - k).filter(|other| !other.is_zero()) {
            let product = one.times(other)?;
            sum = sum
                .plus(&weight(k as i64).map_or_else(|| product.clone(), |weight| product.scaled(&weight)))?;
        }
    }
    Some(sum)
}

impl Series {
    pub fn new(low: i32, mut terms: Vec<Polynomial>) -> Self {
        let zeros = terms.iter().take_while(|term| term.is_zero()).count();
        Self { low: low + zeros as i32, terms: terms.split_off(zeros) }
    }

    /// One term, known for `length` orders.
    pub fn monomial(coefficient: Polynomial, power: i32, length: usize) -> Self {
        let mut terms = vec![Polynomial::default(); length];
        terms[0] = coefficient;
        Self::new(power, terms)
    }

    /// The first order that is not known.
    fn high(&self) -> i32 {
        self.low + self.terms.len() as i32
    }

    pub fn at(&self, order: i32) -> Polynomial {
        usize::try_from(order - self.low)
            .ok()
            .and_then(|index| self.terms.get(index))
            .cloned()
            .unwrap_or_default()
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let (low, high) = (self.low.min(other.low), self.high().min(other.high()));
        Some(Self::new(
            low,
            (low..high).map(|order| self.at(order).plus(&other.at(order))).collect::<Option<_>>()?,
        ))
    }

    pub fn negated(&self) -> Self {
        Self { low: self.low, terms: self.terms.iter().map(Polynomial::negated).collect() }
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let terms = (0..self.terms.len().min(other.terms.len()))
            .map(|n| convolve(&self.terms, &other.terms, n, |_| None));
        Some(Self::new(self.low + other.low, terms.collect::<Option<_>>()?))
    }

    /// Multiplies it by `factor * t^power`.
    pub fn scaled(&self, factor: &Polynomial, power: i32) -> Option<Self> {
        Some(Self::new(
            self.low + power,
            self.terms.iter().map(|term| term.times(factor)).collect::<Option<_>>()?,
        ))
    }

    /// Divides it by its first term, and raises that to a power.
    pub fn relative_power(&self, power: &Rational) -> Option<Self> {
        let inverse = self.terms.first()?.inverse()?;
        let (unit, mut terms) = (self.scaled(&inverse, 0)?.terms, vec![Polynomial::one()]);
        for n in 1..unit.len() {
            let weight = |k| Some((power * ratio(k, 1) - ratio(n as i64 - k, 1)) / ratio(n as i64, 1));
            terms.push(convolve(&unit, &terms, n, weight)?);
        }
        Some(Self::new(0, terms))
    }

    pub fn inverse(&self) -> Option<Self> {
        self.relative_power(&ratio(-1, 1))?.scaled(&self.terms.first()?.inverse()?, -self.low)
    }

    pub fn derivative(&self) -> Self {
        let term = |(term, order): (&Polynomial, i32)| term.scaled(&ratio(order.into(), 1));
        Self::new(self.low - 1, self.terms.iter().zip(self.low..).map(term).collect())
    }

    /// It must have no negative powers.
    pub fn integral(&self, constant: Polynomial) -> Self {
        let terms = (0..self.high()).map(|order| self.at(order).scaled(&ratio(1, i64::from(order) + 1)));
        Self::new(0, [constant].into_iter().chain(terms).collect())
    }

    /// The series `f` and `g` of this one, for functions with `f' = g` and `g' = sign * f`, from their
    /// first terms. It must have no negative powers.
    pub fn circular(&self, first: [Polynomial; 2], sign: i64) -> Option<[Self; 2]> {
        let dense: Vec<_> = (0..self.high()).map(|order| self.at(order)).collect();
        let [mut f, mut g] = first.map(|term| vec![term]);
        for n in 1..dense.len() {
            let next = convolve(&dense, &g, n, |k| Some(ratio(k, n as i64)))?;
            g.push(convolve(&dense, &f, n, |k| Some(ratio(sign * k, n as i64)))?);
            f.push(next);
        }
        Some([f, g].map(|terms| Self::new(0, terms)))
    }
}
