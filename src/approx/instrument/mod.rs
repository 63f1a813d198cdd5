//! Has a program tell `runtime/approx` what it computes, stores and decides.
//!
//! Variables stay in memory and the hooks go in before any optimisation, so that each assignment is seen.

mod arenas;
mod arithmetic;
mod calls;
mod constants;
mod exits;
mod function;
mod layout;
mod leaves;
mod library;
mod lines;
mod long;
mod results;
mod unit;

pub use long::FOLLOWED;

use crate::llvm::{Builder, Linkage, Module, Position, Value, formatting};
use crate::toolchain::{Instrumenter, Notice, is_system};
use std::collections::BTreeMap;

/// This is the instrumenter of `approx`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Taping {
    pub mode: Mode,
    /// Whether tuning wants to know how often each line runs.
    pub counts_lines: bool,
}

/// What a build is for.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub enum Mode {
    /// It follows every operation, and can disturb every variable.
    Recording,
    /// It follows the first rounds of each loop, and a sample of the others.
    Summarising,
    /// It only disturbs the loads and stores with these keys, each of which has its variable's sign.
    Disturbing(BTreeMap<u64, u8>),
}

fn is_users(function: Value) -> bool {
    function.source_file().is_some_and(|file| !is_system(&file))
}

fn keep_as_written(function: Value) {
    ["optsize", "minsize", "optdebug", "memory"].iter().for_each(|name| function.remove_attribute(name));
    function.keep_unoptimised();
}

impl Instrumenter for Taping {
    fn instrument(&self, module: &Module, _: bool) -> Result<Vec<Notice>, String> {
        let is_borrowed = |function: Value| function.linkage() == Linkage::LLVMAvailableExternallyLinkage;
        for function in module.definitions().into_iter().filter(|&function| is_users(function)) {
            // A C99 `inline` function may have no other definition, and now it will not be inlined.
            if is_borrowed(function) {
                function.set_linkage(Linkage::LLVMLinkOnceODRLinkage);
            }
            keep_as_written(function);
        }
        formatting::mark(module);
        module.run_passes("always-inline,function(mem2reg)")?;
        let builder = Builder::new(module);
        module.definitions().into_iter().for_each(|function| builder.separate_returns(function));
        let chances = module.edge_probabilities()?;
        let mut unit = unit::Unit::new(module, self);
        let constants = constants::of_globals(module);
        for (function, chances) in module.definitions().into_iter().zip(chances) {
            if !is_borrowed(function) && !function.has_attribute(Position::Function, "naked") {
                keep_as_written(function);
                constants::unfold(&builder, function, &constants, &mut unit.sources);
                function::instrument(&mut unit, function, &chances);
            }
        }
        unit.finish();
        module.run_passes("strip").map(|()| Vec::new())
    }

    /// Without lifetimes, `break` and `return` leave a loop directly, and not through a shared clean-up.
    fn flags(&self) -> Vec<&'static str> {
        let frontend = ["-disable-lifetime-markers", "-fexperimental-assignment-tracking=disabled"];
        let frontend = frontend.into_iter().flat_map(|flag| ["-Xclang", flag]);
        let debug = ["-g", "-fstandalone-debug", "-fkeep-static-consts"];
        debug.into_iter().chain(frontend).collect()
    }

    fn libraries(&self) -> &'static [&'static str] {
        &[]
    }
}
