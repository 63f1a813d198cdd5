//! The shadows of mathematical functions, which carry their arguments' error and add their own.

use super::emitter::Emitter;
use super::library::pointer_argument;
use super::number::{Number, Parts, fields, precision};
use super::operation::rounding_of;
use crate::float::abi::{Calculation, Math, NOT_MATH, Operand, Rule};
use crate::llvm::effects::{MathFunction, Model};
use crate::llvm::{Opcode::*, Position, RealPredicate::*, Value};

/// The runtime's code for a function whose model is [`Model::Real`] or [`Model::Complex`].
fn code_of(name: &str) -> Option<Math> {
    match name {
        "powi" | "pown" | "powr" => Some(Math::Pow),
        "cabs" => Some(Math::Hypot),
        _ => Math::ALL.iter().copied().find(|function| function.name() == name),
    }
}

impl Emitter<'_> {
    /// Returns whether `call` is to a mathematical function.
    pub fn visit_math(&mut self, call: Value, name: &str) -> bool {
        let is_modelled = |_: &_| !call.callee().is_defined() && !call.is_forced_tail_call();
        let Some(MathFunction { model, name: operation }) = MathFunction::named(name).filter(is_modelled)
        else {
            return false;
        };
        let Some((inputs, outputs)) = self.numbers_of(call, model, operation) else { return false };
        if model == Model::MayFuse && !self.unit.fusing.contains(&self.function) {
            self.spell_out(call, operation, [inputs[0], inputs[1], inputs[2]]);
            return true;
        }
        // The program may define the function in another file; then that sends a shadow of its own.
        // The optimiser turns `sqrt` into an instruction either way.
        let is_instruction = operation == "sqrt"
            && self.unit.options.optimised
            && !call.has_attribute(Position::Function, "nobuiltin");
        let mut sent = None;
        if !name.starts_with("llvm.") && !is_instruction {
            self.send_arguments(call, call.callee(), true);
            sent = self.receive_result(call, call.callee(), true);
        }
        let fork = sent.map(|(sent, parts)| (self.b.fork(self.b.not(sent), false), parts));
        let mut parts = self.apply(call, model, operation, &inputs, &outputs);
        if let Some((fork, sent_parts)) = fork {
            let modelled = parts.unwrap_or_else(|| self.exact_parts(call));
            parts = Some(self.b.join(fork, &modelled, &sent_parts));
        }
        self.shadows.extend(parts.map(|parts| (call, parts)));
        true
    }

    /// Follows a call through a pointer. If no shadow came back, the pointer may lead to one of libm's functions.
    pub fn follow_libm_pointer(&mut self, call: Value) -> Option<()> {
        let (callee, arguments, precision) = (call.callee(), call.arguments(), precision(call.ty())?);
        let fits =
            matches!(arguments.len(), 1 | 2) && arguments.iter().all(|argument| argument.ty() == call.ty());
        (fits && !callee.is_function() && call.ty().lanes().is_none() && !self.marked.contains(&call))
            .then_some(())?;
        let (sent, _) = self.receive_result(call, callee, false)?;
        let (received, x) = (self.parts(call), self.number(arguments[0]));
        let foreign = self.b.fork(self.b.not(sent), true);
        let code = self
            .runtime("math_code", &[callee, self.word(precision as u32), self.word(arguments.len() as u32)]);
        let known = self.b.fork(self.b.not(self.b.equal(code, self.word(NOT_MATH))), false);
        let y = arguments.get(1).map_or_else(|| self.zero_like(x), |&y| self.number(y));
        let modelled = self.evaluate_code(code, "libm", call, x, y).parts();
        let parts = self.b.join(known, &modelled, &received);
        self.shadows.insert(call, self.b.join(foreign, &parts, &received));
        Some(())
    }

    /// The arguments and results that are numbers, if the call has the shape that its name implies.
    fn numbers_of(&self, call: Value, model: Model, operation: &str) -> Option<(Vec<Number>, Vec<Value>)> {
        let arguments = call.arguments();
        let ty = arguments.iter().map(|argument| argument.ty()).find(|&ty| precision(ty).is_some())?;
        // A `float complex` travels as a vector of its two parts.
        let is_complex = matches!(model, Model::Complex(_) | Model::ComplexDivide | Model::Argument)
            || operation == "cabs";
        let takes_integer = matches!(operation, "jn" | "yn" | "powi" | "pown");
        let mut inputs = Vec::new();
        for argument in arguments {
            if argument.ty() == ty {
                let number = self.number(argument);
                inputs.extend(if is_complex { self.lanes(number) } else { vec![number] });
            } else if takes_integer && argument.ty().int_bits().is_some() && ty.lanes().is_none() {
                inputs.push(self.exact(self.b.cast(LLVMSIToFP, argument, ty)));
            }
        }
        let outputs = match call.ty() {
            result if result.field_count() > 0 => {
                fields(result).map(|(index, _)| self.b.field(call, index)).collect()
            }
            _ if is_complex => self.b.lanes(call),
            _ => vec![call],
        };
        let outputs: Vec<_> =
            outputs.into_iter().filter(|output| output.ty() == inputs[0].native.ty()).collect();
        model.fits(inputs.len(), outputs.len()).then_some((inputs, outputs))
    }

    /// With FMA turned on for the shadows, `llvm.fmuladd` would fuse where plain clang does not.
    /// Plain clang does fuse when it folds constants, so that case keeps the intrinsic.
    fn spell_out(&mut self, call: Value, operation: &str, operands: [Number; 3]) {
        let mut result = self.multiply_then_add(operation, operands);
        if self.unit.options.optimised && call.callee().name().starts_with("llvm.fmuladd") {
            let folded = self.b.call(call.callee(), &call.arguments());
            let is_folded = self.b.intrinsic("llvm.is.constant", &[call.ty()], &[folded]);
            let native = self.b.select(is_folded, folded, result.native);
            // MPFR's work is too much to do just in case.
            let fork = result.digits.map(|_| self.b.fork(is_folded, true));
            let [then, otherwise] = [self.rebased(result, folded), result].map(Number::parts);
            let parts = match fork {
                Some(fork) => self.b.join(fork, &then, &otherwise),
                None => self.choose_parts(is_folded, &then, &otherwise),
            };
            result = Number::new(native, &parts);
        }
        call.replace_with(result.native);
        if !self.marked.contains(&call) {
            self.shadows.insert(result.native, result.parts());
        }
    }

    fn apply(
        &mut self,
        call: Value,
        model: Model,
        operation: &str,
        inputs: &[Number],
        outputs: &[Value],
    ) -> Option<Parts> {
        let x = inputs[0];
        let y = inputs.get(1).copied().unwrap_or_else(|| self.zero_like(x));
        let z = outputs.first().copied().unwrap_or(x.native);
        let result = match model {
            Model::Whole => {
                self.check_conversion(operation, rounding_of(operation), x.native);
                return None;
            }
            Model::Exponent => return None,
            Model::SinCos => return self.sine_and_cosine(call, x, outputs),
            Model::Complex(_) => {
                let results = self.complex_function(code_of(operation)?, operation, inputs, outputs);
                return Some(self.gather(call.ty(), &results));
            }
            Model::ComplexDivide => {
                return Some(self.gather(call.ty(), &self.complex_quotient(inputs, outputs)));
            }
            Model::Real(_) if operation == "sqrt" => self.square_root(operation, z, x),
            Model::Real(_) => self.evaluate(code_of(operation)?, operation, z, x, y),
            Model::Rescaled(_) => self.rescaled(operation, z, x, y)?,
            Model::ReciprocalRoot => {
                let root =
                    self.square_root(operation, self.b.intrinsic("llvm.sqrt", &[z.ty()], &[x.native]), x);
                self.divide(z, self.exact(z.ty().real(1.0)), root)
            }
            Model::ByMagnitude => {
                let is_x = self.b.fcmp(LLVMRealOEQ, z, x.native);
                Number { native: z, ..self.choose(is_x, x, y) }
            }
            Model::Argument => self.evaluate(Math::Atan2, operation, z, y, x),
            Model::Absolute => self.absolute(z, x),
            Model::CopySign => {
                let size = self.absolute(self.b.fabs(x.native), x);
                let is_negative =
                    self.b.fcmp(LLVMRealOLT, self.with_sign(z.ty().real(1.0), y.native), z.ty().zero());
                Number { native: z, ..self.choose(is_negative, self.negate(z, size), size) }
            }
            Model::Largest | Model::Smallest => self.extreme(model == Model::Largest, z, x, y),
            Model::Fused | Model::MayFuse => {
                self.rebased(self.multiply_then_add(operation, [x, y, inputs[2]]), z)
            }
            Model::Remainder => self.remainder(operation, z, x, y),
            Model::Scaled => self.scaled_by_call(call, z, x),
            Model::Shifted => {
                if let Some(whole) = pointer_argument(call, 1) {
                    self.forget(whole);
                }
                let mut result = self.with_error(z, self.or_zero(self.error(x)));
                if result.digits.is_some() {
                    let shift = self.exact(self.b.fsub(x.native, z));
                    let precise = self.refined(Calculation::Subtract, result, &[x, shift]);
                    result = self.choose(self.is_finite(shift.native), precise, result);
                }
                self.traced(Rule::Add, operation, result, x, self.zero_like(x))
            }
        };
        // `llvm.frexp` and `llvm.modf` have a second, exact result.
        let mut parts = self.exact_parts(call);
        parts.splice(..result.parts().len(), result.parts());
        Some(parts)
    }

    fn evaluate(&mut self, function: Math, operation: &str, z: Value, x: Number, y: Number) -> Number {
        self.evaluate_code(self.word(function as u32), operation, z, x, y)
    }

    fn evaluate_code(&mut self, code: Value, operation: &str, z: Value, x: Number, y: Number) -> Number {
        let result = self.engine().evaluate(self, code, z, [x, y]);
        let result = self.settle(operation, result, [x, y], |this| this.engine().beyond_range(this, result));
        self.traced(Rule::Function, operation, result, x, y)
    }

    /// A zero has no relative error to keep, so its error is scaled by the power that the call names.
    fn scaled_by_call(&self, call: Value, z: Value, x: Number) -> Number {
        let (b, result) = (&self.b, self.scaled(z, x));
        let is_power = |power: &Value| power.ty().int_bits().is_some() && call.ty().lanes().is_none();
        let Some(power) = call.arguments().get(1).copied().filter(is_power) else { return result };
        let clamp = |name, power: Value, bound: i64| {
            b.intrinsic(name, &[power.ty()], &[power, self.size(bound as u64)])
        };
        let power = clamp(
            "llvm.smin",
            clamp("llvm.smax", b.cast(LLVMSExt, power, self.context.int(64)), -1022),
            1023,
        );
        let factor =
            b.bitcast(b.shl(b.binary(LLVMAdd, power, self.size(1023)), self.size(52)), self.context.double());
        let error = self.error(x);
        let error = self.or_zero(b.fmul(error, b.resize_real(factor, error.ty())));
        let from_zero = Number { provenance: x.provenance, ..self.with_error(z, error) };
        self.choose(b.fcmp(LLVMRealOEQ, x.native, z.ty().zero()), from_zero, result)
    }

    /// The intrinsic returns both; the function stores them.
    fn sine_and_cosine(&mut self, call: Value, x: Number, outputs: &[Value]) -> Option<Parts> {
        let mut parts = Vec::new();
        for (index, function) in [Math::Sin, Math::Cos].into_iter().enumerate() {
            let pointer = pointer_argument(call, index + 1);
            let z = pointer
                .map(|pointer| self.b.load(x.native.ty(), pointer, 1))
                .or(outputs.get(index).copied())?;
            let result = self.evaluate(function, "sincos", z, x, self.zero_like(x)).parts();
            match pointer.and_then(|pointer| self.place(pointer, 1)) {
                Some(place) => self.store_shadow(z, &result, place),
                None => parts.extend(result),
            }
        }
        (!parts.is_empty()).then_some(parts)
    }

    /// The shadow is that of the operand which is precisely the larger, or the smaller.
    pub fn extreme(&self, largest: bool, z: Value, x: Number, y: Number) -> Number {
        let b = &self.b;
        let gap = b.fadd(
            b.fsub(self.widened(x.native), self.widened(y.native)),
            b.fsub(self.error(x), self.error(y)),
        );
        let x_wins = b.fcmp(if largest { LLVMRealOGT } else { LLVMRealOLT }, gap, gap.ty().zero());
        let precise = self.rebased(self.choose(x_wins, x, y), z);
        let native = self.choose(b.fcmp(LLVMRealOEQ, z, x.native), x, y);
        Number { native: z, ..self.choose(self.is_finite(gap), precise, native) }
    }

    /// `z` is `x` less a whole multiple of `y`; the shadow takes the same multiple.
    pub fn remainder(&mut self, operation: &str, z: Value, x: Number, y: Number) -> Number {
        let b = &self.b;
        let multiple = b.fdiv(b.fsub(self.widened(x.native), self.widened(z)), self.widened(y.native));
        let taken = self.with_error(b.fsub(x.native, z), self.or_zero(b.fmul(multiple, self.error(y))));
        let mut result = self.with_error(z, b.fsub(self.error(x), self.error(taken)));
        if result.digits.is_some() {
            // The quotient above is within a few ulps of the multiple, which gives that while it is small.
            let whole =
                b.resize_real(b.intrinsic("llvm.rint", &[multiple.ty()], &[multiple]), z.ty().scalar());
            let is_sure =
                b.fcmp(LLVMRealOLT, b.fabs(whole), z.ty().real(2f64.powi(x.precision().bits() - 4)));
            let product = self.refined(Calculation::Multiply, taken, &[self.exact(whole), y]);
            let precise = self.refined(Calculation::Subtract, result, &[x, product]);
            result = self.choose(b.and(is_sure, self.is_finite(y.native)), precise, result);
        }
        let result = self.settle(operation, result, [x, y], |this| this.widened(z));
        self.traced(Rule::Subtract, operation, result, x, Number { provenance: y.provenance, ..taken })
    }

    fn complex_function(
        &mut self,
        function: Math,
        operation: &str,
        inputs: &[Number],
        outputs: &[Value],
    ) -> Vec<Number> {
        let mut all: Vec<_> =
            outputs.iter().map(|&output| self.exact(output)).chain(inputs.iter().copied()).collect();
        all.resize(6, self.zero_like(inputs[0]));
        let packed = self.operands(&all);
        self.runtime("math_complex", &[self.word(function as u32), packed]);
        let result = |(index, &z): (usize, &Value)| {
            let field = self.operand_field(packed, index, std::mem::offset_of!(Operand, error));
            let error =
                self.b.resize_real(self.b.load(self.context.double(), field, 4), self.widened(z).ty());
            self.traced(Rule::Function, operation, self.with_error(z, error), inputs[0], inputs[1])
        };
        outputs.iter().enumerate().map(result).collect()
    }

    /// The schoolbook formula, scaled to stay in range, has the same precise result as the library's.
    fn complex_quotient(&self, inputs: &[Number], outputs: &[Value]) -> Vec<Number> {
        let b = &self.b;
        let times = |x: Number, y: Number| self.multiply("divide", b.fmul(x.native, y.native), x, y);
        let plus = |x: Number, y: Number| self.add("divide", b.fadd(x.native, y.native), x, y);
        let size = b.fadd(b.fabs(inputs[2].native), b.fabs(inputs[3].native));
        let scale = self.exact(b.fdiv(size.ty().real(1.0), size));
        let [p, q, r, s] = [0, 1, 2, 3].map(|index| times(inputs[index], scale));
        let norm = plus(times(r, r), times(s, s));
        let tops =
            [plus(times(p, r), times(q, s)), plus(times(q, r), times(self.negate(b.fneg(p.native), p), s))];
        let part = |(top, &z): (Number, &Value)| {
            let quotient = self.quotient(b.fdiv(top.native, norm.native), top, norm);
            let result = self.rebased(self.traced(Rule::Divide, "divide", quotient, top, norm), z);
            self.choose(self.is_finite(self.error(result)), result, self.exact(z))
        };
        tops.into_iter().zip(outputs).map(part).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_knows_every_function_that_the_runtime_evaluates() {
        for &function in Math::ALL {
            let expected = match function {
                Math::Cpow => Model::Complex(2),
                _ if function >= Math::Cexp => Model::Complex(1),
                _ => Model::Real(if (Math::Pow..=Math::Yn).contains(&function) { 2 } else { 1 }),
            };
            let found = MathFunction::named(function.name()).unwrap();
            assert_eq!((found.model, code_of(found.name)), (expected, Some(function)));
        }
    }
}
