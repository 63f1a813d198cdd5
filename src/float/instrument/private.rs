//! Finds the arrays that only this module's loads and stores can reach.
//!
//! Nothing can change such memory behind its shadow's back, so it needs no check plane, and a loop
//! over it moves a third less data.

use super::number::{holds_numbers, precision};
use crate::llvm::{Module, Opcode::*, Value};
use std::collections::HashSet;

fn is_allocation(value: Value) -> bool {
    let is_allocator =
        |name: String| ["malloc", "calloc", "aligned_alloc", "_Znwm", "_Znam"].contains(&&*name);
    value.is(LLVMAlloca) && holds_numbers(value.allocated_type())
        || value.callee_name().is_some_and(is_allocator) && !value.callee().is_defined()
}

/// Calls that leave the memory's shadow right, and keep no pointer to it.
fn is_harmless(name: &str) -> bool {
    name == "free"
        || ["llvm.lifetime.", "llvm.memset.", "_ZdlPv", "_ZdaPv"].iter().any(|start| name.starts_with(start))
}

/// The pointers that `pointer` may come from, or `None` if it may come from anywhere.
fn origins(pointer: Value, sealed: &HashSet<Value>) -> Option<Vec<Value>> {
    match pointer.opcode() {
        Some(LLVMGetElementPtr) => Some(vec![pointer.operand(0)]),
        Some(LLVMPHI) => Some(pointer.operands()),
        Some(LLVMSelect) => Some(pointer.operands()[1..].to_vec()),
        Some(_) => is_allocation(pointer).then(Vec::new),
        None => {
            let function = pointer.parameter_of().filter(|function| sealed.contains(function))?;
            let index = function.parameters().iter().position(|&parameter| parameter == pointer)?;
            function
                .copied_type(index)
                .is_none()
                .then(|| function.users().iter().map(|call| call.operand(index)).collect())
        }
    }
}

/// Every pointer into the same memory as `start`, and whether that memory is private.
fn family(module: &Module, start: Value, sealed: &HashSet<Value>) -> (HashSet<Value>, bool) {
    let (mut members, mut pending) = (HashSet::new(), vec![start]);
    let (mut is_private, mut types) = (true, HashSet::new());
    while let Some(pointer) = pending.pop() {
        if pointer.is_constant() {
            is_private &= pointer.is_zero();
            continue;
        }
        if !members.insert(pointer) {
            continue;
        }
        let earlier = origins(pointer, sealed);
        is_private &= earlier.is_some();
        pending.extend(earlier.unwrap_or_default());
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => pending.push(user),
                Some(LLVMLoad | LLVMStore) => {
                    let ty = if user.is(LLVMLoad) { user } else { user.operand(0) }.ty().scalar();
                    is_private &=
                        precision(ty).is_some() && u64::from(user.alignment()) >= module.size_of(ty);
                    types.insert(ty);
                }
                Some(LLVMICmp) => {}
                _ if user.is_call()
                    && sealed.contains(&user.callee())
                    && !user.called_signature().is_variadic() =>
                {
                    let pairs = user.arguments().into_iter().zip(user.callee().parameters());
                    pending.extend(
                        pairs.filter(|&(argument, _)| argument == pointer).map(|(_, parameter)| parameter),
                    );
                }
                _ => {
                    is_private &= user
                        .callee_name()
                        .is_some_and(|name| is_harmless(&name) && !user.callee().is_defined())
                }
            }
        }
    }
    (members, is_private && types.len() == 1)
}

/// `sealed` are the functions whose callers are all known.
pub fn pointers(module: &Module, sealed: &HashSet<Value>) -> HashSet<Value> {
    let (mut seen, mut private) = (HashSet::new(), HashSet::new());
    for allocation in
        module.definitions().into_iter().flat_map(Value::instructions).filter(|&value| is_allocation(value))
    {
        if !seen.contains(&allocation) {
            let (members, is_private) = family(module, allocation, sealed);
            private.extend(members.iter().filter(|_| is_private));
            seen.extend(members);
        }
    }
    private
}
