//! Shadows through calls and returns. No signature changes, so instrumented and plain code mix.

use super::function::Visitor;
use super::{leaves, results::readable};
use crate::approx::abi::MOST_ARGUMENTS;
use crate::approx::recording::table::Site;
use crate::llvm::Value;

impl Visitor<'_, '_> {
    /// Hands `values` to the runtime's slots from `first` on, and returns how many it filled.
    fn put(&self, first: usize, values: &[Value]) -> usize {
        let parts: Vec<_> = values.iter().flat_map(|&value| self.parts(value)).take(MOST_ARGUMENTS).collect();
        for (index, &(shadow, value)) in parts.iter().enumerate() {
            let kind = self.unit.word(leaves::kind_of(value.ty()) as u8);
            self.unit.hook("put", &[self.unit.word(first + index), kind, shadow, value]);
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
                let size = self.unit.word(self.unit.module.size_of(ty));
                self.unit.hook("receive", &[self.unit.word(slot), parameter, size]);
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
        self.unit.guard = self.guard;
        self.unit.hook("leave", &[self.depth, self.function, self.own_frames()]);
    }

    /// Gives KLEE's marks their meaning, and returns whether this is one. Their own bodies do nothing.
    fn call_klee(&mut self, name: &str, arguments: &[Value]) -> bool {
        match (name, arguments) {
            ("klee_make_symbolic", [_, _, _]) => self.unit.hook("symbolic", arguments),
            ("klee_track_error", [start, _]) => self.unit.hook("track", &[*start]),
            ("klee_silent_exit", [_]) => self.unit.hook("exclude", &[]),
            _ => return false,
        };
        true
    }

    pub fn call(&mut self, call: Value) {
        let (callee, arguments) = (call.callee(), call.arguments());
        let name = call.callee_name().unwrap_or_default();
        if self.call_klee(&name, &arguments) {
            return;
        } else if name.starts_with("llvm.threadlocal.address") {
            self.builder().go_before(call.continuation());
            return self.unit.adopt(arguments[0], call);
        }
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

    /// Records a call whose effect is unknown. An instruction that the tape lacks counts as one, with no callee.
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
