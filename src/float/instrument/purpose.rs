//! Works out what each comparison decides, so that harmless flips can be told from wrong ones.

use super::number::precision;
use super::operation::Operation;
use super::prepare::is_fence;
use crate::float::abi::{Precision, Purpose};
use crate::llvm::{Block, Opcode::*, Value, flow};
use std::collections::{HashMap, HashSet};

/// This maps each comparison of a function to what it decides.
pub type Purposes = HashMap<Value, Purpose>;

/// How far to follow a condition, a jump or an address.
const DEPTH: u32 = 6;

pub fn classify(order: &[Block], loops: &[HashSet<Block>]) -> Purposes {
    let instructions = order.iter().flat_map(|block| block.instructions());
    let comparisons: Vec<_> =
        instructions.filter(|&value| matches!(Operation::of(value), Some(Operation::Compare(_)))).collect();
    let returning = returning(order);
    let purpose = |comparison: Value| {
        let deciders = deciders(comparison, DEPTH);
        let compared = [comparison.operand(0), comparison.operand(1)];
        let leaves = deciders.iter().any(|&decider| leaves_loop(decider, loops, &returning));
        // Outside a loop's exit, only a tolerance at the last bits is a test for convergence.
        let bits = precision(compared[0].ty()).map_or(0, Precision::bits);
        let largest = 2f64.powi(if leaves { -bits / 4 } else { 8 - bits });
        let is_tolerance = |&side: &Value| {
            factor(side, DEPTH).is_some_and(|factor| factor > 0.0 && factor <= largest)
                && side.as_real().is_none()
        };
        if compared.iter().any(is_tolerance) && compared.iter().any(|&side| magnitude_of(side).is_some()) {
            Purpose::RelativeTolerance
        } else if leaves {
            Purpose::LoopExit
        } else if deciders.iter().any(|&decider| picks(decider, compared)) {
            Purpose::Picks
        } else {
            Purpose::General
        }
    };
    comparisons.into_iter().map(|comparison| (comparison, purpose(comparison))).collect()
}

/// The product of the constants in a product, if it has any.
fn factor(value: Value, depth: u32) -> Option<f64> {
    if is_fence(value) {
        return value.operand(0).as_real();
    }
    let factors = (depth > 0 && Operation::of(value) == Some(Operation::Multiply))
        .then(|| [0, 1].map(|index| factor(value.operand(index), depth - 1)));
    value.as_real().or_else(|| factors?.into_iter().flatten().reduce(|x, y| x * y))
}

/// The argument of `fabs`.
fn magnitude_of(value: Value) -> Option<Value> {
    value
        .callee_name()
        .filter(|name| name.trim_start_matches("llvm.").starts_with("fabs"))
        .map(|_| value.operand(0))
}

/// The branches and selects that a condition steers.
fn deciders(condition: Value, depth: u32) -> Vec<Value> {
    let follow = |user: Value| match user.opcode() {
        Some(LLVMBr | LLVMSwitch) => vec![user],
        Some(LLVMSelect) if user.ty().int_bits().is_none() => vec![user],
        Some(LLVMSelect | LLVMAnd | LLVMOr | LLVMXor | LLVMPHI | LLVMZExt | LLVMTrunc | LLVMICmp)
            if depth > 0 =>
        {
            deciders(user, depth - 1)
        }
        _ => Vec::new(),
    };
    condition.users().into_iter().flat_map(follow).collect()
}

/// The blocks that surely run after the jump from `from` to `to`. Clang routes `break` and `&&`
/// through a block that branches again on a constant.
fn onward(mut from: Block, mut to: Block) -> Vec<Block> {
    let (mut blocks, mut known) = (vec![to], HashMap::new());
    for _ in 0..DEPTH {
        for phi in to.phis() {
            let value = phi.incoming().into_iter().find(|edge| edge.1 == from).map(|edge| edge.0);
            let constant =
                value.and_then(|value| value.as_integer().map(|_| value).or(known.get(&value).copied()));
            known.extend(constant.map(|constant| (phi, constant)));
        }
        let next = match (to.terminator().condition(), &to.successors()[..]) {
            (None, &[only]) | (None, &[only, _]) => only,
            (Some(condition), _) if known.contains_key(&condition) => {
                to.terminator().destination_for(known[&condition])
            }
            _ => break,
        };
        (from, to) = (to, next);
        blocks.push(to);
    }
    blocks
}

/// The blocks from which the function may return.
fn returning(order: &[Block]) -> HashSet<Block> {
    let mut found = HashSet::new();
    loop {
        let before = found.len();
        for &block in order.iter().rev() {
            if block.terminator().is(LLVMRet) || block.successors().iter().any(|next| found.contains(next)) {
                found.insert(block);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

/// An assertion that fails does not end a loop, but the whole function.
fn leaves_loop(decider: Value, loops: &[HashSet<Block>], returning: &HashSet<Block>) -> bool {
    let block = decider.block();
    let innermost = flow::innermost(loops, block);
    let goes_on = |to: &Block| returning.contains(to) || !returning.contains(&block);
    let mut later = block.successors().into_iter().filter(goes_on).flat_map(|to| onward(block, to));
    decider.condition().is_some() && innermost.is_some_and(|body| later.any(|next| !body.contains(&next)))
}

/// Whether two values are the same expression, taking memory to be unchanged between them.
pub fn same(x: Value, y: Value) -> bool {
    same_within(x, y, DEPTH)
}

fn same_within(x: Value, y: Value, depth: u32) -> bool {
    let [x, y] = [x, y]
        .map(|value| if value.is(LLVMFPExt) || value.is(LLVMFPTrunc) { value.operand(0) } else { value });
    let close = |x: f64, y: f64| x == y || x as f32 == y as f32;
    let alike = || {
        let (xs, ys) = (x.operands(), y.operands());
        xs.len() == ys.len() && xs.into_iter().zip(ys).all(|(x, y)| same_within(x, y, depth - 1))
    };
    x == y
        || x.as_real().zip(y.as_real()).is_some_and(|(x, y)| close(x, y))
        || depth > 0 && x.opcode().is_some_and(|opcode| opcode != LLVMPHI && y.is(opcode)) && alike()
}

/// Whether a select, or one side of a branch, keeps one of the compared values.
fn picks(decider: Value, compared: [Value; 2]) -> bool {
    let is_compared = |value: Value| {
        compared
            .iter()
            .flat_map(|&side| magnitude_of(side).into_iter().chain([side]))
            .any(|other| same(value, other))
    };
    let is_its_address =
        |pointer: Value| compared.iter().any(|other| other.is(LLVMLoad) && same(other.operand(0), pointer));
    let keeps = |value: Value| {
        is_compared(value) || is_its_address(value) || value.is(LLVMFNeg) && is_compared(value.operand(0))
    };
    if decider.is(LLVMSelect) {
        return keeps(decider.operand(1)) && keeps(decider.operand(2));
    }
    let merges = |block: Block| {
        block.phis().iter().any(|phi| phi.operands().into_iter().filter(|&value| keeps(value)).count() >= 2)
    };
    let overwrites = |store: Value| {
        store.is(LLVMStore) && is_compared(store.operand(0)) && is_its_address(store.operand(1))
    };
    decider.block().successors().into_iter().any(|side| {
        side.instructions().any(overwrites)
            || merges(side)
            || matches!(side.successors()[..], [next] if merges(next))
    })
}
