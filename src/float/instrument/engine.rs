//! The seam between the rules of instrumentation and the engines that compute precise values.

use super::emitter::{Emitter, Place};
use super::number::Number;
use crate::float::abi::Calculation;
use crate::llvm::Value;

/// A step is an operation whose shadow the rules compute inline, and an engine may then improve.
#[derive(Clone, Copy)]
pub enum Step {
    Arithmetic(Calculation),
    SquareRoot,
}

/// An engine decides how precise values are computed and kept.
///
/// The rules give every number a residual in its native type, whatever the engine. An engine may keep
/// more beside that, in [`Number::digits`], and must then derive the residual from it, so that sinks,
/// provenances and tricks need not know the engine. The provided methods suit one that keeps nothing more.
/// Each method emits its code where `emitter` stands.
pub trait Engine {
    /// Gives `z`, the native result of a function on `operands`, its shadow. The code is that of a `Math`.
    fn evaluate(&self, emitter: &Emitter, code: Value, z: Value, operands: [Number; 2]) -> Number;

    /// Gives the precise value of a result of [`Self::evaluate`] whose native value is not finite.
    fn beyond_range(&self, emitter: &Emitter, z: Number) -> Value;

    /// Names the linker flags that an instrumented program needs.
    fn libraries(&self) -> &'static [&'static str];

    /// Says how many bits wide [`Number::digits`] is in each lane, if the engine keeps digits.
    fn digits_width(&self) -> Option<u32> {
        None
    }

    /// Improves the shadow that the rules gave `z`, the result of a step on the operands.
    fn refine(&self, _: &Emitter, _: Step, z: Number, _operands: &[Number]) -> Number {
        z
    }

    /// Adds its digits to a number that was decoded from the planes at a place.
    fn load(&self, _: &Emitter, x: Number, _residual: Value, _: Place) -> Number {
        x
    }

    /// Stores the digits of a number whose planes were written at a place.
    fn store(&self, _: &Emitter, _: Number, _residual: Value, _: Place) {}

    /// Copies the digits of the numbers in a stretch of memory.
    fn copy(&self, _: &Emitter, _to: Value, _from: Value, _length: Value) {}
}
