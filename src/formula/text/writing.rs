//! Writes a formula as an expression in the user's language, names and types.

use crate::formula::expr::Rational;
use crate::formula::{Expr, Op, Piecewise, Precision, Relation, Term, Test};
use num_traits::ToPrimitive;

/// How functions and numbers are spelt.
#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    /// As C does, with a suffix for `float`. C++ has those names too.
    C,
    /// With `std::`, whose functions take any type.
    Cxx,
    Fortran,
    Rust,
}

/// A variable or a named part, as the source has it.
#[derive(Clone)]
pub struct Operand {
    pub formula: Expr,
    /// It must bind as tightly as a unary operator.
    pub text: String,
    /// Whether it has another type, so that it must be converted unless it meets one that has not.
    pub is_foreign: bool,
}

/// All that decides how formulas are written at one place.
#[derive(Clone)]
pub struct Notation {
    pub language: Language,
    pub precision: Precision,
    pub operands: Vec<Operand>,
    /// Whether whole numbers get no decimal point where the language allows that.
    pub has_bare_integers: bool,
}

/// How tightly a text binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Sum,
    Product,
    Unary,
    Whole,
}

struct Text {
    text: String,
    level: Level,
}

impl Text {
    fn at(self, level: Level) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text }
    }
}

impl Notation {
    pub fn write(&self, formula: &Expr) -> String {
        self.text(formula, false).text
    }

    /// The same, fit to be the operand of any operator.
    pub fn write_enclosed(&self, formula: &Expr) -> String {
        self.text(formula, false).at(Level::Whole)
    }

    /// Writes branches by the conditional operator.
    pub fn write_piecewise(&self, form: &Piecewise) -> String {
        match form {
            Piecewise::Plain(formula) => self.write(formula),
            Piecewise::Branch { .. } => {
                let (condition, then, otherwise) = self.condition(form);
                let inner = self.write_piecewise(then);
                let inner = if matches!(then, Piecewise::Plain(_)) { inner } else { format!("({inner})") };
                format!("{condition} ? {inner} : {}", self.write_piecewise(otherwise))
            }
        }
    }

    /// The test of a branch and its two sides. Branches that share a side are joined by `&&` or `||`.
    pub(super) fn condition<'a>(&self, form: &'a Piecewise) -> (String, &'a Piecewise, &'a Piecewise) {
        let Piecewise::Branch { test, then, otherwise } = form else { return (String::new(), form, form) };
        let enclosed =
            |text: String, other: &str| if text.contains(other) { format!("({text})") } else { text };
        let (first, (left, both, not_left), (right, either, neither)) =
            (self.test(test), self.condition(then), self.condition(otherwise));
        match () {
            () if !left.is_empty() && not_left == &**otherwise => {
                (format!("{first} && {}", enclosed(left, "||")), both, not_left)
            }
            () if !left.is_empty() && both == &**otherwise => {
                (format!("{first} && !({left})"), not_left, both)
            }
            () if !right.is_empty() && either == &**then => {
                (format!("{first} || {}", enclosed(right, "&&")), either, neither)
            }
            () if !right.is_empty() && neither == &**then => {
                (format!("{first} || !({right})"), neither, either)
            }
            () => (first, then, otherwise),
        }
    }

    fn test(&self, test: &Test) -> String {
        let [left, right] = test.sides();
        if let (Some(Op::Fabs), Relation::AtMost, 0.0) = (left.op(), test.relation, test.limit) {
            return format!("{} == {}", self.write(&left.operands()[0]), self.text(&right, true).text);
        }
        format!("{} {} {}", self.write(&left), test.relation.symbol(), self.text(&right, true).text)
    }

    fn named(&self, formula: &Expr) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.formula == *formula)
    }

    /// Whether its text has the formula's type by itself.
    fn is_typed(&self, formula: &Expr) -> bool {
        self.named(formula)
            .map_or(formula.as_number().is_none() || !self.has_bare_integers, |operand| !operand.is_foreign)
    }

    /// A text that `is_converted` stands where the language gives it the right type.
    fn text(&self, formula: &Expr, is_converted: bool) -> Text {
        if let Some(Operand { text, is_foreign, .. }) = self.named(formula) {
            return match *is_foreign && !is_converted {
                true if self.language == Language::Cxx => Text {
                    text: format!("static_cast<{}>({text})", self.precision.name()),
                    level: Level::Whole,
                },
                true => Text { text: format!("({}){text}", self.precision.name()), level: Level::Unary },
                false => Text { text: text.clone(), level: Level::Whole },
            };
        }
        match formula.term() {
            Term::Variable(index) => Text { text: format!("x{index}"), level: Level::Whole },
            Term::Number(value) => self.number(value, is_converted),
            Term::Apply(Op::Neg, operands) => {
                let level = if self.language == Language::Fortran { Level::Sum } else { Level::Unary };
                Text { text: format!("-{}", self.text(&operands[0], false).at(Level::Whole)), level }
            }
            Term::Apply(op, operands) if op.is_function() => self.call(*op, operands),
            Term::Apply(op, operands) => {
                let (left, right) = (&operands[0], &operands[1]);
                // Of two that lack the type, a number gets it more plainly than a name.
                let is_left_converted =
                    self.is_typed(right) || right.as_number().is_some() && !self.is_typed(left);
                let is_right_converted = self.is_typed(left) || !is_left_converted;
                let (level, next) =
                    if op.is_sum() { (Level::Sum, Level::Product) } else { (Level::Product, Level::Unary) };
                let [left, right] = [
                    self.text(left, is_left_converted).at(level),
                    self.text(right, is_right_converted).at(next),
                ];
                Text { text: format!("{left} {} {right}", op.name()), level }
            }
        }
    }

    fn call(&self, op: Op, operands: &[Expr]) -> Text {
        let list =
            |operands: &[Expr]| Vec::from_iter(operands.iter().map(|operand| self.write(operand))).join(", ");
        let text = match (self.language, op) {
            (Language::C, _) => {
                format!(
                    "{}{}({})",
                    op.name(),
                    if self.precision == Precision::Single { "f" } else { "" },
                    list(operands)
                )
            }
            (Language::Cxx, _) => format!("std::{}({})", op.name(), list(operands)),
            (Language::Fortran, Op::Pow) => {
                let text =
                    format!("{}**{}", self.write_enclosed(&operands[0]), self.write_enclosed(&operands[1]));
                return Text { text, level: Level::Unary };
            }
            (Language::Fortran, Op::Fabs | Op::Fmin | Op::Fmax) => {
                format!("{}({})", &op.name()[1..], list(operands))
            }
            (Language::Fortran, _) => format!("{}({})", op.name(), list(operands)),
            (Language::Rust, _) => {
                let name = match op {
                    Op::Log => "ln",
                    Op::Log1p => "ln_1p",
                    Op::Expm1 => "exp_m1",
                    Op::Pow => "powf",
                    Op::Fma => "mul_add",
                    Op::Fabs | Op::Fmin | Op::Fmax => &op.name()[1..],
                    _ => op.name(),
                };
                format!("{}.{name}({})", self.write_enclosed(&operands[0]), list(&operands[1..]))
            }
        };
        Text { text, level: Level::Whole }
    }

    fn number(&self, value: &Rational, is_converted: bool) -> Text {
        let nearest = self.precision.round(value.to_f64().unwrap_or(f64::NAN));
        let decimal = self.literal(nearest, is_converted);
        let exact =
            |integer: Option<f64>| integer.filter(|integer| integer.abs() < self.precision.bits().exp2());
        match (exact(value.numer().to_f64()), exact(value.denom().to_f64())) {
            // A quotient of two exact numbers rounds to the same value, and shows where it comes from.
            (Some(above), Some(below))
                if decimal.len() > 7 && !value.is_integer() && above.abs() < 1e6 && below < 1e13 =>
            {
                Text {
                    text: format!("{} / {}", self.literal(above, false), self.literal(below, true)),
                    level: Level::Product,
                }
            }
            _ if nearest >= 0.0 => Text { text: decimal, level: Level::Whole },
            _ => Text {
                text: decimal,
                level: if self.language == Language::Fortran { Level::Sum } else { Level::Unary },
            },
        }
    }

    fn literal(&self, value: f64, is_converted: bool) -> String {
        if value.fract() == 0.0 && value.abs() < 1e6 && is_converted && self.has_bare_integers {
            return format!("{value}");
        }
        let is_single = self.precision == Precision::Single;
        let (plain, scientific) = match is_single {
            true => (format!("{:?}", value as f32), format!("{:e}", value as f32)),
            false => (format!("{value:?}"), format!("{value:e}")),
        };
        let digits = if scientific.len() + 3 < plain.len() { scientific } else { plain };
        match (self.language, is_single) {
            (Language::C | Language::Cxx, true) => digits + "f",
            (Language::Fortran, false) if digits.contains('e') => digits.replace('e', "d"),
            (Language::Fortran, false) => digits + "d0",
            _ => digits,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formula::expr::ratio;
    use crate::formula::text::template;

    fn notation(language: Language, precision: Precision) -> Notation {
        let operand = |index, text: &str, is_foreign| Operand {
            formula: Expr::variable(index),
            text: text.into(),
            is_foreign,
        };
        let operands = vec![operand(0, "x", false), operand(1, "n", true), operand(2, "m", true)];
        Notation { language, precision, operands, has_bare_integers: language != Language::Rust }
    }

    #[test]
    fn no_operation_is_left_to_integers_and_no_grouping_is_lost() {
        let write = |text| notation(Language::C, Precision::Double).write(&template(text));
        assert_eq!(write("b / c + 1 / b + b / 2"), "(double)n / m + 1.0 / n + n / 2.0");
        assert_eq!(write("a - (a - 1) - a * (b * a) / -(-a + 2)"), "x - (x - 1) - x * (n * x) / -(-x + 2)");
    }

    #[test]
    fn each_language_has_its_own_functions_and_numbers() {
        let formula = template("log1p(a * 0.5)") * Expr::number(ratio(1, 6));
        let write = |language, precision| notation(language, precision).write(&formula);
        assert_eq!(write(Language::C, Precision::Single), "log1pf(x * 0.5f) * (1.0f / 6)");
        assert_eq!(write(Language::Cxx, Precision::Double), "std::log1p(x * 0.5) * (1.0 / 6)");
        assert_eq!(write(Language::Fortran, Precision::Double), "log1p(x * 0.5d0) * (1.0d0 / 6)");
        assert_eq!(write(Language::Rust, Precision::Double), "(x * 0.5).ln_1p() * (1.0 / 6.0)");
    }
}
