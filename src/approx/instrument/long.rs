//! The two builds for a run that is too long for a tape. Both are optimised.
//!
//! One summarises loops: it follows each block's first executions and a sample of the rest, and notes which
//! place each load and store reaches. The other follows nothing, and can disturb those loads and stores.

use super::unit::Unit;
use super::{Mode, leaves};
use crate::approx::abi::{Kind, Origin, PlaceKey};
use crate::llvm::{Block, Opcode::*, Value, flow};
use std::collections::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

/// A block is followed for so many executions, and then for `SAMPLED` of each `PERIOD`.
pub const FOLLOWED: u64 = 1 << 13;
const SAMPLED: u64 = 1 << 8;
const PERIOD: u64 = 1 << 20;
/// A block that runs in a call which is not followed starts a new sample of calls, but only so often.
const MOST_REQUESTS: u64 = 1 << 4;

/// The hooks that see the inputs and the results, which every build calls.
pub const RESULT_HOOKS: [&str; 8] =
    ["mark", "symbolic", "track", "exclude", "print", "write", "write_parts", "say"];
/// The others that a summarised loop still calls.
pub const HEAP_HOOKS: [&str; 5] = ["allocate", "free", "scale", "sweep", "cut"];
/// The others that a build which only disturbs has.
pub const DISTURBING_HOOKS: [&str; 7] = ["register", "order", "disturb", "enter", "leave", "begin", "end"];

/// A load or a store of one number, with a key that is the same in both builds.
pub struct Access {
    pub instruction: Value,
    pub key: PlaceKey,
}

impl Access {
    fn is_store(&self) -> bool {
        self.instruction.is(LLVMStore)
    }

    fn address(&self) -> Value {
        self.instruction.operand(self.is_store().into())
    }

    fn value(&self) -> Value {
        if self.is_store() { self.instruction.operand(0) } else { self.instruction }
    }

    /// Has the runtime note the place that it reaches.
    pub fn note(&self, unit: &Unit) {
        let origin = if self.is_store() { Origin::Store } else { Origin::Load };
        unit.builder.go_before(self.instruction);
        unit.hook("access", &[unit.word(self.key.0), unit.word(origin as u8), self.address()]);
    }
}

pub fn accesses(function: Value, instructions: &[Value]) -> HashMap<Value, Access> {
    let file = function.source_file().and_then(|file| Some(file.file_name()?.to_owned()));
    let name = format!("{file:?} {}", function.name());
    let all = instructions.iter().filter(|instruction| instruction.is(LLVMLoad) || instruction.is(LLVMStore));
    let all = all.enumerate().map(|(index, &instruction)| Access {
        instruction,
        key: PlaceKey(xxh3_64(format!("{name} {index}").as_bytes())),
    });
    let is_number = |access: &Access| {
        let (ty, kind) = (access.value().ty(), leaves::kind_of(access.value().ty()));
        kind.is_number()
            && ty.int_bits().is_none_or(|bits| bits == kind.bits())
            && access.address().ty().is_plain_pointer()
    };
    all.filter(is_number).map(|access| (access.instruction, access)).collect()
}

/// A global that counts the executions of some code. Its methods emit code at the builder's position.
#[derive(Clone, Copy)]
pub struct Counter(Value);

fn is_clear(unit: &Unit, count: Value, mask: u64) -> Value {
    unit.builder.equal(unit.builder.binary(LLVMAnd, count, unit.word(mask)), unit.word(0))
}

impl Counter {
    pub fn new(unit: &Unit) -> Self {
        Self(unit.module.private_global(unit.word(0), false))
    }

    fn read(self, unit: &Unit) -> Value {
        unit.builder.load(unit.word(0).ty(), self.0, 8)
    }

    fn write(self, unit: &Unit, count: Value, more: Value) {
        unit.builder.store(unit.builder.binary(LLVMAdd, count, more), self.0, 8);
    }

    /// Counts an execution and tells whether to follow it. Code within a call counts only if the `call` is followed.
    pub fn step(self, unit: &Unit, call: Option<Value>) -> Value {
        let (builder, count, one) = (&unit.builder, self.read(unit), unit.word(1));
        self.write(unit, count, call.map_or(one, |call| builder.select(call, one, unit.word(0))));
        let [is_early, is_sampled] = [!(FOLLOWED - 1), PERIOD - SAMPLED].map(|it| is_clear(unit, count, it));
        let is_due = builder.binary(LLVMOr, is_early, is_sampled);
        call.map_or(is_due, |call| builder.binary(LLVMAnd, call, is_due))
    }

    /// Has the next calls followed if this one is not. A branch that is first taken late in a run would
    /// otherwise never be seen, and its neighbours in time are likely to take it too.
    pub fn request_sample(self, unit: &Unit, is_followed: Value) {
        let (builder, requests) = (&unit.builder, Self::new(unit));
        let made = requests.read(unit);
        let is_wanted =
            builder.binary(LLVMAnd, builder.not(is_followed), is_clear(unit, made, MOST_REQUESTS));
        let fork = builder.fork(is_wanted, true);
        requests.write(unit, made, unit.word(1));
        self.write(unit, builder.binary(LLVMOr, self.read(unit), unit.word(PERIOD - 1)), unit.word(1));
        builder.join(fork, &[], &[]);
    }
}

/// Describes each block, by its first instruction.
pub fn starts(order: &[Block]) -> HashMap<Value, Start> {
    let repeated: HashSet<_> = flow::loops(order).into_iter().flatten().collect();
    let describe = |(index, block): (usize, &Block)| {
        let may_be_missed = index > 0 && block.instructions().any(|store| store.is(LLVMStore));
        (block.start(), Start { is_in_loop: repeated.contains(block), may_be_missed })
    };
    order.iter().enumerate().map(describe).collect()
}

/// What a summary must know of a block.
#[derive(Clone, Copy)]
pub struct Start {
    /// It can run more than once in a call, and so needs a counter of its own.
    pub is_in_loop: bool,
    /// It assigns something, and not every call need run it.
    pub may_be_missed: bool,
}

/// Lets the runtime change the value of each access that the build is for.
pub fn disturb(unit: &mut Unit, instructions: &[Value], accesses: &HashMap<Value, Access>) {
    let Mode::Disturbing(wanted) = unit.mode else { return };
    for access in instructions.iter().filter_map(|instruction| accesses.get(instruction)) {
        let Some(&sign) = wanted.get(&access.key.0) else { continue };
        let (instruction, value, users) = (access.instruction, access.value(), access.instruction.users());
        unit.builder.go_before(if access.is_store() { instruction } else { instruction.continuation() });
        let order = unit.order(access.key);
        let (kind, builder) = (leaves::kind_of(value.ty()), &unit.builder);
        let fork = builder.fork(builder.not(builder.equal(order, unit.word(0))), true);
        let changed = unit.hook("disturb", &[order, unit.word(kind as u8), unit.word(sign), value]);
        let word = builder.binary(LLVMXor, leaves::word(builder, value), changed);
        let new = match kind {
            Kind::F32 | Kind::F64 | Kind::F80 => {
                builder.resize_real(builder.bitcast(word, unit.module.context.double()), value.ty())
            }
            _ => builder.resize_integer(word, kind.bits()),
        };
        let joined = builder.join(fork, &[new], &[value])[0];
        for user in if access.is_store() { vec![instruction] } else { users } {
            let positions = user.operands().into_iter().enumerate().filter(|&(_, operand)| operand == value);
            positions.for_each(|(index, _)| user.set_operand(index, joined));
        }
    }
}

/// The stack slots of a fixed size. Guards split the first block, from which alone they can become registers.
pub fn fixed_slots(function: Value) -> Vec<Value> {
    function
        .entry()
        .instructions()
        .filter(|slot| slot.is(LLVMAlloca) && slot.operand(0).as_integer() == Some(1))
        .collect()
}

/// Moves those slots back to the start, and lets clang optimise the function.
pub fn release(unit: &Unit, function: Value, slots: Vec<Value>) {
    for slot in slots {
        unit.builder.go_before(function.entry().start());
        let moved = unit.builder.stack_slot(slot.allocated_type());
        moved.align_to_at_least(slot.alignment());
        slot.replace_with(moved);
        slot.erase();
    }
    ["optnone", "noinline"].iter().for_each(|name| function.remove_attribute(name));
}
