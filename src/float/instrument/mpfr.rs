//! The MPFR engine. Each number also has its precise digits, as one wide integer.
//!
//! Its ordinary shadow is then derived from those, so sinks, provenance and tricks need not know the
//! engine. Digits can in turn stand for "native plus residual", so whatever has no rule here falls
//! back to the fast engine's accuracy.

use super::emitter::{Emitter, Place};
use super::engine::{Engine, Step};
use super::number::Number;
use crate::float::abi::{self, Calculation, Math, NATIVE_BYTES, Precision, RESIDUAL_PLANE};
use crate::llvm::{Opcode::*, RealPredicate::*, Value};

impl Emitter<'_> {
    /// The digits that say "the native value plus this error".
    pub fn digits_for_error(&self, error: impl FnOnce() -> Value) -> Option<Value> {
        let width = self.engine().digits_width()?;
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

    pub fn fill_slot(&self, slot: Value, native: Value, digits: Option<Value>) {
        self.b.store(native, slot, 8);
        if let Some(digits) = digits {
            self.b.store(digits, self.b.offset(slot, NATIVE_BYTES as u64), 8);
        }
    }

    /// Gives the bits of a residual in memory. Beside digits, zero must mean "exact" even if the error underflows.
    pub fn sticky(&self, residual: Value, error: Value) -> Value {
        if self.engine().digits_width().is_none() {
            return residual;
        }
        let is_inexact = self.b.fcmp(LLVMRealUNE, error, error.ty().zero());
        let is_lost = self.b.and(is_inexact, self.b.equal(residual, residual.ty().zero()));
        self.b.select(is_lost, residual.ty().integer(1u8), residual)
    }
}

/// This engine keeps each precise value in MPFR, with a significand of so many bits.
pub struct Mpfr(pub u32);

/// A cell holds the digits of one lane in memory.
struct Cell {
    place: Place,
    /// This word ties the cell to the native value and the residual.
    check: Value,
}

impl Mpfr {
    /// Gives one of the three slots in which the runtime takes a result and its operands.
    fn slot(&self, emitter: &Emitter, index: usize) -> Value {
        let size = NATIVE_BYTES + 8 * abi::digit_words(self.0);
        emitter.b.offset(emitter.stack_space(&emitter.frame, 3 * size), (index * size) as u64)
    }

    fn error_in(&self, emitter: &Emitter, slot: Value, precision: Precision) -> Value {
        emitter.runtime("error_of", &[emitter.word(precision as u32), emitter.word(self.0), slot])
    }

    /// Reads the scalar in a slot, whose native value and provenance are those of `like`.
    fn number_in(&self, emitter: &Emitter, slot: Value, like: Number) -> Number {
        let (b, words) = (&emitter.b, abi::digit_words(self.0));
        let (start, width) = (b.offset(slot, NATIVE_BYTES as u64), 64 * words as u32);
        // The runtime has just stored these one by one, and a wider load would wait for them to reach the cache.
        let word = |index: u32| {
            let word = b.load(emitter.context.int(64), b.offset(start, 8 * u64::from(index)), 8);
            word.make_volatile();
            b.shl(b.resize_integer(word, width), emitter.context.int(width).integer(64 * index))
        };
        let digits = match words {
            ..=3 => (0..words as u32).map(word).reduce(|low, high| b.or(low, high)),
            _ => Some(b.load(emitter.context.int(width), start, 8)),
        };
        let error = self.error_in(emitter, slot, like.precision());
        let error = b.resize_real(error, emitter.widened(like.native).ty());
        Number { digits, provenance: like.provenance, ..emitter.with_error(like.native, error) }
    }

    /// Has MPFR calculate the shadow of `z`. The code is that of a `Calculation`, or of a function.
    fn calculate(&self, emitter: &Emitter, code: Value, z: Number, operands: &[Number]) -> Number {
        let shortcut = code.as_integer().and_then(|code| Calculation::from_code(code as u32));
        let shortcut = shortcut.filter(|_| z.precision() == Precision::Double);
        let code = emitter
            .b
            .or(code, emitter.word((z.precision() as u32) << 8 | (operands[0].precision() as u32) << 16));
        let operands: Vec<_> = operands.iter().map(|&operand| emitter.lanes(operand)).collect();
        emitter.map_lanes(z, |lane, z| {
            let (frame, bits) = (self.slot(emitter, 0), emitter.word(self.0));
            emitter.fill_slot(frame, z.native, None);
            for (index, operand) in operands.iter().enumerate() {
                emitter.fill_slot(self.slot(emitter, index + 1), operand[lane].native, operand[lane].digits);
            }
            match shortcut {
                Some(Calculation::Add) => emitter.runtime("add_doubles", &[emitter.word(0), bits, frame]),
                Some(Calculation::Subtract) => {
                    emitter.runtime("add_doubles", &[emitter.word(1), bits, frame])
                }
                Some(Calculation::Multiply) => emitter.runtime("multiply_doubles", &[bits, frame]),
                _ => emitter.runtime("calculate", &[code, bits, frame]),
            };
            self.number_in(emitter, frame, z)
        })
    }

    /// Finds the cell of each lane.
    fn cells(&self, emitter: &Emitter, x: Number, residual: Value, place: Place) -> Vec<Cell> {
        let (b, layout, size) = (&emitter.b, abi::cells(x.precision(), self.0), |value| emitter.size(value));
        let [native, residual] =
            [b.bitcast(x.native, residual.ty()), residual].map(|value| b.resize_integer(value, 64));
        let checks = b.xor(native, b.mul(residual, residual.ty().integer(abi::CELL_FACTOR)));
        let cell = |(check, lane): (Value, u64)| {
            let address = b.offset(place.pointer, lane << layout.shift);
            let address = b.cast(LLVMPtrToInt, address, emitter.context.int(64));
            let index = b.and(b.lshr(address, size(layout.shift.into())), size(layout.mask));
            let address = b.binary(LLVMAdd, b.mul(index, size(layout.bytes)), size(layout.base));
            let pointer = b.cast(LLVMIntToPtr, address, emitter.context.pointer());
            Cell { place: Place { pointer, alignment: 8, ..place }, check }
        };
        b.lanes(checks).into_iter().zip(0..).map(cell).collect()
    }
}

impl Engine for Mpfr {
    fn evaluate(&self, emitter: &Emitter, code: Value, z: Value, operands: [Number; 2]) -> Number {
        let code = emitter.b.binary(LLVMAdd, code, emitter.word(Calculation::Function as u32));
        self.calculate(emitter, code, emitter.exact(z), &operands)
    }

    fn beyond_range(&self, emitter: &Emitter, z: Number) -> Value {
        let lane = |z: Number| {
            emitter.fill_slot(self.slot(emitter, 0), z.native, z.digits);
            self.error_in(emitter, self.slot(emitter, 0), z.precision())
        };
        emitter.b.gather(z.native.ty(), &emitter.lanes(z).into_iter().map(lane).collect::<Vec<_>>())
    }

    fn libraries(&self) -> &'static [&'static str] {
        &["-lm", "-l:libmpfr.so.6"]
    }

    fn digits_width(&self) -> Option<u32> {
        Some(64 * abi::digit_words(self.0) as u32)
    }

    fn refine(&self, emitter: &Emitter, step: Step, z: Number, operands: &[Number]) -> Number {
        let code = match step {
            Step::Arithmetic(calculation) => calculation as u32,
            Step::SquareRoot => Calculation::Function as u32 + Math::Sqrt as u32,
        };
        self.calculate(emitter, emitter.word(code), z, operands)
    }

    fn load(&self, emitter: &Emitter, x: Number, residual: Value, place: Place) -> Number {
        let (b, cells) = (&emitter.b, self.cells(emitter, x, residual, place));
        emitter.map_lanes(x, |lane, x| {
            let (Some(fallback), Cell { place, check }) = (x.digits, &cells[lane]) else { return x };
            let belongs = b.equal(emitter.load_plane(check.ty(), *place, RESIDUAL_PLANE), *check);
            let is_inexact = b.fcmp(LLVMRealUNE, emitter.error(x), emitter.error(x).ty().zero());
            // Where the check plane has rejected a residual, the cell may still match that.
            let fork = b.fork(if place.is_private { belongs } else { b.and(belongs, is_inexact) }, false);
            let stored = emitter.load_plane(fallback.ty(), emitter.shifted(*place, 8), RESIDUAL_PLANE);
            let digits = Some(b.join(fork, &[stored], &[fallback])[0]);
            if !x.is_wide() {
                return Number { digits, ..x };
            }
            // A `float` residual has less range than the digits.
            emitter.fill_slot(self.slot(emitter, 0), x.native, digits);
            self.number_in(emitter, self.slot(emitter, 0), x)
        })
    }

    fn store(&self, emitter: &Emitter, x: Number, residual: Value, place: Place) {
        let Some(digits) = x.digits else { return };
        for (cell, digits) in self.cells(emitter, x, residual, place).iter().zip(emitter.b.lanes(digits)) {
            emitter.store_plane(cell.check, cell.place, RESIDUAL_PLANE);
            emitter.store_plane(digits, emitter.shifted(cell.place, 8), RESIDUAL_PLANE);
        }
    }

    fn copy(&self, emitter: &Emitter, to: Value, from: Value, length: Value) {
        emitter
            .runtime("copy_cells", &[to, from, emitter.b.resize_integer(length, 64), emitter.word(self.0)]);
    }
}
