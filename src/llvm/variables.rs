//! The source's variables and their types, from debug information.
//!
//! The C API has few getters for these, so some parts are read as operands of their nodes.

use super::debug::{file_of, function_of, path_of};
use super::{Context, Value, list, text};
use llvm_sys::{LLVMDbgRecordKind, core::*, debuginfo::*, prelude::*};
use std::path::PathBuf;

/// A variable is a local or a global of the source, as debug information describes it.
pub struct Variable {
    /// Its stack slot, its global, or a pointer that is passed to its function.
    pub storage: Value,
    pub name: String,
    /// Empty for a global.
    pub function: String,
    pub file: PathBuf,
    pub line: u32,
    pub ty: DebugType,
}

/// A tag says what sort of type or member a [`DebugType`] is.
#[derive(Clone, Copy, PartialEq)]
pub enum Tag {
    Base,
    Enumeration,
    Pointer,
    Reference,
    Array,
    Record,
    Union,
    Member,
    Parent,
    Constant,
    /// A typedef, or a qualifier other than `const`.
    Alias,
    Other,
}

/// This is a type of the source, or a member of one.
#[derive(Clone, Copy, PartialEq)]
pub struct DebugType(Value);

fn raw(node: Value) -> LLVMMetadataRef {
    ffi!(LLVMValueAsMetadata(node.0))
}

impl DebugType {
    pub fn tag(self) -> Tag {
        match ffi!(LLVMGetDINodeTag(raw(self.0))) {
            0x24 => Tag::Base,
            0x04 => Tag::Enumeration,
            0x0f => Tag::Pointer,
            0x10 | 0x42 => Tag::Reference,
            0x01 => Tag::Array,
            0x02 | 0x13 => Tag::Record,
            0x17 => Tag::Union,
            0x0d if ffi!(LLVMDITypeGetFlags(raw(self.0))) & LLVMDIFlagStaticMember == 0 => Tag::Member,
            0x1c => Tag::Parent,
            0x26 => Tag::Constant,
            0x16 | 0x35 | 0x37 | 0x47 => Tag::Alias,
            _ => Tag::Other,
        }
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMDITypeGetName(raw(self.0), &mut length));
        text(start, length)
    }

    /// In bytes; 0 if it is not known, and for an alias.
    pub fn size(self) -> u64 {
        ffi!(LLVMDITypeGetSizeInBits(raw(self.0))) / 8
    }

    /// `None` for a bit-field and a virtual parent.
    pub fn offset(self) -> Option<u64> {
        let is_plain = ffi!(LLVMDITypeGetFlags(raw(self.0))) & (LLVMDIFlagBitField | LLVMDIFlagVirtual) == 0;
        is_plain.then(|| ffi!(LLVMDITypeGetOffsetInBits(raw(self.0))) / 8)
    }

    pub fn file(self) -> PathBuf {
        file_of(raw(self.0))
    }

    pub fn line(self) -> u32 {
        ffi!(LLVMDITypeGetLine(raw(self.0)))
    }

    /// What it names, qualifies, holds or points to. `None` stands for `void`.
    pub fn inner(self) -> Option<Self> {
        (!matches!(self.tag(), Tag::Base | Tag::Other))
            .then(|| Value::present(self.0.operand(5).0).map(Self))?
    }

    /// Without typedefs and qualifiers.
    pub fn bare(self) -> Option<Self> {
        if matches!(self.tag(), Tag::Alias | Tag::Constant) { self.inner()?.bare() } else { Some(self) }
    }

    /// A record's fields and parents.
    pub fn members(self) -> Vec<Self> {
        let all = Value::present(self.0.operand(6).0).map(Value::operands).unwrap_or_default();
        all.into_iter().map(Self).filter(|member| matches!(member.tag(), Tag::Member | Tag::Parent)).collect()
    }
}

fn describe(context: Context, storage: Value, variable: LLVMMetadataRef) -> Option<Variable> {
    use LLVMMetadataKind::*;
    let (node, scope) =
        (Value(ffi!(LLVMMetadataAsValue(context.0, variable))), ffi!(LLVMDIVariableGetScope(variable)));
    let is_local = !scope.is_null()
        && matches!(
            ffi!(LLVMGetMetadataKind(scope)),
            LLVMDISubprogramMetadataKind
                | LLVMDILexicalBlockMetadataKind
                | LLVMDILexicalBlockFileMetadataKind
        );
    Some(Variable {
        storage,
        name: Value::present(node.operand(1).0)?.metadata_text(),
        function: if is_local { function_of(context.0, scope) } else { String::new() },
        file: path_of(ffi!(LLVMDIVariableGetFile(variable))),
        line: ffi!(LLVMDIVariableGetLine(variable)),
        ty: DebugType(Value::present(node.operand(3).0)?),
    })
}

impl Value {
    /// A function's named parameters and locals.
    pub fn locals(self) -> Vec<Variable> {
        let declared = |record| {
            let is_declaration =
                matches!(ffi!(LLVMDbgRecordGetKind(record)), LLVMDbgRecordKind::LLVMDbgRecordDeclare);
            let storage =
                is_declaration.then(|| Self::present(ffi!(LLVMDbgVariableRecordGetValue(record, 0))))??;
            describe(self.ty().context(), storage, ffi!(LLVMDbgVariableRecordGetVariable(record)))
        };
        let records =
            |instruction: Self| list(ffi!(LLVMGetFirstDbgRecord(instruction.0)), LLVMGetNextDbgRecord);
        self.instructions().into_iter().flat_map(records).filter_map(declared).collect()
    }

    /// What a global is in the source.
    pub fn variable(self) -> Option<Variable> {
        let mut count = 0;
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let expression = (0..count as u32)
            .map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)))
            .find(|&node| {
                matches!(
                    ffi!(LLVMGetMetadataKind(node)),
                    LLVMMetadataKind::LLVMDIGlobalVariableExpressionMetadataKind
                )
            });
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        describe(self.ty().context(), self, ffi!(LLVMDIGlobalVariableExpressionGetVariable(expression?)))
    }
}
