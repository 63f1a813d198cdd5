//! Where in the source an instruction or a function comes from.

use super::{Value, text};
use llvm_sys::{core::*, debuginfo::*, prelude::*};
use std::path::PathBuf;

/// A location is a position in the source, as debug information gives it.
pub struct Location {
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    pub function: String,
}

pub(super) fn file_of(scope: LLVMMetadataRef) -> PathBuf {
    path_of(ffi!(LLVMDIScopeGetFile(scope)))
}

pub(super) fn path_of(file: LLVMMetadataRef) -> PathBuf {
    if file.is_null() {
        return PathBuf::new();
    }
    let part = |get: unsafe extern "C" fn(LLVMMetadataRef, *mut u32) -> *const std::ffi::c_char| {
        let mut length = 0;
        let start = ffi!(get(file, &mut length));
        text(start, length as usize)
    };
    PathBuf::from(part(LLVMDIFileGetDirectory)).join(part(LLVMDIFileGetFilename))
}

/// The C API has no getters for a scope's parent and name, which are its operands 1 and 2.
pub(super) fn function_of(context: LLVMContextRef, mut scope: LLVMMetadataRef) -> String {
    loop {
        let node = Value(ffi!(LLVMMetadataAsValue(context, scope)));
        if matches!(ffi!(LLVMGetMetadataKind(scope)), LLVMMetadataKind::LLVMDISubprogramMetadataKind) {
            return Value::present(node.operand(2).0).map(Value::metadata_text).unwrap_or_default();
        }
        scope = ffi!(LLVMValueAsMetadata(node.operand(1).0));
    }
}

impl Value {
    /// An instruction's place, and then the calls that it was inlined through.
    pub fn locations(self) -> impl Iterator<Item = Location> {
        let context = self.ty().context().0;
        super::list(ffi!(LLVMInstructionGetDebugLoc(self.0)), LLVMDILocationGetInlinedAt).map(
            move |location| {
                let scope = ffi!(LLVMDILocationGetScope(location));
                Location {
                    file: file_of(scope),
                    line: ffi!(LLVMDILocationGetLine(location)),
                    column: ffi!(LLVMDILocationGetColumn(location)),
                    function: function_of(context, scope),
                }
            },
        )
    }

    /// Where a function is defined, and what the source calls it.
    pub fn definition(self) -> Option<Location> {
        let subprogram = ffi!(LLVMGetSubprogram(self.0));
        (!subprogram.is_null()).then(|| Location {
            file: file_of(subprogram),
            line: ffi!(LLVMDISubprogramGetLine(subprogram)),
            column: 0,
            function: function_of(self.ty().context().0, subprogram),
        })
    }

    /// The file that defines a function.
    pub fn source_file(self) -> Option<PathBuf> {
        let subprogram = ffi!(LLVMGetSubprogram(self.0));
        (!subprogram.is_null()).then(|| file_of(subprogram))
    }
}
