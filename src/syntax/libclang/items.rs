//! Reads a unit as [`Items`].

use super::functions::first_error;
use super::{DEEPEST, bytes_of, children, offset, text, with_unit};
use crate::failure::{Failure, Result};
use crate::syntax::items::{Core, Entity, Form, Identity, Item, Items, Shape, Span};
use clang_sys::*;
use std::collections::HashMap;
use std::ffi::{OsStr, c_void};
use std::{path::Path, ptr::null_mut, sync::Arc};

/// `name` says what to call each file. Code that does not compile is an error, since it would be left out.
pub fn parse_items(file: &Path, flags: &[impl AsRef<OsStr>], name: &dyn Fn(&str) -> String) -> Result<Items> {
    with_unit(file, flags, |unit| {
        let mut reader =
            Reader { name, files: HashMap::new(), shapes: HashMap::new(), entities: HashMap::new() };
        first_error(unit).map_or_else(|| Ok(reader.unit(unit)), |error| Err(Failure::subject(error)))
    })?
}

fn form_of(cursor: CXCursor) -> Form {
    match cursor.kind {
        CXCursor_FunctionDecl | CXCursor_CXXMethod | CXCursor_Constructor | CXCursor_Destructor => {
            Form::Function
        }
        CXCursor_FunctionTemplate | CXCursor_ConversionFunction => Form::Function,
        CXCursor_LambdaExpr => Form::Lambda,
        CXCursor_VarDecl => Form::Variable,
        CXCursor_ParmDecl => Form::Parameter,
        CXCursor_FieldDecl => Form::Field,
        CXCursor_TypedefDecl | CXCursor_TypeAliasDecl => Form::Alias,
        CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_ClassTemplate => Form::Record,
        CXCursor_UnionDecl => Form::Union,
        CXCursor_DeclStmt => Form::Declaration,
        CXCursor_ReturnStmt => Form::Return,
        CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt => Form::Loop,
        CXCursor_CXXForRangeStmt => Form::Each,
        CXCursor_IfStmt | CXCursor_SwitchStmt => Form::Branch,
        CXCursor_MemberRef => Form::Designator,
        CXCursor_DeclRefExpr => Form::Reference,
        CXCursor_MemberRefExpr => Form::Member,
        CXCursor_CallExpr if ffi!(clang_getCursorReferenced(cursor)).kind == CXCursor_Constructor => {
            Form::Construct
        }
        CXCursor_CallExpr => Form::Call,
        CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => Form::Binary,
        CXCursor_UnaryOperator => Form::Unary,
        CXCursor_ArraySubscriptExpr => Form::Subscript,
        CXCursor_ConditionalOperator => Form::Choice,
        CXCursor_CStyleCastExpr | CXCursor_CXXStaticCastExpr..=CXCursor_CXXFunctionalCastExpr => Form::Cast,
        CXCursor_CompoundLiteralExpr => Form::Cast,
        CXCursor_ParenExpr => Form::Wrapper,
        CXCursor_UnexposedExpr if children(cursor).len() < 2 => Form::Wrapper,
        CXCursor_CXXNewExpr => Form::New,
        CXCursor_CXXDeleteExpr => Form::Delete,
        CXCursor_UnaryExpr => Form::SizeOf,
        CXCursor_InitListExpr => Form::List,
        CXCursor_FloatingLiteral => Form::Real,
        CXCursor_StringLiteral => Form::Text,
        CXCursor_IntegerLiteral | CXCursor_GNUNullExpr | CXCursor_CXXNullPtrLiteralExpr => Form::Whole,
        CXCursor_AsmStmt => Form::Unknown,
        kind if ffi!(clang_isExpression(kind)) != 0 => Form::Unknown,
        _ => Form::Other,
    }
}

fn evaluate(literal: CXCursor) -> Option<f64> {
    let result = Some(ffi!(clang_Cursor_Evaluate(literal))).filter(|result| !result.is_null())?;
    let number = ffi!(clang_EvalResult_getAsDouble(result));
    ffi!(clang_EvalResult_dispose(result));
    Some(number)
}

fn is_instance(cursor: CXCursor) -> bool {
    ffi!(clang_Cursor_isNull(clang_getSpecializedCursorTemplate(cursor))) == 0
}

/// One of libclang's ways to turn a location into a file, a line, a column and an offset.
type Resolver = unsafe fn(CXSourceLocation, *mut CXFile, *mut u32, *mut u32, *mut u32);

struct Reader<'a> {
    name: &'a dyn Fn(&str) -> String,
    files: HashMap<CXFile, Arc<str>>,
    /// These two are kept by libclang's handles.
    shapes: HashMap<*mut c_void, Shape>,
    entities: HashMap<*const c_void, Arc<Entity>>,
}

impl Reader<'_> {
    fn unit(&mut self, unit: CXTranslationUnit) -> Items {
        let is_users = |location| ffi!(clang_Location_isInSystemHeader(location)) == 0;
        let mut items = Items::default();
        for cursor in children(ffi!(clang_getTranslationUnitCursor(unit))) {
            match cursor.kind {
                _ if !is_users(ffi!(clang_getCursorLocation(cursor))) => {}
                CXCursor_MacroExpansion => items.macro_uses.push(self.span(cursor)),
                CXCursor_MacroDefinition => items.macro_definitions.push(self.span(cursor)),
                _ => items.declarations.push(self.item(cursor, 0)),
            }
        }
        let skipped = ffi!(clang_getAllSkippedRanges(unit));
        for index in 0..ffi!((*skipped).count) as usize {
            let range = ffi!(*(*skipped).ranges.add(index));
            let (start, end) = (ffi!(clang_getRangeStart(range)), offset(ffi!(clang_getRangeEnd(range))));
            items
                .skipped
                .extend(is_users(start).then(|| Span { end, ..self.point(start, clang_getFileLocation) }));
        }
        ffi!(clang_disposeSourceRangeList(skipped));
        items
    }

    fn point(&mut self, location: CXSourceLocation, resolve: Resolver) -> Span {
        let (mut file, mut at) = (null_mut(), 0);
        ffi!(resolve(location, &mut file, null_mut(), null_mut(), &mut at));
        let name = self
            .files
            .entry(file)
            .or_insert_with(|| (self.name)(&text(ffi!(clang_getFileName(file)))).into());
        Span { file: Arc::clone(name), start: at as usize, end: at as usize }
    }

    fn span(&mut self, cursor: CXCursor) -> Span {
        let start = ffi!(clang_getRangeStart(clang_getCursorExtent(cursor)));
        self.point(start, clang_getFileLocation).with(bytes_of(cursor))
    }

    /// A template's instances stand where the template does, and so share its identity.
    fn identity(&mut self, cursor: CXCursor) -> Identity {
        let Span { file, start, .. } =
            self.point(ffi!(clang_getCursorLocation(cursor)), clang_getFileLocation);
        format!("{file}:{start}:{}", text(ffi!(clang_getCursorSpelling(cursor)))).into()
    }

    fn entity(&mut self, cursor: CXCursor) -> Option<Arc<Entity>> {
        if ffi!(clang_isDeclaration(cursor.kind)) == 0 {
            return None;
        } else if let Some(known) = self.entities.get(&cursor.data[0]) {
            return Some(Arc::clone(known));
        }
        let (ty, linkage) = (ffi!(clang_getCursorType(cursor)), ffi!(clang_getCursorLinkage(cursor)));
        let (is_function, is_in_instance) =
            (form_of(cursor) == Form::Function, is_instance(ffi!(clang_getCursorSemanticParent(cursor))));
        let has_symbol = is_function || cursor.kind == CXCursor_VarDecl && linkage != CXLinkage_NoLinkage;
        let template = ffi!(clang_getSpecializedCursorTemplate(cursor));
        let count = if is_function { ffi!(clang_getNumArgTypes(ty)) } else { 0 };
        let entity = Arc::new(Entity {
            identity: self.identity(cursor),
            symbol: has_symbol.then(|| text(ffi!(clang_getCursorUSR(cursor))).into()),
            is_function,
            is_external: linkage == CXLinkage_External,
            is_visible: ffi!(clang_getCursorVisibility(cursor)) != CXVisibility_Hidden,
            is_definition: ffi!(clang_isCursorDefinition(cursor)) != 0
                || !is_function && ffi!(clang_Cursor_getStorageClass(cursor)) != CX_SC_Extern,
            is_virtual: ffi!(clang_CXXMethod_isVirtual(cursor)) != 0,
            is_instance: template.kind == CXCursor_FunctionTemplate,
            is_in_instance,
            parameters: (0..count)
                .map(|index| self.shape(ffi!(clang_getArgType(ty, index as u32))))
                .collect(),
        });
        self.entities.insert(cursor.data[0], Arc::clone(&entity));
        Some(entity)
    }

    fn shape(&mut self, written: CXType) -> Shape {
        if let Some(known) = self.shapes.get(&written.data[0]) {
            return known.clone();
        }
        let (mut ty, mut shape) = (ffi!(clang_getCanonicalType(written)), Shape::default());
        loop {
            shape.is_const |= ffi!(clang_isConstQualifiedType(ty)) != 0;
            let is_reference = matches!(ty.kind, CXType_LValueReference | CXType_RValueReference);
            let inner = match ty.kind {
                _ if is_reference || ty.kind == CXType_Pointer => ffi!(clang_getPointeeType(ty)),
                _ => ffi!(clang_getArrayElementType(ty)),
            };
            if inner.kind == CXType_Invalid {
                break;
            }
            shape.is_pointer |= ty.kind == CXType_Pointer && !shape.is_indirect;
            shape.pointers = shape.pointers.saturating_add((ty.kind == CXType_Pointer).into());
            *if is_reference { &mut shape.is_reference } else { &mut shape.is_indirect } = true;
            ty = ffi!(clang_getCanonicalType(inner));
        }
        shape.core = match ty.kind {
            CXType_Double => Core::Double,
            CXType_Float | CXType_Unexposed => Core::Float,
            CXType_Void => Core::Void,
            CXType_Record => {
                let name = text(ffi!(clang_getTypeSpelling(ty))).replace("long double", "");
                let mut words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
                match name.contains('<') && !name.contains('(') && words.any(|word| word == "double") {
                    true => Core::Container,
                    false => Core::Record(self.identity(ffi!(clang_getTypeDeclaration(ty)))),
                }
            }
            _ => Core::Other,
        };
        self.shapes.insert(written.data[0], shape.clone());
        shape
    }

    fn item(&mut self, cursor: CXCursor, depth: usize) -> Item {
        let (mut form, location) = (form_of(cursor), ffi!(clang_getCursorLocation(cursor)));
        let name = text(match form {
            Form::Binary => {
                ffi!(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)))
            }
            Form::Unary => ffi!(clang_getUnaryOperatorKindSpelling(clang_getCursorUnaryOperatorKind(cursor))),
            _ => ffi!(clang_getCursorSpelling(cursor)),
        });
        let is_call = matches!(form, Form::Call | Form::Construct);
        let count = if is_call { ffi!(clang_Cursor_getNumArguments(cursor)) } else { 0 };
        let mut arguments: Vec<_> =
            (0..count).map(|at| ffi!(clang_Cursor_getArgument(cursor, at as u32))).collect();
        let mut inner = children(cursor);
        // Two cursors of one expression differ in their parents.
        inner.retain(|child| arguments.iter().all(|argument| argument.data[1] != child.data[1]));
        if depth >= DEEPEST {
            (form, inner, arguments) = (Form::Unknown, Vec::new(), Vec::new());
        }
        let ty = match form {
            Form::Function => ffi!(clang_getCursorResultType(cursor)),
            _ => ffi!(clang_getCursorType(cursor)),
        };
        let refers = matches!(form, Form::Reference | Form::Member | Form::Designator) || is_call;
        let mut line = 0;
        ffi!(clang_getExpansionLocation(location, null_mut(), &mut line, null_mut(), null_mut()));
        Item {
            form,
            name,
            span: self.span(cursor),
            name_at: offset(location),
            spelling: self.point(location, clang_getSpellingLocation),
            line,
            shape: self.shape(ty),
            number: (form == Form::Real).then(|| evaluate(cursor)).flatten(),
            entity: self.entity(if refers { ffi!(clang_getCursorReferenced(cursor)) } else { cursor }),
            children: inner.into_iter().map(|child| self.item(child, depth + 1)).collect(),
            arguments: arguments.into_iter().map(|child| self.item(child, depth + 1)).collect(),
        }
    }
}
