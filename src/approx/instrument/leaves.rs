//! The numbers and pointers within a value, which may be a vector or a struct. Each has a shadow.

use crate::approx::abi::Kind;
use crate::llvm::{Builder, Module, Opcode::*, Type, TypeKind::*, Value};

/// A larger value is not followed.
const MOST: usize = 64;

/// A leaf is one scalar within a value, which may be a vector or a struct.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub kind: Kind,
    pub offset: u64,
    /// In bytes. An integer that holds a small struct may be shorter than its kind.
    pub size: u64,
}

pub fn kind_of(ty: Type) -> Kind {
    match (ty.kind(), ty.int_bits()) {
        (LLVMFloatTypeKind, _) => Kind::F32,
        (LLVMDoubleTypeKind, _) => Kind::F64,
        (LLVMX86_FP80TypeKind, _) => Kind::F80,
        (LLVMPointerTypeKind, _) if ty.is_plain_pointer() => Kind::Pointer,
        (LLVMIntegerTypeKind, Some(1)) => Kind::Truth,
        (LLVMIntegerTypeKind, Some(8)) => Kind::I8,
        (LLVMIntegerTypeKind, Some(16)) => Kind::I16,
        (LLVMIntegerTypeKind, Some(32)) => Kind::I32,
        (LLVMIntegerTypeKind, Some(..=64)) => Kind::I64,
        _ => Kind::None,
    }
}

pub fn count(ty: Type) -> usize {
    match ty.kind() {
        LLVMVoidTypeKind => 0,
        LLVMArrayTypeKind => count(ty.field(0)).saturating_mul(ty.field_count() as usize),
        LLVMStructTypeKind => (0..ty.field_count()).map(|index| count(ty.field(index))).sum(),
        _ => ty.lanes().unwrap_or(1) as usize,
    }
}

pub fn is_followed(ty: Type) -> bool {
    (1..=MOST).contains(&count(ty)) && ty.contains(&|part| kind_of(part.scalar()).is_number())
}

pub fn of(module: &Module, ty: Type) -> Vec<Leaf> {
    if count(ty) > MOST || count(ty) == 0 {
        return Vec::new();
    }
    if ty.field_count() > 0 {
        let field = |index| {
            let start = module.offset_of(ty, index);
            of(module, ty.field(index))
                .into_iter()
                .map(move |leaf| Leaf { offset: start + leaf.offset, ..leaf })
        };
        return (0..ty.field_count()).flat_map(field).collect();
    }
    let kind = kind_of(ty.scalar());
    let size = ty.int_bits().map_or(kind.size() as u64, |bits| bits.div_ceil(8).into());
    (0..count(ty) as u64).map(|lane| Leaf { kind, offset: lane * size, size }).collect()
}

pub fn values(builder: &Builder, value: Value) -> Vec<Value> {
    match value.ty().field_count() {
        _ if !(1..=MOST).contains(&count(value.ty())) => Vec::new(),
        0 => builder.lanes(value),
        fields => (0..fields).flat_map(|index| values(builder, builder.field(value, index))).collect(),
    }
}

/// The position of the first leaf at a path of fields.
pub fn position(ty: Type, path: &[u32]) -> usize {
    let Some((&first, rest)) = path.split_first() else { return 0 };
    (0..first).map(|index| count(ty.field(index))).sum::<usize>() + position(ty.field(first), rest)
}

/// A leaf's value as [`Kind`] says that it is held.
pub fn word(builder: &Builder, value: Value) -> Value {
    let context = value.ty().context();
    match kind_of(value.ty()) {
        Kind::None => context.int(64).zero(),
        Kind::Pointer => builder.cast(LLVMPtrToInt, value, context.int(64)),
        Kind::Truth => builder.resize_integer(value, 64),
        kind if kind.is_real() => {
            builder.bitcast(builder.resize_real(value, context.double()), context.int(64))
        }
        _ => builder.cast(LLVMSExt, value, context.int(64)),
    }
}
