//! Probes whether any code that names a table ever runs. If none does, its elements' mutants need no run.

use super::probes::ProbeId;
use crate::llvm::{Builder, Linkage, Module, Value};

/// Makes each function that names the table hit `probe`. Returns whether nothing else can reach the table.
pub fn probe(module: &Module, table: &str, probe: ProbeId) -> bool {
    let names = [table.to_owned(), format!("_ZL{}{table}", table.len())];
    let is_it =
        |global: &Value| global.linkage() == Linkage::LLVMInternalLinkage && names.contains(&global.name());
    let Some(functions) = module.globals().into_iter().find(is_it).and_then(functions_using) else {
        return false;
    };
    let (builder, int) = (Builder::new(module), module.context.int(32));
    let hit = module.declare("errflow_hit", int.function(&[int, int]));
    for function in functions {
        builder.go_before(function.entry().start());
        builder.call(hit, &[int.integer(probe.0 as u64), int.zero()]);
    }
    true
}

/// Finds the functions that use an address, or gives `None` if it is also stored in data.
fn functions_using(address: Value) -> Option<Vec<Value>> {
    let mut functions = Vec::new();
    for user in address.users() {
        match user.opcode() {
            Some(_) => functions.push(user.block().function()),
            None if user.is_indexing() => functions.extend(functions_using(user)?),
            None => return None,
        }
    }
    functions.dedup();
    Some(functions)
}
