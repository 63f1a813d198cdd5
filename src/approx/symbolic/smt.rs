//! Terms in SMT-LIB.

use super::notation::Names;
use super::{NONE, Symbol, Term, Terms, symbol};
use crate::approx::abi::{Kind, Node, Op, Sign};
use crate::approx::replay::operation::Function;
use crate::subject::Range;
use std::collections::BTreeSet;

/// How the program's numbers are modelled in SMT-LIB.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Theory {
    /// Every number is a real, so nothing rounds or overflows. It is quick, and proves nothing about the program.
    Reals,
    /// As the machine computes. A function of libm that the theory lacks may give anything.
    Bits,
    /// The same, but any arithmetic on reals may give almost anything. It can only prove that there is no solution.
    Comparisons,
}

/// The SMT-LIB declarations and definitions for some terms.
pub struct Script<'a> {
    terms: &'a Terms,
    names: &'a Names<'a>,
    theory: Theory,
    functions: BTreeSet<String>,
    pub text: String,
}

/// A symbol that holds any text.
pub fn quoted(name: &str) -> String {
    format!("|{}|", name.replace(|c: char| c == '|' || c == '\\' || c.is_control(), "_"))
}

/// The shortest decimal that gives the same double. Rust writes no exponent, and SMT-LIB has none.
fn decimal(number: f64) -> String {
    let digits = number.abs().min(f64::MAX).to_string();
    let digits = if digits.contains('.') { digits } else { digits + ".0" };
    if number < 0.0 { format!("(- {digits})") } else { digits }
}

fn format_of(kind: Kind) -> &'static str {
    if kind == Kind::F32 { "8 24" } else { "11 53" }
}

/// How many bits the solver has for a value. A `long double` is a `double` on the tape.
fn width(kind: Kind) -> u32 {
    kind.bits().min(64)
}

fn truncated(real: &str) -> String {
    format!("(to_real (ite (< {real} 0.0) (- (to_int (- {real}))) (to_int {real})))")
}

impl<'a> Script<'a> {
    /// Defines the roots and all that they are made of.
    pub fn new(terms: &'a Terms, roots: &[Term], names: &'a Names, theory: Theory) -> Self {
        let mut script = Self { terms, names, theory, functions: BTreeSet::new(), text: String::new() };
        for term in terms.under(roots.iter().copied()) {
            script.define(term);
        }
        script
    }

    /// What an input is declared as.
    pub fn input(&self, ordinal: usize) -> String {
        let group = &self.names.inputs.groups[self.names.inputs.elements[ordinal].group];
        let suffix = if group.is_constant { format!(" {ordinal}") } else { String::new() };
        quoted(&format!("input {}{suffix}", self.names.inputs.name(ordinal)))
    }

    pub fn name(&self, term: Term) -> String {
        let node = &self.terms[term];
        if node.op() == Op::Constant {
            self.constant(node.kind(), node.value)
        } else {
            format!("t{}", term.0)
        }
    }

    fn constant(&self, kind: Kind, value: u64) -> String {
        let single = (f64::from_bits(value) as f32).to_bits().into();
        let bits = if kind == Kind::F32 { single } else { kind.unsigned(value) };
        let vector = format!("(_ bv{bits} {})", width(kind));
        match self.theory {
            _ if kind == Kind::Truth => (value != 0).to_string(),
            Theory::Reals => decimal(kind.number(Sign::Signed, value)),
            _ if kind.is_real() => format!("((_ to_fp {}) {vector})", format_of(kind)),
            _ => vector,
        }
    }

    fn sort(&self, kind: Kind) -> String {
        match self.theory {
            _ if kind == Kind::Truth => "Bool".into(),
            Theory::Reals => "Real".into(),
            _ if kind.is_real() => format!("(_ FloatingPoint {})", format_of(kind)),
            _ => format!("(_ BitVec {})", width(kind)),
        }
    }

    fn define(&mut self, term: Term) {
        let (node, sort) = (&self.terms[term], self.sort(self.terms[term].kind()));
        let body = match symbol(node) {
            _ if matches!(node.op(), Op::Constant | Op::Argument) => return,
            Some(Symbol::Input(ordinal)) => Some(self.declare_input(ordinal)),
            Some(error) => {
                let name = quoted(&self.names.symbol(error));
                self.text += &format!("(declare-const {name} {sort})\n");
                Some(name)
            }
            None if node.operand_kind() == Kind::Truth && node.op() != Op::Foreign => self.over_truths(node),
            None if self.theory == Theory::Reals => {
                self.over_reals(node).or_else(|| Some(self.uninterpreted(node)))
            }
            None => self.over_bits(node),
        };
        let name = self.name(term);
        self.text += &match body {
            Some(body) => format!("(define-fun {name} () {sort} {body})\n"),
            None => format!("(declare-const {name} {sort})\n{}", self.facts(term)),
        };
    }

    /// What holds of a product or a quotient however it is rounded.
    fn facts(&self, term: Term) -> String {
        let (node, result) = (&self.terms[term], self.name(term));
        if !matches!(node.op(), Op::Mul | Op::Div) || !node.kind().is_real() {
            return String::new();
        }
        let [a, b] = [node.a, node.b].map(|term| self.name(term));
        let mut facts = format!(
            "(or (fp.isNaN {result}) (= (fp.isNegative {result}) (xor (fp.isNegative {a}) (fp.isNegative {b}))))"
        );
        let is_factor =
            |term: Term| self.terms[term].op() == Op::Constant && self.terms[term].number().is_normal();
        let scaled = [(node.b, &a), (node.a, &b)]
            .into_iter()
            .take(if node.op() == Op::Mul { 2 } else { 1 })
            .find(|&(term, _)| is_factor(term));
        if let Some((factor, x)) = scaled {
            let grows = (self.terms[factor].number().abs() >= 1.0) == (node.op() == Op::Mul);
            let order = if grows { "fp.geq" } else { "fp.leq" };
            facts +=
                &format!(" (= (fp.isNaN {result}) (fp.isNaN {x})) (=> (fp.isZero {x}) (fp.isZero {result}))");
            facts += &format!(" (or (fp.isNaN {x}) ({order} (fp.abs {result}) (fp.abs {x})))");
        }
        format!("(assert (and {facts}))\n")
    }

    fn declare_input(&mut self, ordinal: usize) -> String {
        let (name, inputs) = (self.input(ordinal), self.names.inputs);
        let (Range { low: least, high: most }, kind, sign) =
            (inputs.bounds(ordinal), inputs.elements[ordinal].kind, inputs.elements[ordinal].sign);
        let is_reals = self.theory == Theory::Reals;
        let number = if kind.is_real() { "Real" } else { "Int" };
        let sort = if is_reals { number.into() } else { format!("(_ BitVec {})", width(kind)) };
        let (value, order) = match (is_reals, kind.is_real()) {
            (true, true) => (name.clone(), "<="),
            (true, false) => (format!("(to_real {name})"), "<="),
            (false, true) => (format!("((_ to_fp {}) {name})", format_of(kind)), "fp.leq"),
            (false, false) => (name.clone(), if sign == Sign::Signed { "bvsle" } else { "bvule" }),
        };
        self.text += &format!("(declare-const {name} {sort})\n");
        if !is_reals || most < f32::MAX.into() || least > f32::MIN.into() {
            let [least, most] = [least, most].map(|bound| {
                if is_reals { decimal(bound) } else { self.constant(kind, kind.nearest(sign, bound)) }
            });
            self.text += &format!("(assert (and ({order} {least} {value}) ({order} {value} {most})))\n");
        }
        let wraps = is_reals && !kind.is_real() && sign == Sign::Unsigned;
        if wraps { Self::wrapped(&value, kind) } else { value }
    }

    /// A whole real, as the signed integer that has its low bits.
    fn wrapped(real: &str, kind: Kind) -> String {
        let half = 1u128 << (kind.bits() - 1);
        format!("(to_real (- (mod (+ (to_int {real}) {half}) {}) {half}))", 2 * half)
    }

    fn uninterpreted(&mut self, node: &Node<Term>) -> String {
        let (name, mut operands) = match node.op() {
            Op::Foreign => {
                let chain = std::iter::successors(Some(node.a), |&link| Some(self.terms[link].b))
                    .take_while(|&link| link != NONE);
                (self.names.callee(node), chain.map(|link| self.terms[link].a).collect())
            }
            Op::Math => (Function::of(node).name, vec![node.b, node.a]),
            _ => ("bits", vec![node.a]),
        };
        operands.retain(|&term| term != NONE);
        operands.reverse();
        let sorts: Vec<_> = operands.iter().map(|&term| self.sort(self.terms[term].kind())).collect();
        let name = quoted(&format!("{name}({}) {}", sorts.join(" "), self.sort(node.kind())));
        if self.functions.insert(name.clone()) {
            self.text += &format!("(declare-fun {name} ({}) {})\n", sorts.join(" "), self.sort(node.kind()));
        }
        format!("({name} {})", operands.iter().map(|&term| self.name(term)).collect::<Vec<_>>().join(" "))
    }

    fn over_truths(&self, node: &Node<Term>) -> Option<String> {
        let ([a, b], kind) = ([node.a, node.b].map(|term| self.name(term)), node.kind());
        let [one, zero] = [1.0, 0.0].map(|number| self.constant(kind, kind.nearest(Sign::Unsigned, number)));
        Some(match node.op() {
            Op::And => format!("(and {a} {b})"),
            Op::Or => format!("(or {a} {b})"),
            Op::Xor | Op::Unequal => format!("(xor {a} {b})"),
            Op::Equal => format!("(= {a} {b})"),
            Op::UnsignedConvert => format!("(ite {a} {one} {zero})"),
            _ => return None,
        })
    }

    fn over_reals(&self, node: &Node<Term>) -> Option<String> {
        let ([a, b], kind, from) =
            ([node.a, node.b].map(|term| self.name(term)), node.kind(), node.operand_kind());
        let unsigned = |x: &str| format!("(ite (< {x} 0.0) (+ {x} {}.0) {x})", 1u128 << width(from));
        let floor = |x: &str| format!("(to_real (to_int {x}))");
        let power = Some(self.terms[node.b])
            .filter(|power| node.b != NONE && power.op() == Op::Constant)
            .map(|power| power.number());
        let scale = power.filter(|power| (0.0..64.0).contains(power)).map(|power| decimal(power.exp2()));
        let bitwise = |name: &str| {
            let [x, y] = [&a, &b].map(|operand| format!("((_ int2bv {}) (to_int {operand}))", width(from)));
            Self::wrapped(&format!("(to_real (bv2nat ({name} {x} {y})))"), kind)
        };
        Some(match node.op() {
            Op::Add => format!("(+ {a} {b})"),
            Op::Sub => format!("(- {a} {b})"),
            Op::Mul => format!("(* {a} {b})"),
            Op::Div if kind.is_real() => format!("(/ {a} {b})"),
            Op::Div | Op::UnsignedDiv => truncated(&format!("(/ {a} {b})")),
            Op::Rem | Op::UnsignedRem => format!("(- {a} (* {b} {}))", truncated(&format!("(/ {a} {b})"))),
            Op::Neg => format!("(- {a})"),
            Op::And => bitwise("bvand"),
            Op::Or => bitwise("bvor"),
            Op::Xor => bitwise("bvxor"),
            Op::ShiftLeft => scale.map_or_else(|| bitwise("bvshl"), |scale| format!("(* {a} {scale})")),
            Op::ShiftRight => {
                scale.map_or_else(|| bitwise("bvashr"), |scale| floor(&format!("(/ {a} {scale})")))
            }
            Op::UnsignedShiftRight => bitwise("bvlshr"),
            Op::Convert if kind == Kind::Truth => format!("(= (mod (to_int {a}) 2) 1)"),
            Op::Convert if from.is_real() && !kind.is_real() => truncated(&a),
            Op::UnsignedConvert if from.is_real() => Self::wrapped(&truncated(&a), kind),
            Op::Convert if !kind.is_real() && kind < from => Self::wrapped(&a, kind),
            Op::Convert => a,
            Op::UnsignedConvert => unsigned(&a),
            Op::Equal => format!("(= {a} {b})"),
            Op::Unequal => format!("(distinct {a} {b})"),
            Op::Less => format!("(< {a} {b})"),
            Op::LessOrEqual => format!("(<= {a} {b})"),
            Op::UnsignedLess => format!("(< {} {})", unsigned(&a), unsigned(&b)),
            Op::UnsignedLessOrEqual => format!("(<= {} {})", unsigned(&a), unsigned(&b)),
            Op::Math => match Function::of(node).name {
                "fabs" => format!("(ite (< {a} 0.0) (- {a}) {a})"),
                "fmin" => format!("(ite (< {a} {b}) {a} {b})"),
                "fmax" => format!("(ite (< {a} {b}) {b} {a})"),
                "sqrt" => format!("(^ {a} 0.5)"),
                "pow" if power.is_some() => format!("(^ {a} {b})"),
                "floor" => floor(&a),
                "ceil" => format!("(- {})", floor(&format!("(- {a})"))),
                "trunc" => truncated(&a),
                "round" | "rint" => truncated(&format!("(+ {a} (ite (< {a} 0.0) (- 0.5) 0.5))")),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn over_bits(&self, node: &Node<Term>) -> Option<String> {
        let ([a, b], kind, from) =
            ([node.a, node.b].map(|term| self.name(term)), node.kind(), node.operand_kind());
        let (op, function) = (node.op(), if node.op() == Op::Math { Function::of(node).name } else { "" });
        let is_exact = op == Op::Neg || function == "fabs" || op == Op::Convert && from == Kind::F32;
        let is_rounded = kind.is_real() && !is_exact;
        if op == Op::Foreign || is_rounded && (self.theory == Theory::Comparisons || kind == Kind::F80) {
            return None;
        }
        let (is_signed, format) = (op == Op::Convert, format_of(kind));
        let name = match (op, from.is_real()) {
            (Op::Convert | Op::UnsignedConvert, _) => {
                return Some(match (from.is_real(), kind.is_real()) {
                    _ if kind == Kind::Truth => format!("(= ((_ extract 0 0) {a}) #b1)"),
                    (_, true) => {
                        format!("((_ to_fp{} {format}) RNE {a})", if is_signed { "" } else { "_unsigned" })
                    }
                    (true, false) => {
                        format!("((_ fp.to_{}bv {}) RTZ {a})", if is_signed { 's' } else { 'u' }, width(kind))
                    }
                    _ if kind < from => format!("((_ extract {} 0) {a})", width(kind) - 1),
                    _ => format!(
                        "((_ {}_extend {}) {a})",
                        if is_signed { "sign" } else { "zero" },
                        width(kind) - width(from)
                    ),
                });
            }
            (Op::Reinterpret, true) => "fp.to_ieee_bv",
            (Op::Reinterpret, false) if kind.is_real() => return Some(format!("((_ to_fp {format}) {a})")),
            (Op::Unequal, true) => return Some(format!("(not (fp.eq {a} {b}))")),
            (Op::Math, false) if function == "fabs" => {
                return Some(format!("(ite (bvslt {a} {}) (bvneg {a}) {a})", self.constant(kind, 0)));
            }
            (Op::Math, true) => *[
                ("fabs", "fp.abs"),
                ("sqrt", "fp.sqrt RNE"),
                ("fmin", "fp.min"),
                ("fmax", "fp.max"),
                ("floor", "fp.roundToIntegral RTN"),
                ("ceil", "fp.roundToIntegral RTP"),
                ("trunc", "fp.roundToIntegral RTZ"),
                ("round", "fp.roundToIntegral RNA"),
                ("rint", "fp.roundToIntegral RNE"),
            ]
            .iter()
            .find(|(name, _)| *name == function)
            .map(|(_, operator)| operator)?,
            (_, is_real) => Some(OPERATORS.iter().find(|(known, _)| *known == op)?.1[usize::from(is_real)])
                .filter(|name| !name.is_empty())?,
        };
        Some(if node.b == NONE { format!("({name} {a})") } else { format!("({name} {a} {b})") })
    }
}

/// For integers, and for reals.
#[rustfmt::skip]
const OPERATORS: [(Op, [&str; 2]); 20] = [
    (Op::Add, ["bvadd", "fp.add RNE"]), (Op::Sub, ["bvsub", "fp.sub RNE"]), (Op::Mul, ["bvmul", "fp.mul RNE"]),
    (Op::Div, ["bvsdiv", "fp.div RNE"]), (Op::Rem, ["bvsrem", ""]), (Op::Neg, ["bvneg", "fp.neg"]),
    (Op::UnsignedDiv, ["bvudiv", ""]), (Op::UnsignedRem, ["bvurem", ""]), (Op::And, ["bvand", ""]),
    (Op::Or, ["bvor", ""]), (Op::Xor, ["bvxor", ""]), (Op::ShiftLeft, ["bvshl", ""]),
    (Op::ShiftRight, ["bvashr", ""]), (Op::UnsignedShiftRight, ["bvlshr", ""]), (Op::Equal, ["=", "fp.eq"]),
    (Op::Unequal, ["distinct", ""]), (Op::Less, ["bvslt", "fp.lt"]), (Op::LessOrEqual, ["bvsle", "fp.leq"]),
    (Op::UnsignedLess, ["bvult", ""]), (Op::UnsignedLessOrEqual, ["bvule", ""]),
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::approx::fixtures::Sketch;

    #[test]
    fn only_the_theory_of_bits_rounds_a_division() {
        let mut tape = Sketch::new(1.0, 2.0);
        let quotient = tape.compute(Op::Div, Sketch::X, Sketch::Y);
        let mut terms = Terms::default();
        let root = terms.import(&tape.nodes, quotient, &tape.inputs).unwrap();
        let names = Names { inputs: &tape.inputs, table: &tape.table };
        let rounds = |theory| Script::new(&terms, &[root], &names, theory).text.contains("fp.div");
        assert_eq!([Theory::Reals, Theory::Bits].map(rounds), [false, true]);
    }
}
