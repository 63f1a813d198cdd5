//! Tells a library's headers from the user's own code.

use super::CommandLine;
use crate::paths::normalise;
use crate::toolchain::targets::clang::Clang;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A path with one of these parts is of a compiler, or of a package that Cargo or pip has installed.
const INSTALLED: [&str; 7] = [
    "/include/c++/",
    "/lib/clang/",
    "/sysroot/usr/",
    "/lib/rustlib/",
    "/registry/src/",
    "/git/checkouts/",
    "/site-packages/",
];

/// The `-isystem` folders and the inputs of the one compiler command that this process carries out.
static COMMAND: OnceLock<[Vec<PathBuf>; 2]> = OnceLock::new();

fn absolute(path: impl AsRef<Path>) -> PathBuf {
    normalise(&std::path::absolute(path).unwrap_or_default())
}

pub fn learn(line: &CommandLine) {
    let folders = line.values("-isystem").into_iter().filter(|folder| !folder.is_empty()).map(absolute);
    COMMAND.get_or_init(|| [folders.collect(), line.inputs().map(|input| absolute(&input.path)).collect()]);
}

/// Whether a source file belongs to the compiler, to an installed library, or to one named with `-isystem`.
pub fn is_system(file: &Path) -> bool {
    let file = absolute(file);
    let is_named = |[folders, inputs]: &[Vec<PathBuf>; 2]| {
        folders.iter().any(|folder| file.starts_with(folder)) && !inputs.contains(&file)
    };
    ["/usr/include", "/usr/lib", "/usr/local/include", "/rustc"].iter().any(|folder| file.starts_with(folder))
        || INSTALLED.iter().any(|part| file.to_string_lossy().contains(part))
        || Clang::prefix().is_some_and(|prefix| file.starts_with(prefix.join("include")))
        || COMMAND.get().is_some_and(is_named)
}
