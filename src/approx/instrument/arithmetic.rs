//! The shadows of arithmetic, comparisons and conversions, and of instructions that only move leaves.

use super::function::Visitor;
use super::leaves;
use crate::approx::abi::{Op, Sink};
use crate::llvm::{IntPredicate::*, Opcode, Opcode::*, RealPredicate::*, Value};

/// The operation, and whether its operands change places. The tape does not tell orders apart by NaN.
fn operation(instruction: Value, opcode: Opcode) -> Option<(Op, bool)> {
    let op = match opcode {
        LLVMICmp => {
            return Some(match instruction.int_predicate() {
                LLVMIntEQ => (Op::Equal, false),
                LLVMIntNE => (Op::Unequal, false),
                predicate @ (LLVMIntSLT | LLVMIntSGT) => (Op::Less, predicate == LLVMIntSGT),
                predicate @ (LLVMIntSLE | LLVMIntSGE) => (Op::LessOrEqual, predicate == LLVMIntSGE),
                predicate @ (LLVMIntULT | LLVMIntUGT) => (Op::UnsignedLess, predicate == LLVMIntUGT),
                predicate @ (LLVMIntULE | LLVMIntUGE) => (Op::UnsignedLessOrEqual, predicate == LLVMIntUGE),
            });
        }
        LLVMFCmp => match instruction.real_predicate() {
            LLVMRealOEQ | LLVMRealUEQ => Op::Equal,
            LLVMRealONE | LLVMRealUNE => Op::Unequal,
            LLVMRealOLT | LLVMRealULT => Op::Less,
            LLVMRealOLE | LLVMRealULE => Op::LessOrEqual,
            LLVMRealOGT | LLVMRealUGT => return Some((Op::Less, true)),
            LLVMRealOGE | LLVMRealUGE => return Some((Op::LessOrEqual, true)),
            _ => return None,
        },
        LLVMAdd | LLVMFAdd => Op::Add,
        LLVMSub | LLVMFSub => Op::Sub,
        LLVMMul | LLVMFMul => Op::Mul,
        LLVMSDiv | LLVMFDiv => Op::Div,
        LLVMSRem | LLVMFRem => Op::Rem,
        LLVMFNeg => Op::Neg,
        LLVMUDiv => Op::UnsignedDiv,
        LLVMURem => Op::UnsignedRem,
        LLVMAnd => Op::And,
        LLVMOr => Op::Or,
        LLVMXor => Op::Xor,
        LLVMShl => Op::ShiftLeft,
        LLVMAShr => Op::ShiftRight,
        LLVMLShr => Op::UnsignedShiftRight,
        LLVMSExt if instruction.operand(0).ty().int_bits() == Some(1) => return None,
        LLVMSExt | LLVMTrunc | LLVMFPExt | LLVMFPTrunc | LLVMSIToFP | LLVMFPToSI => Op::Convert,
        LLVMZExt | LLVMUIToFP | LLVMFPToUI => Op::UnsignedConvert,
        LLVMBitCast => Op::Reinterpret,
        _ => return None,
    };
    Some((op, false))
}

/// Whether each lane is of a kind that the tape has, and as wide.
fn is_plain(value: &Value) -> bool {
    let kind = leaves::kind_of(value.ty().scalar());
    kind.is_number()
        && value.ty().int_bits().is_none_or(|bits| bits == kind.bits())
        && leaves::is_followed(value.ty())
}

impl Visitor<'_, '_> {
    /// Gives the shadows of `result`, lane by lane. `detail` says which function of libm.
    pub fn operate(&self, op: Op, detail: usize, operands: &[Value], result: Value) -> Vec<Value> {
        let kind = |value: Value| leaves::kind_of(value.ty().scalar()) as u64;
        let code = op as u64
            | kind(result) << 8
            | kind(operands[0]) << 16
            | (operands.len() as u64) << 24
            | (detail as u64) << 32;
        let (first, last) = (self.parts(operands[0]), self.parts(operands[operands.len() - 1]));
        let lanes = first.into_iter().zip(last).zip(leaves::values(self.builder(), result));
        lanes
            .map(|((a, b), value)| {
                self.unit.hook("operate", &[self.unit.word(code), a.0, b.0, a.1, b.1, value])
            })
            .collect()
    }

    pub fn compute(&mut self, instruction: Value, opcode: Opcode) {
        let mut operands = instruction.operands();
        let context = self.unit.module.context;
        let as_vector = |value: Value| {
            self.builder().gather(value.ty().with_scalar(context.int(64)), &self.shadows_of(value))
        };
        let is_followed = leaves::is_followed(instruction.ty()) && leaves::is_followed(operands[0].ty());
        let shadows = match opcode {
            LLVMFreeze => self.shadows_of(operands[0]),
            LLVMExtractValue if leaves::is_followed(instruction.ty()) => {
                let first = leaves::position(operands[0].ty(), &instruction.indices());
                self.shadows_of(operands[0])[first..][..leaves::count(instruction.ty())].to_vec()
            }
            LLVMExtractValue => return,
            LLVMInsertValue if is_followed => {
                let (mut all, inserted) = (self.shadows_of(operands[0]), self.shadows_of(operands[1]));
                all[leaves::position(operands[0].ty(), &instruction.indices())..][..inserted.len()]
                    .copy_from_slice(&inserted);
                all
            }
            LLVMExtractElement if is_followed => {
                vec![self.builder().lane(as_vector(operands[0]), operands[1])]
            }
            LLVMInsertElement if is_followed => {
                let lane = self.shadows_of(operands[1])[0];
                self.builder().lanes(self.builder().with_lane(as_vector(operands[0]), lane, operands[2]))
            }
            LLVMShuffleVector if is_followed => {
                let [x, y] = [operands[0], operands[1]].map(as_vector);
                self.builder().lanes(self.builder().shuffle_like(instruction, x, y))
            }
            LLVMSelect => return self.select(instruction),
            _ => {
                let is_modelled = operands.iter().chain([&instruction]).all(is_plain)
                    && operands[0].ty().lanes() == instruction.ty().lanes();
                let Some((op, is_swapped)) = operation(instruction, opcode).filter(|_| is_modelled) else {
                    return self.call_unknown(instruction, &operands, None);
                };
                let only_branches = instruction.users().iter().all(|user| user.is(LLVMBr));
                let is_real = |value: Value| leaves::kind_of(value.ty().scalar()).is_real();
                if op == Op::Rem && is_real(instruction)
                    || is_real(operands[0]) && !is_real(instruction) && !only_branches
                {
                    operands.iter().for_each(|&operand| self.reach(instruction, Sink::Step, operand));
                }
                if is_swapped {
                    operands.reverse();
                }
                self.builder().go_before(instruction.continuation());
                self.operate(op, 0, &operands, instruction)
            }
        };
        self.shadows.insert(instruction, shadows);
    }

    fn select(&mut self, select: Value) {
        let condition = select.operand(0);
        if self.shadows.contains_key(&condition) {
            self.branch(select, condition, 0, Vec::new());
        }
        if leaves::is_followed(select.ty()) {
            let conditions = self.builder().lanes(condition).into_iter().cycle();
            let choices =
                self.shadows_of(select.operand(1)).into_iter().zip(self.shadows_of(select.operand(2)));
            let shadows = choices
                .zip(conditions)
                .map(|((then, otherwise), condition)| self.builder().select(condition, then, otherwise))
                .collect();
            self.shadows.insert(select, shadows);
        }
    }
}
