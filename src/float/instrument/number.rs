//! Which types have shadows, and a number together with its shadow.

use crate::float::abi::Precision;
use crate::llvm::{Type, TypeKind::*, Value};

/// Parts are the values that make up one value's shadow; `shadow.rs` lists them for each type.
pub type Parts = Vec<Value>;

/// Clang keeps larger aggregates in memory.
const MOST_FIELDS: u32 = 64;

/// Gives the precision of a number, or of the lanes of a vector.
pub fn precision(ty: Type) -> Option<Precision> {
    match ty.scalar().kind() {
        LLVMFloatTypeKind => Some(Precision::Single),
        LLVMDoubleTypeKind => Some(Precision::Double),
        LLVMX86_FP80TypeKind => Some(Precision::Extended),
        _ => None,
    }
}

pub fn holds_numbers(ty: Type) -> bool {
    ty.contains(&|ty| precision(ty).is_some())
}

/// Whether this is an integer, or a vector of them, with room for the bits of a number.
pub fn is_carrier(ty: Type) -> bool {
    ty.int_bits().is_some_and(|bits| bits % 8 == 0 && bits <= 128 && bits * ty.lanes().unwrap_or(1) >= 32)
}

/// The fields that have shadows.
pub fn fields(ty: Type) -> impl Iterator<Item = (u32, Type)> {
    (0..ty.field_count().min(MOST_FIELDS)).map(move |index| (index, ty.field(index)))
}

/// A number is a floating-point scalar or vector with its shadow.
#[derive(Clone, Copy)]
pub struct Number {
    pub native: Value,
    pub shadow: Value,
    /// The history and the origin of its error.
    pub provenance: Option<[Value; 2]>,
    pub digits: Option<Value>,
}

impl Number {
    pub fn new(native: Value, parts: &[Value]) -> Self {
        let is_traced = parts.get(1).is_some_and(|part| part.ty().int_bits() == Some(64));
        let digits = parts.get(1 + 2 * usize::from(is_traced)).copied();
        Self { native, shadow: parts[0], provenance: is_traced.then(|| [parts[1], parts[2]]), digits }
    }

    pub fn parts(self) -> Parts {
        [self.shadow].into_iter().chain(self.provenance.into_iter().flatten()).chain(self.digits).collect()
    }

    pub fn precision(self) -> Precision {
        precision(self.native.ty()).expect("a number has a floating-point type")
    }

    /// Whether the shadow is the precise value, and not a residual.
    pub fn is_wide(self) -> bool {
        self.precision() == Precision::Single
    }
}
