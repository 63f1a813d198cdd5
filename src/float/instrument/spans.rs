//! Works out, before a nest of loops starts, which addresses a load in it will read, and about how often.

use crate::llvm::{Block, Builder, IntPredicate::*, Module, Opcode::*, TypeKind::*, Value, flow};
use std::collections::HashSet;
use std::rc::Rc;

/// How many operations of an index are followed.
const DEPTH: u32 = 10;

/// A term is a whole number, in values that stay the same throughout the nest and in the counters of its loops.
pub enum Term {
    Constant(i64),
    Fixed(Value),
    Counter(Counter),
    Sum(Rc<Term>, Rc<Term>),
    Product(Rc<Term>, Rc<Term>),
}

/// A counter is the variable by which a loop ends. Its values in the loop's body lie between two terms.
pub struct Counter {
    header: Block,
    least: Rc<Term>,
    greatest: Rc<Term>,
    stride: u64,
}

impl Term {
    pub fn follows(&self, header: Block) -> bool {
        match self {
            Self::Constant(_) | Self::Fixed(_) => false,
            Self::Counter(counter) => counter.header == header,
            Self::Sum(x, y) | Self::Product(x, y) => x.follows(header) || y.follows(header),
        }
    }

    /// Emits its least and its greatest value.
    pub fn span(&self, b: &Builder) -> [Value; 2] {
        match self {
            Self::Constant(_) | Self::Fixed(_) => [self.typical(b); 2],
            Self::Counter(counter) => [counter.least.span(b)[0], counter.greatest.span(b)[1]],
            Self::Sum(x, y) => {
                let (x, y) = (x.span(b), y.span(b));
                [0, 1].map(|end| b.binary(LLVMAdd, x[end], y[end]))
            }
            Self::Product(x, y) => {
                let (x, y) = (x.span(b), y.span(b));
                hull(b, x.into_iter().flat_map(|x| y.map(|y| [b.mul(x, y); 2])))
            }
        }
    }

    /// Emits its value when each loop is half done.
    fn typical(&self, b: &Builder) -> Value {
        let word = b.context().int(64);
        match self {
            Self::Constant(number) => word.integer(*number as u64),
            Self::Fixed(value) => b.cast(LLVMSExt, b.freeze(*value), word),
            Self::Counter(Counter { least, greatest, .. }) => b.binary(
                LLVMAShr,
                b.binary(LLVMAdd, least.typical(b), greatest.typical(b)),
                word.integer(1u8),
            ),
            Self::Sum(x, y) => b.binary(LLVMAdd, x.typical(b), y.typical(b)),
            Self::Product(x, y) => b.mul(x.typical(b), y.typical(b)),
        }
    }
}

impl Counter {
    /// Emits about how many rounds its loop takes each time.
    pub fn rounds(&self, b: &Builder) -> Value {
        let distance = b.binary(LLVMSub, self.greatest.typical(b), self.least.typical(b));
        let (ty, is_empty) = (distance.ty(), b.icmp(LLVMIntSLT, distance, distance.ty().zero()));
        let steps = b.binary(LLVMUDiv, distance, ty.integer(self.stride));
        b.select(is_empty, ty.zero(), b.binary(LLVMAdd, steps, ty.integer(1u8)))
    }
}

/// Emits the least span that holds all of these, of which there must be one.
pub fn hull(b: &Builder, spans: impl Iterator<Item = [Value; 2]>) -> [Value; 2] {
    let pick = |predicate, x, y| b.select(b.icmp(predicate, x, y), x, y);
    let join = |x: [Value; 2], y: [Value; 2]| [pick(LLVMIntSLT, x[0], y[0]), pick(LLVMIntSGT, x[1], y[1])];
    spans.reduce(join).expect("there is a span")
}

fn sum(x: Rc<Term>, y: Rc<Term>) -> Rc<Term> {
    Term::Sum(x, y).into()
}

fn times(x: Rc<Term>, factor: i64) -> Rc<Term> {
    Term::Product(x, Term::Constant(factor).into()).into()
}

fn signed(constant: Value) -> Option<i64> {
    let spare = 64u32.checked_sub(constant.ty().int_bits()?)?;
    Some((constant.as_integer()? << spare) as i64 >> spare)
}

/// A reader turns the values of one nest into terms.
pub struct Reader<'a> {
    pub module: &'a Module,
    pub nest: &'a HashSet<Block>,
    pub loops: &'a [HashSet<Block>],
    /// The block in which the terms are to hold.
    pub at: Block,
}

impl Reader<'_> {
    fn is_fixed(&self, value: Value) -> bool {
        value.opcode().is_none() || !self.nest.contains(&value.block())
    }

    /// `None` unless the loop ends in its header, as one variable passes a bound by even steps.
    pub fn counter(&self, header: Block) -> Option<Counter> {
        self.counter_of(header.terminator().condition().filter(|test| test.is(LLVMICmp))?.operand(0), DEPTH)
    }

    fn counter_of(&self, phi: Value, depth: u32) -> Option<Counter> {
        let header = phi.is(LLVMPHI).then(|| phi.block())?;
        let test =
            header.terminator().condition().filter(|test| test.is(LLVMICmp) && test.operand(0) == phi)?;
        let [stays, leaves] = header.successors()[..] else { return None };
        let body = flow::innermost(self.loops, header)?;
        let is_inside = body.contains(&self.at) && self.at != header;
        (is_inside && body.contains(&stays) && !body.contains(&leaves)).then_some(())?;
        let (again, first): (Vec<_>, Vec<_>) =
            phi.incoming().into_iter().partition(|(_, from)| body.contains(from));
        let (&[(start, _)], &[(next, _)]) = (&first[..], &again[..]) else { return None };
        (next.is(LLVMAdd) && next.operand(0) == phi).then_some(())?;
        let step = signed(next.operand(1))?;
        let (start, bound) = (self.term(start, depth)?, self.term(test.operand(1), depth)?);
        let beside = |offset| sum(bound.clone(), Term::Constant(offset).into());
        let (least, greatest) = match (test.int_predicate(), step.signum()) {
            (LLVMIntSLT | LLVMIntULT, 1) => (start, beside(-1)),
            (LLVMIntSLE | LLVMIntULE, 1) => (start, beside(0)),
            (LLVMIntSGT | LLVMIntUGT, -1) => (beside(1), start),
            (LLVMIntSGE, -1) => (beside(0), start),
            _ => return None,
        };
        Some(Counter { header, least, greatest, stride: step.unsigned_abs() })
    }

    fn term(&self, value: Value, depth: u32) -> Option<Rc<Term>> {
        // A narrower integer may be meant to wrap.
        (matches!(value.ty().int_bits(), Some(32 | 64)) && value.ty().lanes().is_none()).then_some(())?;
        if self.is_fixed(value) {
            return Some(signed(value).map_or(Term::Fixed(value), Term::Constant).into());
        }
        let depth = depth.checked_sub(1)?;
        let operand = |index| self.term(value.operand(index), depth);
        Some(match value.opcode()? {
            LLVMSExt | LLVMZExt | LLVMTrunc => operand(0)?,
            LLVMAdd => sum(operand(0)?, operand(1)?),
            LLVMSub => sum(operand(0)?, times(operand(1)?, -1)),
            LLVMMul => Term::Product(operand(0)?, operand(1)?).into(),
            _ => Term::Counter(self.counter_of(value, depth)?).into(),
        })
    }

    /// Gives a pointer as one that stays the same throughout the nest, and a distance in bytes.
    pub fn address(&self, pointer: Value) -> Option<(Value, Rc<Term>)> {
        if self.is_fixed(pointer) {
            return pointer.ty().is_plain_pointer().then(|| (pointer, Term::Constant(0).into()));
        }
        let (base, mut distance) =
            self.address(pointer.is(LLVMGetElementPtr).then(|| pointer.operand(0))?)?;
        let mut ty = pointer.indexed_type().array(0);
        for index in pointer.operands().into_iter().skip(1) {
            let (inner, step) = match ty.kind() {
                LLVMArrayTypeKind => {
                    (ty.field(0), times(self.term(index, DEPTH)?, self.module.size_of(ty.field(0)) as i64))
                }
                LLVMStructTypeKind => {
                    let field = index.as_integer()? as u32;
                    (ty.field(field), Term::Constant(self.module.offset_of(ty, field) as i64).into())
                }
                _ => return None,
            };
            (ty, distance) = (inner, sum(distance, step));
        }
        Some((base, distance))
    }
}
