//! Has a program tell `runtime/approx` what it computes, stores and decides.
//!
//! Variables stay in memory and the code stays unoptimised, so that each assignment in the source is seen.

mod arithmetic;
mod calls;
mod constants;
mod exits;
mod function;
mod layout;
mod leaves;
mod library;
mod results;
mod unit;

use crate::llvm::{Builder, Linkage, Module, Position, Value, formatting};
use crate::toolchain::{Instrumenter, Notice, is_system};

/// This is the instrumenter of `approx`.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Taping {
    /// Whether clang refuses a pointer of the wrong type, as gcc does not.
    pub has_strict_pointers: bool,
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
        let mut unit = unit::Unit::new(module);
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
        let strict = self.has_strict_pointers.then_some("-Werror=incompatible-pointer-types");
        let debug = ["-g", "-fstandalone-debug", "-fkeep-static-consts"];
        debug.into_iter().chain(frontend).chain(strict).collect()
    }

    fn libraries(&self) -> &'static [&'static str] {
        &[]
    }
}
