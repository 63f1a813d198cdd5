//! Recognises floating-point operations, also in the form that `-frounding-math` gives them.

use super::number::precision;
use crate::float::abi::Rounding;
use crate::llvm::effects::{CONSTRAINED, MathFunction, Model};
use crate::llvm::{Opcode::*, RealPredicate, RealPredicate::*, Value};

/// An operation is what a floating-point instruction, or its constrained intrinsic, computes.
#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    Widen,
    Narrow,
    FromInteger { signed: bool },
    ToInteger,
    Compare(RealPredicate),
}

#[rustfmt::skip]
const PREDICATES: [(&str, RealPredicate); 12] = [
    ("oeq", LLVMRealOEQ), ("ogt", LLVMRealOGT), ("oge", LLVMRealOGE), ("olt", LLVMRealOLT),
    ("ole", LLVMRealOLE), ("one", LLVMRealONE), ("ueq", LLVMRealUEQ), ("ugt", LLVMRealUGT),
    ("uge", LLVMRealUGE), ("ult", LLVMRealULT), ("ule", LLVMRealULE), ("une", LLVMRealUNE),
];

impl Operation {
    pub fn of(instruction: Value) -> Option<Self> {
        Some(match instruction.opcode()? {
            LLVMFAdd => Self::Add,
            LLVMFSub => Self::Subtract,
            LLVMFMul => Self::Multiply,
            LLVMFDiv => Self::Divide,
            LLVMFRem => Self::Remainder,
            LLVMFNeg => Self::Negate,
            LLVMFPExt => Self::Widen,
            LLVMFPTrunc => Self::Narrow,
            LLVMSIToFP => Self::FromInteger { signed: true },
            LLVMUIToFP => Self::FromInteger { signed: false },
            LLVMFPToSI | LLVMFPToUI => Self::ToInteger,
            LLVMFCmp => Self::Compare(instruction.real_predicate()),
            _ if instruction.calls("llvm.fptosi.sat.* llvm.fptoui.sat.*") => Self::ToInteger,
            _ => return Self::constrained(instruction),
        })
    }

    fn constrained(call: Value) -> Option<Self> {
        Some(match call.callee_name()?.strip_prefix(CONSTRAINED)?.split('.').next()? {
            "fadd" => Self::Add,
            "fsub" => Self::Subtract,
            "fmul" => Self::Multiply,
            "fdiv" => Self::Divide,
            "frem" => Self::Remainder,
            "fpext" => Self::Widen,
            "fptrunc" => Self::Narrow,
            "sitofp" => Self::FromInteger { signed: true },
            "uitofp" => Self::FromInteger { signed: false },
            "fptosi" | "fptoui" => Self::ToInteger,
            "fcmp" | "fcmps" => {
                let name = call.operand(2).metadata_text();
                Self::Compare(
                    PREDICATES.iter().find(|known| known.0 == name).map_or(LLVMRealORD, |known| known.1),
                )
            }
            _ => return None,
        })
    }

    /// Whether the operation neither rounds nor decides anything.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Negate | Self::Widen)
    }
}

pub fn is_math_call(instruction: Value) -> bool {
    instruction.callee_name().is_some_and(|name| MathFunction::named(&name).is_some())
}

/// Says how a function whose model is [`Model::Whole`] rounds.
pub fn rounding_of(name: &str) -> Rounding {
    match name {
        "floor" => Rounding::Down,
        "ceil" => Rounding::Up,
        "trunc" => Rounding::TowardZero,
        "round" | "lround" | "llround" => Rounding::HalfAway,
        _ => Rounding::HalfEven,
    }
}

/// Recognises a call that rounds to a whole number, and gives the function's name.
pub fn rounding_call(call: Value) -> Option<String> {
    let symbol = call.callee_name().filter(|_| !call.callee().is_defined() && !call.is_forced_tail_call())?;
    let function = MathFunction::named(&symbol).filter(|function| function.model == Model::Whole)?;
    precision(call.arguments().first()?.ty())?;
    (precision(call.ty()).is_some() || call.ty().int_bits().is_some()).then(|| function.name.into())
}
