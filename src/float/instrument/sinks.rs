//! The places where error is checked. A cheap test inline decides whether the runtime must look.

use super::emitter::Emitter;
use super::library::pointer_argument;
use super::number::{Number, precision};
use super::operation::Operation;
use crate::float::abi::{NOT_FLOAT, Operand, Precision, Rounding, StreamLibrary, relation};
use crate::float::site::Kind;
use crate::llvm::effects::{Effect, plain_name};
use crate::llvm::{Opcode::*, RealPredicate, RealPredicate::*, Value};
use std::mem::offset_of;

/// Errors count slightly larger inline, so that a precise value right on a boundary is seen.
const MARGIN: f64 = 1.0 + 1.0 / 4096.0;

impl Emitter<'_> {
    /// Calls `report` for each lane of `operands`, if `suspect` holds for any.
    fn when_suspect(&mut self, suspect: Value, operands: &[Number], report: impl Fn(&Self, Value)) {
        let fork = self.b.fork(suspect, true);
        let lanes: Vec<_> = operands.iter().map(|&operand| self.lanes(operand)).collect();
        let earlier = self.enter_header(None);
        for lane in 0..lanes[0].len() {
            let packed = self.operands(&lanes.iter().map(|operand| operand[lane]).collect::<Vec<_>>());
            report(self, packed);
        }
        self.leave_header(earlier);
        self.b.join(fork, &[], &[]);
    }

    /// A `float` that was only widened is held to a float's standard.
    pub fn as_written(&self, value: Value) -> Number {
        let is_widened =
            Operation::of(value) == Some(Operation::Widen) && precision(value.operand(0).ty()).is_some();
        self.number(if is_widened { value.operand(0) } else { value })
    }

    pub fn check_comparison(&mut self, predicate: RealPredicate, x: Value, y: Value) {
        let relations = predicate as u32 & (relation::EQUAL | relation::GREATER | relation::LESS);
        let symbol = ["", "==", ">", ">=", "<", "<=", "!=", ""][relations as usize];
        let is_infinite = |value: Value| value.as_real().is_some_and(f64::is_infinite);
        let has_error = |value: Value| self.shadows.contains_key(&value);
        if symbol.is_empty() || x == y || is_infinite(x) || is_infinite(y) || !has_error(x) && !has_error(y) {
            return;
        }
        let (b, numbers) = (&self.b, [x, y].map(|value| self.number(value)));
        let native = b.fsub(self.widened(x), self.widened(y));
        let error = b.fsub(self.error(numbers[0]), self.error(numbers[1]));
        let error = b.fmul(error, error.ty().real(MARGIN));
        let suspect = if matches!(symbol, "==" | "!=") {
            b.fcmp(LLVMRealOGT, b.fabs(error), b.fabs(native))
        } else {
            b.xor(self.current, b.fcmp(predicate, b.fadd(native, error), native.ty().zero()))
        };
        let purpose = self.purposes[&self.current] as u32;
        let details = [self.site(Kind::Branch, symbol), self.word(relations), self.word(purpose)];
        let numbers = [x, y].map(|value| self.as_written(value));
        self.when_suspect(suspect, &numbers, |this, both| {
            _ = this.runtime("compare", &[&details[..], &[both]].concat())
        });
    }

    pub fn check_conversion(&mut self, operation: &str, rounding: Rounding, value: Value) {
        if self.shadows.contains_key(&value) {
            self.check_rounding(operation, rounding, self.as_written(value));
        }
    }

    pub fn check_rounding(&mut self, operation: &str, rounding: Rounding, x: Number) {
        let (b, native) = (&self.b, self.widened(x.native));
        let ty = native.ty();
        // Adding and removing this rounds to a whole number, on any CPU and without libm.
        let magic = ty.real(1.5 * 2f64.powi(precision(ty).map_or(0, Precision::bits) - 1));
        let mut distance = b.fabs(b.fsub(native, b.fsub(b.fadd(native, magic), magic)));
        if matches!(rounding, Rounding::HalfAway | Rounding::HalfEven) {
            distance = b.fsub(ty.real(0.5), distance);
        }
        let suspect = b.fcmp(LLVMRealUGT, b.fmul(b.fabs(self.error(x)), ty.real(MARGIN)), distance);
        let [site, rounding] = [self.site(Kind::Conversion, operation), self.word(rounding as u32)];
        self.when_suspect(suspect, &[x], |this, value| _ = this.runtime("convert", &[site, rounding, value]));
    }

    /// Follows a division or a function. These make NaNs and infinities, which are reported, and
    /// finite values from infinite ones, whose shadows start afresh.
    pub fn settle(
        &mut self,
        operation: &str,
        z: Number,
        operands: [Number; 2],
        precise: impl FnOnce(&Self) -> Value,
    ) -> Number {
        // This test stays in the floating-point registers, where the usual one does not.
        let both = self.b.fadd(self.widened(z.native), z.shadow);
        let nothing = self.b.fmul(both, both.ty().zero());
        let finite = self.b.fcmp(LLVMRealORD, nothing, nothing);
        // A quotient is also suspect if it has no correct digits.
        let excess = || {
            let size = self.b.fmul(self.b.fabs(self.widened(z.native)), both.ty().real(0.25));
            let is_far =
                self.b.fcmp(LLVMRealUGT, self.b.fsub(self.b.fabs(self.error(z)), size), both.ty().zero());
            // Only MPFR can give an infinity a finite error, which passes that test.
            if z.digits.is_some() { self.b.or(is_far, self.b.not(finite)) } else { is_far }
        };
        let fork = self.b.fork(if operation == "divide" { excess() } else { self.b.not(finite) }, true);
        let precise = self.b.lanes(self.b.resize_real(precise(self), self.context.double()));
        let site = self.site(Kind::Arithmetic, operation);
        let [zs, xs, ys] = [z, operands[0], operands[1]].map(|number| self.lanes(number));
        let earlier = self.enter_header(None);
        for (lane, &precise) in precise.iter().enumerate() {
            let packed = self.operands(&[zs[lane], xs[lane], ys[lane]]);
            self.runtime("birth", &[site, precise, packed]);
        }
        self.leave_header(earlier);
        let afresh = self.b.select(finite, z.shadow, self.exact(z.native).shadow);
        Number { shadow: self.b.join(fork, &[afresh], &[z.shadow])[0], ..z }
    }

    /// Checks the numbers that `call` prints or writes. Goes before it.
    pub fn check_output(&self, call: Value, symbol: &str) -> Option<()> {
        let (name, arguments) = (plain_name(symbol), call.arguments());
        if name == "errflow_mark_output" {
            return self.check_write(call, "errflow_output", 0, &[1]);
        }
        let is_pointer = |value: &&Value| value.ty().is_plain_pointer();
        let wide = self.word(name.ends_with("wprintf").into());
        match Effect::of(name, None)? {
            Effect::PrintList => {
                let mut last = arguments.iter().rev().take_while(is_pointer);
                let (&list, &format) = (last.next()?, last.next()?);
                self.runtime("print_list", &[self.site(Kind::Output, name), format, wide, list]);
            }
            effect @ (Effect::Print | Effect::ToString) => {
                let (fixed, values) = arguments.split_at(call.called_signature().parameter_count());
                let name = if effect == Effect::Print { name } else { "to_string" };
                self.check_print(name, *fixed.last().filter(is_pointer)?, wide, values)?;
            }
            Effect::ToChars => {
                let format = self.unit.module.private_global(self.context.bytes(b"%a\0"), true);
                self.check_print("to_chars", format, wide, arguments.get(2..)?)?;
            }
            Effect::Insert { is_libcxx } => {
                let [stream, value] = arguments[..] else { return None };
                precision(value.ty())?;
                let library =
                    self.word(if is_libcxx { StreamLibrary::Llvm } else { StreamLibrary::Gnu } as u32);
                let packed = self.operands(&[self.as_written(value)]);
                self.runtime("print_stream", &[self.site(Kind::Output, "<<"), stream, library, packed]);
            }
            Effect::Write { buffer, size } => {
                self.check_write(call, if name.starts_with("_Z") { "write" } else { name }, buffer, size)?;
            }
            _ => {}
        }
        Some(())
    }

    /// Writes an `Operand` for a function's result, and behind it a slot with its own bits.
    pub fn hand_over(&self, record: Value, value: Value) {
        let number = self.as_written(value);
        self.set_operand(record, 0, number);
        self.fill_slot(self.operand_field(record, 1, 0), number.native, number.digits);
    }

    fn check_print(&self, name: &str, format: Value, wide: Value, values: &[Value]) -> Option<()> {
        let is_number = |value: Value| precision(value.ty()).is_some() && value.ty().lanes().is_none();
        values.iter().find(|&&value| is_number(value))?;
        let space = self.operand_space(values.len());
        for (index, &value) in values.iter().enumerate() {
            if is_number(value) {
                self.set_operand(space, index, self.as_written(value));
                continue;
            }
            // An `int` may be the number of digits for a `*`.
            let (double, is_int) = (self.context.double(), value.ty() == self.context.int(32));
            let high = if is_int { self.b.cast(LLVMSIToFP, value, double) } else { double.zero() };
            let field = |offset| self.operand_field(space, index, offset);
            self.b.store(high, field(offset_of!(Operand, high)), 4);
            self.b.store(self.word(NOT_FLOAT), field(offset_of!(Operand, precision)), 4);
        }
        let count = self.word(values.len() as u32);
        self.runtime("print", &[self.site(Kind::Output, name), format, wide, space, count]);
        Some(())
    }

    fn check_write(&self, call: Value, operation: &str, buffer: usize, size: &[usize]) -> Option<()> {
        let (buffer, length) = (pointer_argument(call, buffer)?, self.product(call, size)?);
        let label = pointer_argument(call, 2).unwrap_or(self.context.pointer().zero());
        self.runtime("write", &[self.site(Kind::Output, operation), buffer, length, label]);
        Some(())
    }
}
