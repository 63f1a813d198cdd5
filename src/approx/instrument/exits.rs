//! Finds the branches that end loops.
//!
//! A loop that counts cannot run away, so its other exits are ordinary comparisons: an insertion sort's
//! data is not critical for ending the inner loop.

use crate::approx::abi::branch;
use crate::llvm::{Block, Opcode::*, Value, flow};
use std::collections::{HashMap, HashSet};

/// Where an edge leads, seen through the block in which `&&` and `||` gather their result.
fn destination(from: Block, to: Block) -> Block {
    let gathered = to.terminator().condition().filter(|test| test.is(LLVMPHI) && test.block() == to);
    let known = gathered.and_then(|phi| {
        phi.incoming().into_iter().find(|edge| edge.1 == from && edge.0.as_integer().is_some())
    });
    known.map_or(to, |(value, _)| to.terminator().destination_for(value))
}

fn uncast(value: Value) -> Value {
    match value.opcode() {
        Some(LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFPExt | LLVMFPTrunc | LLVMSIToFP | LLVMUIToFP) => {
            uncast(value.operand(0))
        }
        _ => value,
    }
}

fn source(value: Value) -> Option<Value> {
    Some(uncast(value)).filter(|value| value.is(LLVMLoad)).map(|load| load.operand(0))
}

/// The variables that a loop changes by a fixed step or factor.
fn counters(body: &HashSet<Block>) -> HashSet<Value> {
    let stores: Vec<_> =
        body.iter().flat_map(|block| block.instructions()).filter(|store| store.is(LLVMStore)).collect();
    let written: HashSet<_> = stores.iter().map(|store| store.operand(1)).collect();
    let is_fixed = |value: Value| {
        value.is_constant()
            || source(value)
                .is_some_and(|from| (from.is(LLVMAlloca) || from.is_constant()) && !written.contains(&from))
    };
    let is_step = |store: &&Value| {
        let value = uncast(store.operand(0));
        let changes = [LLVMAdd, LLVMSub, LLVMMul, LLVMSDiv, LLVMUDiv, LLVMShl, LLVMAShr, LLVMLShr];
        let real_changes = [LLVMFAdd, LLVMFSub, LLVMFMul, LLVMFDiv];
        changes.into_iter().chain(real_changes).chain([LLVMGetElementPtr]).any(|opcode| value.is(opcode))
            && value.operands().len() == 2
            && source(value.operand(0)) == Some(store.operand(1))
            && is_fixed(value.operand(1))
    };
    stores.iter().filter(is_step).map(|store| store.operand(1)).collect()
}

fn tests_counter(condition: Value, counters: &HashSet<Value>) -> bool {
    let is_counter = |value: Value| source(value).is_some_and(|from| counters.contains(&from));
    let is_near = |value: Value| {
        let value = uncast(value);
        is_counter(value) || matches!(value.opcode(), Some(LLVMAdd | LLVMSub)) && is_counter(value.operand(0))
    };
    match condition.opcode() {
        Some(LLVMPHI) => {
            condition.incoming().iter().any(|edge| !edge.0.is(LLVMPHI) && tests_counter(edge.0, counters))
        }
        Some(LLVMICmp | LLVMFCmp) => condition.operands().into_iter().any(is_near),
        _ => false,
    }
}

/// The role of each branch that has one, in the bits of [`branch`].
pub fn roles(order: &[Block]) -> HashMap<Value, u64> {
    let mut roles = HashMap::new();
    for body in flow::loops(order) {
        let leaves = |from: Block, to: Block| !body.contains(&destination(from, to));
        let exit = |&block: &Block| {
            let branch =
                Some(block.terminator()).filter(|last| last.is(LLVMBr) && last.condition().is_some())?;
            let ways = block.successors().into_iter().zip([branch::EXITS_IF_TRUE, branch::EXITS_IF_FALSE]);
            Some((branch, ways.filter(|way| leaves(block, way.0)).map(|way| way.1).sum::<u64>()))
                .filter(|&(_, role)| role != 0)
        };
        let (counters, exits) = (counters(&body), body.iter().filter_map(exit));
        let (counting, others): (Vec<_>, Vec<_>) =
            exits.partition(|(exit, _)| exit.condition().is_some_and(|test| tests_counter(test, &counters)));
        let others = if counting.is_empty() { others } else { Vec::new() };
        for (exit, role) in counting.into_iter().map(|(exit, _)| (exit, branch::COUNTS)).chain(others) {
            *roles.entry(exit).or_default() |= role;
        }
    }
    roles
}
