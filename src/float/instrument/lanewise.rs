//! Inline assembly, and the SSE and AVX intrinsics that clang does not turn into ordinary vector instructions.

use super::emitter::Emitter;
use super::engine::Step;
use super::number::{Number, holds_numbers, precision};
use crate::float::abi::{Rounding, Rule};
use crate::llvm::{RealPredicate::*, Value, effects::is_among};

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

    /// Follows `llvm.vector.reduce`. The native order of the steps is open, but the precise result is not.
    fn reduction(&self, call: Value, operation: &str) -> Option<Number> {
        precision(call.ty())?;
        let step = |x: Number, y: Number| match operation {
            "fadd" => self.add("add", self.b.fadd(x.native, y.native), x, y),
            "fmul" => self.multiply("multiply", self.b.fmul(x.native, y.native), x, y),
            _ => {
                let largest = operation.starts_with("fmax");
                let name = if largest { "llvm.maxnum" } else { "llvm.minnum" };
                self.extreme(largest, self.b.intrinsic(name, &[call.ty()], &[x.native, y.native]), x, y)
            }
        };
        let terms = call.arguments().into_iter().flat_map(|argument| self.lanes(self.number(argument)));
        Some(self.rebased(terms.reduce(step)?, call))
    }

    /// Within each 128 bits, the high half of `control` picks the products, and the low half the lanes that get their sum.
    fn dot_product(&self, call: Value, xs: &[Number], ys: &[Number], control: u64) -> Vec<Number> {
        let group = 16 / xs[0].precision().bytes();
        let product = |lane: usize| {
            self.multiply("multiply", self.b.fmul(xs[lane].native, ys[lane].native), xs[lane], ys[lane])
        };
        let sum = |start: usize| {
            let products = (0..group).filter(|at| control >> (4 + at) & 1 == 1).map(|at| product(start + at));
            products.reduce(|x, y| self.add("add", self.b.fadd(x.native, y.native), x, y))
        };
        let sums: Vec<_> = (0..xs.len()).step_by(group).map(sum).collect();
        let rule = |(lane, z): (usize, Value)| match sums[lane / group] {
            Some(sum) if control >> (lane % group) & 1 == 1 => self.rebased(sum, z),
            _ => self.exact(z),
        };
        self.b.lanes(call).into_iter().enumerate().map(rule).collect()
    }

    /// Follows an intrinsic that rounds, narrows or sums products. Gives `None` for any other.
    fn visit_rounding(&mut self, call: Value, name: &str, inputs: &[Vec<Number>]) -> Option<()> {
        let is = |patterns| name.split('.').any(|word| is_among(word, patterns));
        let control = call.arguments().into_iter().find_map(Value::as_integer);
        let (xs, last) = (&inputs[0], &inputs[inputs.len() - 1]);
        let (users, mut steered) = (call.users(), call);
        let zs = precision(call.ty()).map(|_| self.b.lanes(call))?;
        let is_scalar = is("ss sd cvtsd2ss");
        let is_unmasked = call
            .arguments()
            .get(3)
            .and_then(|mask| mask.as_integer())
            .is_some_and(|mask| mask.count_ones() as usize >= zs.len());
        let mut lanes: Vec<_> = zs.iter().map(|&z| self.exact(z)).collect();
        if is("dpps dppd dp") {
            lanes = self.dot_product(call, xs, last, control?);
        } else if is("round") || is("rndscale") && is_unmasked && control? < 16 {
            // With this bit the mode is the program's, which is nearly always to nearest.
            let mode = if control? & 4 == 0 { control? as usize & 3 } else { 0 };
            let rounding = [Rounding::HalfEven, Rounding::Down, Rounding::Up, Rounding::TowardZero][mode];
            let rounded = if is_scalar { &last[..1] } else { xs };
            let operation = ["rint", "floor", "ceil", "trunc"][mode];
            let mut excess: Vec<_> =
                rounded.iter().map(|&x| self.check_rounding(operation, rounding, x)).collect();
            excess.resize(zs.len(), self.context.double().real(-0.0));
            let added = self.b.resize_real(self.b.gather(call.ty(), &excess), call.ty().scalar());
            steered = self.b.fadd(call, added);
            self.hand_on(&users, steered);
        } else if is("cvtpd2ps pd2 cvtsd2ss") && !is("mask") {
            let narrowed = if is_scalar { &last[..1] } else { xs };
            narrowed.iter().enumerate().for_each(|(lane, &x)| lanes[lane] = self.narrow(zs[lane], x));
        } else if is("vfmaddsub") {
            for (lane, addend) in last.iter().copied().enumerate() {
                let addend =
                    if lane % 2 == 0 { self.negate(self.b.fneg(addend.native), addend) } else { addend };
                lanes[lane] = self.rebased(
                    self.multiply_then_add("multiply-add", [xs[lane], inputs[1][lane], addend]),
                    zs[lane],
                );
            }
        } else {
            return None;
        }
        if is_scalar {
            lanes[1..].copy_from_slice(&xs[1..]);
        }
        self.shadows.insert(steered, self.gather(call.ty(), &lanes));
        Some(())
    }

    /// Returns whether `call` is to such an intrinsic.
    pub fn visit_lanewise(&mut self, call: Value, name: &str) -> bool {
        if self.visit_masked(call, name) {
            return true;
        }
        let reduces = name.strip_prefix("llvm.vector.reduce.").and_then(|rest| rest.split('.').next());
        if let Some(result) = reduces.and_then(|operation| self.reduction(call, operation)) {
            self.shadows.insert(call, result.parts());
            return true;
        }
        // As in `llvm.x86.avx.hadd.pd.256`.
        let mut words = name.strip_prefix("llvm.x86.").unwrap_or_default().split('.').skip(1);
        let (Some(operation), form) = (words.next(), words.next().unwrap_or_default()) else { return false };
        let vectors = call.arguments().into_iter().filter(|argument| precision(argument.ty()).is_some());
        let inputs: Vec<Vec<Number>> = vectors.map(|vector| self.lanes(self.number(vector))).collect();
        let Some(xs) = inputs.first() else { return false };
        if self.visit_rounding(call, name, &inputs).is_some() {
            return true;
        }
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
