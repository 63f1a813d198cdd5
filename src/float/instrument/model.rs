//! Recognises mathematical functions by name, as calls to libm or as intrinsics.

use super::operation::{CONSTRAINED, Operation};
use crate::float::abi::{Math, Rounding};
use crate::llvm::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    /// The runtime evaluates it precisely.
    Evaluated(Math),
    Complex(Math),
    ComplexDivide,
    SinCos,
    Absolute,
    CopySign,
    Extreme {
        largest: bool,
    },
    /// `x * y + z`, rounded once.
    Fused,
    /// `x * y + z`, rounded once if the target has FMA.
    MayFuse,
    Whole(Rounding),
    Remainder,
    /// The first argument times a power of two.
    Scaled,
    /// The first argument plus an exact amount.
    Shifted,
    /// `carg` is `atan2` with its arguments the other way round.
    Argument,
}

impl Model {
    /// The model, and the name of the function in its `double` version.
    pub fn named(name: &str) -> Option<(Self, &str)> {
        if let Some(intrinsic) = name.strip_prefix(CONSTRAINED).or(name.strip_prefix("llvm.")) {
            return Self::of_base(intrinsic.split('.').next()?);
        }
        let name = name.strip_prefix("__").and_then(|name| name.strip_suffix("_finite")).unwrap_or(name);
        let name = name.strip_suffix("_r").filter(|name| name.starts_with("lgamma")).unwrap_or(name);
        Self::of_base(name)
            .or_else(|| Self::of_base(name.strip_suffix(['f', 'l'])?))
            .filter(|found| found.0 != Self::MayFuse)
    }

    fn of_base(name: &str) -> Option<(Self, &str)> {
        let model = match name {
            "fabs" => Self::Absolute,
            "copysign" => Self::CopySign,
            "fmax" | "maxnum" | "maximum" | "maximumnum" => Self::Extreme { largest: true },
            "fmin" | "minnum" | "minimum" | "minimumnum" => Self::Extreme { largest: false },
            "fma" => Self::Fused,
            "fmuladd" => return Some((Self::MayFuse, "multiply-add")),
            "floor" => Self::Whole(Rounding::Down),
            "ceil" => Self::Whole(Rounding::Up),
            "trunc" => Self::Whole(Rounding::TowardZero),
            "round" | "lround" | "llround" => Self::Whole(Rounding::HalfAway),
            "rint" | "lrint" | "llrint" | "nearbyint" | "roundeven" => Self::Whole(Rounding::HalfEven),
            "fmod" | "remainder" | "remquo" | "drem" => Self::Remainder,
            "ldexp" | "scalbn" | "scalbln" | "frexp" => Self::Scaled,
            "modf" | "nextafter" | "nexttoward" | "canonicalize" => Self::Shifted,
            "sincos" => Self::SinCos,
            "powi" => Self::Evaluated(Math::Pow),
            "cabs" => Self::Evaluated(Math::Hypot),
            "carg" => Self::Argument,
            "__divsc3" | "__divdc3" | "__divxc3" => return Some((Self::ComplexDivide, "divide")),
            _ => match *Math::ALL.iter().find(|function| function.name() == name)? {
                function if function >= Math::Cexp => Self::Complex(function),
                function => Self::Evaluated(function),
            },
        };
        Some((model, name))
    }

    /// How many numbers it takes and gives, in each lane.
    pub fn arity(self) -> (usize, usize) {
        match self {
            Self::Evaluated(function) if (Math::Pow..=Math::Yn).contains(&function) => (2, 1),
            Self::Complex(Math::Cpow) | Self::ComplexDivide => (4, 2),
            Self::Complex(_) => (2, 2),
            Self::SinCos | Self::Whole(_) => (1, 0),
            Self::CopySign | Self::Extreme { .. } | Self::Remainder | Self::Argument => (2, 1),
            Self::Fused | Self::MayFuse => (3, 1),
            Self::Evaluated(_) | Self::Absolute | Self::Scaled | Self::Shifted => (1, 1),
        }
    }
}

pub fn is_multiply_add(name: &str) -> bool {
    Model::named(name).is_some_and(|found| matches!(found.0, Model::Fused | Model::MayFuse))
}

/// Whether an instruction works on numbers, as opposed to moving them.
pub fn computes(instruction: Value) -> bool {
    Operation::of(instruction).is_some()
        || instruction.callee_name().is_some_and(|name| Model::named(&name).is_some())
}
