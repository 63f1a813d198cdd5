//! Finds the flang that matches the LLVM inside errflow.

use super::clang::{Clang, real_compiler};
use crate::failure::{Failure, Result};
use std::{env, path::PathBuf};

pub const FLANG_VARIABLE: &str = "ERRFLOW_FLANG";
pub const INSTALL_HELP: &str = "run `sudo apt-get install flang-22`";

pub fn find() -> Result<PathBuf> {
    let found = match env::var_os(FLANG_VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => real_compiler(&name),
        None => real_compiler("flang-22".as_ref()).or_else(|| {
            real_compiler(Clang::find().ok()?.path.canonicalize().ok()?.with_file_name("flang").as_os_str())
        }),
    };
    found.ok_or_else(|| {
        Failure::subject("Fortran needs flang 22, which is not installed")
            .help(format!("{INSTALL_HELP}, or set {FLANG_VARIABLE} to its path"))
    })
}
