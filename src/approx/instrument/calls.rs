//! Shadows through calls and returns. No signature changes, so instrumented and plain code mix.

use super::function::Visitor;
use super::layout::tidy;
use super::unit::Unit;
use super::{is_users, leaves};
use crate::approx::abi::{Kind, MOST_ARGUMENTS};
use crate::approx::recording::table::{Nature, Place, Site};
use crate::llvm::{Opcode, Value};

fn readable(symbol: &str) -> String {
    let demangled = cpp_demangle::Symbol::new(symbol)
        .ok()
        .and_then(|own| own.demangle().ok())
        .filter(|_| symbol.starts_with("_Z"));
    demangled.map_or(symbol.trim_start_matches('\u{1}').into(), |name| {
        name.split('(').next().unwrap_or(&name).into()
    })
}

/// Stores a value in a new slot, and loads it again. Gives the slot and the load.
fn pass_through(unit: &Unit, function: Value, value: Value, before: Value) -> (Value, Value) {
    unit.builder.go_before(function.entry().start());
    let slot = unit.builder.stack_slot(value.ty());
    unit.builder.go_before(before);
    unit.builder.store(value, slot, 1);
    (slot, unit.builder.load(value.ty(), slot, 1))
}

/// Gives places to what a function returns, and to the numbers that it gets from functions elsewhere.
///
/// Gives the slots, with their objects.
pub fn name_results(unit: &mut Unit, function: Value) -> Vec<(Value, u32)> {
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
        let (slot, load) = pass_through(unit, function, call, call.continuation());
        call.replace_with(load);
        load.previous()?.set_operand(0, call);
        let place = Place {
            nature: Nature::Result,
            name: readable(&name),
            file: tidy(&place.file),
            line: place.line,
            ..Place::default()
        };
        Some((slot, unit.layouts.of_number(place, kind)))
    };
    let Some(own) = function.definition().filter(|_| is_users(function)) else { return Vec::new() };
    let mut slots: Vec<_> = function.instructions().into_iter().filter_map(&mut name).collect();
    let kind = leaves::kind_of(function.signature().result());
    let is_exit =
        |exit: &Value| exit.is(Opcode::LLVMRet) && !exit.previous().is_some_and(Value::is_forced_tail_call);
    for exit in function.instructions().into_iter().filter(is_exit).filter(|_| kind.is_real()) {
        let (slot, load) = pass_through(unit, function, exit.operand(0), exit);
        exit.set_operand(0, load);
        let place = Place {
            nature: Nature::Return,
            name: own.function.clone(),
            file: tidy(&own.file),
            line: own.line,
            ..Place::default()
        };
        slots.push((slot, unit.layouts.of_number(place, kind)));
    }
    slots
}

impl Visitor<'_, '_> {
    /// Gives how many slots it filled.
    fn put(&self, first: usize, values: &[Value]) -> usize {
        let parts: Vec<_> = values.iter().flat_map(|&value| self.parts(value)).take(MOST_ARGUMENTS).collect();
        for (index, &(shadow, value)) in parts.iter().enumerate() {
            self.unit.hook(
                "put",
                &[
                    self.unit.word(first + index),
                    self.unit.word(leaves::kind_of(value.ty()) as u8),
                    shadow,
                    value,
                ],
            );
        }
        parts.len()
    }

    fn take(&mut self, slots: std::ops::Range<usize>, value: Value) {
        if leaves::is_followed(value.ty()) {
            let take = |(leaf, index)| match slots.contains(&index) {
                true => self.unit.hook("take", &[self.unit.word(index), leaf]),
                false => self.unit.word(0),
            };
            let shadows =
                leaves::values(self.builder(), value).into_iter().zip(slots.start..).map(take).collect();
            self.shadows.insert(value, shadows);
        }
    }

    pub fn receive(&mut self) {
        let mut slot = 0;
        for (index, parameter) in self.function.parameters().into_iter().enumerate() {
            if let Some(ty) = self.function.copied_type(index).filter(|_| slot < MOST_ARGUMENTS) {
                self.unit.hook(
                    "receive",
                    &[self.unit.word(slot), parameter, self.unit.word(self.unit.module.size_of(ty))],
                );
            }
            self.take(slot..MOST_ARGUMENTS, parameter);
            slot += self.shadows_of(parameter).len();
        }
    }

    pub fn give_back(&mut self, exit: Value) {
        match exit.previous().filter(|call| call.is_forced_tail_call()) {
            Some(call) => _ = self.builder().go_before(call),
            None => _ = self.put(MOST_ARGUMENTS, &exit.operands()),
        }
        self.unit.hook("leave", &[self.depth, self.function, self.frame]);
    }

    pub fn call(&mut self, call: Value) {
        let (callee, arguments) = (call.callee(), call.arguments());
        let name = call.callee_name().unwrap_or_default();
        if self.call_library(call, &name) || call.is_forced_tail_call() {
            return;
        }
        if callee.is_assembly() || name.starts_with("llvm.") {
            if arguments.iter().any(|argument| self.shadows.contains_key(argument)) {
                self.call_unknown(call, &arguments, None);
            }
            return;
        }
        // What is passed in `...` is read from memory that has no shadow.
        let unnamed = arguments.iter().skip(call.called_signature().parameter_count());
        if unnamed.into_iter().any(|argument| self.shadows.contains_key(argument)) {
            let site = self.site(call, Site { callee: readable(&name), ..Site::default() });
            self.unit.hook("escape", &[site]);
        }
        self.call_unknown(call, &arguments, Some(callee));
    }

    /// Without a callee, it is an instruction that the tape has no operation for.
    pub fn call_unknown(&mut self, call: Value, arguments: &[Value], callee: Option<Value>) {
        let count = self.put(0, arguments);
        self.builder().go_before(call.continuation());
        let name = call.callee_name().map(|name| readable(&name)).unwrap_or_default();
        let site = self.site(call, Site { callee: name, ..Site::default() });
        let results = leaves::values(self.builder(), call);
        let result = if let [one] = results[..] { one } else { self.unit.module.context.pointer().zero() };
        let [count, kind] =
            [count, leaves::kind_of(result.ty()) as usize].map(|number| self.unit.word(number));
        self.unit.hook("called", &[site, callee.unwrap_or(self.unit.word(0)), count, kind, result]);
        self.take(MOST_ARGUMENTS..2 * MOST_ARGUMENTS, call);
    }
}
