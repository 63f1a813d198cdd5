//! Loads, stores, copies and stack slots.
//!
//! The shadow of `p[i]` is `shadow(p)[i]`: mapping each address would hide a loop's stride from
//! the vectoriser.

use super::emitter::{Emitter, Place};
use super::number::{Number, holds_numbers, precision};
use crate::float::abi::{ADDRESS_MASK, CHECK_PLANE, RESIDUAL_PLANE, SHADOW_BASE};
use crate::llvm::{AtomicOperation::*, Opcode::*, Value};

/// Up to this many bytes are copied or cleared inline.
const SHORT: u64 = 128;

fn is_difference(value: Value, depth: u32) -> bool {
    match value.opcode() {
        Some(LLVMPtrToInt | LLVMPtrToAddr) => true,
        Some(LLVMSub | LLVMAdd | LLVMSDiv | LLVMAShr) if depth > 0 => {
            value.operands().into_iter().any(|operand| is_difference(operand, depth - 1))
        }
        _ => false,
    }
}

/// Whether an offset in bytes is made of counts times strides, as flang writes the index of an array's section.
fn counts_strides(offset: Value, depth: u32) -> bool {
    let operands = || offset.operands().into_iter();
    match offset.opcode() {
        Some(LLVMAdd) if depth > 0 => {
            operands().all(|term| term.is_constant() || counts_strides(term, depth - 1))
        }
        // Times a constant, a number from elsewhere may be a distance in elements.
        Some(LLVMMul) => operands().all(|factor| {
            !is_difference(factor, 4)
                && (!operands().any(Value::is_constant) || foreign_terms(factor, true, 4).is_empty())
        }),
        _ => false,
    }
}

/// Whether indexing stays near its base, as far as the code shows. Other byte offsets, and differences of
/// pointers, are how programs get from one object to another.
fn stays_near(indexing: Value) -> bool {
    let operands = indexing.operands();
    let in_bytes = indexing.indexed_type().int_bits() == Some(8);
    let is_near = |index: Value| if in_bytes { counts_strides(index, 8) } else { !is_difference(index, 4) };
    !operands[0].is_zero() && operands[1..].iter().all(|&index| index.is_constant() || is_near(index))
}

/// Where a phi that steps by a sum or by indexing starts.
fn start_of(phi: Value) -> Option<Value> {
    let steps = |next: Value| {
        matches!(next.opcode(), Some(LLVMAdd | LLVMSub | LLVMGetElementPtr)) && next.operand(0) == phi
    };
    match phi.is(LLVMPHI).then(|| phi.operands())?[..] {
        [start, next] | [next, start] if steps(next) && !steps(start) => Some(start),
        _ => None,
    }
}

/// The terms of an index that come from elsewhere, each with whether it is added. Any may be the
/// distance to another object. Counters, products and narrow integers are not.
fn foreign_terms(index: Value, adds: bool, depth: u32) -> Vec<(bool, Value)> {
    let inner = |value, adds| if depth > 0 { foreign_terms(value, adds, depth - 1) } else { Vec::new() };
    match index.opcode() {
        _ if index.is_constant() || index.ty().int_bits() != Some(64) || index.ty().lanes().is_some() => {
            Vec::new()
        }
        None | Some(LLVMLoad | LLVMInvoke) => vec![(adds, index)],
        Some(LLVMCall) if !index.calls("llvm.*") => vec![(adds, index)],
        Some(LLVMAdd | LLVMSub) => {
            [inner(index.operand(0), adds), inner(index.operand(1), adds == index.is(LLVMAdd))].concat()
        }
        _ => start_of(index).map_or(Vec::new(), |start| inner(start, adds)),
    }
}

/// The pointer that `pointer` surely lies near, and that changes as seldom as can be seen.
fn anchor(pointer: Value, depth: u32) -> Value {
    let is_near = |pointer: Value| {
        pointer.is(LLVMGetElementPtr)
            && stays_near(pointer)
            && pointer.operands().iter().skip(1).all(|&index| foreign_terms(index, true, 4).is_empty())
    };
    let steps_near =
        |start: &Value| pointer.operands().into_iter().all(|next| next == *start || is_near(next));
    let earlier =
        if is_near(pointer) { Some(pointer.operand(0)) } else { start_of(pointer).filter(steps_near) };
    earlier.filter(|_| depth > 0).map_or(pointer, |earlier| anchor(earlier, depth - 1))
}

fn is_read_only(mut pointer: Value) -> bool {
    while pointer.is_indexing() {
        pointer = pointer.operand(0);
    }
    pointer.is_constant_global()
}

impl Emitter<'_> {
    pub fn map(&self, pointer: Value) -> Value {
        let address = self.b.cast(LLVMPtrToInt, pointer, self.context.int(64));
        let shadow =
            self.b.binary(LLVMAdd, self.b.and(address, self.size(ADDRESS_MASK)), self.size(SHADOW_BASE));
        self.b.cast(LLVMIntToPtr, shadow, self.context.pointer())
    }

    /// Corrects `shadow`, which repeats `indexing`, where that has led to an object whose shadow lies elsewhere.
    ///
    /// The correction is nearly always zero, and the same throughout a loop, which keeps its stride.
    fn after_jump(&self, shadow: Value, indexing: Value) -> Value {
        let terms = indexing.operands().get(1).map_or(Vec::new(), |&index| foreign_terms(index, true, 4));
        if terms.is_empty() || self.unit.private.contains(&indexing) {
            return shadow;
        }
        let b = &self.b;
        let count = terms.into_iter().fold(self.size(0), |sum, (adds, term)| {
            b.binary(if adds { LLVMAdd } else { LLVMSub }, sum, term)
        });
        let distance = b.mul(count, self.size(self.unit.module.size_of(indexing.indexed_type())));
        let from =
            b.and(b.cast(LLVMPtrToInt, anchor(indexing.operand(0), 8), count.ty()), self.size(ADDRESS_MASK));
        let excess = b.and(b.binary(LLVMAdd, from, distance), self.size(!ADDRESS_MASK));
        b.index(self.context.int(8), shadow, &[b.binary(LLVMSub, self.size(0), excess)])
    }

    /// Where the first plane shadows `pointer`. The code goes right behind the pointer's own.
    fn shadow_pointer(&mut self, pointer: Value) -> Value {
        if let Some(&known) = self.shadow_pointers.get(&pointer) {
            return known;
        }
        let repeats = pointer.is(LLVMGetElementPtr) && stays_near(pointer);
        let base = repeats.then(|| self.shadow_pointer(pointer.operand(0)));
        // Only a phi that steps through memory gains from a shadow that steps with it.
        let steps = pointer.is(LLVMPHI) && pointer.operands().iter().any(|value| value.is(LLVMGetElementPtr));
        let resume = self.b.go_before(match pointer.opcode() {
            Some(_) if steps => pointer,
            Some(_) => pointer.continuation(),
            None => self.function.entry().start(),
        });
        let shadow = match base {
            Some(base) => {
                self.after_jump(self.b.index(pointer.indexed_type(), base, &pointer.operands()[1..]), pointer)
            }
            None if steps => self.b.phi(pointer.ty()),
            None => self.map(pointer),
        };
        self.b.go_before(resume);
        self.shadow_pointers.insert(pointer, shadow);
        if steps {
            self.open_pointer_phis.push(pointer);
        }
        shadow
    }

    pub fn close_pointer_phis(&mut self) {
        while let Some(phi) = self.open_pointer_phis.pop() {
            for (pointer, block) in phi.incoming() {
                let is_reached = pointer.opcode().is_none() || self.visited.contains(&pointer);
                let shadow = if is_reached { self.shadow_pointer(pointer) } else { pointer.ty().zero() };
                self.shadow_pointers[&phi].add_incoming(shadow, block);
            }
        }
    }

    /// `None` for memory in another address space, which has no shadow.
    pub fn place(&mut self, pointer: Value, alignment: u32) -> Option<Place> {
        let is_private = self.unit.private.contains(&pointer);
        let pointer = pointer.ty().is_plain_pointer().then(|| self.shadow_pointer(pointer))?;
        Some(Place { pointer, alignment: alignment.clamp(1, 64), volatile: false, is_private })
    }

    pub fn visit_load(&mut self, load: Value) {
        self.unit.aliasing.mark_native(load);
        if is_read_only(load.operand(0)) {
            return;
        }
        if !self.is_tracked(load) {
            self.check_byte(load);
        } else if let Some(place) = self.place(load.operand(0), load.alignment()) {
            let is_private = place.is_private || self.unit.unchecked.contains(&load);
            self.shadows.insert(load, self.load_shadow(load, Place { is_private, ..place }, None));
        }
    }

    pub fn visit_store(&mut self, store: Value) {
        self.unit.aliasing.mark_native(store);
        let value = store.operand(0);
        if self.is_tracked(value)
            && let Some(place) = self.place(store.operand(1), store.alignment())
        {
            if value.is_constant() && precision(value.ty()).is_some() && !self.unit.options.traced {
                self.store_plane(self.bits_type(value.ty()).zero(), place, RESIDUAL_PLANE);
            } else {
                self.store_shadow(value, &self.parts(value), place);
            }
        }
    }

    /// Runs `update` on the shadow of an atomic instruction's memory, with both under one lock.
    fn under_lock(&mut self, atomic: Value, update: impl FnOnce(&mut Self, Place)) {
        let pointer = atomic.operand(0);
        let Some(place) = self.place(pointer, atomic.alignment()) else { return };
        let resume = self.b.go_before(atomic);
        self.runtime("lock", &[pointer]);
        self.b.go_before(resume);
        update(self, place);
        self.runtime("unlock", &[pointer]);
    }

    pub fn visit_atomic_update(&mut self, update: Value) {
        if precision(update.ty()).is_none() {
            return;
        }
        self.under_lock(update, |this, place| {
            let old = Number::new(update, &this.load_shadow(update, place, None));
            let operand = this.number(update.operand(1));
            let new = match update.atomic_operation() {
                LLVMAtomicRMWBinOpFAdd => this.add("add", this.b.fadd(update, operand.native), old, operand),
                LLVMAtomicRMWBinOpFSub => {
                    this.subtract("subtract", this.b.fsub(update, operand.native), old, operand)
                }
                // The check plane rejects this if a minimum or a maximum kept the old value.
                _ => operand,
            };
            this.store_shadow(new.native, &new.parts(), place);
            this.shadows.insert(update, old.parts());
        });
    }

    pub fn visit_atomic_exchange(&mut self, exchange: Value) {
        if !super::carriers::exchanges_number(exchange) {
            return;
        }
        self.under_lock(exchange, |this, place| {
            let (old, succeeded) = (this.b.field(exchange, 0), this.b.field(exchange, 1));
            let before = this.load_shadow(old, place, None);
            let after = this.choose_parts(succeeded, &this.parts(exchange.operand(2)), &before);
            this.store_shadow(old, &after, place);
            this.shadows.insert(exchange, before);
        });
    }

    /// Marks memory as exact.
    pub fn clear(&mut self, pointer: Value, length: Value) {
        match length.as_integer() {
            Some(..4) => {}
            Some(..=SHORT) => {
                if let Some(place) = self.place(pointer, 1) {
                    self.unit.aliasing.mark_shadow(self.b.zero_bytes(place.pointer, length), RESIDUAL_PLANE);
                }
            }
            _ if pointer.ty().is_plain_pointer() => {
                self.runtime("clear", &[pointer, self.b.resize_integer(length, 64)]);
            }
            _ => {}
        }
    }

    /// Marks the number that starts here as exact, whatever its type.
    pub fn forget(&mut self, pointer: Value) {
        if let Some(place) = self.place(pointer, 1) {
            self.store_plane(self.word(0), place, CHECK_PLANE);
        }
    }

    pub fn copy(&mut self, to: Value, from: Value, length: Value) {
        match length.as_integer() {
            _ if is_read_only(from) || !from.ty().is_plain_pointer() => return self.clear(to, length),
            _ if !to.ty().is_plain_pointer() => return,
            Some(..4) => return,
            Some(..=SHORT) => {
                let (Some(to), Some(from)) = (self.place(to, 1), self.place(from, 1)) else { return };
                for plane in 0..self.planes() {
                    let [to, from] = [to, from].map(|place| self.in_plane(place.pointer, plane));
                    self.unit.aliasing.mark_shadow(self.b.move_bytes(to, from, length), plane);
                }
            }
            _ => {
                let planes = self.word(self.planes() as u32);
                self.runtime("copy", &[to, from, self.b.resize_integer(length, 64), planes]);
            }
        }
        self.engine().copy(self, to, from, length);
    }

    /// A new variable must not inherit the shadow of an earlier call's.
    pub fn clear_stack_slot(&mut self, slot: Value) {
        if slot.is(LLVMAlloca) && holds_numbers(slot.allocated_type()) {
            let each = self.size(self.unit.module.size_of(slot.allocated_type()));
            self.clear(slot, self.b.mul(self.b.resize_integer(slot.operand(0), 64), each));
        }
    }
}
