//! Finds the clang that matches the LLVM inside errflow.

use crate::failure::{Failure, Result};
use std::{env, ffi::OsStr, path::PathBuf};

pub const CLANG_VARIABLE: &str = "ERRFLOW_CLANG";
const NAME: &str = "clang-22";
const DEBIAN_PATH: &str = "/usr/lib/llvm-22/bin/clang";

/// The installed clang that makes instrumented builds.
pub struct Clang {
    pub path: PathBuf,
}

impl Clang {
    pub const MAJOR_VERSION: &str = "22";

    pub fn find() -> Result<Self> {
        let found = match env::var_os(CLANG_VARIABLE).filter(|name| !name.is_empty()) {
            Some(name) => real_compiler(&name).ok_or_else(|| {
                Failure::subject(format!("{CLANG_VARIABLE} is `{}`, which is not a compiler", name.display()))
                    .help(format!("point it at clang 22 itself, or unset it to use {NAME}"))
            }),
            None => {
                [NAME, DEBIAN_PATH].iter().find_map(|name| real_compiler(name.as_ref())).ok_or_else(|| {
                    Failure::subject(format!("{NAME} is not installed")).help(format!(
                        "run `sudo apt-get install {NAME}`, or set {CLANG_VARIABLE} to its path"
                    ))
                })
            }
        };
        Ok(Self { path: found? })
    }
}

/// Skips links to errflow, and to ccache, which would look for the same name and find our shim.
pub fn real_compiler(name: &OsStr) -> Option<PathBuf> {
    let ourselves = env::current_exe().ok();
    let is_real = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|real| {
            Some(&real) != ourselves.as_ref() && !real.ends_with("errflow") && !real.ends_with("ccache")
        })
    };
    std::path::absolute(which::which_all(name).ok()?.find(is_real)?).ok()
}
