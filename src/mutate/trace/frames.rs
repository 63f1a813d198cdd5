//! Gives the variables in a mutant's copy of a statement the places that they have in the original.
//! Otherwise every store to one would look like a difference.

use crate::llvm::flow::{self, Dominance};
use crate::llvm::{Block, Opcode, Value};

/// Whether it reads or tests the variable that chooses the mutant.
pub fn is_switch(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::LLVMLoad) => {
            value.operand(0).is_constant() && value.operand(0).name() == "errflow_mutant"
        }
        Some(Opcode::LLVMICmp) => is_switch(value.operand(0)),
        _ => false,
    }
}

/// No run takes both ways of a switch, so any variable of the one may share its place with any of the other.
pub fn overlay(function: Value) {
    let order = flow::order(function);
    let is_choice = |end: Value| end.is(Opcode::LLVMBr) && end.condition().is_some_and(is_switch);
    let switches: Vec<_> = order.iter().filter(|block| is_choice(block.terminator())).collect();
    if switches.is_empty() {
        return;
    }
    let dominance = Dominance::new(&order);
    let is_fixed = |value: &Value| value.is(Opcode::LLVMAlloca) && value.operand(0).as_integer() == Some(1);
    let mut variables: Vec<_> = function.entry().instructions().filter(is_fixed).collect();
    // Inner switches go first, so that the original has no variables of their copies left.
    for switch in switches.into_iter().rev() {
        let within = |way: Block| -> Vec<_> {
            let is_within = |variable: &Value| {
                let users = variable.users();
                !users.is_empty() && users.iter().all(|user| dominance.holds(way, user.block()))
            };
            variables.iter().copied().filter(is_within).collect()
        };
        let [copies, mut originals] = [0, 1].map(|way| within(switch.successors()[way]));
        for copy in copies {
            let shape = |variable: &Value| (variable.allocated_type(), variable.alignment());
            if let Some(at) = originals.iter().position(|original| shape(original) == shape(&copy)) {
                copy.replace_with(originals.remove(at));
                variables.retain(|&variable| variable != copy);
                copy.erase();
            }
        }
    }
}
