//! Hides the exception flags that shadows raise, in a program that reads them.
//!
//! Each function keeps the flags that the program itself may have raised, and clears all others before a
//! call or a return. It learns them by repeating an operation in isolation, where that may raise a new one.

use super::emitter::Emitter;
use super::number::{holds_numbers, precision};
use super::operation::{Operation, is_math_call};
use crate::float::abi::Precision;
use crate::llvm::{Module, Opcode::*, Position, RealPredicate::*, Value};

/// The flag for an inexact result, of SSE and of x87.
const INEXACT: [u32; 2] = [0x20, 0x2000];

pub fn are_read(module: &Module) -> bool {
    ["fetestexcept", "fegetexceptflag"].iter().any(|name| module.function(name).is_some())
}

/// Whether an instruction computes with numbers, and running it twice does no harm.
fn is_repeatable(instruction: Value) -> bool {
    let is_pure = instruction.calls("llvm.*") && !instruction.calls("llvm.arithmetic.fence*")
        || is_math_call(instruction) && instruction.has_attribute(Position::Function, "memory");
    let is_pure_call = || {
        let types = || instruction.arguments().into_iter().map(Value::ty);
        instruction.is(LLVMCall)
            && is_pure
            && types().any(holds_numbers)
            && !types().any(|ty| ty.scalar().is_plain_pointer())
    };
    Operation::of(instruction).is_some()
        || is_pure_call() && instruction.ty() != instruction.ty().context().void()
}

impl Emitter<'_> {
    /// `instructions` are the program's own, and their shadows are in place.
    pub fn hide_flags(&self, instructions: &[Value]) {
        if !self.unit.options.hides_flags {
            return;
        }
        self.b.go_before(self.function.entry().start());
        let genuine = self.b.stack_slot(self.context.int(32));
        let trust_all =
            || _ = self.b.store(self.exchange_flags(self.word(u32::MAX), self.word(0)), genuine, 4);
        trust_all();
        for &instruction in instructions {
            let is_call = instruction.is_call() && !instruction.calls("llvm.* errflow_mark_*");
            let is_return =
                instruction.is(LLVMRet) && !instruction.previous().is_some_and(Value::is_forced_tail_call);
            if is_repeatable(instruction) {
                self.b.go_before(instruction.continuation());
                self.repeat(instruction, genuine);
            } else if is_call || is_return {
                self.b.go_before(instruction);
                self.exchange_flags(self.b.load(self.context.int(32), genuine, 4), self.word(0));
                if is_call && !instruction.is_forced_tail_call() {
                    self.b.go_before(instruction.continuation());
                    trust_all();
                }
            } else if instruction.is(LLVMLandingPad) {
                self.b.go_before(instruction.continuation());
                trust_all();
            }
        }
    }

    fn exchange_flags(&self, kept: Value, raised: Value) -> Value {
        self.runtime("exchange_flags", &[kept, raised])
    }

    /// Whether `z` may raise a flag that is not `known`. An ordinary result can only be inexact.
    fn may_raise(&self, z: Value, known: Value) -> Value {
        let (b, always) = (&self.b, self.context.int(1).integer(1u8));
        if matches!(Operation::of(z), Some(Operation::Compare(_))) {
            return b.fcmp(LLVMRealUNO, z.operand(0), z.operand(1));
        }
        let converts = Operation::of(z) == Some(Operation::ToInteger);
        let watched = if converts { z.operand(0) } else { z };
        let (least, most) = match precision(watched.ty()) {
            None => return always,
            Some(_) if converts => (-1.0, 127.0),
            Some(Precision::Single) => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            Some(_) => (f64::MIN_POSITIVE, f64::MAX),
        };
        let size = b.fabs(watched);
        let is_extreme = b.or(
            b.fcmp(LLVMRealULE, size, size.ty().real(least)),
            b.fcmp(LLVMRealUGE, size, size.ty().real(most)),
        );
        let inexact = self.word(INEXACT[usize::from(precision(watched.ty()) == Some(Precision::Extended))]);
        b.select(b.equal(b.and(known, inexact), inexact), is_extreme, is_extreme.ty().integer(1u8))
    }

    /// Adds the flags that `z` raises to those at `genuine`.
    fn repeat(&self, z: Value, genuine: Value) {
        let (b, none) = (&self.b, self.word(0));
        let known = b.load(none.ty(), genuine, 4);
        let fork = b.fork(self.may_raise(z, known), true);
        let earlier = self.exchange_flags(none, none);
        // Volatile accesses keep the operation between the two calls.
        let pinned = |value: Value| {
            let space = self.stack_space(&self.operand_space, self.unit.module.size_of(value.ty()) as usize);
            b.store(value, space, 1).make_volatile();
            let copy = b.load(value.ty(), space, 1);
            copy.make_volatile();
            copy
        };
        let is_input = |operand: Value| {
            holds_numbers(operand.ty())
                || !z.is_call()
                || !operand.is_constant() && operand.ty().int_bits().is_some()
        };
        let operands: Vec<_> = z
            .operands()
            .into_iter()
            .map(|operand| if is_input(operand) { pinned(operand) } else { operand })
            .collect();
        let is_spelt_out = z.calls("llvm.fmuladd.*") && !self.unit.fusing.contains(&self.function);
        pinned(if is_spelt_out {
            b.fadd(b.fmul(operands[0], operands[1]), operands[2])
        } else {
            b.repeat(z, &operands)
        });
        b.store(b.or(known, self.exchange_flags(none, earlier)), genuine, 4);
        b.join(fork, &[], &[]);
    }
}
