//! The comparisons, conversions and divisions at which error is checked. A cheap test inline decides whether the runtime must look.

use super::emitter::Emitter;
use super::number::{Number, precision};
use super::operation::Operation;
use crate::float::abi::{Check, Precision, Rounding, Verdict, relation};
use crate::float::site::Kind;
use crate::llvm::{Opcode::*, RealPredicate, RealPredicate::*, Value};

/// Errors count slightly larger inline, so that a precise value right on a boundary is seen.
const MARGIN: f64 = 1.0 + 1.0 / 4096.0;

pub fn replace_in(users: &[Value], old: Value, new: Value) {
    for user in users {
        let operands = user.operands().into_iter().enumerate();
        operands.filter(|&(_, operand)| operand == old).for_each(|(index, _)| user.set_operand(index, new));
    }
}

/// A question names an entry point, and the arguments that come before its numbers.
struct Question<'a> {
    name: &'a str,
    check: Check,
    site: Value,
    /// Each is below 256.
    details: &'a [u32],
}

impl Emitter<'_> {
    /// Asks the runtime about each lane of `operands`, if `suspect` holds for any. Gives what it answers in each
    /// lane, or else `usual`.
    fn when_suspect(&self, suspect: Value, question: Question, operands: &[Number], usual: Value) -> Value {
        let (Question { name, check, site, details }, b) = (question, &self.b);
        let vectorises = self.may_ask_in_loop(operands);
        let fork = b.fork(suspect, !vectorises);
        let answers = if vectorises {
            let packed = details.iter().rev().fold(0, |all, detail| all << 8 | detail);
            vec![self.ask_in_loop(check, site, packed, operands)]
        } else {
            let lanes: Vec<_> = operands.iter().map(|&operand| self.lanes(operand)).collect();
            let earlier = self.enter_header(None);
            let ask = |lane: usize| {
                let packed = self.operands(&Vec::from_iter(lanes.iter().map(|operand| operand[lane])));
                let details = details.iter().map(|&detail| self.word(detail));
                self.runtime(name, &Vec::from_iter([site].into_iter().chain(details).chain([packed])))
            };
            let answers = (0..lanes[0].len()).map(ask).collect();
            self.leave_header(earlier);
            answers
        };
        b.join(fork, &[b.gather(suspect.ty(), &answers)], &[usual])[0]
    }

    /// Lets the program go on with `new` in place of the instruction being visited. `users` are its own.
    pub fn hand_on(&self, users: &[Value], new: Value) {
        replace_in(users, self.current, new);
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
        let (users, site) = (self.current.users(), self.site(Kind::Branch, symbol));
        self.reach_decision(site);
        let (b, numbers) = (&self.b, [x, y].map(|value| self.number(value)));
        let native = b.fsub(self.widened(x), self.widened(y));
        let error = b.fsub(self.error(numbers[0]), self.error(numbers[1]));
        // The runtime also asks whether a precise value rounds to the other side, which takes half the distance.
        let tests_equality = matches!(symbol, "==" | "!=");
        let error = b.fmul(error, error.ty().real(if tests_equality { 2.0 * MARGIN } else { MARGIN }));
        let suspect = if tests_equality {
            b.fcmp(LLVMRealOGT, b.fabs(error), b.fabs(native))
        } else {
            b.xor(self.current, b.fcmp(predicate, b.fadd(native, error), native.ty().zero()))
        };
        let purpose = self.purposes[&self.current] as u32;
        let question =
            Question { name: "compare", check: Check::Compare, site, details: &[relations, purpose] };
        let numbers = [x, y].map(|value| self.as_written(value));
        let no = suspect.ty().with_scalar(self.context.int(32)).zero();
        let is_steered = b.resize_integer(self.when_suspect(suspect, question, &numbers, no), 1);
        self.hand_on(&users, b.xor(self.current, is_steered));
    }

    /// Checks the instruction being visited, which makes a whole number of `value`.
    pub fn check_conversion(&mut self, operation: &str, rounding: Rounding, value: Value) {
        if self.shadows.contains_key(&value) {
            let users = self.current.users();
            let excess = self.check_rounding(operation, rounding, self.as_written(value));
            self.steer_conversion(&users, excess);
        }
    }

    /// Adds what [`Self::check_rounding`] gave to the instruction being visited. `users` are its own.
    pub fn steer_conversion(&mut self, users: &[Value], excess: Value) {
        let (b, whole) = (&self.b, self.current);
        if precision(whole.ty()).is_none() {
            return self.hand_on(users, b.binary(LLVMAdd, whole, b.cast(LLVMFPToSI, excess, whole.ty())));
        }
        let added = b.resize_real(excess, whole.ty().scalar());
        let steered = b.fadd(whole, added);
        self.hand_on(users, steered);
        // A whole number may be too large to take up all of the excess. Nothing else gives it an error.
        let lost = b.fsub(added, b.fsub(steered, whole));
        let lost = b.select(b.fcmp(LLVMRealOEQ, added, added.ty().zero()), added.ty().zero(), lost);
        let shadow = self.with_error(steered, self.widened(lost)).parts();
        self.shadows.insert(steered, shadow);
    }

    /// Gives, as a `double` in each lane, what a steered run is to add to the whole number made of `x`.
    pub fn check_rounding(&mut self, operation: &str, rounding: Rounding, x: Number) -> Value {
        let site = self.site(Kind::Conversion, operation);
        self.reach_decision(site);
        let (b, native) = (&self.b, self.widened(x.native));
        let ty = native.ty();
        // Adding and removing this rounds to a whole number, on any CPU and without libm.
        let magic = ty.real(1.5 * 2f64.powi(precision(ty).map_or(0, Precision::bits) - 1));
        let mut distance = b.fabs(b.fsub(native, b.fsub(b.fadd(native, magic), magic)));
        if matches!(rounding, Rounding::HalfAway | Rounding::HalfEven) {
            distance = b.fsub(ty.real(0.5), distance);
        }
        let suspect = b.fcmp(LLVMRealUGT, b.fmul(b.fabs(self.error(x)), ty.real(MARGIN)), distance);
        let question = Question { name: "convert", check: Check::Convert, site, details: &[rounding as u32] };
        self.when_suspect(suspect, question, &[x], ty.with_scalar(self.context.double()).real(-0.0))
    }

    /// A formula whose leading terms cancel whole may have lost a term that was too small for the shadow too.
    pub fn check_cancellation(&self, z: Number) {
        if self.cancellations.contains(&self.current) {
            let is_zero = |value: Value| self.b.fcmp(LLVMRealOEQ, value, value.ty().zero());
            let had_size = self.b.not(is_zero(self.current.operand(0)));
            let fork =
                self.b.fork(self.b.and(self.b.and(is_zero(z.native), is_zero(z.shadow)), had_size), true);
            self.reach(self.site(Kind::Arithmetic, "subtract"), Verdict::Zero);
            self.b.join(fork, &[], &[]);
        }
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
        let (site, numbers) = (self.site(Kind::Arithmetic, operation), [z, operands[0], operands[1]]);
        let vectorises = operation == "divide" && self.may_ask_in_loop(&numbers);
        let fork =
            self.b.fork(if operation == "divide" { excess() } else { self.b.not(finite) }, !vectorises);
        if vectorises {
            self.ask_in_loop(Check::Quotient, site, 0, &numbers);
        } else {
            let precise = self.b.lanes(self.b.resize_real(precise(self), self.context.double()));
            let [zs, xs, ys] = numbers.map(|number| self.lanes(number));
            let earlier = self.enter_header(None);
            for (lane, &precise) in precise.iter().enumerate() {
                let packed = self.operands(&[zs[lane], xs[lane], ys[lane]]);
                self.runtime("birth", &[site, precise, packed]);
            }
            self.leave_header(earlier);
        }
        let afresh = self.b.select(finite, z.shadow, self.exact(z.native).shadow);
        Number { shadow: self.b.join(fork, &[afresh], &[z.shadow])[0], ..z }
    }
}
