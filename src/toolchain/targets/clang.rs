//! Finds the clang that matches the LLVM inside errflow, and the libraries that were installed with it.

use crate::failure::{Failure, Result};
use std::path::{Path, PathBuf};
use std::{env, ffi::OsStr, sync::LazyLock};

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
                // An environment of conda's that holds errflow too need not be activated.
                let beside = env::current_exe().map(|errflow| errflow.with_file_name(NAME));
                let mut places = beside.into_iter().chain([NAME, DEBIAN_PATH].map(PathBuf::from));
                places.find_map(|name| real_compiler(name.as_ref())).ok_or_else(|| {
                    Failure::subject(format!("{NAME} is not installed")).help(format!(
                        "{}; or set {CLANG_VARIABLE} to its path",
                        package_help(NAME, "clangxx=22 libclang13=22")
                    ))
                })
            }
        };
        Ok(Self { path: found? })
    }

    /// Gives the folder in whose `bin` clang is installed. A script that only starts clang has none.
    pub fn prefix() -> Option<&'static Path> {
        static PREFIX: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
            let prefix = Clang::find().ok()?.path.canonicalize().ok()?.parent()?.parent()?.to_owned();
            prefix.join("lib/clang").is_dir().then_some(prefix)
        });
        PREFIX.as_deref()
    }

    /// Gives the path of a library that was installed with clang, or else its name, for the system to look for.
    pub fn library(name: &str) -> PathBuf {
        let installed = Self::prefix().map(|prefix| prefix.join("lib").join(name));
        installed.filter(|path| path.exists()).unwrap_or(name.into())
    }
}

/// Says how to install something from Debian's packages, and from conda-forge's.
pub fn package_help(debian: &str, conda: &str) -> String {
    format!("run `sudo apt-get install {debian}`, or without root `conda install -c conda-forge {conda}`")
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
