//! Parses a file with libclang, which is loaded when it is first needed.

// libclang's constants have C's names.
#![allow(non_upper_case_globals)]

use super::{Class, Field, Kind, Node, Tree, Type, Width};
use crate::failure::{Failure, Result};
use crate::toolchain::{Clang, package_help};
use clang_sys::*;
use std::collections::HashMap;
use std::ffi::{CStr, CString, OsStr, OsString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Once};
use std::{ops::Range, path::Path};

/// Deeper code is generated, and is left out so that no walk overflows a stack.
const DEEPEST: usize = 300;

macro_rules! ffi {
    ($call:expr) => {
        // SAFETY: the library is loaded in this thread, and cursors and types do not outlive their unit.
        unsafe { $call }
    };
}

mod functions;
mod items;

pub use functions::declarations;
pub use items::parse_items;

/// Has the libclang that conda installs with clang take the place of the system's, unless the user has chosen one.
///
/// # Safety
///
/// The process must have only one thread, since `clang-sys` can be told only through the environment.
pub unsafe fn prefer_clangs_own() {
    let library = Clang::library("libclang.so.13");
    if library.is_absolute() && std::env::var_os("LIBCLANG_PATH").is_none() {
        // SAFETY: no other thread can read the environment.
        unsafe { std::env::set_var("LIBCLANG_PATH", library) };
    }
}

fn load() -> Result<()> {
    static LIBRARY: LazyLock<Option<Arc<SharedLibrary>>> =
        LazyLock::new(|| load_manually().ok().map(Arc::new));
    set_library(LIBRARY.clone());
    if LIBRARY.is_none() || !clang_getCursorBinaryOperatorKind::is_loaded() {
        return Err(Failure::subject("libclang 17 or later is not installed")
            .help(package_help("libclang1-22", "libclang13=22") + "; or set LIBCLANG_PATH"));
    }
    // The first index registers LLVM's targets, and two threads doing that can tie the list into a loop.
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| ffi!(clang_disposeIndex(clang_createIndex(0, 0))));
    Ok(())
}

/// Loads libclang, and gives its version.
pub fn check_parser() -> Result<String> {
    load().map(|()| text(ffi!(clang_getClangVersion())))
}

/// Reads the user's code in a file and its headers. What does not compile is left out.
pub fn parse(file: &Path, flags: &[impl AsRef<OsStr>]) -> Result<Tree> {
    parse_part(file, flags, &|_| true)
}

/// Reads only what is in the files that are `wanted`, which is asked once about each that holds anything.
pub fn parse_part(file: &Path, flags: &[impl AsRef<OsStr>], wanted: &dyn Fn(&str) -> bool) -> Result<Tree> {
    with_unit(file, flags, |unit| Reader::default().tree(ffi!(clang_getTranslationUnitCursor(unit)), wanted))
}

/// libclang hides the body of each OpenMP directive, and so must take them for comments.
pub fn without_openmp(mut flags: Vec<OsString>) -> Vec<OsString> {
    let count = flags.len();
    flags.retain(|flag| !flag.as_encoded_bytes().starts_with(b"-fopenmp"));
    flags.extend((flags.len() < count).then(|| "-D_OPENMP=202011".into()));
    flags
}

fn with_unit<T>(
    file: &Path,
    flags: &[impl AsRef<OsStr>],
    read: impl FnOnce(CXTranslationUnit) -> T,
) -> Result<T> {
    load()?;
    let cannot = || Failure::subject(format!("libclang cannot read {}", file.display()));
    let name = CString::new(file.as_os_str().as_bytes()).map_err(|_| cannot())?;
    // The compiler's path leads to its own configuration, and so to its headers.
    let clang = Clang::find()?.path;
    let flags = [clang.as_os_str()]
        .into_iter()
        .chain(flags.iter().map(AsRef::as_ref))
        .map(OsStr::as_bytes)
        .chain(["-ferror-limit=0", "-Wno-everything"].map(str::as_bytes));
    let flags: Vec<_> = flags.filter_map(|flag| CString::new(flag).ok()).collect();
    let pointers: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
    let (index, count) = (ffi!(clang_createIndex(0, 0)), pointers.len() as i32);
    let options = CXTranslationUnit_KeepGoing | CXTranslationUnit_DetailedPreprocessingRecord;
    let (name, flags) = (name.as_ptr(), pointers.as_ptr());
    let mut unit = null_mut();
    ffi!(clang_parseTranslationUnit2FullArgv(index, name, flags, count, null_mut(), 0, options, &mut unit));
    let result = (!unit.is_null()).then(|| read(unit)).inspect(|_| ffi!(clang_disposeTranslationUnit(unit)));
    ffi!(clang_disposeIndex(index));
    result.ok_or_else(cannot)
}

fn text(string: CXString) -> String {
    let bytes = ffi!(clang_getCString(string));
    let text =
        if bytes.is_null() { String::new() } else { ffi!(CStr::from_ptr(bytes)).to_string_lossy().into() };
    ffi!(clang_disposeString(string));
    text
}

fn children(cursor: CXCursor) -> Vec<CXCursor> {
    extern "C" fn collect(child: CXCursor, _: CXCursor, list: CXClientData) -> CXChildVisitResult {
        // SAFETY: it is the list below, which nothing else uses during the visit.
        unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(child);
        CXChildVisit_Continue
    }
    let mut list = Vec::new();
    ffi!(clang_visitChildren(cursor, collect, (&raw mut list).cast()));
    list
}

/// Whether the cursor holds declarations, as a namespace, a class or `extern "C"` does.
fn is_scope(cursor: CXCursor) -> bool {
    let is_class = matches!(cursor.kind, CXCursor_StructDecl | CXCursor_ClassDecl | CXCursor_ClassTemplate);
    is_class || matches!(cursor.kind, CXCursor_Namespace | CXCursor_LinkageSpec | CXCursor_UnexposedDecl)
}

fn offset(location: CXSourceLocation) -> usize {
    let mut offset = 0;
    ffi!(clang_getFileLocation(location, null_mut(), null_mut(), null_mut(), &mut offset));
    offset as usize
}

fn bytes_of(cursor: CXCursor) -> Range<usize> {
    let extent = ffi!(clang_getCursorExtent(cursor));
    offset(ffi!(clang_getRangeStart(extent)))..offset(ffi!(clang_getRangeEnd(extent)))
}

fn keyword(cursor: CXCursor) -> Option<&'static str> {
    Some(match cursor.kind {
        CXCursor_IfStmt => "if",
        CXCursor_ForStmt => "for",
        CXCursor_CXXForRangeStmt => "each",
        CXCursor_WhileStmt => "while",
        CXCursor_DoStmt => "do",
        CXCursor_SwitchStmt => "switch",
        CXCursor_CaseStmt | CXCursor_DefaultStmt => "case",
        CXCursor_LabelStmt => "label",
        CXCursor_ReturnStmt => "return",
        CXCursor_BreakStmt => "break",
        CXCursor_ContinueStmt => "continue",
        CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => "goto",
        CXCursor_CXXTryStmt => "try",
        CXCursor_CXXCatchStmt => "catch",
        CXCursor_NullStmt => ";",
        _ => return None,
    })
}

fn kind_of(cursor: CXCursor) -> Kind {
    let refers_to = || ffi!(clang_getCursorReferenced(cursor)).kind;
    match cursor.kind {
        CXCursor_FunctionDecl | CXCursor_CXXMethod | CXCursor_Constructor | CXCursor_Destructor => {
            Kind::Function
        }
        CXCursor_FunctionTemplate | CXCursor_ConversionFunction => Kind::Function,
        CXCursor_VarDecl if ffi!(clang_Cursor_hasVarDeclGlobalStorage(cursor)) == 0 => Kind::Local,
        CXCursor_VarDecl | CXCursor_EnumConstantDecl => Kind::Static,
        CXCursor_CallExpr if refers_to() != CXCursor_Constructor => Kind::Call,
        CXCursor_BinaryOperator => Kind::Binary,
        CXCursor_CompoundAssignOperator => Kind::Compound,
        CXCursor_UnaryOperator => match ffi!(clang_getCursorUnaryOperatorKind(cursor)) {
            CXUnaryOperator_PostInc | CXUnaryOperator_PostDec => Kind::Postfix,
            _ => Kind::Prefix,
        },
        CXCursor_CStyleCastExpr | CXCursor_CXXStaticCastExpr | CXCursor_CXXReinterpretCastExpr => Kind::Cast,
        CXCursor_CXXFunctionalCastExpr => Kind::Cast,
        CXCursor_UnexposedExpr => Kind::Implicit,
        CXCursor_ParenExpr => Kind::Parentheses,
        CXCursor_UnaryExpr => Kind::SizeOf,
        CXCursor_MemberRefExpr => Kind::Member,
        CXCursor_ArraySubscriptExpr => Kind::Subscript,
        CXCursor_DeclRefExpr if [CXCursor_VarDecl, CXCursor_ParmDecl].contains(&refers_to()) => {
            Kind::Reference
        }
        CXCursor_IntegerLiteral | CXCursor_FloatingLiteral | CXCursor_CharacterLiteral => Kind::Literal,
        CXCursor_ConditionalOperator => Kind::Choice,
        CXCursor_LambdaExpr => Kind::Lambda,
        CXCursor_InitListExpr => Kind::List,
        CXCursor_CompoundStmt => Kind::Block,
        CXCursor_DeclStmt => Kind::Declaration,
        CXCursor_ParmDecl => Kind::Parameter,
        CXCursor_FieldDecl => Kind::Field,
        _ if keyword(cursor).is_some() => Kind::Statement,
        _ => Kind::Other,
    }
}

/// What a type's typedefs say of its width, such as `uint64_t` for `unsigned long`.
fn named_width(mut ty: CXType) -> Option<Width> {
    loop {
        let declaration = ffi!(clang_getTypeDeclaration(ty));
        let name = text(ffi!(clang_getTypeSpelling(ty)));
        let is_one_of = |names: &[&str]| names.iter().any(|known| name.ends_with(known));
        if is_one_of(&["size_t", "intptr_t", "ptrdiff_t"]) {
            return Some(Width::Pointer);
        } else if is_one_of(&["64_t", "intmax_t"]) {
            return Some(Width::Fixed);
        } else if is_one_of(&["time_t"]) {
            return Some(Width::Time);
        } else if is_one_of(&["wchar_t"]) {
            return Some(Width::WideChar);
        } else if ![CXCursor_TypedefDecl, CXCursor_TypeAliasDecl].contains(&declaration.kind) {
            return None;
        }
        ty = ffi!(clang_getTypedefDeclUnderlyingType(declaration));
    }
}

#[derive(Default)]
struct Reader {
    files: HashMap<String, Arc<str>>,
    origins: HashMap<CXFile, Arc<str>>,
    /// The types seen so far, by libclang's handle and by whether fields were wanted.
    types: HashMap<(*mut c_void, bool), Arc<Type>>,
}

impl Reader {
    fn tree(&mut self, scope: CXCursor, wanted: &dyn Fn(&str) -> bool) -> Tree {
        let (mut tree, mut answers) = (Tree { declarations: Vec::new(), macros: Vec::new() }, HashMap::new());
        for (origin, cursor) in self.outermost(scope, None) {
            if !*answers.entry(Arc::clone(&origin)).or_insert_with(|| wanted(&origin)) {
                continue;
            } else if cursor.kind == CXCursor_MacroExpansion {
                tree.macros.push((origin, bytes_of(cursor)));
            } else {
                tree.declarations.push(self.node(cursor, 0));
            }
        }
        tree
    }

    /// The user's code that nothing of its own file encloses, with that file. A header may be included
    /// within a scope of another file, the `enclosing` one.
    fn outermost(&mut self, scope: CXCursor, enclosing: Option<&Arc<str>>) -> Vec<(Arc<str>, CXCursor)> {
        let is_users_code = |cursor: &CXCursor| {
            (cursor.kind == CXCursor_MacroExpansion || ffi!(clang_isPreprocessing(cursor.kind)) == 0)
                && ffi!(clang_Location_isInSystemHeader(clang_getCursorLocation(*cursor))) == 0
        };
        let mut found = Vec::new();
        for cursor in children(scope).into_iter().filter(is_users_code) {
            let origin = self.origin(ffi!(clang_getRangeStart(clang_getCursorExtent(cursor))));
            let is_included = || enclosing != Some(&origin) && ffi!(clang_isDeclaration(cursor.kind)) != 0;
            found.extend((enclosing.is_none() || is_included()).then(|| (Arc::clone(&origin), cursor)));
            if is_scope(cursor) {
                found.extend(self.outermost(cursor, Some(&origin)));
            }
        }
        found
    }

    fn origin(&mut self, location: CXSourceLocation) -> Arc<str> {
        let mut file = null_mut();
        ffi!(clang_getFileLocation(location, &mut file, null_mut(), null_mut(), null_mut()));
        Arc::clone(self.origins.entry(file).or_insert_with(|| text(ffi!(clang_getFileName(file))).into()))
    }

    fn place(&mut self, location: CXSourceLocation) -> (Arc<str>, u32) {
        let (mut file, mut line) = (CXString::default(), 0);
        ffi!(clang_getPresumedLocation(location, &mut file, &mut line, null_mut()));
        (Arc::clone(self.files.entry(text(file)).or_insert_with_key(|name| name.as_str().into())), line)
    }

    fn node(&mut self, cursor: CXCursor, depth: usize) -> Node {
        let (kind, start) = (kind_of(cursor), ffi!(clang_getRangeStart(clang_getCursorExtent(cursor))));
        let name = text(match kind {
            Kind::Binary | Kind::Compound => {
                ffi!(clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)))
            }
            Kind::Prefix | Kind::Postfix => {
                ffi!(clang_getUnaryOperatorKindSpelling(clang_getCursorUnaryOperatorKind(cursor)))
            }
            _ => ffi!(clang_getCursorSpelling(cursor)),
        });
        let inner = if depth < DEEPEST { children(cursor) } else { Vec::new() };
        let (file, line) = self.place(start);
        let variable = (kind == Kind::Reference).then(|| ffi!(clang_getCursorReferenced(cursor)));
        let is_local = |variable: &CXCursor| ffi!(clang_getCursorLinkage(*variable)) == CXLinkage_NoLinkage;
        Node {
            kind,
            name: keyword(cursor).map_or(name, String::from),
            origin: self.origin(start),
            range: bytes_of(cursor),
            declared_at: variable.filter(is_local).map(|variable| bytes_of(variable).start),
            file,
            line,
            ty: self.ty(ffi!(clang_getCursorType(cursor)), true),
            measured: if kind == Kind::SizeOf { self.measured(cursor, &inner) } else { None },
            children: inner.into_iter().map(|child| self.node(child, depth + 1)).collect(),
        }
    }

    /// libclang shows only the names within a type, so `sizeof(T *)` is told from `sizeof(T)` by its value.
    fn measured(&mut self, size_of: CXCursor, inner: &[CXCursor]) -> Option<Arc<Type>> {
        let result = Some(ffi!(clang_Cursor_Evaluate(size_of))).filter(|result| !result.is_null())?;
        let size = ffi!(clang_EvalResult_getAsUnsigned(result));
        ffi!(clang_EvalResult_dispose(result));
        let named = inner.last().map(|&child| self.ty(ffi!(clang_getCursorType(child)), true));
        Some(named.filter(|ty| ty.size == size).unwrap_or_else(|| Arc::new(Type { size, ..Type::default() })))
    }

    fn ty(&mut self, ty: CXType, with_fields: bool) -> Arc<Type> {
        if ty.kind == CXType_Invalid {
            return Arc::default();
        } else if let Some(known) = self.types.get(&(ty.data[0], with_fields)) {
            return Arc::clone(known);
        }
        let plain = ffi!(clang_getCanonicalType(ty));
        let integer =
            |is_signed, width| Class::Integer { is_signed, width: named_width(ty).unwrap_or(width) };
        // The inner type as it was written keeps its typedefs.
        let inner = |of: unsafe fn(CXType) -> CXType| {
            Some(ffi!(of(ty))).filter(|inner| inner.kind != CXType_Invalid).unwrap_or(ffi!(of(plain)))
        };
        let (class, name) = match plain.kind {
            CXType_Char_S | CXType_Char_U => (Class::PlainChar, "char"),
            CXType_SChar => (integer(true, Width::Fixed), "signed char"),
            CXType_UChar => (integer(false, Width::Fixed), "unsigned char"),
            CXType_Short => (integer(true, Width::Fixed), "short"),
            CXType_UShort => (integer(false, Width::Fixed), "unsigned short"),
            CXType_Int => (integer(true, Width::Fixed), "int"),
            CXType_UInt => (integer(false, Width::Fixed), "unsigned int"),
            CXType_Long => (integer(true, Width::Long), "long"),
            CXType_ULong => (integer(false, Width::Long), "unsigned long"),
            CXType_LongLong => (integer(true, Width::Fixed), "long long"),
            CXType_ULongLong => (integer(false, Width::Fixed), "unsigned long long"),
            CXType_Bool => (Class::Other, "bool"),
            CXType_Float => (Class::Float, "float"),
            CXType_Double => (Class::Float, "double"),
            CXType_LongDouble => (Class::Float, "long double"),
            CXType_Pointer => (Class::Pointer(self.ty(inner(clang_getPointeeType), false)), ""),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                (Class::Array(self.ty(inner(clang_getArrayElementType), with_fields)), "")
            }
            CXType_Record if with_fields => (self.record(plain), ""),
            _ => (Class::Other, ""),
        };
        // Asking for the size of a template's unfinished types can crash libclang.
        let size =
            if matches!(class, Class::Other) { 0 } else { ffi!(clang_Type_getSizeOf(plain)).max(0) as u64 };
        let definition = || bytes_of(ffi!(clang_getCursorDefinition(clang_getTypeDeclaration(plain)))).start;
        let defined_at = (plain.kind == CXType_Record).then(definition);
        let is_const = ffi!(clang_isConstQualifiedType(plain)) != 0;
        let is_volatile = ffi!(clang_isVolatileQualifiedType(plain)) != 0;
        let written = (!name.is_empty()).then(|| text(ffi!(clang_getTypeSpelling(ty))));
        let alias =
            written.map(|it| it.replace("const ", "").replace("volatile ", "")).filter(|it| it != name);
        let described = Arc::new(Type { class, size, name, alias, is_const, is_volatile, defined_at });
        self.types.insert((ty.data[0], with_fields), Arc::clone(&described));
        described
    }

    fn record(&mut self, ty: CXType) -> Class {
        extern "C" fn collect(field: CXCursor, list: CXClientData) -> CXVisitorResult {
            // SAFETY: it is the list below, which nothing else uses during the visit.
            unsafe { &mut *list.cast::<Vec<CXCursor>>() }.push(field);
            CXVisit_Continue
        }
        let mut cursors: Vec<CXCursor> = Vec::new();
        ffi!(clang_Type_visitFields(ty, collect, (&raw mut cursors).cast()));
        let field = |cursor: CXCursor| {
            let (file, line) = self.place(ffi!(clang_getCursorLocation(cursor)));
            let ty = ffi!(clang_getCursorType(cursor));
            let offset = u64::try_from(ffi!(clang_Cursor_getOffsetOfField(cursor))).ok();
            let is_anonymous = ffi!(clang_Cursor_isAnonymousRecordDecl(clang_getTypeDeclaration(ty))) != 0;
            Field {
                name: if is_anonymous { String::new() } else { text(ffi!(clang_getCursorSpelling(cursor))) },
                range: bytes_of(cursor),
                offset: offset.unwrap_or(0),
                size: offset.map_or(0, |_| ffi!(clang_Type_getSizeOf(ty)).max(0) as u64),
                bits: ffi!(clang_getFieldDeclBitWidth(cursor)).try_into().ok(),
                file,
                line,
                ty: self.ty(ty, true),
            }
        };
        let is_union = ffi!(clang_getTypeDeclaration(ty)).kind == CXCursor_UnionDecl;
        Class::Record { is_union, fields: cursors.into_iter().map(field).collect() }
    }
}
