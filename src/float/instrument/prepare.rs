//! Gets a module ready: variables into registers, small functions inlined, every rounding kept.

use super::number::{holds_numbers, precision};
use super::operation::{Operation, is_math_call};
use super::rust::names_formatter;
use crate::float::site::RUST_LIBRARY;
use crate::llvm::{Builder, Linkage, Module, Opcode::*, Position, Value};
use crate::toolchain::is_system;
use std::path::Path;

const FENCE: &str = "llvm.arithmetic.fence";
const ANCHOR: &str = "llvm.sideeffect";
/// In instructions. It covers wrappers such as `std::max` and `operator<<`.
const SMALL: usize = 80;
/// This covers the adapters of Rust's iterators, unoptimised.
const SMALL_IN_RUST: usize = 300;
/// This covers a function that only passes its arguments on.
const FORWARDER: usize = 12;

pub fn touches_numbers(instruction: Value) -> bool {
    holds_numbers(instruction.ty())
        || instruction.operands().iter().any(|operand| holds_numbers(operand.ty()))
}

/// A variable whose shadow is in memory can never move to a register, so this runs first.
pub fn simplify(module: &Module, optimised: bool) -> Result<(), String> {
    let builder = Builder::new(module);
    let mut inlined = Vec::new();
    for function in module.definitions() {
        let instructions = function.instructions();
        // Unoptimised code may rely on its variables staying in memory across a `longjmp`.
        let returns_twice =
            |call: &Value| call.is_call() && call.has_attribute(Position::Function, "returns_twice");
        if !optimised && instructions.iter().any(returns_twice) {
            function.keep_unoptimised();
        } else if belongs_in_callers(function, &instructions, optimised) {
            inlined.push(function);
        }
        instructions.into_iter().for_each(|instruction| fence(&builder, instruction));
    }
    while let Some(function) = inlined.pop() {
        function.remove_attribute("noinline");
        function.add_attribute(Position::Function, "alwaysinline", 0);
        let callers =
            function.users().into_iter().filter(|user| user.is_call()).map(|call| call.block().function());
        inlined.extend(callers.filter(|&caller| only_forwards_in_rust(caller)));
    }
    module.run_passes(if optimised {
        "always-inline,function(lower-expect,sroa,simplifycfg),\
         cgscc(inline,function(sroa,instsimplify,dce,simplifycfg)),globaldce"
    } else {
        "always-inline,function(sroa)"
    })?;
    module.function(ANCHOR).into_iter().flat_map(Value::users).for_each(Value::erase);
    for function in module.definitions() {
        for instruction in function.instructions() {
            // Without optimisation nothing is folded, and a folded NaN may have another sign.
            if is_fence(instruction) && (optimised || !instruction.operand(0).is_constant()) {
                instruction.replace_with(instruction.operand(0));
                instruction.erase();
            }
        }
        builder.separate_returns(function);
    }
    Ok(())
}

pub fn is_fence(instruction: Value) -> bool {
    instruction.callee_name().is_some_and(|name| name.starts_with(FENCE))
}

/// A system header's wrapper is reported at the user's line only once it is inlined there. And the
/// call protocol takes a function's address, which a C99 `inline` function need not have.
fn belongs_in_callers(function: Value, instructions: &[Value], optimised: bool) -> bool {
    let is_wrapper = || {
        let most = |file: &Path| if file.starts_with(RUST_LIBRARY) { SMALL_IN_RUST } else { SMALL };
        function.source_file().is_some_and(|file| instructions.len() <= most(&file) && is_system(&file))
    };
    let forbids = |name| function.has_attribute(Position::Function, name);
    !(forbids("optnone") || optimised && forbids("noinline"))
        && (is_wrapper()
            || only_casts(function, instructions)
            || function.linkage() == Linkage::LLVMAvailableExternallyLinkage && instructions.len() <= SMALL)
        && instructions
            .iter()
            .any(|&instruction| touches_numbers(instruction) || names_formatter(instruction))
}

/// Rust's library compares references by a function that touches no number, and calls the one that does.
fn only_forwards_in_rust(function: Value) -> bool {
    ["alwaysinline", "noinline"].iter().all(|name| !function.has_attribute(Position::Function, name))
        && function.source_file().is_some_and(|file| file.starts_with(RUST_LIBRARY))
        && function.instructions().len() <= FORWARDER
}

/// A helper that turns a number into its bits, or back. Only its caller shows what happens to them.
fn only_casts(function: Value, instructions: &[Value]) -> bool {
    let [parameter] = function.parameters()[..] else { return false };
    let types = [parameter.ty(), function.signature().result()];
    let moves = |instruction: &Value| {
        matches!(
            instruction.opcode(),
            Some(LLVMAlloca | LLVMLoad | LLVMStore | LLVMGetElementPtr | LLVMBitCast | LLVMRet)
        ) || instruction.calls("llvm.mem* llvm.lifetime* memcpy")
    };
    types.iter().any(|ty| ty.int_bits().is_some())
        && types.iter().any(|&ty| precision(ty).is_some())
        && instructions.iter().all(moves)
}

/// Keeps the passes from folding an operation away, with its rounding error, from running it where
/// the program would not, and from merging it with its twin on another line.
fn fence(builder: &Builder, instruction: Value) {
    let rounds = Operation::of(instruction).is_some_and(|operation| !operation.is_exact());
    if rounds || is_math_call(instruction) {
        let operands = instruction.operands();
        if let Some(index) = operands.iter().position(|operand| precision(operand.ty()).is_some()) {
            builder.go_before(instruction);
            builder.intrinsic(ANCHOR, &[], &[]).add_attribute(Position::Function, "nomerge", 0);
            instruction
                .set_operand(index, builder.intrinsic(FENCE, &[operands[index].ty()], &[operands[index]]));
        }
    }
}

/// Lets shadows use AVX2 and FMA, unless that could change what the program computes or how it
/// passes vectors. Returns whether the module now needs such a CPU.
pub fn raise_target(module: &Module, with_avx512: bool) -> bool {
    let functions = module.definitions();
    let instructions: Vec<_> = functions.iter().flat_map(|function| function.instructions()).collect();
    let is_wide = |value: &Value| {
        let ty = if value.is_function() { value.signature().result() } else { value.ty() };
        ty.contains(&|ty| ty.lanes().is_some() && module.size_of(ty) > 16)
    };
    let lacks = |function: Value, feature| !has_feature(function, feature);
    let would_change = |instruction: &Value| {
        let function = instruction.block().function();
        let passes_values = instruction.is(LLVMRet) || instruction.is_call() && !instruction.calls("llvm.*");
        instruction.may_contract() && lacks(function, "+fma")
            || passes_values
                && (is_wide(instruction) || instruction.operands().iter().any(is_wide))
                && lacks(function, "+avx")
    };
    let objects = |&function: &Value| {
        ["-sse", "-sse2", "-avx", "-avx2", "-fma"].iter().any(|feature| has_feature(function, feature))
            || function.parameters().iter().any(is_wide) && lacks(function, "+avx")
    };
    if !instructions.iter().any(|&instruction| touches_numbers(instruction))
        || functions.iter().any(objects)
        || instructions.iter().any(would_change)
    {
        return false;
    }
    for function in functions {
        let features = function.setting("target-features") + ",+avx,+avx2,+fma";
        // Vectors of 512 bits would be passed otherwise, but a module that has wide ones has AVX of its own.
        let is_plain = lacks(function, "+avx");
        let features = features + if with_avx512 && is_plain { ",+avx512f,+avx512vl,+avx512dq" } else { "" };
        function.set("target-features", features.trim_start_matches(','));
    }
    true
}

pub fn has_feature(function: Value, feature: &str) -> bool {
    function.setting("target-features").split(',').any(|found| found == feature)
}
