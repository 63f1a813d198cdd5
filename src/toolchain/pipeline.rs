//! The steps from a source to an object when code is rewritten in between: clang's front end to
//! unoptimised bitcode, the rewriting, and clang's back end.

use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::{Library, Module};
use std::ffi::OsString;
use std::{fs, path::Path};

/// Added to a command that would make an object, these make it write unoptimised bitcode.
pub const FRONT_END: [&str; 5] =
    ["-emit-llvm", "-fno-lto", "-Qunused-arguments", "-Xclang", "-disable-llvm-passes"];

/// With these, flang writes bitcode that LLVM has not optimised, and in which nothing is to be fused.
pub const FORTRAN_FRONT_END: [&str; 6] = [
    "-emit-llvm",
    "-ffp-contract=off",
    "-mllvm",
    "-opt-bisect-limit=0",
    "-mllvm",
    "-opt-bisect-verbose=false",
];

/// Reads bitcode from one file, and writes it to another once it is rewritten.
pub fn rewrite<T>(from: &Path, to: &Path, rewrite: impl FnOnce(&Module) -> Result<T>) -> Result<T> {
    let bytes = fs::read(from).or_cannot("read", from)?;
    let module = Module::parse(Library::load()?, &bytes).map_err(|error| {
        Failure::subject(format!("cannot read clang's bitcode: {error}")).help("run `errflow doctor`")
    })?;
    let result = rewrite(&module)?;
    fs::write(to, module.bitcode()).or_cannot("write", to).map(|()| result)
}

/// `words` are clang and its flags.
pub fn back_end(mut words: Vec<OsString>, bitcode: &Path, object: &Path) -> Vec<OsString> {
    words.extend(["-c", "-w", "-Qunused-arguments", "-x", "ir"].map(Into::into));
    words.extend([bitcode.into(), "-o".into(), object.into()]);
    words
}
