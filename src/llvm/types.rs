//! Types, and the constants that they have.

use super::{Context, TypeKind, TypeKind::*, Value};
use llvm_sys::{core::*, prelude::*};

/// This is a handle to a type of LLVM's IR.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

impl Type {
    pub fn kind(self) -> TypeKind {
        ffi!(LLVMGetTypeKind(self.0))
    }

    pub fn context(self) -> Context {
        Context(ffi!(LLVMGetTypeContext(self.0)))
    }

    /// `None` unless this is a vector.
    pub fn lanes(self) -> Option<u32> {
        (self.kind() == LLVMVectorTypeKind).then(|| ffi!(LLVMGetVectorSize(self.0)))
    }

    /// The type of a vector's lanes, or else the type itself.
    pub fn scalar(self) -> Self {
        if self.lanes().is_some() { Self(ffi!(LLVMGetElementType(self.0))) } else { self }
    }

    /// As many lanes of `scalar` as this type has.
    pub fn with_scalar(self, scalar: Self) -> Self {
        self.lanes().map_or(scalar, |lanes| scalar.vector(lanes))
    }

    pub fn vector(self, lanes: u32) -> Self {
        Self(ffi!(LLVMVectorType(self.0, lanes)))
    }

    /// The width of an integer, or of the lanes of a vector of integers.
    pub fn int_bits(self) -> Option<u32> {
        let scalar = self.scalar();
        (scalar.kind() == LLVMIntegerTypeKind).then(|| ffi!(LLVMGetIntTypeWidth(scalar.0)))
    }

    pub fn is_plain_pointer(self) -> bool {
        self == self.context().pointer()
    }

    /// How many fields a struct has, or elements an array; 0 for other types.
    pub fn field_count(self) -> u32 {
        match self.kind() {
            LLVMStructTypeKind => ffi!(LLVMCountStructElementTypes(self.0)),
            LLVMArrayTypeKind => ffi!(LLVMGetArrayLength2(self.0)).try_into().unwrap_or(u32::MAX),
            _ => 0,
        }
    }

    pub fn field(self, index: u32) -> Self {
        Self(match self.kind() {
            LLVMStructTypeKind => ffi!(LLVMStructGetTypeAtIndex(self.0, index)),
            _ => ffi!(LLVMGetElementType(self.0)),
        })
    }

    /// Whether this type, or one inside it, passes `test`.
    pub fn contains(self, test: &impl Fn(Self) -> bool) -> bool {
        let distinct = if self.kind() == LLVMArrayTypeKind { 1 } else { u32::MAX };
        test(self) || (0..self.field_count().min(distinct)).any(|index| self.field(index).contains(test))
    }

    pub fn array(self, length: u64) -> Self {
        Self(ffi!(LLVMArrayType2(self.0, length)))
    }

    /// A function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(ffi!(LLVMFunctionType(
            self.0,
            parameters.as_ptr().cast_mut().cast(),
            parameters.len() as u32,
            0
        )))
    }

    pub fn is_variadic(self) -> bool {
        ffi!(LLVMIsFunctionVarArg(self.0)) != 0
    }

    pub fn parameter_count(self) -> usize {
        ffi!(LLVMCountParamTypes(self.0)) as usize
    }

    pub fn result(self) -> Self {
        Self(ffi!(LLVMGetReturnType(self.0)))
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn real(self, number: f64) -> Value {
        self.splat(Value(ffi!(LLVMConstReal(self.scalar().0, number))))
    }

    /// The low bits of `number`.
    pub fn integer(self, number: impl Into<u128>) -> Value {
        let number = number.into();
        let words = [number as u64, (number >> 64) as u64];
        self.splat(Value(ffi!(LLVMConstIntOfArbitraryPrecision(self.scalar().0, 2, words.as_ptr()))))
    }

    fn splat(self, scalar: Value) -> Value {
        self.lanes().map_or(scalar, |lanes| Value::vector(&vec![scalar; lanes as usize]))
    }
}
