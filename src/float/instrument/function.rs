//! Visits the instructions of one function, and hands each to its rule.

use super::carriers::{self, may_be_struct};
use super::emitter::{Emitter, StackSpace};
use super::number::{Number, Parts, holds_numbers, precision};
use super::operation::{Operation, is_math_call, rounding_call, rounding_of};
use super::shapes::{self, Shapes};
use super::unit::Unit;
use super::vectorising::Vectorising;
use super::{forms, hooks, prepare, purpose, rust};
use crate::float::abi::Rounding;
use crate::float::choices::Tricks;
use crate::llvm::{Block, Builder, Opcode::*, Position, Value, flow};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

pub fn instrument(unit: &Unit, function: Value) {
    if function.has_attribute(Position::Function, "naked") {
        return;
    }
    ["memory", "speculatable"].iter().for_each(|promise| function.remove_attribute(promise));
    let order = flow::order(function);
    let loops = flow::loops(&order);
    let instructions: Vec<Value> = order.iter().flat_map(|block| block.instructions()).collect();
    let is_packed = |&(index, _): &(usize, Value)| {
        unit.mailboxes.contains_key(&function) || may_be_struct(function, Position::Parameter(index))
    };
    let packed: Vec<_> =
        function.parameters().into_iter().enumerate().filter(is_packed).map(|(_, value)| value).collect();
    let has_fma = prepare::has_feature(function, "+fma");
    let mut emitter = Emitter {
        unit,
        context: unit.module.context,
        b: Builder::new(unit.module),
        function,
        has_fma,
        current: instructions[0],
        visited: HashSet::new(),
        shadows: HashMap::new(),
        factors: RefCell::default(),
        shadow_pointers: HashMap::new(),
        open_pointer_phis: Vec::new(),
        operand_space: StackSpace::default(),
        frame: StackSpace::default(),
        shapes: match unit.options.tricks {
            Tricks::Auto => shapes::find(&order, &loops, unit.options.traced),
            Tricks::Paper => Shapes { edits: shapes::find(&order, &loops, false).edits, ..Shapes::default() },
            Tricks::Off => Shapes::default(),
        },
        marked: marked_as_trick(&order),
        cancellations: instructions
            .iter()
            .copied()
            .filter(|&sum| forms::cancels(sum) && loops.iter().all(|body| !body.contains(&sum.block())))
            .collect(),
        purposes: purpose::classify(&order, &loops),
        carriers: carriers::find(&instructions, &packed),
        vectorising: if unit.options.tunes_loops() && has_fma {
            Vectorising::of(&loops)
        } else {
            Vectorising::default()
        },
    };
    // This keeps the SLP vectoriser, which takes quadratic time, off a long chain of calls. It would also
    // keep a variadic function from saving its reals.
    let is_variadic = instructions.iter().any(|call| call.calls("llvm.va_start*"));
    if emitter.shapes.is_crowded && unit.options.traced && !is_variadic {
        function.add_attribute(Position::Function, "noimplicitfloat", 0);
    }
    for &instruction in instructions.iter().filter(|&&instruction| rust::names_formatter(instruction)) {
        emitter.current = instruction;
        emitter.watch_formatting();
    }
    if unit.options.arithmetic.is_disturbed() {
        emitter.disturb(&instructions);
    } else {
        emitter.run(&instructions);
    }
    let is_return =
        |last: &Value| last.is(LLVMRet) && !last.previous().is_some_and(Value::is_forced_tail_call);
    let returns: Vec<_> = instructions.iter().copied().filter(is_return).collect();
    emitter.bracket_test(&returns);
    if unit.entries_from_python.contains(&function) {
        emitter.bracket_for_python(&returns);
    }
    emitter.remove_replaced();
}

/// The instructions between `errflow_trick_begin()` and `errflow_trick_end()`.
fn marked_as_trick(order: &[Block]) -> HashSet<Value> {
    let (mut marked, mut depth_at) = (HashSet::new(), HashMap::new());
    for block in order {
        let mut depth: u32 = depth_at.get(block).copied().unwrap_or(0);
        for instruction in block.instructions() {
            match instruction.callee_name().as_deref() {
                Some("errflow_mark_trick_begin") => depth += 1,
                Some("errflow_mark_trick_end") => depth = depth.saturating_sub(1),
                _ if depth > 0 => drop(marked.insert(instruction)),
                _ => {}
            }
        }
        block.successors().into_iter().for_each(|next| _ = depth_at.entry(next).or_insert(depth));
    }
    marked
}

impl Emitter<'_> {
    /// Whether a value of this function gets a shadow.
    pub fn is_tracked(&self, value: Value) -> bool {
        holds_numbers(value.ty()) || self.carriers.contains(&value)
    }

    fn run(&mut self, instructions: &[Value]) {
        let returns = || instructions.iter().filter(|instruction| instruction.is(LLVMRet));
        let returns_shadow = returns().flat_map(|ret| ret.operands()).any(|value| self.is_tracked(value));
        let computes = |value: Value| Operation::of(value).is_some() || is_math_call(value);
        let phis: Vec<_> =
            instructions.iter().copied().filter(|&phi| phi.is(LLVMPHI) && self.is_tracked(phi)).collect();

        self.b.go_before(self.function.entry().start());
        self.receive_arguments(instructions.iter().any(|call| call.calls("llvm.va_start*")));
        for &instruction in instructions {
            self.current = instruction;
            self.visited.insert(instruction);
            let has_continuation =
                instruction.is(LLVMInvoke) || instruction.next().is_some() && !instruction.is(LLVMPHI);
            self.b.go_before(if has_continuation { instruction.continuation() } else { instruction });
            if instruction.is(LLVMRet) {
                self.send_result(instruction, returns_shadow);
            } else if !(self.marked.contains(&instruction) && computes(instruction)) {
                let constants = self.lend_constants(instruction, instructions);
                self.visit(instruction);
                constants.iter().for_each(|constant| _ = self.shadows.remove(constant));
            } else if instruction.callee_name().is_some_and(|name| name.contains(".fmuladd.")) {
                // A marked multiply-add gets no shadow, but must still be spelt out so that it does not fuse.
                self.visit(instruction);
                self.shadows.remove(&instruction);
            }
        }
        phis.into_iter().for_each(|phi| self.close_phi(phi));
        self.close_pointer_phis();
        self.close_counts();
        self.hide_flags(instructions);
    }

    fn close_phi(&self, phi: Value) {
        let Some(shadows) = self.shadows.get(&phi) else { return };
        // A switch may name one block twice, and must then give the same value.
        let mut from_block = HashMap::new();
        for (value, block) in phi.incoming() {
            self.b.go_before(block.terminator());
            let parts = from_block.entry(block).or_insert_with(|| self.parts(value));
            shadows.iter().zip(parts).for_each(|(shadow, part)| shadow.add_incoming(*part, block));
        }
    }

    /// Drops the marks of errflow.h, and the multiply-adds that were spelt out.
    fn remove_replaced(&self) {
        for instruction in self.function.instructions() {
            let name = instruction.callee_name().unwrap_or_default();
            let is_spelt_out = name.contains(".fmuladd.") && instruction.users().is_empty();
            if instruction.is(LLVMCall) && (name.starts_with("errflow_mark_") || is_spelt_out) {
                instruction.erase();
            }
        }
    }

    fn visit(&mut self, instruction: Value) {
        if let Some(operation) = Operation::of(instruction) {
            if let Some(result) = self.visit_operation(instruction, operation) {
                self.shadows.insert(instruction, result.parts());
                self.check_cancellation(result);
            }
            return;
        }
        if instruction.is(LLVMBitCast) {
            self.check_consumed(instruction);
        }
        match instruction.opcode() {
            Some(LLVMLoad) => self.visit_load(instruction),
            Some(LLVMStore) => self.visit_store(instruction),
            Some(LLVMAtomicRMW) => self.visit_atomic_update(instruction),
            Some(LLVMAtomicCmpXchg) => self.visit_atomic_exchange(instruction),
            Some(LLVMCall | LLVMInvoke) => self.visit_call(instruction),
            // A slot with a lifetime is cleared where that starts.
            Some(LLVMAlloca) if instruction.users().iter().any(|user| user.calls("llvm.lifetime*")) => {}
            Some(LLVMAlloca) => self.clear_stack_slot(instruction),
            _ if self.is_tracked(instruction) => {
                if let Some(parts) = self.edited(instruction).or_else(|| self.visit_move(instruction)) {
                    self.shadows.insert(instruction, parts);
                }
            }
            _ => {}
        }
    }

    fn visit_operation(&mut self, z: Value, operation: Operation) -> Option<Number> {
        let first = z.operand(0);
        if let Operation::FromInteger { signed } = operation {
            return self.convert_integer(z, first, signed);
        }
        let keeps_type = matches!(operation, Operation::ToInteger | Operation::Compare(_));
        if precision(first.ty()).is_none() || !keeps_type && precision(z.ty()).is_none() {
            self.blind("half or quadruple precision");
            return None;
        }
        let x = self.number(first);
        let y = |this: &Self| this.number(z.operand(1));
        Some(match operation {
            Operation::Add => self.add("add", z, x, y(self)),
            Operation::Subtract => self.subtract("subtract", z, x, y(self)),
            Operation::Multiply => self.multiply("multiply", z, x, y(self)),
            Operation::Divide => self.divide(z, x, y(self)),
            Operation::Remainder => self.remainder("fmod", z, x, y(self)),
            Operation::Negate => self.negate(z, x),
            Operation::Widen => self.widen(z, x),
            Operation::Narrow => self.narrow(z, x),
            Operation::Compare(predicate) => {
                self.check_comparison(predicate, first, z.operand(1));
                return None;
            }
            Operation::ToInteger | Operation::FromInteger { .. } => {
                self.check_conversion("convert", Rounding::TowardZero, first);
                return None;
            }
        })
    }

    /// Instructions that only move bits do the same to each part of the shadow.
    fn visit_move(&mut self, result: Value) -> Option<Parts> {
        let (b, opcode) = (&self.b, result.opcode()?);
        let operand = |index| result.operand(index);
        let each = |rule: &dyn Fn(Value) -> Value| self.parts(operand(0)).into_iter().map(rule).collect();
        let pairs = |rule: &dyn Fn(Value, Value) -> Value| {
            self.parts(operand(0)).into_iter().zip(self.parts(operand(1))).map(|(x, y)| rule(x, y)).collect()
        };
        let parts: Parts = match opcode {
            LLVMPHI => self.part_types(result.ty()).into_iter().map(|ty| b.phi(ty)).collect(),
            LLVMSelect => self.choose_parts(operand(0), &self.parts(operand(1)), &self.parts(operand(2))),
            LLVMFreeze => self.parts(operand(0)),
            LLVMBitCast if self.is_tracked(operand(0)) => self.reinterpret(result, operand(0)),
            LLVMExtractValue => {
                self.parts(operand(0))[self.field_range(operand(0).ty(), &result.indices())?].to_vec()
            }
            LLVMInsertValue => {
                let mut parts = self.parts(operand(0));
                parts.splice(self.field_range(result.ty(), &result.indices())?, self.parts(operand(1)));
                parts
            }
            LLVMExtractElement => each(&|part| b.lane(part, operand(1))),
            LLVMInsertElement => pairs(&|vector, lane| b.with_lane(vector, lane, operand(2))),
            LLVMShuffleVector => pairs(&|x, y| b.shuffle_like(result, x, y)),
            LLVMTrunc | LLVMZExt => each(&|part| b.cast(opcode, part, result.ty())),
            LLVMShl | LLVMLShr | LLVMAnd => each(&|part| b.binary(opcode, part, operand(1))),
            LLVMOr => pairs(&|x, y| b.or(x, y)),
            _ => return None,
        };
        (parts.len() == self.part_types(result.ty()).len()).then_some(parts)
    }

    fn visit_call(&mut self, call: Value) {
        let name = call.callee_name().unwrap_or_default();
        if prepare::is_fence(call) {
            if let Some(parts) = self.shadows.get(&call.operand(0)).cloned() {
                self.shadows.insert(call, parts);
            }
        } else if let Some(operation) = rounding_call(call) {
            self.check_conversion(&operation, rounding_of(&operation), call.operand(0));
        } else if self.visit_math(call, &name) || self.visit_lanewise(call, &name) || self.visit_swap(call) {
        } else if let Some(rule) = hooks::rule_for(call, self.unit.uses_python) {
            self.hook_call(&rule);
        } else if call.callee().is_assembly() {
            self.visit_assembly(call);
        } else {
            let resume = self.b.go_before(call);
            let may_report = !name.starts_with("llvm.") && !call.is_forced_tail_call();
            let callee = Some(call.callee()).filter(|callee| callee.is_function());
            let earlier = if may_report { self.enter_header(callee) } else { None };
            self.check_output(call, &name);
            self.check_call_out(call);
            self.b.go_before(resume);
            self.leave_header(earlier);
            if !name.starts_with("llvm.") && !name.starts_with("errflow_mark_") {
                self.visit_plain_call(call);
                self.check_handed_over(call, &name);
                self.follow_libm_pointer(call);
            } else if holds_numbers(call.ty()) {
                self.blind(format!("the intrinsic {name}"));
            }
            if !call.is_forced_tail_call() {
                self.apply_effects(call, &name);
            }
        }
    }
}
