//! The comparisons, conversions and divisions at which error is checked. A cheap test inline decides whether the runtime must look.

use super::emitter::Emitter;
use super::number::{Number, precision};
use super::operation::Operation;
use crate::float::abi::{Precision, Rounding, relation};
use crate::float::site::Kind;
use crate::llvm::{RealPredicate, RealPredicate::*, Value};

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
}
