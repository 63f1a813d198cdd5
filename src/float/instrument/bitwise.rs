//! Vector code writes a mask, a blend, `fabs`, a negation and `ldexp` as operations on integers.
//!
//! The masks are known only when the program runs, so each lane finds out then which operand it has kept.

use super::emitter::Emitter;
use super::number::{Number, Parts, precision};
use crate::llvm::{Opcode::*, Type, Value};

/// How many operations deep to look.
const DEPTH: u32 = 6;

/// Looks through casts between vectors of integers.
fn uncast(value: Value) -> Value {
    if value.is(LLVMBitCast) && value.operand(0).ty().int_bits().is_some() {
        uncast(value.operand(0))
    } else {
        value
    }
}

fn is_edit(value: Value) -> bool {
    matches!(value.opcode(), Some(LLVMAnd | LLVMOr | LLVMXor | LLVMAdd | LLVMSub))
}

/// The operands of an `and` that gives `value`, perhaps through casts to numbers and back.
fn masked(value: Value) -> Option<[Value; 2]> {
    match value.opcode()? {
        LLVMBitCast => masked(value.operand(0)),
        LLVMAnd => Some([value.operand(0), value.operand(1)]),
        _ => None,
    }
}

impl Emitter<'_> {
    /// The shadow of a vector that is made from edited bits; `None` if `z` is no such vector.
    pub fn edited_vector(&self, z: Value) -> Option<Parts> {
        let is_vector = z.is(LLVMBitCast) && z.ty().lanes().is_some() && precision(z.ty()).is_some();
        let edit = is_vector
            .then(|| uncast(z.operand(0)))
            .filter(|&edit| is_edit(edit) && edit.ty().lanes().is_some())?;
        Some(self.number_in(edit, z.ty(), DEPTH)?.parts())
    }

    /// Reads integers as numbers of type `ty`; `None` if they are surely exact.
    fn number_in(&self, bits: Value, ty: Type, depth: u32) -> Option<Number> {
        let bits = uncast(bits);
        if bits.is(LLVMBitCast) && bits.operand(0).ty() == ty {
            return self.shadows.contains_key(&bits.operand(0)).then(|| self.number(bits.operand(0)));
        }
        let z = self.b.bitcast(bits, ty);
        if !is_edit(bits) && !bits.is(LLVMSelect) || depth == 0 {
            return self.shadows.contains_key(&bits).then(|| Number::new(z, &self.reinterpret(z, bits)));
        }
        let inner = |index| self.number_in(bits.operand(index), ty, depth - 1);
        if bits.is(LLVMSelect) {
            let [then, otherwise] = [1, 2].map(inner);
            then.or(otherwise)
                .filter(|_| bits.operand(0).ty().lanes().is_none_or(|lanes| Some(lanes) == ty.lanes()))?;
            let [then, otherwise] = [then, otherwise].map(|number| number.unwrap_or_else(|| self.exact(z)));
            return Some(Number { native: z, ..self.choose(bits.operand(0), then, otherwise) });
        }
        let mut result = None;
        let mut offer = |(applies, number): (Value, Number)| {
            result = Some(Number {
                native: z,
                ..self.choose(applies, number, result.unwrap_or_else(|| self.exact(z)))
            });
        };
        if bits.is(LLVMOr) {
            (0..2)
                .filter_map(|index| self.with_new_exponent(z, bits.operand(index), depth))
                .for_each(&mut offer);
        }
        for index in 0..2 {
            inner(index)
                .map(|x| self.kept(bits, z, x, bits.operand(1 - index)))
                .into_iter()
                .for_each(&mut offer);
        }
        result
    }

    /// Says in which lanes the bits under `mask` are `expected`'s.
    fn agrees(&self, value: Value, ty: Type, mask: u128, expected: u128) -> Value {
        let bits = self.bits_type(ty);
        self.b
            .equal(self.b.and(self.b.bitcast(value, bits), bits.integer(mask)), bits.integer(expected & mask))
    }

    /// In which lanes `z`, the result of `edit` on `x` and `other`, is still `x` but for its sign or exponent; and its shadow there.
    fn kept(&self, edit: Value, z: Value, x: Number, other: Value) -> (Value, Number) {
        let (ty, sign) = (z.ty(), 1u128 << (8 * x.precision().bytes() - 1));
        let (magnitude, significand) = (sign - 1, (1u128 << (x.precision().bits() - 1)) - 1);
        let [new, old] = [z, x.native].map(|value| self.b.bitcast(value, self.bits_type(ty)));
        let changed = self.b.xor(new, old);
        let (applies, edited) = match edit.opcode() {
            Some(LLVMAnd) => {
                let keeps_sign = self.agrees(other, ty, sign, sign);
                return (
                    self.agrees(other, ty, magnitude, magnitude),
                    self.choose(keeps_sign, x, self.absolute(z, x)),
                );
            }
            Some(LLVMOr | LLVMXor) => (self.agrees(other, ty, magnitude, 0), self.negate(z, x)),
            _ => (self.agrees(changed, ty, significand, 0), self.scaled(z, x)),
        };
        // The zeros that a mask has left are exact, and must not hide the other operand, which may be zero too.
        let error = self.b.fabs(self.error(x));
        let is_inexact = self.b.not(self.agrees(error, error.ty(), u128::MAX, 0));
        (self.b.and(applies, is_inexact), self.choose(self.b.equal(new, old), x, edited))
    }

    /// The same where `z` joins a new exponent to `part`, which is a significand that a mask has cut out.
    fn with_new_exponent(&self, z: Value, part: Value, depth: u32) -> Option<(Value, Number)> {
        let ([p, q], ty) = (masked(part)?, z.ty());
        let (x, mask) = [(p, q), (q, p)]
            .into_iter()
            .find_map(|(x, mask)| Some((self.number_in(x, ty, depth - 1)?, mask)))?;
        let significand = (1u128 << (x.precision().bits() - 1)) - 1;
        let magnitude = (1u128 << (8 * x.precision().bytes() - 1)) - 1;
        let changed =
            self.b.xor(self.b.bitcast(z, self.bits_type(ty)), self.b.bitcast(x.native, self.bits_type(ty)));
        let applies = self
            .b
            .and(self.agrees(mask, ty, magnitude, significand), self.agrees(changed, ty, significand, 0));
        Some((applies, self.scaled(z, x)))
    }
}
