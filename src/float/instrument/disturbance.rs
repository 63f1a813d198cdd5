//! The rules of a disturbed build, which has no shadows. Each inexact result is moved by its last place.
//!
//! ```text
//! z = x + y      becomes      z = x + y
//!                             z = z * (1 ± epsilon), if z - x != y or z - y != x
//! ```
//!
//! A hash of the operands and the seed chooses the sign, so equal expressions stay equal and a run repeats.
//! Nothing branches, so loops stay vectorised. Exact results and tricks are left as they are.

use super::constants::{self, Rounded};
use super::emitter::Emitter;
use super::foreign::may_be_foreign;
use super::number::precision;
use super::operation::Operation;
use super::purpose::same;
use super::sinks::replace_in;
use super::unit::{Factors, Unit};
use super::{hooks, shapes};
use crate::float::abi::{Precision, is_magic};
use crate::float::choices::Arithmetic;
use crate::float::site::Kind;
use crate::llvm::effects::{MathFunction, Model};
use crate::llvm::{Builder, Opcode::*, RealPredicate::*, Value};
use std::collections::HashSet;

/// Has the runtime fill in each site's factors before the program starts.
pub fn arm_at_start(unit: &Unit) {
    let (sites, context) = (unit.factors.borrow(), unit.module.context);
    if sites.is_empty() {
        return;
    }
    let b = Builder::new(unit.module);
    b.go_before(unit.module.add_constructor());
    let arm = super::runtime::declare(unit.module, "arm");
    let mut multiplier = context.int(32).zero();
    for Factors { site, precision, is_for_underflow, memory } in &*sites {
        let [precision, kind] =
            [*precision as u32, (*is_for_underflow).into()].map(|code| context.int(32).integer(code));
        multiplier = b.call(arm, &[*site, precision, kind, *memory]);
    }
    unit.multiplier.get().into_iter().for_each(|&word| _ = b.store(multiplier, word, 4));
}

/// A total is a sum that a loop carries round, as `sum = phi + term`.
struct Total<'a> {
    phi: Value,
    /// These are the users of `phi`, and `users` those of the instruction that `sum` stands for.
    readers: Vec<Value>,
    term: Value,
    sum: Value,
    users: &'a [Value],
}

impl Emitter<'_> {
    pub fn disturb(&mut self, instructions: &[Value]) {
        let mut spared = self.halves_of_splits();
        spared.extend(instructions.iter().copied().filter(|&sum| tests_absorption(sum)));
        for &instruction in instructions.iter().filter(|instruction| !instruction.is(LLVMPHI)) {
            self.current = instruction;
            if instruction.is(LLVMLandingPad) {
                self.b.go_before(instruction.continuation());
                self.runtime("leave_foreign", &[]);
            }
            if !instruction.is(LLVMInvoke) && instruction.next().is_none()
                || instruction.is_forced_tail_call()
            {
                continue;
            }
            let is_spared = self.marked.contains(&instruction) || spared.contains(&instruction);
            if !is_spared {
                self.disturb_constants(instructions);
            }
            self.b.go_before(instruction.continuation());
            let users = instruction.users();
            let name = instruction.callee_name().unwrap_or_default();
            let function = MathFunction::named(&name).filter(|_| !instruction.callee().is_defined());
            let result = match (Operation::of(instruction), function) {
                (_, Some(MathFunction { model: Model::MayFuse, .. }))
                    if precision(instruction.ty()).is_some()
                        && !self.unit.fusing.contains(&self.function) =>
                {
                    Some(self.unfused(is_spared, &users))
                }
                _ if is_spared => None,
                (Some(operation), _) => self.disturb_operation(operation, &users),
                (_, Some(function)) => self.disturb_function(function),
                _ if instruction.is_call() => {
                    match hooks::rule_for(instruction, self.unit.uses_python) {
                        Some(rule) if rule.records() => self.hook_call(&rule),
                        Some(rule) if rule.rounds() => self.round_directedly(instruction, &rule.operation),
                        Some(_) => {}
                        None => self.watch_call(instruction, &name),
                    }
                    None
                }
                _ => None,
            };
            result.into_iter().for_each(|result| self.hand_on(&users, result));
        }
    }

    /// A constant that was rounded to a `float` is moved to the number that it stands for.
    fn disturb_constants(&self, instructions: &[Value]) {
        for Rounded { operand, error } in constants::rounded(self.current, instructions) {
            self.b.go_before(self.current);
            let is_armed = self.differs(self.factors("constant", operand)[0], operand.ty().real(1.0));
            replace_in(
                &[self.current],
                operand,
                self.b.select(is_armed, self.b.fadd(operand, error), operand),
            );
        }
    }

    fn halves_of_splits(&self) -> HashSet<Value> {
        let parts = |(&last, &(product, _)): (&Value, &(Value, usize))| {
            [last, product, last.operand(0), last.operand(1)]
        };
        self.shapes.splits.iter().flat_map(parts).collect()
    }

    /// Outputs are recorded as in any build, and foreign code gets a directed rounding mode.
    fn watch_call(&self, call: Value, name: &str) {
        if call.callee().is_assembly() || name.starts_with("llvm.") {
            return;
        }
        let resume = self.b.go_before(call);
        let earlier = self.enter_header(Some(call.callee()).filter(|callee| callee.is_function()));
        match (name, &call.arguments()[..]) {
            ("errflow_mark_output", arguments @ [_, _, _, _]) => {
                let site = self.site(Kind::Output, "errflow_output");
                self.runtime("marked_elements", &[&[site], arguments].concat());
            }
            _ => _ = self.check_output(call, name),
        }
        self.b.go_before(resume);
        if may_be_foreign(call) {
            let what =
                if call.callee().is_function() { crate::llvm::demangled(name) } else { "a pointer".into() };
            self.round_directedly(call, &what);
        }
        self.check_handed_over(call, name);
        self.leave_header(earlier);
    }

    fn round_directedly(&self, call: Value, operation: &str) {
        let resume = self.b.go_before(call);
        let [factor, _] = self.factors(operation, self.context.double().zero());
        self.runtime("enter_foreign", &[call.callee(), factor]);
        self.b.go_before(resume);
        self.runtime("leave_foreign", &[]);
    }

    fn constant_load(&self, ty: crate::llvm::Type, address: Value) -> Value {
        let load = self.b.load(ty, address, 4);
        load.set_metadata("invariant.load", self.context.metadata_node(&[]));
        load
    }

    fn spread(&self, scalar: Value, like: Value) -> Value {
        self.b.gather(like.ty(), &vec![scalar; like.ty().lanes().unwrap_or(1) as usize])
    }

    /// Gives the two factors of the operation being visited, in the type of `z`.
    fn factors(&self, operation: &str, z: Value) -> [Value; 2] {
        self.factors_for(false, operation, z)
    }

    fn factors_for(&self, is_for_underflow: bool, operation: &str, z: Value) -> [Value; 2] {
        let (site, ty) = (self.site(Kind::Arithmetic, operation), z.ty().scalar());
        let precision = precision(ty).unwrap_or(Precision::Double);
        let one: u128 = [0x3f80_0000, 0x3ff0 << 48, 0x3fff_8000 << 48][precision as usize];
        let memory = self.unit.module.private_global(self.context.bytes(&one.to_le_bytes().repeat(2)), false);
        self.unit.factors.borrow_mut().push(Factors { site, precision, is_for_underflow, memory });
        [0, 16].map(|offset| self.spread(self.constant_load(ty, self.b.offset(memory, offset)), z))
    }

    /// Tosses a coin that depends on neither the order nor the signs of `numbers`.
    fn toss(&self, numbers: &[Value]) -> Value {
        let b = &self.b;
        let bits = numbers.iter().map(|&number| b.bitcast(number, self.bits_type(number.ty())));
        let sum = bits.reduce(|sum, bits| b.binary(LLVMAdd, sum, bits)).unwrap_or(numbers[0]);
        let word = *self.unit.multiplier.get_or_init(|| self.unit.module.private_global(self.word(1), false));
        let multiplier = self.constant_load(self.context.int(32), word);
        if precision(numbers[0].ty()) == Some(Precision::Single) {
            // An even multiplier shifts the signs out.
            let product = b.mul(sum, self.spread(b.shl(multiplier, self.word(1)), sum));
            return b.equal(b.lshr(product, product.ty().integer(31u8)), product.ty().zero());
        }
        // Vectors multiply the low halves of their lanes in one instruction.
        let sum = b.resize_integer(sum, 64);
        let low = b.and(sum, sum.ty().integer(u32::MAX));
        let product = b.mul(low, self.spread(b.resize_integer(multiplier, 64), sum));
        b.equal(b.and(product, product.ty().integer(1u32 << 31)), product.ty().zero())
    }

    /// Moves `z` where it `is_inexact`. The coin is tossed with `z` and those `operands` that have its type.
    fn moved(&self, operation: &str, z: Value, operands: &[Value], is_inexact: Value) -> Value {
        let (b, [first, second]) = (&self.b, self.factors(operation, z));
        let numbers: Vec<_> =
            operands.iter().copied().filter(|operand| operand.ty() == z.ty()).chain([z]).collect();
        let factor = b.select_evenly(self.toss(&numbers), first, second);
        b.select_evenly(is_inexact, b.fmul(z, factor), z)
    }

    /// A factor cannot move what has underflowed. `z` is moved by the least number instead, where it is that
    /// small and `has_lost` something.
    fn with_underflow(&self, operation: &str, z: Value, has_lost: impl FnOnce() -> Value) -> Value {
        let (b, ty) = (&self.b, z.ty());
        let (least_normal, least) = match precision(ty) {
            _ if self.unit.options.arithmetic != (Arithmetic::Disturbed { with_underflow: true }) => {
                return z;
            }
            Some(Precision::Single) => (f32::MIN_POSITIVE.into(), 0f32.next_up().into()),
            Some(Precision::Double) => (f64::MIN_POSITIVE, 0f64.next_up()),
            _ => return z,
        };
        let is_tiny = b.and(b.fcmp(LLVMRealOLT, b.fabs(z), ty.real(least_normal)), has_lost());
        let is_due = b.and(is_tiny, self.differs(self.factors_for(true, operation, z)[0], ty.real(1.0)));
        b.select(is_due, b.fadd(z, self.with_sign(ty.real(least), z)), z)
    }

    fn differs(&self, x: Value, y: Value) -> Value {
        self.b.fcmp(LLVMRealONE, x, y)
    }

    fn is_not_zero(&self, x: Value) -> Value {
        self.differs(x, x.ty().zero())
    }

    /// Gives `x * y - near`, rounded once.
    fn product_error(&self, x: Value, y: Value, near: Value) -> Value {
        self.b.intrinsic("llvm.fma", &[x.ty()], &[x, y, self.b.fneg(near)])
    }

    fn disturbed_product(&self, z: Value, x: Value, y: Value) -> Value {
        let is_power = |factor: Value| factor.as_real().is_some_and(|factor| factor.to_bits() << 12 == 0);
        let moved = if is_power(x) || is_power(y) {
            z
        } else {
            self.moved("multiply", z, &[x, y], self.is_not_zero(self.product_error(x, y, z)))
        };
        self.with_underflow("multiply", moved, || self.b.and(self.is_not_zero(x), self.is_not_zero(y)))
    }

    /// Holds where the sum being visited may round on purpose, since one of its `terms` is a magic constant.
    fn is_trick(&self, terms: [Value; 2]) -> Value {
        let never = terms[0].ty().with_scalar(self.context.int(1)).zero();
        if !self.shapes.shifts.contains(&self.current) {
            return never;
        }
        let is_magic = |term: Value| match (term.as_real(), precision(term.ty())) {
            (Some(constant), Some(precision)) => never.ty().integer(u8::from(is_magic(constant, precision))),
            _ if shapes::accumulates(term) => never,
            _ => self.may_be_magic(self.as_written(term)),
        };
        self.b.or(is_magic(terms[0]), is_magic(terms[1]))
    }

    fn disturbed_sum(&self, operation: &str, z: Value, [x, y]: [Value; 2]) -> Value {
        let b = &self.b;
        let is_inexact = b.or(self.differs(b.fsub(z, x), y), self.differs(b.fsub(z, y), x));
        self.moved(operation, z, &[x, y], b.and(is_inexact, b.not(self.is_trick([x, y]))))
    }

    /// A loop would wait for each move of its total. So the total goes on as it is, and its rounding errors are
    /// summed beside it, together with `more`. All that read the total get it corrected by those, and then moved.
    fn disturb_total(&self, operation: &str, total: &Total, more: Option<Value>) {
        let (b, &Total { phi, term, sum, .. }) = (&self.b, total);
        let resume = b.go_before(phi);
        let earlier = b.phi(sum.ty());
        let corrected = |value: Value, errors: Value| {
            let is_armed = self.differs(self.factors(operation, value)[0], value.ty().real(1.0));
            let is_inexact = b.and(is_armed, self.is_not_zero(errors));
            b.select(
                is_inexact,
                self.moved(operation, b.fadd(value, errors), &[value, errors], is_inexact),
                value,
            )
        };
        b.go_before(phi.block().start());
        let before = corrected(phi, earlier);
        b.go_before(resume);
        let part = b.fsub(sum, phi);
        let rounding = b.fadd(b.fsub(phi, b.fsub(sum, part)), b.fsub(term, part));
        let errors = b.fadd(earlier, more.map_or(rounding, |more| b.fadd(rounding, more)));
        for (value, block) in phi.incoming() {
            earlier.add_incoming(if value == self.current { errors } else { sum.ty().zero() }, block);
        }
        let others =
            |users: &[Value], one: Value| Vec::from_iter(users.iter().copied().filter(|&user| user != one));
        self.hand_on(&others(total.users, phi), corrected(sum, errors));
        replace_in(&others(&total.readers, self.current), phi, before);
    }

    /// With FMA turned on, `llvm.fmuladd` would fuse where plain clang does not.
    fn unfused(&self, is_spared: bool, users: &[Value]) -> Value {
        let (b, [x, y, addend]) = (&self.b, [0, 1, 2].map(|index| self.current.operand(index)));
        let product = b.fmul(x, y);
        if is_spared {
            return b.fadd(product, addend);
        }
        if running_total(self.current).is_some() {
            let product =
                self.with_underflow("multiply", product, || b.and(self.is_not_zero(x), self.is_not_zero(y)));
            let (z, lost) = (b.fadd(product, addend), self.product_error(x, y, product));
            let total = Total {
                phi: addend,
                readers: addend.users().into_iter().filter(|&user| user != z).collect(),
                term: product,
                sum: z,
                users,
            };
            self.disturb_total("multiply-add", &total, Some(lost));
            return z;
        }
        let product = self.disturbed_product(product, x, y);
        self.disturbed_sum("multiply-add", b.fadd(product, addend), [product, addend])
    }

    fn disturb_operation(&self, operation: Operation, users: &[Value]) -> Option<Value> {
        let (b, z) = (&self.b, self.current);
        precision(z.ty())?;
        let (x, y) = (z.operand(0), || z.operand(1));
        Some(match operation {
            Operation::Add | Operation::Subtract => {
                let (name, y) =
                    if operation == Operation::Add { ("add", y()) } else { ("subtract", b.fneg(y())) };
                match running_total(z) {
                    Some(phi) => {
                        let term = if phi == x { y } else { x };
                        self.disturb_total(
                            name,
                            &Total { phi, readers: phi.users(), term, sum: z, users },
                            None,
                        );
                        return None;
                    }
                    None => self.disturbed_sum(name, z, [x, y]),
                }
            }
            Operation::Multiply => self.disturbed_product(z, x, y()),
            Operation::Divide => {
                let moved =
                    self.moved("divide", z, &[x, y()], self.is_not_zero(self.product_error(z, y(), x)));
                self.with_underflow("divide", moved, || b.and(self.is_not_zero(x), self.is_finite(y())))
            }
            // A `float` that meets a magic `double` is rounded on purpose when it is narrowed again.
            Operation::Narrow if precision(x.ty()).is_some() => {
                let is_inexact = self.differs(b.resize_real(z, x.ty().scalar()), x);
                let is_inexact = b.and(is_inexact, b.not(self.may_be_magic(self.exact(z))));
                self.with_underflow("narrow", self.moved("narrow", z, &[], is_inexact), || is_inexact)
            }
            Operation::FromInteger { signed } if x.ty().int_bits()? as i32 > precision(z.ty())?.bits() => {
                let back = b.intrinsic(
                    if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" },
                    &[x.ty(), z.ty()],
                    &[z],
                );
                self.moved("convert", z, &[], b.not(b.equal(back, x)))
            }
            _ => return None,
        })
    }

    /// Holds for a number with few digits on either side of the point, as the operands and the results of
    /// `pow(10, 2)` and `cos(0)` have.
    fn is_simple(&self, x: Value) -> Value {
        let (b, bits) = (&self.b, precision(x.ty()).map_or(0, Precision::bits));
        let scaled = b.fmul(x, x.ty().real(2f64.powi(bits / 3)));
        let is_short = b.fcmp(LLVMRealOEQ, b.intrinsic("llvm.trunc", &[x.ty()], &[scaled]), scaled);
        b.and(is_short, b.fcmp(LLVMRealOLE, b.fabs(x), x.ty().real(2f64.powi(bits - 1))))
    }

    fn disturb_function(&self, MathFunction { model, name }: MathFunction) -> Option<Value> {
        let (b, z) = (&self.b, self.current);
        let numbers: Vec<_> =
            z.arguments().into_iter().filter(|argument| precision(argument.ty()).is_some()).collect();
        let &x = numbers.first()?;
        if z.ty().field_count() == 2
            && matches!(model, Model::Complex(_) | Model::ComplexDivide | Model::SinCos)
        {
            let with_part = |whole, index| {
                b.with_field(whole, self.of_function(name, b.field(z, index), &numbers), index)
            };
            return (z.ty().field(0) == x.ty()).then(|| (0..2).fold(z, with_part));
        }
        precision(z.ty())?;
        Some(match (model, &numbers[..]) {
            (Model::Real(_), _) if name == "sqrt" && x.ty() == z.ty() => {
                self.moved(name, z, &[x], self.is_not_zero(self.product_error(z, z, x)))
            }
            (Model::Fused | Model::MayFuse, &[x, y, addend]) => {
                let is_inexact = self.is_not_zero(self.product_error(x, y, b.fsub(z, addend)));
                let is_inexact = b.or(is_inexact, self.differs(self.product_error(x, y, z), b.fneg(addend)));
                self.moved(name, z, &numbers, b.and(is_inexact, b.not(self.is_trick([addend; 2]))))
            }
            (Model::Rescaled(_) | Model::ReciprocalRoot, _) => self.of_function(name, z, &numbers),
            (Model::Real(_) | Model::Complex(_) | Model::ComplexDivide | Model::Argument, _) => {
                let moved = self.of_function(name, z, &numbers);
                let can_underflow =
                    x.ty() == z.ty() && (name.starts_with("exp") || ["pow", "erfc"].contains(&name));
                if can_underflow {
                    self.with_underflow(name, moved, || b.and(self.is_not_zero(x), self.is_finite(x)))
                } else {
                    moved
                }
            }
            _ => return None,
        })
    }

    fn of_function(&self, name: &str, z: Value, arguments: &[Value]) -> Value {
        let alike = arguments.iter().filter(|argument| argument.ty().lanes() == z.ty().lanes());
        let is_exact =
            alike.fold(self.is_simple(z), |all, &argument| self.b.and(all, self.is_simple(argument)));
        self.moved(name, z, arguments, self.b.not(is_exact))
    }
}

/// Gives the phi that carries a sum round its loop.
fn running_total(sum: Value) -> Option<Value> {
    let candidates = match Operation::of(sum) {
        Some(Operation::Add) => vec![sum.operand(0), sum.operand(1)],
        Some(Operation::Subtract) => vec![sum.operand(0)],
        _ if sum.calls("llvm.fmuladd*") => vec![sum.operand(2)],
        _ => return None,
    };
    let is_read_once = |phi: Value| sum.operands().iter().filter(|&&operand| operand == phi).count() == 1;
    candidates.into_iter().find(|&phi| phi.is(LLVMPHI) && phi.operands().contains(&sum) && is_read_once(phi))
}

/// Whether a sum is compared with one of its own terms, to see if the other still counts. Iterations end that way.
fn tests_absorption(sum: Value) -> bool {
    if !matches!(Operation::of(sum), Some(Operation::Add | Operation::Subtract))
        && !sum.calls("llvm.fmuladd*")
    {
        return false;
    }
    let is_term = |side: Value| sum.operands().into_iter().any(|term| same(term, side));
    let is_resize = |user: &Value| matches!(Operation::of(*user), Some(Operation::Narrow | Operation::Widen));
    let users =
        sum.users().into_iter().flat_map(|user| if is_resize(&user) { user.users() } else { vec![user] });
    users
        .filter(|&user| matches!(Operation::of(user), Some(Operation::Compare(_))))
        .any(|comparison| is_term(comparison.operand(0)) || is_term(comparison.operand(1)))
}
