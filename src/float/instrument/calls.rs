//! Passes shadows into and out of calls, without changing any signature.
//!
//! They go through slots in the shadow of the thread's control block. A tag beside them names the
//! function that they are for or from, so a call from or to uninstrumented code starts afresh.

use super::carriers::may_be_struct;
use super::emitter::{Emitter, Place};
use super::number::{Parts, holds_numbers};
use crate::float::abi::{CHECK_PLANE, RESIDUAL_PLANE, slot};
use crate::llvm::{Position, Value};

/// Slots carry the shadows of arguments and results. They are the thread's, or an OpenMP region's mailbox.
#[derive(Clone, Copy)]
pub struct Slots {
    address: Value,
    place: Place,
}

impl Emitter<'_> {
    pub fn slots_at(&self, address: Value) -> Slots {
        let place = Place { pointer: self.map(address), alignment: 16, volatile: false, is_private: false };
        Slots { address, place }
    }

    fn thread_slots(&self) -> Slots {
        self.slots_at(self.b.intrinsic("llvm.thread.pointer", &[self.context.pointer()], &[]))
    }

    /// Slots for a call that the optimiser takes to be libm's, and so to touch no memory.
    fn slots_for_call(&self, guarded: bool) -> Slots {
        let slots = self.thread_slots();
        Slots { place: Place { volatile: guarded, ..slots.place }, ..slots }
    }

    /// The offset of each value that has room, and the end of the last.
    fn layout(&self, values: &[Value]) -> (Vec<u64>, u64) {
        let (mut offsets, mut end) = (Vec::new(), slot::ARGUMENTS);
        for value in values {
            let next = end + self.unit.module.size_of(value.ty()).max(1).next_multiple_of(slot::STEP);
            if next > slot::END {
                break;
            }
            offsets.push(std::mem::replace(&mut end, next));
        }
        (offsets, end)
    }

    fn set_word(&self, slots: Slots, offset: u64, value: Value) {
        self.store_plane(value, self.shifted(slots.place, offset), RESIDUAL_PLANE);
    }

    fn pointer_at(&self, slots: Slots, offset: u64) -> Value {
        self.load_plane(self.context.pointer(), self.shifted(slots.place, offset), RESIDUAL_PLANE)
    }

    /// Whether an argument's shadow must be sent even if it is exact, because the callee may read it.
    fn is_expected(&self, call: Value, index: usize, argument: Value) -> bool {
        holds_numbers(argument.ty())
            || call.copied_type(index).is_some()
            || may_be_struct(call, Position::Parameter(index)) && !self.part_types(argument.ty()).is_empty()
    }

    pub fn fill_slots(&self, slots: Slots, call: Value, first: usize) -> u64 {
        let arguments = &call.arguments()[first..];
        let (offsets, end) = self.layout(arguments);
        for ((index, &argument), offset) in (first..).zip(arguments).zip(offsets) {
            let place = self.shifted(slots.place, offset);
            if call.copied_type(index).is_some() {
                // The callee fetches the shadow of a struct on the stack from the original.
                self.set_word(slots, offset, argument);
            } else if self.is_expected(call, index, argument) {
                self.store_shadow(argument, &self.parts(argument), place);
            } else if index >= call.called_signature().parameter_count() {
                self.store_plane(self.size(0), place, CHECK_PLANE);
            }
        }
        end
    }

    /// Fills the slots for `callee`, with code that goes before `call`.
    pub fn send_arguments(&self, call: Value, callee: Value, guarded: bool) {
        let sealed = self.unit.sealed.contains(&callee);
        // Without a tag the callee takes its arguments to be exact.
        let matters = |(index, argument): (usize, Value)| {
            self.is_expected(call, index, argument)
                && (sealed || self.shadows.contains_key(&argument) || call.copied_type(index).is_some())
        };
        if !call.arguments().into_iter().enumerate().any(matters) {
            return;
        }
        let resume = self.b.go_before(call);
        let slots = self.slots_for_call(guarded);
        let end = self.fill_slots(slots, call, 0);
        let variadic = call.called_signature().is_variadic();
        if variadic {
            self.set_word(slots, slot::VARIADIC_END, self.size(end - slot::ARGUMENTS));
        }
        if !sealed || variadic {
            self.set_word(slots, slot::CALLEE, callee);
        }
        self.b.go_before(resume);
    }

    pub fn receive_arguments(&mut self, starts_list: bool) {
        let (function, parameters) = (self.function, self.function.parameters());
        let wanted = |(index, &parameter): (usize, &Value)| {
            self.is_tracked(parameter) || function.copied_type(index).is_some()
        };
        if !function.signature().is_variadic() && !parameters.iter().enumerate().any(wanted) {
            return;
        }
        let mailbox = self.unit.mailboxes.get(&function);
        let slots = mailbox.map_or_else(|| self.thread_slots(), |&mailbox| self.slots_at(mailbox));
        let trusted = mailbox.is_some() || self.unit.sealed.contains(&function) && !starts_list;
        let valid = (!trusted).then(|| {
            let tag = self.pointer_at(slots, slot::CALLEE);
            self.set_word(slots, slot::CALLEE, self.context.pointer().zero());
            self.b.equal(tag, function)
        });
        let if_valid =
            |this: &Self, then, otherwise| valid.map_or(then, |valid| this.b.select(valid, then, otherwise));
        let (offsets, end) = self.layout(&parameters);
        for ((index, &parameter), offset) in parameters.iter().enumerate().zip(offsets) {
            if let Some(ty) = function.copied_type(index) {
                let size = self.size(self.unit.module.size_of(ty));
                self.clear(parameter, size);
                let original = if_valid(self, self.pointer_at(slots, offset), parameter);
                self.copy(parameter, original, size);
            } else if self.is_tracked(parameter) {
                self.shadows
                    .insert(parameter, self.load_shadow(parameter, self.shifted(slots.place, offset), valid));
            }
        }
        if starts_list {
            let list = self.operand_space(1);
            let first = if_valid(self, self.size(end - slot::ARGUMENTS), self.size(slot::END));
            self.b.intrinsic("llvm.va_start", &[list.ty()], &[list]);
            self.runtime("receive_variadic", &[list, slots.address, first, self.word(self.planes() as u32)]);
            self.b.intrinsic("llvm.va_end", &[list.ty()], &[list]);
        }
    }

    fn fits_result_slot(&self, value: Value) -> bool {
        self.unit.module.size_of(value.ty()) <= slot::ARGUMENTS - slot::RESULT
    }

    /// `always` is set if any of the function's returns has a shadow; then all must send one.
    pub fn send_result(&self, ret: Value, always: bool) {
        let Some(&value) = ret.operands().first() else { return };
        if always && self.fits_result_slot(value) && !ret.previous().is_some_and(Value::is_forced_tail_call) {
            let slots = self.thread_slots();
            self.store_shadow(value, &self.parts(value), self.shifted(slots.place, slot::RESULT));
            self.set_word(slots, slot::RETURNER, self.function);
        }
    }

    /// Whether `callee` sent a shadow, and the shadow of the call's result either way.
    pub fn receive_result(&self, call: Value, callee: Value, guarded: bool) -> Option<(Value, Parts)> {
        if !self.is_tracked(call) || !self.fits_result_slot(call) || call.is_forced_tail_call() {
            return None;
        }
        let slots = self.slots_for_call(guarded);
        let sent = self.b.equal(self.pointer_at(slots, slot::RETURNER), callee);
        Some((sent, self.load_shadow(call, self.shifted(slots.place, slot::RESULT), Some(sent))))
    }

    pub fn visit_plain_call(&mut self, call: Value) {
        let callee = call.callee();
        // `const` and `pure` no longer hold for a function that uses the slots.
        for promise in ["memory", "speculatable"] {
            call.remove_attribute(promise);
            if callee.is_function() && super::prepare::touches_numbers(call) {
                callee.remove_attribute(promise);
            }
        }
        self.send_arguments(call, callee, false);
        if let Some((_, parts)) = self.receive_result(call, callee, false) {
            self.shadows.insert(call, parts);
        }
    }
}
