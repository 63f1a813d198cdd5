//! A formula over the real numbers, as a tree whose parts are shared.

use super::Op;
use num_rational::BigRational;
use num_traits::ToPrimitive;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::{ops, rc::Rc};

pub type Rational = BigRational;

pub fn ratio(numerator: i64, denominator: i64) -> Rational {
    Rational::new(numerator.into(), denominator.into())
}

/// A formula. Formulas sort by their size first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Expr(Rc<Node>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Node {
    size: u32,
    digest: u64,
    term: Term,
}

/// What stands at the top of a formula.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// The input with this index.
    Variable(usize),
    Number(Rational),
    Apply(Op, Vec<Expr>),
}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.digest);
    }
}

impl Expr {
    fn new(term: Term) -> Self {
        let mut hasher = DefaultHasher::new();
        term.hash(&mut hasher);
        let (size, digest) = match &term {
            // So variables sort in the order in which the user wrote them.
            Term::Variable(index) => (1, *index as u64),
            Term::Number(_) => (1, hasher.finish()),
            Term::Apply(_, operands) => {
                (operands.iter().map(Self::size).fold(1, u32::saturating_add), hasher.finish())
            }
        };
        Self(Rc::new(Node { size, digest, term }))
    }

    pub fn variable(index: usize) -> Self {
        Self::new(Term::Variable(index))
    }

    pub fn number(value: Rational) -> Self {
        Self::new(Term::Number(value))
    }

    pub fn integer(value: i64) -> Self {
        Self::number(ratio(value, 1))
    }

    /// Gives `None` unless the value is finite.
    pub fn real(value: f64) -> Option<Self> {
        Rational::from_float(value).map(Self::number)
    }

    pub fn apply(op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self::new(Term::Apply(op, operands.into()))
    }

    pub fn term(&self) -> &Term {
        &self.0.term
    }

    /// How many nodes it has.
    pub fn size(&self) -> u32 {
        self.0.size
    }

    pub fn op(&self) -> Option<Op> {
        if let Term::Apply(op, _) = self.term() { Some(*op) } else { None }
    }

    pub fn operands(&self) -> &[Self] {
        if let Term::Apply(_, operands) = self.term() { operands } else { &[] }
    }

    pub fn as_number(&self) -> Option<&Rational> {
        if let Term::Number(value) = self.term() { Some(value) } else { None }
    }

    pub fn as_real(&self) -> Option<f64> {
        self.as_number()?.to_f64()
    }

    /// Each distinct part, after its operands. The last is the whole.
    pub fn parts(&self) -> Vec<Self> {
        fn collect(expr: &Expr, parts: &mut Vec<Expr>) {
            if !parts.contains(expr) {
                expr.operands().iter().for_each(|operand| collect(operand, parts));
                parts.push(expr.clone());
            }
        }
        let mut parts = Vec::new();
        collect(self, &mut parts);
        parts
    }

    /// How often `part` stands in it.
    pub fn count(&self, part: &Self) -> usize {
        if self == part { 1 } else { self.operands().iter().map(|operand| operand.count(part)).sum() }
    }

    pub fn contains(&self, part: &Self) -> bool {
        self.count(part) > 0
    }

    pub fn variables(&self) -> Vec<usize> {
        let index = |part: &Self| if let Term::Variable(index) = part.term() { Some(*index) } else { None };
        self.parts().iter().filter_map(index).collect()
    }

    /// Its time in additions, with equal parts computed once.
    pub fn time(&self) -> u32 {
        self.parts().iter().filter_map(Self::op).map(Op::time).sum()
    }

    /// Replaces the outermost parts for which `replacement` has something.
    pub fn map(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        replacement(self).unwrap_or_else(|| match self.term() {
            Term::Apply(op, operands) => {
                Self::apply(*op, Vec::from_iter(operands.iter().map(|operand| operand.map(replacement))))
            }
            _ => self.clone(),
        })
    }

    pub fn replace(&self, old: &Self, new: &Self) -> Self {
        self.map(&|part| (part == old).then(|| new.clone()))
    }

    /// Puts each of the values in the place of the variable with its index.
    pub fn substitute(&self, values: &[Self]) -> Self {
        self.map(&|part| {
            if let Term::Variable(index) = part.term() { values.get(*index).cloned() } else { None }
        })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl ops::$name for Expr {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::apply(Op::$name, [self, other])
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        match self.term() {
            Term::Number(value) => Self::number(-value),
            Term::Apply(Op::Neg, operands) => operands[0].clone(),
            _ => Self::apply(Op::Neg, [self]),
        }
    }
}
