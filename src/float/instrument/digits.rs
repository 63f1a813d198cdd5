//! The MPFR engine. Each number also has its precise digits, as one wide integer.
//!
//! Its ordinary shadow is then derived from those, so sinks, stories and tricks need not know the
//! engine. Digits can in turn stand for "native plus residual", so whatever has no rule here falls
//! back to the fast engine's accuracy.

use super::function::Emitter;
use super::planes::Place;
use super::shadow::Number;
use crate::float::abi::{self, Calculation, Math, NATIVE_BYTES, Precision, RESIDUAL_PLANE};
use crate::llvm::{Opcode::*, RealPredicate::*, Type, Value};

/// A `Calculation`, or a function.
#[derive(Clone, Copy)]
pub struct Code(u32);

impl From<Calculation> for Code {
    fn from(calculation: Calculation) -> Self {
        Self(calculation as u32)
    }
}

impl From<Math> for Code {
    fn from(function: Math) -> Self {
        Self(Calculation::Function as u32 + function as u32)
    }
}

impl Emitter<'_> {
    /// Of one lane; `None` in the fast engine.
    pub fn digits_type(&self) -> Option<Type> {
        self.unit.options.bits.map(|bits| self.context.int(64 * abi::digit_words(bits) as u32))
    }

    /// The digits that say "the native value plus this error".
    pub fn digits_for_error(&self, error: impl FnOnce() -> Value) -> Option<Value> {
        let width = self.digits_type()?.int_bits()?;
        let error = self.b.resize_real(error(), self.context.double());
        let wide = self.b.resize_integer(self.b.bitcast(error, self.bits_type(error.ty())), width);
        Some(self.b.shl(wide, wide.ty().integer(64u8)))
    }

    pub fn negated_digits(&self, digits: Value) -> Value {
        let (b, ty) = (&self.b, digits.ty());
        let is_zero = |value: Value| b.equal(value, value.ty().zero());
        let residual_sign = b.select(is_zero(digits), ty.zero(), ty.integer(1u128 << 127));
        b.xor(
            digits,
            b.select(is_zero(b.resize_integer(digits, 64)), residual_sign, ty.integer(abi::HEADER_NEGATIVE)),
        )
    }

    fn slot(&self, index: usize, bits: u32) -> Value {
        let size = NATIVE_BYTES + 8 * abi::digit_words(bits);
        self.b.offset(self.stack_space(&self.frame, 3 * size), (index * size) as u64)
    }

    pub fn fill_slot(&self, slot: Value, native: Value, digits: Option<Value>) {
        self.b.store(native, slot, 8);
        if let Some(digits) = digits {
            self.b.store(digits, self.b.offset(slot, NATIVE_BYTES as u64), 8);
        }
    }

    /// The scalar in a slot.
    fn number_in(&self, slot: Value, like: Number, bits: u32) -> Number {
        let digits =
            self.digits_type().map(|ty| self.b.load(ty, self.b.offset(slot, NATIVE_BYTES as u64), 8));
        let error = self.runtime("error_of", &[self.word(like.precision() as u32), self.word(bits), slot]);
        let error = self.b.resize_real(error, self.widened(like.native).ty());
        Number { digits, story: like.story, ..self.with_error(like.native, error) }
    }

    /// `z` with its shadow calculated by MPFR, if that is the engine.
    pub fn refined(&self, code: impl Into<Code>, z: Number, operands: &[Number]) -> Number {
        let Some(bits) = self.unit.options.bits else { return z };
        let (Code(calculation), is_double) = (code.into(), z.precision() == Precision::Double);
        let code =
            self.word(calculation | (z.precision() as u32) << 8 | (operands[0].precision() as u32) << 16);
        let operands: Vec<_> = operands.iter().map(|&operand| self.lanes(operand)).collect();
        let calculate = |(lane, z): (usize, Number)| {
            let frame = self.slot(0, bits);
            self.fill_slot(frame, z.native, None);
            for (index, operand) in operands.iter().enumerate() {
                self.fill_slot(self.slot(index + 1, bits), operand[lane].native, operand[lane].digits);
            }
            match Calculation::from_code(calculation).filter(|_| is_double) {
                Some(Calculation::Add) => {
                    self.runtime("add_doubles", &[self.word(0), self.word(bits), frame])
                }
                Some(Calculation::Subtract) => {
                    self.runtime("add_doubles", &[self.word(1), self.word(bits), frame])
                }
                Some(Calculation::Multiply) => self.runtime("multiply_doubles", &[self.word(bits), frame]),
                _ => self.runtime("calculate", &[code, self.word(bits), frame]),
            };
            self.number_in(frame, z, bits)
        };
        let lanes: Vec<_> = self.lanes(z).into_iter().enumerate().map(calculate).collect();
        Number::new(z.native, &self.gather(z.native.ty(), &lanes))
    }

    /// The precise value of a result that is not finite.
    pub fn nearest_double(&self, z: Number, bits: u32) -> Value {
        let lane = |z: Number| {
            self.fill_slot(self.slot(0, bits), z.native, z.digits);
            self.runtime("error_of", &[self.word(z.precision() as u32), self.word(bits), self.slot(0, bits)])
        };
        self.b.gather(z.native.ty(), &self.lanes(z).into_iter().map(lane).collect::<Vec<_>>())
    }

    /// The bits of a residual in memory. Zero must mean "exact", also where it underflows.
    pub fn sticky(&self, residual: Value, error: Value) -> Value {
        if self.unit.options.bits.is_none() {
            return residual;
        }
        let is_lost = self.b.and(
            self.b.fcmp(LLVMRealUNE, error, error.ty().zero()),
            self.b.equal(residual, residual.ty().zero()),
        );
        self.b.select(is_lost, residual.ty().integer(1u8), residual)
    }

    /// For each lane its cell, and the word that ties the cell to the value and the residual.
    fn cells(&self, x: Number, residual: Value, place: Place, bits: u32) -> Vec<(Value, Value)> {
        let (b, layout) = (&self.b, abi::cells(x.precision(), bits));
        let [native, residual] =
            [b.bitcast(x.native, residual.ty()), residual].map(|value| b.resize_integer(value, 64));
        let checks = b.xor(native, b.mul(residual, residual.ty().integer(abi::CELL_FACTOR)));
        let cell = |(check, lane): (Value, u64)| {
            let address =
                b.cast(LLVMPtrToInt, b.offset(place.pointer, lane << layout.shift), self.context.int(64));
            let index = b.and(b.lshr(address, self.size(layout.shift.into())), self.size(layout.mask));
            let address = b.binary(LLVMAdd, b.mul(index, self.size(layout.bytes)), self.size(layout.base));
            (b.cast(LLVMIntToPtr, address, self.context.pointer()), check)
        };
        b.lanes(checks).into_iter().zip(0..).map(cell).collect()
    }

    pub fn store_digits(&self, x: Number, residual: Value, place: Place) {
        let Some((bits, digits)) = self.unit.options.bits.zip(x.digits) else { return };
        for ((cell, check), digits) in
            self.cells(x, residual, place, bits).into_iter().zip(self.b.lanes(digits))
        {
            let place = Place { pointer: cell, alignment: 8, ..place };
            self.store_plane(check, place, RESIDUAL_PLANE);
            self.store_plane(digits, self.shifted(place, 8), RESIDUAL_PLANE);
        }
    }

    /// Adds the digits to a number that was decoded from its planes.
    pub fn load_digits(&self, x: Number, residual: Value, place: Place) -> Number {
        let Some(bits) = self.unit.options.bits else { return x };
        let b = &self.b;
        let load = |((cell, check), x): ((Value, Value), Number)| {
            let (Some(fallback), place) = (x.digits, Place { pointer: cell, alignment: 8, ..place }) else {
                return x;
            };
            let belongs = b.equal(self.load_plane(check.ty(), place, RESIDUAL_PLANE), check);
            let is_inexact = b.fcmp(LLVMRealUNE, self.error(x), self.error(x).ty().zero());
            // Where the check plane has rejected a residual, the cell may still match that.
            let belongs = if place.is_private { belongs } else { b.and(belongs, is_inexact) };
            let fork = b.fork(belongs, false);
            let stored = self.load_plane(fallback.ty(), self.shifted(place, 8), RESIDUAL_PLANE);
            let digits = Some(b.join(fork, &[stored], &[fallback])[0]);
            if !x.is_wide() {
                return Number { digits, ..x };
            }
            // A `float` residual has less range than the digits.
            self.fill_slot(self.slot(0, bits), x.native, digits);
            self.number_in(self.slot(0, bits), x, bits)
        };
        let lanes: Vec<_> =
            self.cells(x, residual, place, bits).into_iter().zip(self.lanes(x)).map(load).collect();
        Number::new(x.native, &self.gather(x.native.ty(), &lanes))
    }

    pub fn copy_digits(&self, to: Value, from: Value, length: Value) {
        if let Some(bits) = self.unit.options.bits {
            self.runtime("copy_cells", &[to, from, self.b.resize_integer(length, 64), self.word(bits)]);
        }
    }
}
