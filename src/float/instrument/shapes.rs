//! Finds the code that has the shape of a precision-specific trick. Whether it is one may depend on
//! a constant that only the running program knows.

use super::carriers::{Byte, byte, passed_on};
use super::number::precision;
use super::operation::Operation;
use super::prepare::is_fence;
use super::purpose::same;
use crate::float::abi;
use crate::llvm::{Block, Opcode::*, Value, effects::is_multiply_add, flow};
use std::collections::{HashMap, HashSet};

/// With more sums than this in a function, a branch at each makes registers take quadratic time to allocate.
const MOST_SUMS: usize = 200;

/// These are the instructions of one function that may belong to a trick.
#[derive(Default)]
pub struct Shapes {
    /// The additions and subtractions that may add or remove a magic constant.
    pub shifts: HashSet<Value>,
    /// Whether the function has too many sums for each to be tested inline.
    pub is_crowded: bool,
    /// The last operation of each split, with its multiplication and which operand is the factor.
    pub splits: HashMap<Value, (Value, usize)>,
    /// Each cast that makes a number from edited bits, with the casts that read those bits.
    pub edits: HashMap<Value, Edit>,
}

/// An edit names the casts that read the bits from which a new number is made.
pub struct Edit {
    pub nearest: Value,
    /// These are the reading casts that have surely run before the number is made.
    pub sources: Vec<Value>,
}

/// Checking every sum would keep loops from being vectorised. So in a loop or a crowded function, unless
/// `thorough`, only those are checked whose constant or other half is in sight.
pub fn find(order: &[Block], loops: &[HashSet<Block>], thorough: bool) -> Shapes {
    let looping: HashSet<Block> = loops.iter().flatten().copied().collect();
    let checked = order.iter().filter(|block| thorough || !looping.contains(block));
    let sums = checked.flat_map(|block| block.instructions()).filter(|&z| terms(z).is_some());
    let mut shapes = Shapes { is_crowded: sums.count() > MOST_SUMS, ..Shapes::default() };
    let dominance = std::cell::LazyCell::new(|| flow::Dominance::new(order));
    for z in order.iter().flat_map(|block| block.instructions()) {
        if let Some(terms) = terms(z) {
            let constants: Vec<_> = terms.iter().filter_map(|&(_, term)| origin(term?).as_real()).collect();
            let has_magic = constants
                .iter()
                .any(|&constant| precision(z.ty()).is_some_and(|p| abi::is_magic(constant, p)));
            let is_cheap = !shapes.is_crowded && !looping.contains(&z.block());
            if has_magic || constants.is_empty() && (thorough || is_cheap || bits_are_read(z)) {
                shapes.shifts.insert(z);
            }
            if let Some(Cancellation { inner_sum, big, small }) = cancelling_pair(terms) {
                shapes.shifts.extend([z, inner_sum].into_iter().filter(|_| constants.is_empty()));
                shapes.splits.extend(small.and_then(|small| factor(big, small)).map(|factor| (z, factor)));
            }
        } else if z.is(LLVMBitCast) && precision(z.ty()).is_some() && z.ty().lanes().is_none() {
            let mut sources = bit_sources(z.operand(0));
            if let (Some(&nearest), false) = (sources.first(), only_moves(z.operand(0))) {
                sources.retain(|source| {
                    source.operand(0).ty() == z.ty() && dominance.holds(source.block(), z.block())
                });
                shapes.edits.insert(z, Edit { nearest, sources });
            }
        }
    }
    shapes
}

/// Looks through what programs use to keep a compiler from simplifying a trick.
fn origin(value: Value) -> Value {
    let stored = || {
        let earlier = std::iter::successors(value.previous(), |instruction| instruction.previous());
        let store =
            earlier.take(200).find(|store| store.is(LLVMStore) && store.operand(1) == value.operand(0))?;
        Some(store.operand(0)).filter(|stored| stored.ty() == value.ty())
    };
    match value.opcode() {
        Some(LLVMLoad) => stored().map_or(value, origin),
        Some(LLVMCall) if is_fence(value) => origin(value.operand(0)),
        Some(LLVMCall) if value.callee().is_assembly() => match value.arguments()[..] {
            [input] if input.ty() == value.ty() => origin(input),
            _ => value,
        },
        _ => value,
    }
}

/// Whether it is added or subtracted, and the term; `None` for the product of a multiply-add.
type Term = (bool, Option<Value>);

fn terms(sum: Value) -> Option<[Term; 2]> {
    let term = |adds: bool, value: Value| match origin(value) {
        negation if negation.is(LLVMFNeg) => (!adds, Some(origin(negation.operand(0)))),
        value => (adds, Some(value)),
    };
    match Operation::of(sum) {
        Some(Operation::Add) => Some([term(true, sum.operand(0)), term(true, sum.operand(1))]),
        Some(Operation::Subtract) => Some([term(true, sum.operand(0)), term(false, sum.operand(1))]),
        _ => sum
            .callee_name()
            .is_some_and(|name| is_multiply_add(&name) && sum.arguments().len() >= 3)
            .then(|| [(true, None), term(true, sum.operand(2))]),
    }
}

/// A cancellation is `(small + big) - big`, in any order and with any signs.
struct Cancellation {
    inner_sum: Value,
    big: Value,
    /// It is `None` for the product of a multiply-add.
    small: Option<Value>,
}

fn cancelling_pair([first, second]: [Term; 2]) -> Option<Cancellation> {
    [(first, second), (second, first)].into_iter().find_map(|((adds_inner, inner), (adds_big, big))| {
        let (inner, big) = (inner?, big?);
        let [x, y] = terms(inner)?;
        let cancels = |&((adds, term), _): &(Term, Term)| {
            (adds == adds_inner) != adds_big && term.is_some_and(|term| same(term, big))
        };
        [(x, y), (y, x)].into_iter().find(cancels).map(|(_, (_, small))| Cancellation {
            inner_sum: inner,
            big,
            small,
        })
    })
}

/// If `big` is `small` times something, the product and which operand that is.
fn factor(big: Value, small: Value) -> Option<(Value, usize)> {
    (Operation::of(big)? == Operation::Multiply).then_some(())?;
    (0..2).find(|&index| same(origin(big.operand(1 - index)), small)).map(|index| (big, index))
}

pub fn bits_are_read(value: Value) -> bool {
    value.users().into_iter().any(|user| {
        user.is(LLVMBitCast) && user.ty().int_bits().is_some()
            || Operation::of(user) == Some(Operation::Narrow) && bits_are_read(user)
    })
}

/// Whether a value is a running total.
pub fn accumulates(value: Value) -> bool {
    let adds_to_it =
        |next: Value| terms(next).is_some_and(|terms| terms.iter().any(|term| term.1 == Some(value)));
    value.is(LLVMPHI) && value.operands().into_iter().any(adds_to_it)
}

fn reads_bits(value: Value) -> bool {
    value.is(LLVMBitCast) && precision(value.operand(0).ty()).is_some()
}

/// What a value is computed from; for a parameter, what this module's calls pass for it.
fn ingredients(value: Value) -> Vec<Value> {
    if let Some(function) = value.parameter_of() {
        let index = function.parameters().iter().position(|&parameter| parameter == value);
        let calls = function.users().into_iter().filter(|call| call.is_call() && call.callee() == function);
        return calls.filter_map(|call| call.arguments().get(index?).copied()).collect();
    }
    match value.opcode() {
        Some(LLVMCall) if value.calls("llvm.*") => value.arguments(),
        Some(LLVMCall | LLVMLoad | LLVMInvoke | LLVMICmp) | None => Vec::new(),
        Some(_) => value.operands(),
    }
}

/// The casts from numbers that an integer is computed from, the nearest first.
fn bit_sources(integer: Value) -> Vec<Value> {
    let (mut seen, mut next) = (vec![integer], 0);
    while let Some(&value) = seen.get(next).filter(|_| next < 100) {
        next += 1;
        let is_new = |operand: &Value| {
            operand.ty().int_bits().is_some() && !operand.is_constant() && !seen.contains(operand)
        };
        let new: Vec<_> = ingredients(value).into_iter().filter(is_new).collect();
        seen.extend(new);
    }
    seen.into_iter().filter(|&value| reads_bits(value)).collect()
}

/// Whether an integer only brings a number's bits back as they were, as unpacking a struct does.
fn only_moves(integer: Value) -> bool {
    fn moves(integer: Value, open: &mut Vec<Value>) -> bool {
        let Byte::Of(source, start) = byte(integer, 0, 12) else { return integer.is_constant() };
        let is_whole = (1..u64::from(integer.ty().int_bits().unwrap_or(0) / 8))
            .all(|index| byte(integer, index, 12) == Byte::Of(source, start + index));
        let is_merge = source.is(LLVMPHI) || source.is(LLVMSelect);
        if is_whole && is_merge && !open.contains(&source) {
            open.push(source);
            return passed_on(source).into_iter().all(|value| moves(value, open));
        }
        is_whole
            && (is_merge || reads_bits(source) || source.opcode().is_none() || bit_sources(source).is_empty())
            || integer.is_constant()
    }
    moves(integer, &mut Vec::new())
}
