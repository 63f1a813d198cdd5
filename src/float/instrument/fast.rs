//! The fast engine, which keeps nothing but the residuals that the rules compute.

use super::emitter::Emitter;
use super::engine::Engine;
use super::number::Number;
use crate::float::abi::Precision;
use crate::llvm::{RealPredicate::LLVMRealUEQ, Value};

/// This engine keeps each value's error beside it, and evaluates libm in about twice the precision.
pub struct Fast;

impl Engine for Fast {
    fn evaluate(&self, emitter: &Emitter, code: Value, z: Value, [x, y]: [Number; 2]) -> Number {
        let b = &emitter.b;
        let lane = |((z, x), y): ((Value, Number), Number)| match x.precision() {
            Precision::Single => {
                // Adding a zero residual has lost the sign of a negative zero.
                let [x, y] = [x, y].map(|number| {
                    let native = emitter.widened(number.native);
                    b.select(b.fcmp(LLVMRealUEQ, number.shadow, native), native, number.shadow)
                });
                emitter.runtime("math_wide", &[code, x, y])
            }
            Precision::Double => emitter.runtime("math", &[code, z, x.native, x.shadow, y.native, y.shadow]),
            Precision::Extended => {
                let quad = |value| b.resize_real(value, emitter.context.quad());
                let [x, y] = [x, y]
                    .map(|number| b.fsub(quad(number.native), quad(b.fsub(z.ty().zero(), number.shadow))));
                let base = b.select(emitter.is_finite(z), z, z.ty().zero());
                b.resize_real(b.fsub(emitter.runtime("math_quad", &[code, x, y]), quad(base)), z.ty())
            }
        };
        let shadows: Vec<_> =
            b.lanes(z).into_iter().zip(emitter.lanes(x)).zip(emitter.lanes(y)).map(lane).collect();
        emitter.with_shadow(z, b.gather(z.ty(), &shadows))
    }

    /// Where the native result is not finite, the runtime returns the precise result in place of a residual.
    fn beyond_range(&self, _: &Emitter, z: Number) -> Value {
        z.shadow
    }

    fn libraries(&self) -> &'static [&'static str] {
        &["-lm"]
    }
}
