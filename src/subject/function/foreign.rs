//! Finds a function of scalars in Fortran or Rust, and writes the C function that stands for it.

use super::{Target, mentions, text_of};
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::{self, Library, Module, Tag, TypeKind::*};
use crate::subject::Program;
use crate::syntax::signature::{Base, Indirection, Parameter, Place, Signature, Value};
use crate::toolchain::Language;
use std::ffi::OsString;
use std::{fs, path::Path};

/// The Rust that is added to a file exports its function under this name.
const EXPORTED: &str = "errflow_foreign";

/// Each row has a type's name in C and in Rust.
const TYPES: [(&str, &str); 11] = [
    ("double", "f64"),
    ("float", "f32"),
    ("signed char", "i8"),
    ("short", "i16"),
    ("int", "i32"),
    ("long", "i64"),
    ("long", "isize"),
    ("unsigned short", "u16"),
    ("unsigned", "u32"),
    ("unsigned long", "u64"),
    ("unsigned long", "usize"),
];

/// This is one argument, with its type in C.
struct Scalar {
    name: String,
    ty: &'static str,
    is_by_address: bool,
}

/// This is a function as C must call it.
struct Function {
    symbol: String,
    result: &'static str,
    arguments: Vec<Scalar>,
    place: Place,
}

fn unsupported(name: &str) -> Failure {
    Failure::usage(format!("the signature of `{name}` is not supported"))
        .help("in Fortran and Rust, --function needs a function that takes scalars and gives one; write such a one around it")
}

/// `real(kind=8)` is such a name.
fn type_in_c(name: &str, bytes: u64) -> Option<&'static str> {
    let letter = [("real", 'f'), ("integer", 'i')].into_iter().find(|(start, _)| name.starts_with(start))?.1;
    TYPES.iter().find(|(_, rust)| *rust == format!("{letter}{}", 8 * bytes)).map(|(c, _)| *c)
}

fn described(function: llvm::Value) -> Option<Function> {
    let (locals, place, result) = (function.locals(), function.definition()?, function.signature().result());
    let argument = |parameter: llvm::Value| {
        let is_by_address = parameter.ty().is_plain_pointer();
        let storage =
            if is_by_address { parameter } else { parameter.users().into_iter().next()?.operands().pop()? };
        let variable =
            locals.iter().find(|variable| variable.storage == storage && variable.ty.tag() == Tag::Base)?;
        Some(Scalar {
            name: variable.name.clone(),
            ty: type_in_c(&variable.ty.name(), variable.ty.size())?,
            is_by_address,
        })
    };
    Some(Function {
        symbol: function.name(),
        result: match result.kind() {
            LLVMDoubleTypeKind => "double",
            LLVMFloatTypeKind => "float",
            _ => type_in_c("integer", u64::from(result.int_bits()?) / 8)?,
        },
        arguments: function.parameters().into_iter().map(argument).collect::<Option<_>>()?,
        place: Place { file: place.file.to_string_lossy().into(), line: place.line, column: 1 },
    })
}

/// Has flang compile each file that has the name once more, with its variables described.
fn in_fortran(build: &Program, name: &str) -> Result<Option<Function>> {
    let (name, units) = (name.to_lowercase(), build.fortran_units()?);
    for unit in units.iter().filter(|unit| text_of(build, &unit.path()).to_lowercase().contains(&name)) {
        let mut words = unit.command("-c", "-".as_ref());
        words.extend(["-emit-llvm", "-O0", "-g"].map(OsString::from));
        let module = Module::parse(Library::load()?, &build.tool(&words, unit.folder.as_ref())?)
            .map_err(Failure::subject)?;
        let is_it =
            |function: &llvm::Value| function.definition().is_some_and(|place| place.function == name);
        if let Some(function) = module.definitions().into_iter().find(is_it) {
            return described(function).map(Some).ok_or_else(|| unsupported(&name));
        }
    }
    Ok(None)
}

/// Also gives the Rust that exports it.
fn in_rust(text: &str, file: &Path, name: &str) -> Result<Option<(Function, String)>> {
    let pattern = format!(
        r"(?m)^(?:pub\S*\s+)?(?:const\s+)?fn\s+({})\b(?:\s*\(([^)]*)\)\s*->\s*(\w+))?",
        regex::escape(name)
    );
    let Some(found) = regex::Regex::new(&pattern).ok().and_then(|pattern| pattern.captures(text)) else {
        return Ok(None);
    };
    let in_c = |ty: &str| TYPES.iter().find(|(_, rust)| *rust == ty.trim()).map(|(c, _)| *c);
    let read = || {
        let (list, result, before) =
            (found.get(2)?.as_str(), found.get(3)?.as_str(), &text[..found.get(1)?.start()]);
        let argument = |part: &str| {
            let (pattern, ty) = part.split_once(':')?;
            Some(Scalar {
                name: pattern.split_whitespace().last()?.into(),
                ty: in_c(ty)?,
                is_by_address: false,
            })
        };
        let arguments: Vec<_> =
            list.split(',').filter(|part| !part.trim().is_empty()).map(argument).collect::<Option<_>>()?;
        let names = Vec::from_iter(arguments.iter().map(|argument| &*argument.name)).join(", ");
        let export = format!(
            "\n#[unsafe(no_mangle)]\npub extern \"C\" fn {EXPORTED}({list}) -> {result} {{ self::{name}({names}) }}\n"
        );
        let (line, column) =
            (before.split('\n').count() as u32, before.rsplit('\n').next()?.len() as u32 + 1);
        let place = Place { file: file.to_string_lossy().into(), line, column };
        Some((Function { symbol: EXPORTED.into(), result: in_c(result)?, arguments, place }, export))
    };
    read().map(Some).ok_or_else(|| unsupported(name))
}

impl Function {
    /// The header has a macro of the user's name for the C function, since libm may have that name too.
    fn header(&self, name: &str) -> String {
        let list = |spell: &dyn Fn(usize, &Scalar) -> String| {
            Vec::from_iter(self.arguments.iter().enumerate().map(|(index, argument)| spell(index, argument)))
                .join(", ")
        };
        let Self { symbol, result, .. } = self;
        format!(
            "{result} errflow_callee({}) __asm__(\"{symbol}\");\nstatic {result} errflow_caller({}) {{ return errflow_callee({}); }}\n\
             #define {name} errflow_caller\n",
            list(&|_, argument| format!("{}{}", argument.ty, if argument.is_by_address { " *" } else { "" })),
            list(&|index, argument| format!("{} x{index}", argument.ty)),
            list(&|index, argument| format!("{}x{index}", if argument.is_by_address { "&" } else { "" })),
        )
    }

    fn signature(self) -> Signature {
        let value = |ty: &str| Value {
            base: if ["double", "float"].contains(&ty) { Base::Real } else { Base::Integer },
            indirection: Indirection::None,
            is_const: false,
            canonical: ty.into(),
        };
        let parameter = |Scalar { name, ty, .. }| Parameter { name, written: ty.into(), value: value(ty) };
        Signature {
            result: value(self.result),
            parameters: self.arguments.into_iter().map(parameter).collect(),
            place: self.place,
        }
    }
}

/// Gives `None` unless the subject has such a function in one of these languages.
pub fn find(build: &Program, name: &str) -> Result<Option<Target>> {
    let is_rust = |file: &std::path::PathBuf| Language::of_file(file) == Language::Rust;
    let rust = build.named_sources().into_iter().find(|file| is_rust(file) && mentions(build, file, name));
    let found = match rust {
        Some(file) => {
            in_rust(&text_of(build, &file), &file, name)?.map(|(function, export)| (function, Some(export)))
        }
        None => in_fortran(build, name)?.map(|function| (function, None)),
    };
    let Some((function, for_rust)) = found else { return Ok(None) };
    let header = build.harness.new_folder()?.join("function.h");
    fs::write(&header, function.header(name)).or_cannot("write", &header)?;
    Ok(Some(Target {
        includes: vec![header],
        is_cxx: false,
        defines: true,
        signature: Some(function.signature()),
        for_rust,
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rust_function_must_take_and_give_scalars() {
        let find = |text: &str| in_rust(text, "a.rs".as_ref(), "f");
        let (function, export) =
            find("fn ff() {}\npub fn f(mut x: f64,\n n: i32,\n) -> f32 { 0.0 }").unwrap().unwrap();
        assert_eq!((function.place.line, function.place.column, function.result), (2, 8, "float"));
        assert!(
            export.contains("self::f(x, n)")
                && function.header("f").contains("errflow_caller(double x0, int x1)")
        );
        assert!(find("fn f(x: &[f64]) -> f64 {}").is_err() && find("fn f<T>(x: T) -> T {}").is_err());
        assert!(find("fn g(x: f64) -> f64 { f(x) }").unwrap().is_none());
    }
}
