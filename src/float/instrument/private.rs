//! Finds the arrays that only this module's loads and stores can reach.
//!
//! Nothing can change such memory behind its shadow's back, so it needs no check plane, and a loop
//! over it moves a third less data.

use super::number::{holds_numbers, precision};
use crate::llvm::{Linkage, Module, Opcode::*, Value};
use std::collections::{HashMap, HashSet};

fn is_allocation(value: Value) -> bool {
    value.is(LLVMAlloca) && holds_numbers(value.allocated_type())
        || value.calls("malloc calloc aligned_alloc _Znwm _Znam") && !value.callee().is_defined()
}

/// These functions leave the memory's shadow right, and keep no pointer to it.
const HARMLESS: &str = "free _ZdlPv* _ZdaPv* llvm.lifetime.* llvm.memset.*";

/// Gives each load and store of the pointer with which a global starts, if no other code can see that. Such are a
/// `static` pointer, and the descriptor of an array that a main program allocates.
fn uses_of_holder(global: Value) -> Option<Vec<Value>> {
    let first = global.initialiser().filter(|_| global.linkage() == Linkage::LLVMInternalLinkage)?;
    let starts_null = first.is_zero() || first.ty().field_count() > 0 && first.operands().first()?.is_zero();
    let accesses =
        |user: Value, address: Value| user.is(LLVMLoad) || user.is(LLVMStore) && user.operand(0) != address;
    let is_other_field = |field: &Value| {
        field.is_constant()
            && field.is_indexing()
            && field.users().into_iter().all(|user| accesses(user, *field) || user.calls("llvm.memcpy.*"))
    };
    let uses = Vec::from_iter(global.users().into_iter().filter(|user| !is_other_field(user)));
    let moves_pointer = |&user: &Value| accesses(user, global) && accessed(user).ty().is_plain_pointer();
    (starts_null && uses.iter().all(moves_pointer)).then_some(uses)
}

/// Gives the value that a load or a store moves.
fn accessed(access: Value) -> Value {
    if access.is(LLVMLoad) { access } else { access.operand(0) }
}

/// These are the globals whose pointer no other code can see, each with all that is stored there or loaded.
type Holders = HashMap<Value, Vec<Value>>;

/// The pointers that `pointer` may come from, or `None` if it may come from anywhere.
fn origins(pointer: Value, sealed: &HashSet<Value>, holders: &Holders) -> Option<Vec<Value>> {
    match pointer.opcode() {
        Some(LLVMGetElementPtr) => Some(vec![pointer.operand(0)]),
        Some(LLVMPHI) => Some(pointer.operands()),
        Some(LLVMSelect) => Some(pointer.operands()[1..].to_vec()),
        Some(LLVMLoad) => holders.get(&pointer.operand(0)).cloned(),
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

/// A family is all the pointers into one piece of memory.
struct Family {
    members: HashSet<Value>,
    is_private: bool,
}

fn family(module: &Module, start: Value, sealed: &HashSet<Value>, holders: &Holders) -> Family {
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
        let earlier = origins(pointer, sealed, holders);
        is_private &= earlier.is_some();
        pending.extend(earlier.unwrap_or_default());
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => pending.push(user),
                Some(LLVMStore) if holders.contains_key(&user.operand(1)) => {
                    pending.extend(&holders[&user.operand(1)])
                }
                Some(LLVMLoad | LLVMStore) => {
                    let ty = accessed(user).ty().scalar();
                    is_private &=
                        precision(ty).is_some() && u64::from(user.alignment()) >= module.size_of(ty);
                    types.insert(ty);
                }
                Some(LLVMICmp) => {}
                Some(LLVMPtrToInt) => is_private &= user.users().iter().all(|test| test.is(LLVMICmp)),
                _ if user.is_call()
                    && sealed.contains(&user.callee())
                    && !user.called_signature().is_variadic() =>
                {
                    let pairs = user.arguments().into_iter().zip(user.callee().parameters());
                    pending.extend(
                        pairs.filter(|&(argument, _)| argument == pointer).map(|(_, parameter)| parameter),
                    );
                }
                _ => is_private &= user.calls(HARMLESS) && !user.callee().is_defined(),
            }
        }
    }
    Family { members, is_private: is_private && types.len() == 1 }
}

/// `sealed` are the functions whose callers are all known.
pub fn pointers(module: &Module, sealed: &HashSet<Value>) -> HashSet<Value> {
    let (mut seen, mut private) = (HashSet::new(), HashSet::new());
    let held = |global| Some((global, uses_of_holder(global)?.into_iter().map(accessed).collect()));
    let holders: Holders = module.globals().into_iter().filter_map(held).collect();
    for allocation in
        module.definitions().into_iter().flat_map(Value::instructions).filter(|&value| is_allocation(value))
    {
        if !seen.contains(&allocation) {
            let Family { members, is_private } = family(module, allocation, sealed, &holders);
            private.extend(members.iter().filter(|_| is_private));
            seen.extend(members);
        }
    }
    private
}
