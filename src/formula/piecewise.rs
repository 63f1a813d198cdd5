//! A formula that has a form of its own for each regime of its inputs.

use super::numeric::native::{Precision, evaluate};
use super::{Expr, Op};

/// One formula, or a choice between two.
#[derive(Clone, Debug, PartialEq)]
pub enum Piecewise {
    Plain(Expr),
    Branch { test: Test, then: Box<Self>, otherwise: Box<Self> },
}

/// A comparison of a formula with a constant. As in C, it fails for a NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    pub feature: Expr,
    pub relation: Relation,
    pub limit: f64,
}

/// How a test compares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Below,
    AtMost,
    AtLeast,
    Above,
}

impl Relation {
    pub fn symbol(self) -> &'static str {
        ["<", "<=", ">=", ">"][self as usize]
    }

    pub fn holds(self, value: f64, limit: f64) -> bool {
        [value < limit, value <= limit, value >= limit, value > limit][self as usize]
    }
}

impl Test {
    /// Its two sides. A difference that is compared with zero becomes a comparison of its terms.
    pub fn sides(&self) -> [Expr; 2] {
        match self.feature.operands() {
            [left, right] if self.feature.op() == Some(Op::Sub) && self.limit == 0.0 => {
                [left.clone(), right.clone()]
            }
            _ => [self.feature.clone(), Expr::real(self.limit).unwrap_or(Expr::integer(0))],
        }
    }

    fn holds(&self, point: &[f64], precision: Precision) -> bool {
        let [left, right] = self.sides().map(|side| evaluate(&side, point, precision));
        self.relation.holds(left, right)
    }
}

impl Piecewise {
    pub fn branch(test: Test, then: Self, otherwise: Self) -> Self {
        if then == otherwise {
            then
        } else {
            Self::Branch { test, then: then.into(), otherwise: otherwise.into() }
        }
    }

    /// The form that it takes at a point.
    pub fn form_at(&self, point: &[f64], precision: Precision) -> &Expr {
        match self {
            Self::Plain(form) => form,
            Self::Branch { test, then, otherwise } => {
                if test.holds(point, precision) { then } else { otherwise }.form_at(point, precision)
            }
        }
    }

    pub fn evaluate(&self, point: &[f64], precision: Precision) -> f64 {
        evaluate(self.form_at(point, precision), point, precision)
    }

    pub fn forms(&self) -> Vec<&Expr> {
        match self {
            Self::Plain(form) => vec![form],
            Self::Branch { then, otherwise, .. } => [then.forms(), otherwise.forms()].concat(),
        }
    }

    pub fn tests(&self) -> Vec<&Test> {
        match self {
            Self::Plain(_) => Vec::new(),
            Self::Branch { test, then, otherwise } => [vec![test], then.tests(), otherwise.tests()].concat(),
        }
    }

    /// All that it computes: its forms, and the features of its tests.
    pub fn formulas(&self) -> Vec<&Expr> {
        self.forms().into_iter().chain(self.tests().into_iter().map(|test| &test.feature)).collect()
    }
}
