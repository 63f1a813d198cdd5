//! Looks a function up by its name, and reads its signature from canonical types.

use super::{children, is_scope, text, with_unit};
use crate::failure::{Failure, Result};
use crate::syntax::signature::{Base, Declaration, Form, Indirection, Parameter, Place, Signature, Value};
use clang_sys::*;
use std::ffi::OsStr;
use std::path::Path;
use std::ptr::null_mut;

/// Every declaration of a function in a file and its headers. The name may have namespaces before it.
/// A file that does not compile is an error, since clang takes a type that it does not know for `int`.
pub fn declarations(file: &Path, flags: &[impl AsRef<OsStr>], name: &str) -> Result<Vec<Declaration>> {
    with_unit(file, flags, |unit| {
        let mut found = Vec::new();
        search(ffi!(clang_getTranslationUnitCursor(unit)), name.trim_start_matches(':'), &mut found);
        first_error(unit).map_or(Ok(found), |error| Err(Failure::subject(error)))
    })?
}

pub(super) fn first_error(unit: CXTranslationUnit) -> Option<String> {
    (0..ffi!(clang_getNumDiagnostics(unit))).find_map(|index| {
        let diagnostic = ffi!(clang_getDiagnostic(unit, index));
        let is_error = ffi!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error;
        let message = text(ffi!(clang_formatDiagnostic(diagnostic, clang_defaultDiagnosticDisplayOptions())));
        ffi!(clang_disposeDiagnostic(diagnostic));
        is_error.then_some(message)
    })
}

fn search(scope: CXCursor, name: &str, found: &mut Vec<Declaration>) {
    for cursor in children(scope) {
        let form = match cursor.kind {
            CXCursor_FunctionDecl if ffi!(clang_Cursor_isVariadic(cursor)) != 0 => Form::Variadic,
            CXCursor_FunctionDecl => Form::Plain,
            CXCursor_FunctionTemplate => Form::Template,
            CXCursor_CXXMethod => Form::Member,
            _ if is_scope(cursor) => {
                search(cursor, name, found);
                continue;
            }
            _ => continue,
        };
        if is_called(cursor, name) {
            let has_body = ffi!(clang_isCursorDefinition(cursor)) != 0;
            found.push(Declaration { form, has_body, signature: signature(cursor) });
        }
    }
}

/// Whether the cursor has this name. Scopes between those that the name spells out are passed over.
fn is_called(mut cursor: CXCursor, name: &str) -> bool {
    let spelling = |cursor| text(ffi!(clang_getCursorSpelling(cursor)));
    let mut parts = name.rsplit("::").peekable();
    if parts.peek() != Some(&&*spelling(cursor)) {
        return false;
    }
    while ffi!(clang_isDeclaration(cursor.kind)) != 0 {
        parts.next_if_eq(&spelling(cursor).as_str());
        cursor = ffi!(clang_getCursorSemanticParent(cursor));
    }
    parts.peek().is_none()
}

fn signature(function: CXCursor) -> Signature {
    let parameter = |index| {
        let cursor = ffi!(clang_Cursor_getArgument(function, index as u32));
        let (name, ty) = (text(ffi!(clang_getCursorSpelling(cursor))), ffi!(clang_getCursorType(cursor)));
        // In the function's canonical type, an array has become the pointer that is passed.
        let passed =
            ffi!(clang_getArgType(clang_getCanonicalType(clang_getCursorType(function)), index as u32));
        let is_array = ffi!(clang_getArrayElementType(clang_getCanonicalType(ty))).kind != CXType_Invalid;
        let ty = if is_array { passed } else { ty };
        Parameter { name, written: text(ffi!(clang_getTypeSpelling(ty))), value: value(ty) }
    };
    let (mut file, mut line, mut column, location) =
        (null_mut(), 0, 0, ffi!(clang_getCursorLocation(function)));
    ffi!(clang_getExpansionLocation(location, &mut file, &mut line, &mut column, null_mut()));
    Signature {
        result: value(ffi!(clang_getCursorResultType(function))),
        parameters: (0..ffi!(clang_Cursor_getNumArguments(function))).map(parameter).collect(),
        place: Place { file: text(ffi!(clang_getFileName(file))), line: line.max(1), column: column.max(1) },
    }
}

fn value(ty: CXType) -> Value {
    let outer = ffi!(clang_getCanonicalType(ty));
    let indirection = match outer.kind {
        CXType_Pointer => Indirection::Pointer,
        CXType_LValueReference | CXType_RValueReference => Indirection::Reference,
        _ => Indirection::None,
    };
    let inner = if indirection == Indirection::None { outer } else { ffi!(clang_getPointeeType(outer)) };
    let base = match inner.kind {
        CXType_Void => Base::Void,
        CXType_Char_S | CXType_Char_U => Base::Char,
        CXType_Bool..=CXType_Int128 | CXType_Enum => Base::Integer,
        CXType_Float | CXType_Double | CXType_LongDouble => Base::Real,
        CXType_Record if ffi!(clang_Type_getNumTemplateArguments(inner)) < 0 => Base::Composite,
        CXType_Complex | CXType_Float128 | CXType_Float16 | CXType_Vector => Base::Composite,
        _ => Base::Opaque,
    };
    let is_const = ffi!(clang_isConstQualifiedType(inner)) != 0;
    let canonical = text(ffi!(clang_getTypeSpelling(clang_getUnqualifiedType(outer))));
    Value { base, indirection, is_const, canonical }
}
