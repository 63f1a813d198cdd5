//! Finds the integers that may hold the bits of a number on their way from one place to another.
//!
//! Compilers copy unions and small structs as integers, and pass them in integer registers.
//! Shadowing every integer would be slow, so only those between a source and a sink get one.

use super::number::{holds_numbers, is_carrier};
use crate::llvm::{Opcode::*, Position, Value};
use std::collections::HashSet;

/// Whether an instruction reverses the bytes of an integer.
pub fn is_swap(instruction: Value) -> bool {
    instruction.calls("llvm.bswap.* __bswap_32 __bswap_64 _ZL10__bswap_32j _ZL10__bswap_64m htonl ntohl")
        && matches!(instruction.arguments()[..], [only] if only.ty() == instruction.ty() && is_carrier(only.ty()))
}

/// This says where one byte of an integer comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Byte {
    Zero,
    Of(Value, u64),
}

/// Traces a byte of `value`, counted from the lowest, back through at most `depth` instructions.
pub fn byte(value: Value, index: u64, depth: u32) -> Byte {
    let inner = |operand: usize, index| byte(value.operand(operand), index, depth - 1);
    let constant = || value.operand(1).as_integer().unwrap_or(0);
    let is_zero_in = |bits: u64| bits.checked_shr(8 * index as u32).unwrap_or(0) & 0xff == 0;
    match value.opcode() {
        _ if value.as_integer().is_some_and(is_zero_in) => Byte::Zero,
        _ if depth == 0 || passed_on(value).is_empty() || value.ty().lanes().is_some() => {
            Byte::Of(value, index)
        }
        _ if 8 * index >= value.ty().int_bits().unwrap_or(0).into() => Byte::Zero,
        Some(LLVMTrunc | LLVMZExt) => inner(0, index),
        Some(LLVMCall) => inner(0, u64::from(value.ty().int_bits().unwrap_or(8) / 8 - 1) - index),
        Some(LLVMShl) => index.checked_sub(constant() / 8).map_or(Byte::Zero, |index| inner(0, index)),
        Some(LLVMLShr) => inner(0, index + constant() / 8),
        Some(LLVMAnd) if is_zero_in(constant()) => Byte::Zero,
        Some(LLVMAnd) => inner(0, index),
        Some(LLVMOr) => match (inner(0, index), inner(1, index)) {
            (Byte::Zero, only) | (only, Byte::Zero) => only,
            _ => Byte::Of(value, index),
        },
        _ => Byte::Of(value, index),
    }
}

/// The integer whose bytes `value` has in reverse, by a call or by shifts and masks.
fn reversed(value: Value) -> Option<Value> {
    (value.is(LLVMOr) || is_swap(value)).then_some(())?;
    let Byte::Of(source, last) = byte(value, 0, 12) else { return None };
    let is_whole = 8 * (last + 1) == u64::from(value.ty().int_bits()?);
    (is_whole && (1..=last).all(|index| byte(value, index, 12) == Byte::Of(source, last - index)))
        .then_some(source)
}

/// Whether an integer has the bytes of a number, or reversed ones, as a serialiser's does.
fn is_serialised(value: Value) -> bool {
    value.is(LLVMBitCast) && holds_numbers(value.operand(0).ty()) || reversed(value).is_some()
}

/// The operands whose bytes arrive whole in the instruction's result.
pub fn passed_on(instruction: Value) -> Vec<Value> {
    let constant = || instruction.operand(1).as_integer();
    let whole_bytes = |mask: u64| mask.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff));
    let range = match instruction.opcode() {
        Some(LLVMPHI) => return instruction.operands(),
        Some(LLVMSelect) => 1..3,
        Some(LLVMCall) if is_swap(instruction) => 0..1,
        Some(LLVMBitCast | LLVMFreeze | LLVMTrunc | LLVMZExt | LLVMExtractValue | LLVMExtractElement) => 0..1,
        Some(LLVMInsertValue | LLVMInsertElement | LLVMShuffleVector | LLVMOr) => 0..2,
        Some(LLVMShl | LLVMLShr) if constant().is_some_and(|bits| bits % 8 == 0) => 0..1,
        Some(LLVMAnd) if constant().is_some_and(whole_bytes) => 0..1,
        _ => 0..0,
    };
    range.map(|index| instruction.operand(index)).collect()
}

/// How `#pragma omp atomic` and `std::atomic<double>` write a number.
pub fn exchanges_number(exchange: Value) -> bool {
    let new = exchange.operand(2);
    new.is(LLVMBitCast) && holds_numbers(new.operand(0).ty())
}

/// Whether strict aliasing shows that a load or a store is of a true integer.
fn is_typed(access: Value) -> bool {
    access.metadata("tbaa").is_some_and(|tag| {
        let name = tag.operand(1).operand(0).metadata_text();
        !["omnipotent char", "float", "double", "long double"].contains(&&*name)
    })
}

/// Clang marks true integers `noundef`, and not the structs that it passes as integers.
pub fn may_be_struct(function_or_call: Value, position: Position) -> bool {
    !function_or_call.has_attribute(position, "noundef")
}

fn is_ordinary_call(instruction: Value) -> bool {
    instruction.is_call()
        && !instruction.callee().is_assembly()
        && !instruction.calls("llvm.*")
        && !is_swap(instruction)
}

/// The values whose shadows an instruction needs.
fn consumed(instruction: Value) -> Vec<Value> {
    match instruction.opcode() {
        Some(LLVMStore) if !is_typed(instruction) || is_serialised(instruction.operand(0)) => {
            vec![instruction.operand(0)]
        }
        Some(LLVMAtomicCmpXchg) if exchanges_number(instruction) => vec![instruction.operand(2)],
        _ if is_ordinary_call(instruction) => {
            let arguments = instruction.arguments().into_iter().enumerate();
            let packed =
                arguments.filter(|&(index, _)| may_be_struct(instruction, Position::Parameter(index)));
            packed.map(|(_, argument)| argument).collect()
        }
        _ if holds_numbers(instruction.ty()) => passed_on(instruction),
        _ => Vec::new(),
    }
}

fn is_source(instruction: Value) -> bool {
    match instruction.opcode() {
        None => false,
        Some(LLVMLoad) => !is_typed(instruction),
        Some(LLVMAtomicCmpXchg) => exchanges_number(instruction),
        _ if is_ordinary_call(instruction) => may_be_struct(instruction, Position::Result),
        _ => passed_on(instruction).iter().any(|operand| holds_numbers(operand.ty())),
    }
}

/// `packed` are the parameters that may hold numbers.
pub fn find(instructions: &[Value], packed: &[Value]) -> HashSet<Value> {
    let mut wanted = HashSet::new();
    let mut want = |mut pending: Vec<Value>, calls_too: bool| {
        while let Some(value) = pending.pop() {
            let fits = value.ty().contains(&is_carrier) && !holds_numbers(value.ty()) && !value.is_constant();
            if fits && (calls_too || !value.is_call() || is_swap(value)) && wanted.insert(value) {
                pending.extend(passed_on(value));
            }
        }
    };
    want(instructions.iter().flat_map(|&instruction| consumed(instruction)).collect(), true);
    // Shadowing an integer that is only handed back would cost a program its tail calls.
    want(
        instructions
            .iter()
            .filter(|instruction| instruction.is(LLVMRet))
            .flat_map(|ret| ret.operands())
            .collect(),
        false,
    );

    // A serialiser copies a number into a true integer before it reverses the bytes.
    let swapped = wanted
        .iter()
        .copied()
        .filter_map(reversed)
        .filter(|source| source.is(LLVMLoad) && wanted.contains(source));
    let sources = wanted.iter().copied().filter(|&value| packed.contains(&value) || is_source(value));
    let mut pending: Vec<_> = sources.chain(swapped).collect();
    let mut carriers = HashSet::new();
    while let Some(value) = pending.pop() {
        if carriers.insert(value) {
            let continues = |user: &Value| wanted.contains(user) && passed_on(*user).contains(&value);
            pending.extend(value.users().into_iter().filter(continues));
        }
    }
    carriers
}
