//! The shadows of arithmetic. TwoSum and FMA give each operation's own rounding error exactly.
//!
//! ```text
//! z = x * y      becomes      z = x * y
//!                             z' = fma(y', x + x', fma(x', y, fma(x, y, -z)))
//! ```

use super::emitter::Emitter;
use super::engine::Step;
use super::number::{Number, precision};
use crate::float::abi::{Calculation, Precision, Rule};
use crate::llvm::{Opcode::*, RealPredicate::LLVMRealUGT, Value};

impl Emitter<'_> {
    /// `x * y + z`, rounded once or twice.
    fn product_plus(&self, x: Value, y: Value, z: Value) -> Value {
        if x.is_zero() || y.is_zero() {
            z
        } else if self.has_fma_for(x) {
            self.b.intrinsic("llvm.fma", &[x.ty()], &[x, y, z])
        } else {
            self.b.fadd(self.b.fmul(x, y), z)
        }
    }

    fn has_fma_for(&self, x: Value) -> bool {
        self.has_fma && precision(x.ty()) == Some(Precision::Double)
    }

    /// `x * y - near` exactly, where `near` is close to the product.
    fn product_less(&self, x: Value, y: Value, near: Value) -> Value {
        let b = &self.b;
        if self.has_fma_for(x) {
            return self.product_plus(x, y, b.fneg(near));
        }
        // Dekker's method: halves whose products are all exact.
        let bits = precision(x.ty()).map_or(0, Precision::bits);
        let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|value| {
            let scaled = b.fmul(value, value.ty().real(2f64.powi((bits + 1) / 2) + 1.0));
            let high = b.fsub(scaled, b.fsub(scaled, value));
            (high, b.fsub(value, high))
        });
        let first = b.fsub(b.fmul(x_high, y_high), near);
        [(x_high, y_low), (x_low, y_high), (x_low, y_low)]
            .iter()
            .fold(first, |sum, &(x, y)| self.product_plus(x, y, sum))
    }

    /// Lets the engine improve the shadow of `z`.
    pub fn refined(&self, calculation: Calculation, z: Number, operands: &[Number]) -> Number {
        self.engine().refine(self, Step::Arithmetic(calculation), z, operands)
    }

    pub fn zero_like(&self, x: Number) -> Number {
        self.exact(x.native.ty().zero())
    }

    fn opposite(&self, z: Value, x: Number) -> Number {
        let shadow = if x.shadow.is_zero() && !x.is_wide() { x.shadow } else { self.b.fneg(x.shadow) };
        Number { native: z, shadow, ..x }
    }

    pub fn negate(&self, z: Value, x: Number) -> Number {
        Number { digits: x.digits.map(|digits| self.negated_digits(digits)), ..self.opposite(z, x) }
    }

    /// `z` is `x` times a power of two, or its negative.
    pub fn scaled(&self, z: Value, x: Number) -> Number {
        let relative = self.b.fdiv(self.error(x), self.widened(x.native));
        let result = self.with_error(z, self.or_zero(self.b.fmul(relative, self.widened(z))));
        self.refined(Calculation::Scale, Number { provenance: x.provenance, ..result }, &[x])
    }

    /// The shadow of `z`, which is `x + y`.
    fn sum_shadow(&self, z: Value, x: Number, y: Number) -> Value {
        let b = &self.b;
        if x.is_wide() {
            return b.fadd(x.shadow, y.shadow);
        }
        if let Some(shadow) = self.sum_with_product(z, x, y).or_else(|| self.sum_with_product(z, y, x)) {
            return shadow;
        }
        let y_part = b.fsub(z, x.native);
        let rounding = b.fadd(b.fsub(x.native, b.fsub(z, y_part)), b.fsub(y.native, y_part));
        // An accumulator's residual comes last, so that a loop waits for one addition and not two.
        let (first, last) = if x.shadow.is(LLVMPHI) { (y, x) } else { (x, y) };
        self.sum(&[rounding, first.shadow, last.shadow])
    }

    /// One FMA gives both what a product lost when it was rounded and what it lost in the sum `z`.
    fn sum_with_product(&self, z: Value, other: Number, product: Number) -> Option<Value> {
        let b = &self.b;
        let [x, y] = *self.factors.borrow().get(&(product.native, product.shadow))?;
        let part = b.fsub(z, other.native);
        let rounding = b.fsub(other.native, b.fsub(z, part));
        Some(self.sum(&[rounding, self.precise_product_less(x, y, part), other.shadow]))
    }

    fn precise_product_less(&self, x: Number, y: Number, near: Value) -> Value {
        let rounding = self.product_less(x.native, y.native, near);
        self.product_plus(y.shadow, self.precise(x), self.product_plus(x.shadow, y.native, rounding))
    }

    pub fn add(&self, operation: &str, z: Value, x: Number, y: Number) -> Number {
        let sum = self.refined(Calculation::Add, self.with_shadow(z, self.sum_shadow(z, x, y)), &[x, y]);
        self.watch_sum(Rule::Add, operation, sum, x, y)
    }

    pub fn subtract(&self, operation: &str, z: Value, x: Number, y: Number) -> Number {
        let shadow = self.sum_shadow(z, x, self.opposite(self.b.fneg(y.native), y));
        let difference = self.refined(Calculation::Subtract, self.with_shadow(z, shadow), &[x, y]);
        self.watch_sum(Rule::Subtract, operation, difference, x, y)
    }

    pub fn multiply(&self, operation: &str, z: Value, x: Number, y: Number) -> Number {
        let is_shared = z.users().len() > 1;
        let shadow =
            if x.is_wide() { self.b.fmul(x.shadow, y.shadow) } else { self.precise_product_less(x, y, z) };
        if self.has_fma_for(z) && x.provenance.is_none() && x.digits.is_none() && !is_shared {
            self.factors.borrow_mut().insert((z, shadow), [x, y]);
        }
        let product = self.refined(Calculation::Multiply, self.with_shadow(z, shadow), &[x, y]);
        self.traced(Rule::Multiply, operation, product, x, y)
    }

    /// `x * y + addend` with two roundings. It makes native instructions of its own.
    pub fn multiply_then_add(&self, operation: &str, [x, y, addend]: [Number; 3]) -> Number {
        let product = self.multiply("multiply", self.b.fmul(x.native, y.native), x, y);
        self.add(operation, self.b.fadd(product.native, addend.native), product, addend)
    }

    /// Shadows a division, without the check for a NaN or infinity.
    pub fn quotient(&self, z: Value, x: Number, y: Number) -> Number {
        let dividend = if x.is_wide() {
            x.shadow
        } else {
            let negated = self.b.fneg(z);
            let remainder =
                self.sum(&[self.product_less(negated, y.native, self.b.fneg(x.native)), x.shadow]);
            self.product_plus(negated, y.shadow, remainder)
        };
        let quotient = self.with_shadow(z, self.b.fdiv(dividend, self.precise(y)));
        self.refined(Calculation::Divide, quotient, &[x, y])
    }

    pub fn divide(&mut self, z: Value, x: Number, y: Number) -> Number {
        let mut result = self.quotient(z, x, y);
        // Such a division makes nothing infinite, and a loop without a check can be vectorised.
        if !y.native.as_real().is_some_and(|divisor| divisor.is_finite() && divisor.abs() >= 1.0) {
            result =
                self.settle("divide", result, [x, y], |this| this.b.fdiv(this.precise(x), this.precise(y)));
        }
        self.traced(Rule::Divide, "divide", result, x, y)
    }

    /// A series in the residual spares a second root, and a wait for a second division.
    pub fn square_root(&mut self, operation: &str, z: Value, x: Number) -> Number {
        if x.is_wide() || x.digits.is_some() || x.provenance.is_some() {
            return self.root_of_any_error(operation, z, x);
        }
        let b = &self.b;
        let remainder = self.sum(&[self.product_less(b.fneg(z), z, b.fneg(x.native)), x.shadow]);
        let slope = b.fdiv(z.ty().real(0.5), z);
        let first = b.fmul(remainder, slope);
        let ratio = b.fmul(first, slope);
        let series = self.product_plus(b.fneg(first), ratio, first);
        let limit = z.ty().real(2f64.powi(-x.precision().bits() / 2 - 1));
        let fork = b.fork(b.fcmp(LLVMRealUGT, b.fabs(ratio), limit), true);
        let exactly = self.root_of_any_error(operation, z, x).shadow;
        self.with_shadow(z, self.b.join(fork, &[exactly], &[series])[0])
    }

    fn root_of_any_error(&mut self, operation: &str, z: Value, x: Number) -> Number {
        let precise = self.precise(x);
        let root = self.b.intrinsic("llvm.sqrt", &[precise.ty()], &[precise]);
        let shadow = if x.is_wide() {
            root
        } else {
            let remainder = self.product_less(self.b.fneg(z), z, self.b.fneg(x.native));
            self.b.fdiv(self.sum(&[remainder, x.shadow]), self.b.fadd(z, root))
        };
        let none = self.zero_like(x);
        let result = self.engine().refine(self, Step::SquareRoot, self.with_shadow(z, shadow), &[x, none]);
        let result = self.settle(operation, result, [x, none], |_| root);
        self.traced(Rule::Function, operation, result, x, none)
    }

    pub fn absolute(&self, z: Value, x: Number) -> Number {
        let shadow = if x.is_wide() {
            self.b.fabs(x.shadow)
        } else if x.shadow.is_zero() {
            x.shadow
        } else {
            let sign = self.with_sign(z.ty().real(1.0), self.precise(x));
            self.product_plus(sign, x.shadow, self.product_plus(sign, x.native, self.b.fneg(z)))
        };
        self.refined(Calculation::Absolute, Number { native: z, shadow, ..x }, &[x])
    }

    pub fn with_sign(&self, magnitude: Value, sign: Value) -> Value {
        self.b.intrinsic("llvm.copysign", &[sign.ty()], &[magnitude, sign])
    }

    pub fn widen(&self, z: Value, x: Number) -> Number {
        Number { native: z, shadow: self.b.resize_real(self.error(x), z.ty().scalar()), ..x }
    }

    pub fn narrow(&self, z: Value, x: Number) -> Number {
        let shadow = match precision(z.ty()) {
            Some(Precision::Single) => self.precise(x),
            _ => self.b.fadd(self.b.fsub(x.native, self.b.resize_real(z, x.native.ty().scalar())), x.shadow),
        };
        let result = self.with_shadow(z, self.b.resize_real(shadow, self.context.double()));
        let result = self.refined(Calculation::Copy, result, &[x]);
        self.traced(Rule::Add, "narrow", result, x, self.zero_like(x))
    }

    /// `None` if the conversion cannot round.
    pub fn convert_integer(&self, z: Value, integer: Value, signed: bool) -> Option<Number> {
        let is_extended = integer.is(LLVMSExt) && signed || integer.is(LLVMZExt);
        let bits = if is_extended { integer.operand(0) } else { integer }.ty().int_bits()?;
        if bits as i32 <= precision(z.ty())?.bits() || bits > 64 {
            return None;
        }
        let (b, wide) = (&self.b, self.widened(z));
        let convert = |integer| b.cast(if signed { LLVMSIToFP } else { LLVMUIToFP }, integer, wide.ty());
        let shadow = if wide != z {
            convert(integer)
        } else {
            // Neither part has more than 53 bits.
            let [high, low] = [!0x7ff_u128, 0x7ff].map(|mask| b.and(integer, integer.ty().integer(mask)));
            b.fadd(b.fsub(convert(high), z), convert(low))
        };
        let none = self.exact(z.ty().zero());
        Some(self.traced(Rule::Add, "convert", self.with_shadow(z, shadow), none, none))
    }
}
