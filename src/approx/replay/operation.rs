//! What each operation on the tape computes, and how its result moves with its operands. This file is pure.

use crate::approx::abi::{Kind, Node, Op, Sign};
use crate::llvm::effects::{MathFunction, Model, plain_name};
use std::sync::LazyLock;

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
}

/// A function of libm that a tape can hold, since a replay can compute it.
pub struct Function {
    /// What a node has for its site.
    pub index: usize,
    pub name: &'static str,
    pub arity: usize,
    /// Whether its derivative can miss what an error does.
    pub is_stepwise: bool,
    evaluate: Evaluator,
}

type Evaluator = fn(f64, f64) -> f64;

/// How to compute each function. All else about it comes from the table in `effects`.
#[rustfmt::skip]
const EVALUATORS: &[(&str, Evaluator)] = &[
    ("sqrt", |x, _| x.sqrt()), ("cbrt", |x, _| x.cbrt()), ("fabs", |x, _| x.abs()), ("exp", |x, _| x.exp()),
    ("exp2", |x, _| x.exp2()), ("expm1", |x, _| x.exp_m1()), ("log", |x, _| x.ln()), ("log2", |x, _| x.log2()),
    ("log10", |x, _| x.log10()), ("log1p", |x, _| x.ln_1p()), ("sin", |x, _| x.sin()), ("cos", |x, _| x.cos()),
    ("tan", |x, _| x.tan()), ("asin", |x, _| x.asin()), ("acos", |x, _| x.acos()), ("atan", |x, _| x.atan()),
    ("sinh", |x, _| x.sinh()), ("cosh", |x, _| x.cosh()), ("tanh", |x, _| x.tanh()), ("asinh", |x, _| x.asinh()),
    ("acosh", |x, _| x.acosh()), ("atanh", |x, _| x.atanh()), ("erf", |x, _| erf(x)), ("erfc", |x, _| erfc(x)),
    ("tgamma", |x, _| tgamma(x)), ("pow", f64::powf), ("hypot", f64::hypot), ("atan2", f64::atan2),
    ("fmod", |x, y| x % y), ("copysign", f64::copysign), ("fmin", f64::min), ("fmax", f64::max),
    ("floor", |x, _| x.floor()), ("ceil", |x, _| x.ceil()), ("trunc", |x, _| x.trunc()),
    ("round", |x, _| x.round()), ("rint", |x, _| x.round_ties_even()),
];

static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let describe = |(index, &(name, evaluate))| {
        let (arity, is_stepwise) = match MathFunction::named(name)?.model {
            // `atan2` jumps where it crosses the negative axis.
            Model::Real(arity) => (arity, name == "atan2"),
            Model::Absolute => (1, false),
            Model::Whole => (1, true),
            _ => (2, true),
        };
        Some(Function { index, name, arity, is_stepwise, evaluate })
    };
    EVALUATORS.iter().enumerate().map_while(describe).collect()
});

impl Function {
    /// Finds a function by any symbol that the table knows for it, or by that of its twin for integers.
    pub fn named(symbol: &str) -> Option<&'static Self> {
        let name = match MathFunction::named(symbol).map_or(plain_name(symbol), |found| found.name) {
            "abs" | "labs" | "llabs" => "fabs",
            "minnum" | "smin" => "fmin",
            "maxnum" | "smax" => "fmax",
            "nearbyint" | "roundeven" => "rint",
            other => other,
        };
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    pub fn of<Id>(node: &Node<Id>) -> &'static Self {
        &FUNCTIONS[node.site as usize % FUNCTIONS.len()]
    }
}

impl<Id> Node<Id> {
    #[inline]
    pub fn op(&self) -> Op {
        Op::of(self.op)
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::of(self.kind)
    }

    #[inline]
    pub fn operand_kind(&self) -> Kind {
        Kind::of(self.from)
    }

    #[inline]
    pub fn number(&self) -> f64 {
        self.kind().number(Sign::Signed, self.value)
    }

    /// Its value for other operands. `None` if the program would trap, or if that cannot be told.
    #[inline(always)]
    pub fn apply(&self, a: u64, b: u64) -> Option<u64> {
        match self.op() {
            op @ (Op::Add | Op::Sub | Op::Mul | Op::Div) if self.kind().is_real() => {
                on_reals(op, self.kind(), f64::from_bits(a), f64::from_bits(b))
            }
            _ => self.apply_rare(a, b),
        }
    }

    fn apply_rare(&self, a: u64, b: u64) -> Option<u64> {
        let (kind, from) = (self.kind(), self.operand_kind());
        let [x, y] = [a, b].map(|value| from.number(Sign::Signed, value));
        match self.op() {
            Op::Assign | Op::Decision | Op::Pin => Some(a),
            Op::Math => Some(kind.nearest(Sign::Signed, (Function::of(self).evaluate)(x, y))),
            Op::Reinterpret => Some(match (from, kind) {
                (Kind::F32, _) => kind.wrap((x as f32).to_bits().into()),
                (_, Kind::F32) => f64::from(f32::from_bits(a as u32)).to_bits(),
                _ => a,
            }),
            Op::Convert if kind.is_real() => Some(kind.real(x)),
            Op::UnsignedConvert if kind.is_real() => Some(kind.real(from.unsigned(a) as f64)),
            op if from.is_real() => on_reals(op, kind, x, y),
            op => on_integers(op, from, a, b).map(|value| kind.wrap(value)),
        }
    }

    /// The derivatives by its two operands, which have these numbers. Integers count as reals.
    #[inline]
    pub fn slopes(&self, x: f64, y: f64) -> [f64; 2] {
        match self.op() {
            Op::Assign | Op::Input => [1.0, 0.0],
            Op::Convert | Op::UnsignedConvert => {
                [f64::from(self.kind().is_real() || !self.operand_kind().is_real()), 0.0]
            }
            Op::Add => [1.0, 1.0],
            Op::Sub => [1.0, -1.0],
            Op::Neg => [-1.0, 0.0],
            Op::Mul => [y, x],
            Op::Div | Op::UnsignedDiv => [1.0 / y, -x / y / y],
            Op::Rem if self.kind().is_real() => [1.0, -(x / y).trunc()],
            Op::Math => {
                let function = Function::of(self);
                let slope = |at, along: &dyn Fn(f64) -> f64| slope(at, along, function.is_stepwise);
                let second = if function.arity > 1 { slope(y, &|y| (function.evaluate)(x, y)) } else { 0.0 };
                [slope(x, &|x| (function.evaluate)(x, y)), second]
            }
            _ => [0.0; 2],
        }
    }
}

/// Estimates a derivative by a difference on each side. At a jump or at the edge of a domain, the gentler side counts.
fn slope(at: f64, function: &dyn Fn(f64) -> f64, may_jump: bool) -> f64 {
    let (step, here) = (if at == 0.0 { 1e-9 } else { at.abs() * 1e-7 }, function(at));
    let ahead = (function(at + step) - here) / step;
    if ahead.is_finite() && !may_jump {
        return ahead;
    }
    let behind = (here - function(at - step)) / step;
    let finite = [ahead, behind].into_iter().filter(|slope| slope.is_finite());
    finite.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
}

#[inline(always)]
fn on_reals(op: Op, kind: Kind, x: f64, y: f64) -> Option<u64> {
    Some(match op {
        Op::Add => kind.real(x + y),
        Op::Sub => kind.real(x - y),
        Op::Mul => kind.real(x * y),
        Op::Div => kind.real(x / y),
        Op::Rem => kind.real(x % y),
        Op::Neg => kind.real(-x),
        Op::Convert | Op::UnsignedConvert => kind.wrap(x as i128 as u64),
        Op::Equal => (x == y).into(),
        Op::Unequal => (x != y).into(),
        Op::Less => (x < y).into(),
        Op::LessOrEqual => (x <= y).into(),
        _ => return None,
    })
}

fn on_integers(op: Op, from: Kind, a: u64, b: u64) -> Option<u64> {
    let ([x, y], [u, v]) = ([a as i64, b as i64], [a, b].map(|value| from.unsigned(value)));
    let shift = (v < from.bits().into()).then_some(v);
    Some(match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Div => x.checked_div(y)? as u64,
        Op::Rem => x.checked_rem(y)? as u64,
        Op::UnsignedDiv => u.checked_div(v)?,
        Op::UnsignedRem => u.checked_rem(v)?,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::ShiftLeft => a << shift?,
        Op::ShiftRight => (x >> shift?) as u64,
        Op::UnsignedShiftRight => u >> shift?,
        Op::Convert => a,
        Op::UnsignedConvert => u,
        Op::Equal => (a == b).into(),
        Op::Unequal => (a != b).into(),
        Op::Less => (x < y).into(),
        Op::LessOrEqual => (x <= y).into(),
        Op::UnsignedLess => (u < v).into(),
        Op::UnsignedLessOrEqual => (u <= v).into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(op: Op, kind: Kind) -> Node {
        Node { op: op as u8, kind: kind as u8, from: kind as u8, ..Node::default() }
    }

    #[test]
    fn results_wrap_and_round_to_their_kind() {
        assert_eq!(node(Op::Add, Kind::I8).apply(127, 1), Some(-128i64 as u64));
        let [one, tiny] = [1.0, 1e-10].map(f64::to_bits);
        assert_eq!(node(Op::Add, Kind::F32).apply(one, tiny), Some(one));
    }

    #[test]
    fn what_would_trap_or_is_undefined_has_no_value() {
        assert_eq!(node(Op::Div, Kind::I32).apply(1, 0), None);
        assert_eq!(node(Op::ShiftLeft, Kind::I32).apply(1, 32), None);
    }

    #[test]
    fn a_function_is_found_by_its_name_for_any_type() {
        let found = ["__sqrtf_finite", "erf", "ceill", "llvm.maxnum.f64", "puts"]
            .map(|name| Some(Function::named(name)?.name));
        assert_eq!(found, [Some("sqrt"), Some("erf"), Some("ceil"), Some("fmax"), None]);
    }

    #[test]
    fn the_table_knows_every_function_that_a_replay_computes() {
        assert_eq!(FUNCTIONS.len(), EVALUATORS.len());
        let shape = |name| Function::named(name).map(|found| (found.arity, found.is_stepwise)).unwrap();
        assert_eq!(
            ["fabs", "pow", "fmod", "rint"].map(shape),
            [(1, false), (2, false), (2, true), (1, true)]
        );
    }

    #[test]
    fn the_gentler_side_of_a_jump_gives_the_slope() {
        assert_eq!(slope(1.0 - 1e-9, &f64::floor, true), 0.0);
    }
}
