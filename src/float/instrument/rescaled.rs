//! The functions of C23, such as `sinpi` and `log2p1`, that are an older one with a constant factor.

use super::emitter::Emitter;
use super::number::Number;
use crate::float::abi::{Math, Rule};
use crate::llvm::{RealPredicate::LLVMRealOEQ, Value};
use std::f64::consts;

/// Each is the sum of its parts.
const PI: [f64; 2] = [consts::PI, 1.224_646_799_147_353_2e-16];
const LOG_2: [f64; 2] = [consts::LN_2, 2.319_046_813_846_299_6e-17];
const LOG_10: [f64; 2] = [consts::LN_10, -2.170_756_223_382_249_4e-16];

/// This says what the constant does.
enum Scaling {
    MultipliesArgument,
    DividesResult,
}

fn recipe(name: &str) -> Option<(Math, Scaling, [f64; 2])> {
    use Scaling::*;
    Some(match name {
        "sinpi" => (Math::Sin, MultipliesArgument, PI),
        "cospi" => (Math::Cos, MultipliesArgument, PI),
        "tanpi" => (Math::Tan, MultipliesArgument, PI),
        "exp2m1" => (Math::Expm1, MultipliesArgument, LOG_2),
        "exp10m1" => (Math::Expm1, MultipliesArgument, LOG_10),
        "asinpi" => (Math::Asin, DividesResult, PI),
        "acospi" => (Math::Acos, DividesResult, PI),
        "atanpi" => (Math::Atan, DividesResult, PI),
        "atan2pi" => (Math::Atan2, DividesResult, PI),
        "log2p1" => (Math::Log1p, DividesResult, LOG_2),
        "log10p1" => (Math::Log1p, DividesResult, LOG_10),
        _ => return None,
    })
}

impl Emitter<'_> {
    pub fn rescaled(&mut self, operation: &str, z: Value, x: Number, y: Number) -> Option<Number> {
        let (b, (function, scaling, [high, low])) = (&self.b, recipe(operation)?);
        let (native, code) = (z.ty().real(high), self.word(function as u32));
        let wide = self.widened(native);
        let constant =
            self.with_error(native, b.fadd(b.fsub(wide.ty().real(high), wide), wide.ty().real(low)));
        let result = match scaling {
            Scaling::MultipliesArgument => {
                let argument = self.multiply(operation, b.fmul(x.native, native), x, constant);
                self.engine().evaluate(self, code, z, [argument, y])
            }
            Scaling::DividesResult => {
                self.quotient(z, self.engine().evaluate(self, code, b.fmul(z, native), [x, y]), constant)
            }
        };
        // These functions hit their roots exactly, which no multiple of a rounded constant does.
        let is_zero = |value: Value| b.fcmp(LLVMRealOEQ, value, value.ty().zero());
        let result = self.choose(b.and(is_zero(z), is_zero(self.error(x))), self.exact(z), result);
        let result = self.settle(operation, Number { native: z, ..result }, [x, y], |this| this.widened(z));
        Some(self.traced(Rule::Function, operation, result, x, y))
    }
}
