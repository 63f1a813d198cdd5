//! Gives the results of functions a place in memory, so that they are judged as variables are.

use super::layout::place_at;
use super::unit::Unit;
use super::{is_users, leaves};
use crate::approx::abi::Kind;
use crate::approx::recording::table::Nature;
use crate::llvm::{Opcode, Value};

/// Gives a function's name as the source spells it.
pub fn readable(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let demangled = parsed.and_then(|parsed| parsed.demangle().ok());
    demangled.map_or(symbol.trim_start_matches('\u{1}').into(), |name| {
        name.split('(').next().unwrap_or(&name).into()
    })
}

/// A slot is memory that the runtime is told about, with the number of the object that describes it.
pub struct Slot {
    pub storage: Value,
    pub object: u32,
}

/// Stores a value in a new stack slot, and gives the load that reads it back.
fn pass_through(unit: &Unit, function: Value, value: Value, before: Value) -> Value {
    unit.builder.go_before(function.entry().start());
    let slot = unit.builder.stack_slot(value.ty());
    unit.builder.go_before(before);
    unit.builder.store(value, slot, 1);
    unit.builder.load(value.ty(), slot, 1)
}

/// Gives places to what a function returns, and to the numbers that it gets from functions elsewhere.
pub fn name_results(unit: &mut Unit, function: Value) -> Vec<Slot> {
    let mut name = |call: Value| {
        let is_elsewhere = |name: &String| !call.callee().is_defined() && !name.starts_with("llvm.");
        let (name, kind) = (call.callee_name().filter(is_elsewhere)?, leaves::kind_of(call.ty()));
        let is_number = |value: &Value| leaves::kind_of(value.ty()).is_number();
        let computes = kind.is_real()
            || is_number(&call) && !call.arguments().is_empty() && call.arguments().iter().all(is_number);
        let is_plain = kind != Kind::Truth && call.ty().int_bits().is_none_or(|bits| bits == kind.bits());
        let place = call
            .locations()
            .next()
            .filter(|_| computes && is_plain && !call.users().is_empty() && !call.is_forced_tail_call())?;
        let load = pass_through(unit, function, call, call.continuation());
        call.replace_with(load);
        load.previous()?.set_operand(0, call);
        let place = place_at(Nature::Result, readable(&name), &place);
        Some(Slot { storage: load.operand(0), object: unit.layouts.of_number(place, kind) })
    };
    let Some(definition) = function.definition().filter(|_| is_users(function)) else { return Vec::new() };
    let mut slots: Vec<_> = function.instructions().into_iter().filter_map(&mut name).collect();
    let kind = leaves::kind_of(function.signature().result());
    let is_exit =
        |exit: &Value| exit.is(Opcode::LLVMRet) && !exit.previous().is_some_and(Value::is_forced_tail_call);
    for exit in function.instructions().into_iter().filter(is_exit).filter(|_| kind.is_real()) {
        let load = pass_through(unit, function, exit.operand(0), exit);
        exit.set_operand(0, load);
        let place = place_at(Nature::Return, definition.function.clone(), &definition);
        slots.push(Slot { storage: load.operand(0), object: unit.layouts.of_number(place, kind) });
    }
    slots
}
