//! A term's relative error, when each input `x` is read as `x * (1 - e)`.
//!
//! Each rule follows from that definition, and holds for every `e` below 1. Sums add absolute errors, so
//! that a term that happens to be zero does no harm on the way.

use super::{NONE, Symbol, Term, Terms, symbol};
use crate::approx::abi::{Kind, Node, Op, Sign};
use crate::approx::recording::inputs::Inputs;
use crate::approx::replay::operation::Function;
use std::collections::HashMap;

/// A product of powers of `1 - e`, by the sources in order.
type Powers = Vec<(usize, f64)>;

/// The expressions that say what the inputs' errors do to one term.
#[derive(Clone)]
pub struct Error {
    /// The term with each input's error in it.
    pub disturbed: Term,
    pub relative: Term,
    absolute: Term,
    /// What is left of the value, where that has this simple form.
    kept: Option<Powers>,
}

/// Derives the [`Error`] of each term, and remembers it.
pub struct Errors<'a> {
    pub terms: &'a mut Terms,
    inputs: &'a Inputs,
    known: HashMap<Term, Error>,
}

fn combine(one: &Powers, other: &Powers, exponent: f64) -> Powers {
    let mut all = one.clone();
    for &(source, power) in other {
        match all.binary_search_by_key(&source, |&(source, _)| source) {
            Ok(index) => all[index].1 += power * exponent,
            Err(index) => all.insert(index, (source, power * exponent)),
        }
    }
    all.retain(|&(_, power)| power != 0.0);
    all
}

impl Terms {
    fn widen(&mut self, term: Term) -> Term {
        if self[term].kind() == Kind::F64 {
            term
        } else {
            self.operate(Op::Convert, Kind::F64, 0, term, NONE)
        }
    }

    /// Arithmetic over the reals.
    fn calculate(&mut self, a: Term, op: Op, b: Term) -> Term {
        let (a, b) = (self.widen(a), self.widen(b));
        match op {
            Op::Sub if a == b => self.real(0.0),
            Op::Sub if self.is(a, 0.0) => self.negate(b),
            Op::Sub if self.is(a, 1.0) && self[b].op() == Op::Sub && self[b].a == a => self[b].b,
            Op::Mul | Op::Div if self.is(a, 0.0) => a,
            Op::Mul if self.is(b, 0.0) => b,
            _ => {
                let term = self.operate(op, Kind::F64, 0, a, b);
                self.simplify(self[term])
            }
        }
    }

    fn negate(&mut self, term: Term) -> Term {
        if self[term].op() == Op::Neg {
            self[term].a
        } else {
            self.operate(Op::Neg, Kind::F64, 0, term, NONE)
        }
    }

    fn complement(&mut self, term: Term) -> Term {
        let one = self.real(1.0);
        self.calculate(one, Op::Sub, term)
    }

    /// The product of the factors whose powers have this sign.
    fn product(&mut self, powers: &Powers, sign: f64) -> Term {
        let mut all = self.real(1.0);
        for &(source, power) in powers.iter().filter(|(_, power)| power * sign > 0.0) {
            let (error, exponent) = (self.error(source), self.real(power.abs()));
            let base = self.complement(error);
            let factor = if power.abs() == 1.0 { base } else { self.call("pow", base, exponent) };
            all = self.calculate(all, Op::Mul, factor);
        }
        all
    }

    /// The error of a quotient, from those of its two parts.
    fn quotient(&mut self, above: Term, below: Term) -> Term {
        let (difference, kept) = (self.calculate(above, Op::Sub, below), self.complement(below));
        self.calculate(difference, Op::Div, kept)
    }
}

impl<'a> Errors<'a> {
    pub fn new(terms: &'a mut Terms, inputs: &'a Inputs) -> Self {
        Self { terms, inputs, known: HashMap::new() }
    }

    pub fn of(&mut self, root: Term) -> Error {
        for term in self.terms.walk([root], |term| !self.known.contains_key(&term)) {
            let error = self.derive(term);
            self.known.insert(term, error);
        }
        self.operand(root)
    }

    fn operand(&mut self, term: Term) -> Error {
        self.known.get(&term).cloned().unwrap_or_else(|| self.with_powers(term, term, Vec::new()))
    }

    fn with_powers(&mut self, term: Term, disturbed: Term, powers: Powers) -> Error {
        let [above, below] = [1.0, -1.0].map(|sign| {
            let kept = self.terms.product(&powers, sign);
            self.terms.complement(kept)
        });
        let relative = self.terms.quotient(above, below);
        let absolute =
            if powers.is_empty() { relative } else { self.terms.calculate(term, Op::Mul, relative) };
        Error { disturbed, relative, absolute, kept: Some(powers) }
    }

    fn input(&mut self, term: Term, ordinal: usize) -> Error {
        let element = &self.inputs.elements[ordinal];
        let Some(source) = element.source else { return self.operand(term) };
        let is_signed = element.sign == Sign::Signed || element.kind.is_real();
        let conversion = if is_signed { Op::Convert } else { Op::UnsignedConvert };
        let is_double = element.kind == Kind::F64;
        let value = if is_double { term } else { self.terms.operate(conversion, Kind::F64, 0, term, NONE) };
        let kept = self.terms.product(&vec![(source, 1.0)], 1.0);
        let mut disturbed = self.terms.calculate(value, Op::Mul, kept);
        if !element.kind.is_real() {
            disturbed = self.terms.call("round", disturbed, NONE);
        }
        if !is_double {
            disturbed = self.terms.operate(conversion, element.kind, 0, disturbed, NONE);
        }
        self.with_powers(value, disturbed, vec![(source, 1.0)])
    }

    fn derive(&mut self, term: Term) -> Error {
        let node = self.terms[term];
        if let Some(Symbol::Input(ordinal)) = symbol(&node) {
            return self.input(term, ordinal);
        }
        let (x, y) = (self.operand(node.a), self.operand(node.b));
        let (is_x_exact, is_y_exact) = (x.disturbed == node.a, y.disturbed == node.b);
        if is_x_exact && is_y_exact {
            return self.operand(term);
        }
        let disturbed = self.terms.add(Node { a: x.disturbed, b: y.disturbed, ..node });
        let (kind, from, terms) = (node.kind(), node.operand_kind(), &mut *self.terms);
        let op = if node.op() == Op::Div && !kind.is_real() { Op::Foreign } else { node.op() };
        let function = if op == Op::Math { Function::of(&node).name } else { "" };
        let is_copy = matches!(op, Op::Convert | Op::UnsignedConvert)
            && from != Kind::Truth
            && (kind.is_real() || !from.is_real() && kind > from);
        let exponent = match function {
            "fabs" => Some(1.0),
            "sqrt" => Some(0.5),
            "pow" => Some(terms[node.b].number()).filter(|_| terms[node.b].op() == Op::Constant),
            _ => (is_copy || op == Op::Neg).then_some(1.0),
        };
        let powers = x.kept.as_ref().zip(y.kept.as_ref()).and_then(|(one, other)| match op {
            Op::Mul | Op::Div => Some(combine(one, other, if op == Op::Mul { 1.0 } else { -1.0 })),
            Op::Add | Op::Sub => (one == other).then(|| one.clone()),
            _ => Some(combine(&Vec::new(), one, exponent?)),
        });
        if let Some(powers) = powers {
            return self.with_powers(term, disturbed, powers);
        }
        let absolute = match op {
            Op::Add | Op::Sub => terms.calculate(x.absolute, op, y.absolute),
            Op::Mul if is_x_exact => terms.calculate(node.a, op, y.absolute),
            Op::Mul | Op::Div if is_y_exact => terms.calculate(x.absolute, op, node.b),
            Op::Neg => terms.negate(x.absolute),
            _ if is_copy => x.absolute,
            _ => terms.calculate(term, Op::Sub, disturbed),
        };
        let relative = match op {
            Op::Add | Op::Sub => terms.calculate(absolute, Op::Div, term),
            Op::Mul if is_x_exact => y.relative,
            Op::Mul | Op::Div if is_y_exact => x.relative,
            Op::Mul => {
                let [one, other] = [x.relative, y.relative].map(|error| terms.complement(error));
                let kept = terms.calculate(one, Op::Mul, other);
                terms.complement(kept)
            }
            Op::Div => terms.quotient(x.relative, y.relative),
            _ if is_copy || op == Op::Neg => x.relative,
            _ if ["sqrt", "fabs"].contains(&function) => {
                let kept = terms.complement(x.relative);
                let kept = terms.call(function, kept, NONE);
                terms.complement(kept)
            }
            _ => {
                let kept = terms.calculate(disturbed, Op::Div, term);
                terms.complement(kept)
            }
        };
        Error { disturbed, relative, absolute, kept: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::abi::Role;
    use crate::approx::fixtures::{input, mark, settings};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    type Step = (usize, usize, usize);

    /// Each step applies an operation to earlier values, of which the first are the inputs and a constant.
    fn direct(inputs: [f64; 4], steps: &[Step]) -> Vec<f64> {
        let mut values = [&inputs[..], &[2.5]].concat();
        for &(op, a, b) in steps {
            let (x, y) = (values[a % values.len()], values[b % values.len()]);
            values.push(
                [x + y, x - y, x * y, x / y, -x, x.abs(), x.sqrt(), x.sin(), x.powf(2.5), x.hypot(y)][op],
            );
        }
        values
    }

    fn symbolic(terms: &mut Terms, inputs: [f64; 4], steps: &[Step]) -> Term {
        let mut all: Vec<_> = (0..).zip(inputs).map(|(site, value)| terms.add(input(site, value))).collect();
        all.push(terms.real(2.5));
        for &(op, a, b) in steps {
            let (x, y) = (all[a % all.len()], all[b % all.len()]);
            let term = match op {
                0..4 => terms.operate([Op::Add, Op::Sub, Op::Mul, Op::Div][op], Kind::F64, 0, x, y),
                4 => terms.operate(Op::Neg, Kind::F64, 0, x, NONE),
                8 => terms.call("pow", x, all[4]),
                9 => terms.call("hypot", x, y),
                _ => terms.call(["fabs", "sqrt", "sin"][op - 5], x, NONE),
            };
            all.push(terms.simplify(terms[term]));
        }
        all[all.len() - 1]
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, max_global_rejects: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        /// The first two inputs are an array with one error, and the last is precise.
        #[test]
        fn an_error_expression_agrees_with_direct_evaluation(
            values in prop::array::uniform4(-4.0..4.0f64),
            errors in prop::array::uniform2(-0.9..0.9f64),
            steps in prop::collection::vec((0..10usize, 0..100usize, 0..100usize), 1..9),
        ) {
            let kept = [1.0 - errors[0], 1.0 - errors[0], 1.0 - errors[1], 1.0];
            let [right, wrong] = [values, std::array::from_fn(|index| values[index] * kept[index])].map(|inputs| direct(inputs, &steps));
            prop_assume!(right.iter().chain(&wrong).all(|value| value.abs() < 1e4) && right[right.len() - 1].abs() > 1e-4);
            let expected = 1.0 - wrong[wrong.len() - 1] / right[right.len() - 1];

            let mark = |index: usize| mark(if index == 3 { Role::Precise } else { Role::Input }, index.saturating_sub(1) as u32, values[index]);
            let (inputs, mut terms) = (Inputs::new(&[0, 1, 2, 3].map(mark), &[], &settings()), Terms::default());
            let root = symbolic(&mut terms, values, &steps);
            let error = Errors::new(&mut terms, &inputs).of(root);
            let mut computed = vec![0; terms.nodes.len()];
            let symbols = |symbol| match symbol { Symbol::Input(index) => values[index], Symbol::Error(index) => errors[index] }.to_bits();
            terms.evaluate(&terms.under([error.relative, error.disturbed]), &mut computed, symbols).unwrap();
            for (term, expected) in [(error.relative, expected), (error.disturbed, wrong[wrong.len() - 1])] {
                let found = f64::from_bits(computed[term]);
                prop_assert!((found - expected).abs() <= 1e-7 * (1.0 + expected.abs()), "{found} for {expected}");
            }
        }
    }
}
