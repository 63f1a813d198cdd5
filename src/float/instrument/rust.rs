//! Rust's formatting of reals, which takes them by address and is mostly called through a pointer.
//!
//! Each use of such a function gets a stand-in that has the runtime check the number first.

use super::emitter::Emitter;
use super::runtime::declare;
use super::sinks::replace_in;
use super::unit::Unit;
use crate::float::abi::Precision;
use crate::float::site::{Kind, RUST_LIBRARY, Site};
use crate::llvm::{Builder, Linkage, Value, demangled, is_rust};

const OPERATION: &str = "format";

/// Gives the precision that a function formats, and whether it does so with an exponent.
fn formats(function: Value) -> Option<(Precision, bool)> {
    let is_declared = function.is_function() && !function.is_defined();
    let name =
        demangled(&is_declared.then(|| function.name()).filter(|symbol| symbol.contains("4core3fmt5float"))?);
    let precision = [("f32", Precision::Single), ("f64", Precision::Double)]
        .into_iter()
        .find(|(ty, _)| name.contains(ty))?
        .1;
    name.ends_with(">::fmt").then(|| (precision, name.contains("Exp")))
}

pub fn names_formatter(instruction: Value) -> bool {
    instruction.operands().into_iter().any(|operand| formats(operand).is_some())
}

/// Whether a call into the standard library goes on to format the arguments of a macro.
pub fn starts_formatting(call: Value) -> bool {
    const STARTS: [&str; 7] =
        ["6_print", "7_eprint", "3fmt5write", "format_inner", "write_fmt", "panic_fmt", "assert_failed"];
    let starts = |symbol: String| {
        STARTS.iter().any(|part| symbol.replace("__", "_").contains(part)) && is_rust(&symbol)
    };
    call.callee_name().is_some_and(starts)
}

/// Puts the check before `call`, which takes the number and a formatter. `index` tells it from others of its site.
fn check(unit: &Unit, call: Value, site: Value, (precision, has_exponent): (Precision, bool), index: u32) {
    let (b, word) = (Builder::new(unit.module), |value: u32| unit.module.context.int(32).integer(value));
    b.go_before(call);
    let details = [precision as u32, has_exponent.into(), index].map(word);
    b.call(
        declare(unit.module, "format_real"),
        &[&[site, call.operand(0), call.operand(1)], &details[..]].concat(),
    );
}

/// Adds a stand-in for a formatting function, and gives its call of that.
fn stand_in(unit: &Unit, function: Value, site: Value, index: u32) -> Option<Value> {
    let style = formats(function)?;
    let call = unit.module.add_forwarder("", function);
    call.block().function().set_linkage(Linkage::LLVMPrivateLinkage);
    check(unit, call, site, style, index);
    Some(call)
}

/// Covers the tables of `dyn Debug` and the like. Their numbers are reported at the macro that is being printed.
pub fn watch_tables(unit: &Unit) {
    for function in unit.module.functions().into_iter().filter(|&function| formats(function).is_some()) {
        let site = Site {
            file: RUST_LIBRARY.into(),
            kind: Kind::Output,
            operation: OPERATION.into(),
            ..Site::default()
        };
        let Some(call) = stand_in(unit, function, unit.constant_for(&site), 0) else { continue };
        let (calls, stand_in) = (
            Vec::from_iter(function.users().into_iter().filter(|user| user.is_call())),
            call.block().function(),
        );
        function.replace_with(stand_in);
        replace_in(&calls, stand_in, function);
    }
}

impl Emitter<'_> {
    /// Follows an instruction that calls a formatting function, or takes its address.
    pub fn watch_formatting(&self) {
        let instruction = self.current;
        for (function, style) in
            instruction.operands().into_iter().filter_map(|operand| Some((operand, formats(operand)?)))
        {
            let site = self.site(Kind::Output, OPERATION);
            let index = self.unit.forms.get(&instruction).map_or(0, |forms| forms.len() as u32 - 1);
            if instruction.is_call() && instruction.callee() == function {
                check(self.unit, instruction, site, style, index);
            } else if let Some(call) = stand_in(self.unit, function, site, index) {
                replace_in(&[instruction], function, call.block().function());
            }
        }
    }
}
