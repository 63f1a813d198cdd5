//! Makes code read its `const` numbers again, where clang has put their values in their place.
//!
//! A use is known by its value and by the name on its line. A wrong guess changes no result, since the
//! value is the same.

use crate::llvm::{Builder, Module, Opcode::*, Tag, Value, Variable};
use crate::report::source_lines;
use std::collections::HashMap;
use std::path::PathBuf;

/// A constant is a `const` number of the source, with its value.
pub struct Constant {
    variable: Variable,
    value: Value,
}

fn constant(variable: Variable, value: Option<Value>) -> Option<Constant> {
    let value = value.filter(|value| value.as_integer().is_some() || value.as_real().is_some())?;
    (variable.ty.tag() == Tag::Constant).then_some(Constant { variable, value })
}

pub fn of_globals(module: &Module) -> Vec<Constant> {
    let globals = module.globals().into_iter().filter(|global| global.is_ordinary_global());
    globals.filter_map(|global| constant(global.variable()?, global.initialiser())).collect()
}

fn of_local(variable: Variable) -> Option<Constant> {
    let is_store = |user: &Value| user.is(LLVMStore) && user.operand(1) == variable.storage;
    let value = variable.storage.users().into_iter().find(is_store).map(|store| store.operand(0));
    let is_in_entry = variable.storage.is(LLVMAlloca) && variable.storage.operand(0).is_constant();
    constant(variable, value.filter(|_| is_in_entry))
}

pub fn unfold(
    builder: &Builder,
    function: Value,
    globals: &[Constant],
    sources: &mut HashMap<PathBuf, Vec<String>>,
) {
    let locals: Vec<_> = function.locals().into_iter().filter_map(of_local).collect();
    let takes_numbers = |name: String| !name.starts_with("llvm.") || name.contains("fmuladd");
    for instruction in function.instructions() {
        let operands = match instruction.opcode() {
            Some(LLVMCall | LLVMInvoke) if instruction.callee_name().is_some_and(takes_numbers) => {
                instruction.arguments()
            }
            Some(
                LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFCmp | LLVMICmp | LLVMAdd | LLVMSub | LLVMMul,
            )
            | Some(
                LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem | LLVMShl | LLVMAShr | LLVMLShr | LLVMStore
                | LLVMRet,
            ) => instruction.operands(),
            _ => continue,
        };
        for (index, operand) in operands.into_iter().enumerate() {
            let is_meant = |Constant { variable, value }: &&Constant| {
                let Some(place) = instruction.locations().next().filter(|_| *value == operand) else {
                    return false;
                };
                let lines = sources.entry(place.file).or_insert_with_key(|file| source_lines(file));
                let line = lines.get((place.line as usize).wrapping_sub(1)).map_or("", String::as_str);
                let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
                place.line > variable.line * u32::from(!variable.function.is_empty())
                    && words.any(|word| word == variable.name)
            };
            if let Some(constant) = locals.iter().rev().chain(globals).find(is_meant) {
                let storage = constant.variable.storage;
                // A name in another scope must still find the value there.
                if storage.is(LLVMAlloca) && !storage.next().is_some_and(|next| next.is(LLVMStore)) {
                    builder.go_before(storage.continuation());
                    builder.store(operand, storage, 1);
                }
                builder.go_before(instruction);
                instruction.set_operand(index, builder.load(operand.ty(), storage, 1));
            }
        }
    }
}
