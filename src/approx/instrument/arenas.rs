//! Finds the functions that may cut a piece from a larger block, as an arena's allocator does.
//!
//! Such a function returns a pointer, and moves a cursor by an amount that its caller gives. The runtime
//! takes it for an allocator only if the cursor has swept over what it returns.

use super::unit::Unit;
use crate::llvm::{Block, Opcode::*, Value, flow};
use std::collections::HashSet;

/// The values that one is computed from, through local variables too, and itself.
fn origins(value: Value) -> Vec<Value> {
    let (mut all, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        all.push(value);
        match value.opcode() {
            Some(LLVMLoad) if value.operand(0).is(LLVMAlloca) => {
                let is_assignment = |user: &Value| user.is(LLVMStore) && user.operand(1) == value.operand(0);
                let assignments = value.operand(0).users().into_iter().filter(is_assignment);
                pending.extend(assignments.map(|store| store.operand(0)));
            }
            Some(LLVMCall | LLVMInvoke) => pending.extend(value.arguments()),
            None | Some(LLVMLoad | LLVMAlloca) => {}
            Some(_) => pending.extend(value.operands()),
        }
    }
    all
}

/// Whether two addresses are worked out in the same way. Unoptimised code does that anew for each use.
fn is_same(one: Value, other: Value) -> bool {
    let are_alike = || {
        let (ours, theirs) = (one.operands(), other.operands());
        ours.len() == theirs.len() && ours.into_iter().zip(theirs).all(|(one, other)| is_same(one, other))
    };
    one == other || [LLVMLoad, LLVMGetElementPtr].iter().any(|&it| one.is(it) && other.is(it)) && are_alike()
}

fn is_count(value: Value) -> bool {
    matches!(value.ty().int_bits(), Some(32 | 64))
}

/// Whether an instruction stores what the same place held, changed by an integer parameter.
fn moves_a_cursor(store: Value) -> bool {
    if !store.is(LLVMStore) {
        return false;
    }
    let (value, address) = (store.operand(0), store.operand(1));
    let is_cursor = is_count(value) || value.ty().is_plain_pointer();
    if !is_cursor || address.is(LLVMAlloca) || !address.ty().is_plain_pointer() {
        return false;
    }
    let origins = origins(value);
    origins.iter().any(|&origin| origin.parameter_of().is_some() && is_count(origin))
        && origins.iter().any(|origin| origin.is(LLVMLoad) && is_same(origin.operand(0), address))
}

/// Tells the runtime of the cursors that a function moves, and of how it comes by its result.
pub fn instrument(unit: &Unit, function: Value, order: &[Block]) {
    if !function.signature().result().is_plain_pointer() {
        return;
    }
    let looped: HashSet<_> = flow::loops(order).into_iter().flatten().collect();
    let straight = order.iter().filter(|block| !looped.contains(block));
    let instructions: Vec<_> = straight.flat_map(|block| block.instructions()).collect();
    let moves: Vec<_> = instructions.iter().copied().filter(|&store| moves_a_cursor(store)).collect();
    if moves.is_empty() {
        return;
    }
    let is_exit = |exit: &Value| exit.is(LLVMRet) && !exit.previous().is_some_and(Value::is_forced_tail_call);
    let exits: Vec<_> = instructions.iter().copied().filter(is_exit).collect();
    let used: HashSet<_> = exits.iter().chain(&moves).flat_map(|it| origins(it.operand(0))).collect();
    let builder = &unit.builder;
    for &indexing in instructions.iter().filter(|it| it.is(LLVMGetElementPtr) && used.contains(it)) {
        let mut operands = indexing.operands();
        let Some(index) = operands.pop().filter(|&index| is_count(index) && !index.is_constant()) else {
            continue;
        };
        builder.go_before(indexing.continuation());
        let [first, second] =
            [0u8, 1].map(|at| builder.repeat(indexing, &[&operands[..], &[index.ty().integer(at)]].concat()));
        unit.hook("scale", &[first, second]);
    }
    for store in moves {
        builder.go_before(store);
        let earlier = builder.load(store.operand(0).ty(), store.operand(1), 1);
        unit.hook("sweep", &[earlier, store.operand(0)]);
    }
    for exit in exits {
        builder.go_before(exit);
        unit.hook("cut", &[exit.operand(0)]);
    }
}
