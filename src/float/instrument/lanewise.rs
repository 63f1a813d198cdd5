//! Inline assembly, and the SSE and AVX intrinsics that clang does not turn into ordinary vector instructions.

use super::emitter::Emitter;
use super::engine::Step;
use super::number::{Number, holds_numbers, precision};
use crate::float::abi::{Rounding, Rule};
use crate::llvm::{RealPredicate::*, Value};

impl Emitter<'_> {
    /// Assembly without instructions is a barrier for the optimiser, and hands its input back. Vector
    /// libraries also write out minima and maxima, to fix the order of the operands.
    pub fn visit_assembly(&mut self, call: Value) {
        if !holds_numbers(call.ty()) {
            return;
        }
        let text = call.callee().assembly();
        let statements = text.split(['\n', ';']).filter_map(|line| line.split_whitespace().next());
        let mnemonics: Vec<_> = statements.filter(|word| !word.starts_with('#')).collect();
        let inputs: Vec<_> = call.arguments().into_iter().filter(|input| input.ty() == call.ty()).collect();
        let is = |word: &str, operation| {
            matches!(word.trim_start_matches('v').strip_prefix(operation), Some("ps" | "pd" | "ss" | "sd"))
                && precision(call.ty()).is_some()
                && word[..word.len() - 1].ends_with('p') == call.ty().lanes().is_some()
        };
        let parts = match (&mnemonics[..], &inputs[..]) {
            ([], []) => return,
            ([], &[input, ..]) => self.parts(input),
            (&[word], &[x, y]) if is(word, "max") || is(word, "min") => {
                self.extreme(is(word, "max"), call, self.number(x), self.number(y)).parts()
            }
            _ => return self.blind("inline assembly"),
        };
        self.shadows.insert(call, parts);
    }

    /// `z` is the CPU's estimate of the reciprocal of `x`, or of its root. What it lacks is error.
    fn reciprocal(&self, operation: &str, z: Value, x: Number) -> Number {
        let root = |value: Value| self.b.intrinsic("llvm.sqrt", &[value.ty()], &[value]);
        let none = self.zero_like(x);
        let divisor = if operation.starts_with("rsqrt") {
            self.engine().refine(
                self,
                Step::SquareRoot,
                self.with_shadow(root(x.native), root(x.shadow)),
                &[x, none],
            )
        } else {
            x
        };
        let reciprocal = self.quotient(z, self.exact(z.ty().real(1.0)), divisor);
        self.traced(Rule::Function, operation, reciprocal, x, none)
    }

    /// Returns whether `call` is to such an intrinsic.
    pub fn visit_lanewise(&mut self, call: Value, name: &str) -> bool {
        // As in `llvm.x86.avx.hadd.pd.256`.
        let mut words = name.strip_prefix("llvm.x86.").unwrap_or_default().split('.').skip(1);
        let (Some(operation), form) = (words.next(), words.next().unwrap_or_default()) else { return false };
        let vectors = call.arguments().into_iter().filter(|argument| precision(argument.ty()).is_some());
        let inputs: Vec<Vec<Number>> = vectors.map(|vector| self.lanes(self.number(vector))).collect();
        let Some(xs) = inputs.first() else { return false };
        if operation.starts_with("cvt") && call.ty().int_bits().is_some() {
            let rounding =
                if operation.starts_with("cvtt") { Rounding::TowardZero } else { Rounding::HalfEven };
            let count = if call.ty().lanes().is_some() { xs.len() } else { 1 };
            let users = call.users();
            let mut excess: Vec<_> =
                xs[..count].iter().map(|&x| self.check_rounding("convert", rounding, x)).collect();
            excess.resize(call.ty().lanes().unwrap_or(1) as usize, self.context.double().zero());
            self.steer_conversion(&users, self.b.gather(call.ty(), &excess));
            return true;
        }
        let is_idle = |lane: usize| matches!(form, "ss" | "sd") && lane > 0;
        if matches!(operation, "rcp" | "rsqrt") {
            let rule =
                |(lane, z)| if is_idle(lane) { xs[lane] } else { self.reciprocal(operation, z, xs[lane]) };
            let lanes: Vec<_> = self.b.lanes(call).into_iter().enumerate().map(rule).collect();
            self.shadows.insert(call, self.gather(call.ty(), &lanes));
            return true;
        }
        let known = ["hadd", "hsub", "addsub", "max", "min", "blendv", "blendvps", "blendvpd"];
        let Some(ys) =
            inputs.get(1).filter(|_| known.contains(&operation) && call.ty() == call.operand(0).ty())
        else {
            // A mask of bits has no error.
            return operation == "cmp";
        };
        // Horizontal operations work within each 128 bits: pairs of the first operand, then of the second.
        let group = 16 / xs[0].precision().bytes();
        let pair = |lane: usize| {
            let (start, at) = (lane / group * group, lane % group * 2);
            let source = if at < group { xs } else { ys };
            (source[start + at % group], source[start + at % group + 1])
        };
        let rule = |(lane, z): (usize, Value)| match operation {
            _ if is_idle(lane) => xs[lane],
            "hadd" => self.add("add", z, pair(lane).0, pair(lane).1),
            "hsub" => self.subtract("subtract", z, pair(lane).0, pair(lane).1),
            "addsub" if lane % 2 == 0 => self.subtract("subtract", z, xs[lane], ys[lane]),
            "addsub" => self.add("add", z, xs[lane], ys[lane]),
            "max" | "min" => self.extreme(operation == "max", z, xs[lane], ys[lane]),
            _ => {
                let sign = self.with_sign(z.ty().real(1.0), inputs[inputs.len() - 1][lane].native);
                self.choose(self.b.fcmp(LLVMRealOLT, sign, z.ty().zero()), ys[lane], xs[lane])
            }
        };
        let lanes: Vec<_> = self.b.lanes(call).into_iter().enumerate().map(rule).collect();
        self.shadows.insert(call, self.gather(call.ty(), &lanes));
        true
    }
}
