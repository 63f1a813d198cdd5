//! Finds where the bits of a number go on as an integer for good, as in a hand-written formatter or serialiser.

use super::carriers::{is_swap, may_be_struct};
use super::emitter::{Emitter, Place};
use super::number::{holds_numbers, precision};
use crate::float::abi::RESIDUAL_PLANE;
use crate::float::site::Kind;
use crate::llvm::{Opcode::*, Position, Value};
use std::collections::HashMap;

/// How many values to follow from one cast.
const MOST_VALUES: usize = 400;

/// Which bits of `user` come from these `bits` of `value`.
fn bits_in(user: Value, value: Value, bits: u128) -> u128 {
    let constant = || user.operands().into_iter().find_map(Value::as_integer);
    let shift =
        || user.operand(1).as_integer().filter(|_| user.operand(0) == value).map(|shift| shift.min(127));
    let moved = match user.opcode() {
        Some(LLVMAnd) => constant().map(|mask| bits & u128::from(mask)),
        Some(LLVMLShr | LLVMAShr) => shift().map(|shift| bits >> shift),
        Some(LLVMShl) => shift().map(|shift| bits << shift),
        Some(LLVMTrunc | LLVMZExt | LLVMSExt | LLVMOr | LLVMXor | LLVMPHI | LLVMSelect | LLVMFreeze) => {
            Some(bits)
        }
        _ => None,
    };
    moved.unwrap_or(u128::MAX) & u128::MAX >> 128u32.saturating_sub(user.ty().int_bits().unwrap_or(128))
}

/// Whether a byte is stored, handed on or taken apart. One that is only compared, added or made a real is text or a sample.
fn goes_on_as_bits(byte: Value) -> bool {
    byte.users().into_iter().any(|user| match user.opcode() {
        Some(LLVMZExt | LLVMSExt) => goes_on_as_bits(user),
        Some(LLVMCall | LLVMInvoke) => !user.calls("llvm.*"),
        Some(LLVMStore | LLVMRet | LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr | LLVMAShr) => true,
        _ => false,
    })
}

impl Emitter<'_> {
    /// Follows a load. If it reads one byte of a wrong number, the error is lost from sight.
    pub fn check_byte(&mut self, load: Value) -> Option<()> {
        let is_truth_value = load.metadata("range").is_some();
        (load.ty() == self.context.int(8) && !is_truth_value && goes_on_as_bits(load)).then_some(())?;
        let (place, word) = (self.place(load.operand(0), 8)?, self.context.int(64));
        let pointer =
            self.b.intrinsic("llvm.ptrmask", &[place.pointer.ty(), word], &[place.pointer, self.size(!7)]);
        let residual = self.load_plane(word, Place { pointer, ..place }, RESIDUAL_PLANE);
        let fork = self.b.fork(self.b.not(self.b.equal(residual, word.zero())), true);
        self.runtime("read_byte", &[self.site(Kind::Blind, "a number's single bytes"), load.operand(0)]);
        self.b.join(fork, &[], &[]);
        Some(())
    }

    /// Whether the significand that `cast` reads leaves without a shadow, and makes no new number here.
    fn is_consumed(&self, cast: Value, significand: u128) -> bool {
        let (mut reached, mut pending) = (HashMap::from([(cast, significand)]), vec![cast]);
        let mut leaves = false;
        while let Some(value) = pending.pop().filter(|_| reached.len() < MOST_VALUES) {
            let is_carried = self.carriers.contains(&value);
            for user in
                value.users().into_iter().filter(|user| !self.visited.contains(user) || user.is(LLVMPHI))
            {
                match user.opcode() {
                    Some(LLVMBitCast) if holds_numbers(user.ty()) => return false,
                    Some(LLVMICmp | LLVMGetElementPtr | LLVMSwitch | LLVMBr) => {}
                    Some(LLVMStore | LLVMAtomicCmpXchg | LLVMAtomicRMW) => leaves |= !is_carried,
                    Some(LLVMRet) => leaves |= !is_carried || !may_be_struct(self.function, Position::Result),
                    Some(LLVMCall | LLVMInvoke) if !user.calls("llvm.*") && !is_swap(user) => {
                        let mut places =
                            user.arguments().into_iter().enumerate().filter(|place| place.1 == value);
                        leaves |= !is_carried
                            || places.any(|(index, _)| !may_be_struct(user, Position::Parameter(index)));
                    }
                    Some(LLVMSIToFP | LLVMUIToFP) => leaves = true,
                    _ => {
                        let earlier = reached.get(&user).copied().unwrap_or(0);
                        let bits = earlier | bits_in(user, value, reached[&value]);
                        if bits != earlier {
                            reached.insert(user, bits);
                            pending.push(user);
                        }
                    }
                }
            }
        }
        leaves
    }

    /// Follows a cast. If that consumes the bits of a number whose error is large, the error is lost from sight.
    pub fn check_consumed(&self, cast: Value) -> Option<()> {
        let from = cast.operand(0);
        let bits = precision(from.ty())?.bits();
        let reads_bits = cast.ty().int_bits().is_some() && cast.ty().lanes().or(from.ty().lanes()).is_none();
        // The leading bits alone serve to classify a number, or to pick an entry of a table.
        let significand = (1 << (bits / 2)) - 1;
        let matters = reads_bits && self.shadows.contains_key(&from) && !self.marked.contains(&cast);
        (matters && self.is_consumed(cast, significand)).then_some(())?;
        let fork = self.b.fork(self.has_large_error(self.number(from)), true);
        self.blind("the use of a number's bits as an integer");
        self.b.join(fork, &[], &[]);
        Some(())
    }
}
