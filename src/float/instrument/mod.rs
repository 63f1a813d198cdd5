//! Puts the arithmetic of shadows beside the program's own, before optimisation.
//!
//! The program's instructions stay as they are. `function` visits each, and the files beside it
//! hold the rules: `arithmetic`, `memory`, `calls`, `libm`, `library`, `lanewise`, `tricks`,
//! `hooks` and `sinks`. They leave what differs between `fast` and `mpfr` to the trait in `engine`.
//! A build without shadows has the rules of `disturbance` instead.

mod aliasing;
mod arithmetic;
mod bitwise;
mod calls;
mod carriers;
mod constants;
mod consumed;
mod disturbance;
mod emitter;
mod engine;
mod fast;
mod flags;
mod foreign;
mod forms;
mod function;
mod hooks;
mod lanewise;
mod libm;
mod libraries;
mod library;
mod masked;
mod memory;
mod mpfr;
mod nests;
mod number;
mod operation;
mod options;
mod outputs;
mod planes;
mod prepare;
mod private;
mod purpose;
mod rescaled;
mod runtime;
mod rust;
mod shadow;
mod shapes;
mod sinks;
mod sites;
mod spans;
mod steps;
mod suites;
mod tricks;
mod unit;
mod vectorising;

use super::abi;
use super::choices::{Arithmetic, Bits, Engine, Tricks};
use crate::failure::{Failure, Result};
use crate::llvm::{Module, effects::MathFunction, formatting};
use crate::toolchain::{Instrumenter, Notice};
use clap::ValueEnum;
use options::Options;
use serde::{Deserialize, Serialize};
use std::{env, ffi::OsString};

/// These choose how a drop-in compiler instruments. The first, set to 1, makes the program track where
/// each error comes from, and the others stand for `--engine`, `--bits` and `--tricks`.
pub const TRACE_VARIABLE: &str = "ERRFLOW_TRACE";
const ENGINE_VARIABLE: &str = "ERRFLOW_ENGINE";
const BITS_VARIABLE: &str = "ERRFLOW_BITS";
const TRICKS_VARIABLE: &str = "ERRFLOW_TRICKS";

/// This is the instrumenter of `float`, for any engine.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shadowing(Options);

fn engine(arithmetic: Arithmetic) -> Box<dyn engine::Engine> {
    match arithmetic {
        Arithmetic::Fast | Arithmetic::Disturbed { .. } => Box::new(fast::Fast),
        Arithmetic::Mpfr(bits) => Box::new(mpfr::Mpfr(bits)),
    }
}

impl emitter::Emitter<'_> {
    fn engine(&self) -> Box<dyn engine::Engine> {
        engine(self.unit.options.arithmetic)
    }
}

pub fn is_math_function(name: &str) -> bool {
    MathFunction::named(name).is_some()
}

pub fn cpu_has_fma() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

/// `None` if the variable is unset or empty.
fn variable<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let read = |value: OsString| {
        value.to_str().and_then(&parse).ok_or_else(|| {
            Failure::usage(format!("{name} is `{}`", value.display()))
                .help(format!("set it to {expected}, or unset it"))
        })
    };
    env::var_os(name).filter(|value| !value.is_empty()).map(read).transpose()
}

fn switch(name: &str, off: &str, on: &str) -> Result<bool> {
    let read = |value: &str| [off, on].contains(&value).then(|| value == on);
    Ok(variable(name, &format!("`{on}` or `{off}`"), read)? == Some(true))
}

impl Shadowing {
    pub fn new(arithmetic: Arithmetic, tricks: Tricks, is_traced: bool) -> Result<Self> {
        let use_fma = !switch(abi::CPU_VARIABLE, "native", "baseline")? && cpu_has_fma();
        let traced = is_traced || tricks == Tricks::Paper;
        let has_avx512 = is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512dq");
        let use_avx512 = use_fma && has_avx512 && arithmetic.is_disturbed();
        Ok(Self(Options {
            traced: traced && !arithmetic.is_disturbed(),
            arithmetic,
            tricks,
            use_fma,
            use_avx512,
            hides_flags: false,
            optimised: false,
        }))
    }

    /// A file that reads the exception flags always hides its shadows'. With this, all others do too.
    pub fn hiding_flags(self, hides_flags: bool) -> Self {
        Self(Options { hides_flags, ..self.0 })
    }

    pub fn from_environment() -> Result<Self> {
        let tricks = variable(TRICKS_VARIABLE, "`auto` or `off`", |name| Tricks::from_str(name, false).ok())?
            .unwrap_or_default();
        let bits =
            variable(BITS_VARIABLE, Bits::EXPECTED, |text| text.parse::<Bits>().ok())?.unwrap_or_default();
        let engine = variable(ENGINE_VARIABLE, "`fast`, `mpfr` or `random`", |name| {
            Engine::from_str(name, false).ok()
        })?;
        let arithmetic = match engine.unwrap_or_default() {
            Engine::Fast => Arithmetic::Fast,
            Engine::Mpfr => Arithmetic::Mpfr(bits.0),
            Engine::Random => Arithmetic::Disturbed { with_underflow: false },
        };
        Self::new(arithmetic, tricks, switch(TRACE_VARIABLE, "0", "1")?)
    }
}

impl Instrumenter for Shadowing {
    fn instrument(&self, module: &Module, optimised: bool) -> std::result::Result<Vec<Notice>, String> {
        formatting::mark(module);
        suites::mark(module);
        hooks::keep_calls(module);
        prepare::simplify(module, optimised)?;
        let reads_flags = flags::are_read(module);
        let hides_flags = self.0.hides_flags || reads_flags;
        let unit = unit::Unit::new(module, Options { optimised, hides_flags, ..self.0 });
        for function in module.definitions() {
            function::instrument(&unit, function);
        }
        rust::watch_tables(&unit);
        foreign::mark_as_analysed(&unit);
        disturbance::arm_at_start(&unit);
        module.append_assembly(&runtime::start_up(unit.needs_fma));
        Ok(Vec::from_iter(reads_flags.then_some(Notice::ReadsExceptionFlags)))
    }

    /// A stencil's loop would carry what it has loaded into its next round, and the steps of a trace cannot be
    /// moved to where the vectoriser then needs them.
    fn back_end_flags(&self) -> &'static [&'static str] {
        if self.0.traced { &["-mllvm", "-enable-load-in-loop-pre=false"] } else { &[] }
    }

    /// A `Vec` grows in the standard library, which has no shadows.
    fn flags_for_rust(&self) -> Vec<&'static str> {
        vec!["-Wl,--wrap=realloc,--defsym=__wrap_realloc=__errflow_realloc"]
    }

    fn libraries(&self) -> &'static [&'static str] {
        engine(self.0.arithmetic).libraries()
    }
}
