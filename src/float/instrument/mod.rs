//! The fast engine: puts the arithmetic of shadows beside the program's own, before optimisation.
//!
//! The program's instructions stay as they are. `function` visits each, and the files beside it
//! hold the rules: `arithmetic`, `memory`, `calls`, `libm`, `library`, `lanewise` and `sinks`.

mod arithmetic;
mod calls;
mod carriers;
mod function;
mod lanewise;
mod libm;
mod library;
mod memory;
mod operation;
mod planes;
mod prepare;
mod purpose;
mod runtime;
mod shadow;
mod sinks;
mod sites;
mod unit;

use super::{TRACE_VARIABLE, abi};
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::Module;
use crate::toolchain::{Instrumenter, Notice};
use std::{env, fs, path::Path};

pub struct FastEngine {
    traced: bool,
    use_fma: bool,
}

#[derive(Clone, Copy)]
struct Options {
    /// Each value also carries the story of its error.
    traced: bool,
    /// Shadows may use AVX2 and FMA even if the program does not.
    use_fma: bool,
    optimised: bool,
}

pub fn cpu_has_fma() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

impl FastEngine {
    pub fn from_environment() -> Result<Self> {
        let choice = |variable: &str, off: &str, on: &str| match env::var_os(variable) {
            Some(value) if value == on => Ok(true),
            Some(value) if !value.is_empty() && value != off => {
                Err(Failure::usage(format!("{variable} is `{}`", value.display()))
                    .help(format!("set it to `{on}` or `{off}`, or unset it")))
            }
            _ => Ok(false),
        };
        Ok(Self {
            traced: choice(TRACE_VARIABLE, "0", "1")?,
            use_fma: !choice(abi::CPU_VARIABLE, "native", "baseline")? && cpu_has_fma(),
        })
    }
}

impl Instrumenter for FastEngine {
    fn instrument(&self, bitcode: &Path, optimised: bool) -> Result<Vec<Notice>> {
        let module = Module::parse(&fs::read(bitcode).or_cannot("read", bitcode)?).map_err(|error| {
            Failure::subject(format!("cannot read clang's bitcode: {error}")).help("run `errflow doctor`")
        })?;
        let options = Options { traced: self.traced, use_fma: self.use_fma, optimised };
        let notices = rewrite(&module, options).map_err(|error| {
            Failure::subject(format!("internal error while instrumenting: {error}"))
                .help("please report it, with the output of `errflow cc -E` for this file")
        })?;
        fs::write(bitcode, module.bitcode()).or_cannot("write", bitcode)?;
        Ok(notices)
    }

    fn runtime(&self) -> &'static [u8] {
        include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"))
    }
}

fn rewrite(module: &Module, options: Options) -> std::result::Result<Vec<Notice>, String> {
    prepare::simplify(module, options.optimised)?;
    let unit = unit::Unit::new(module, options);
    for function in module.definitions() {
        function::instrument(&unit, function);
    }
    let notices = unit.finish();
    module.verify()?;
    Ok(notices)
}
