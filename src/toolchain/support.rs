//! The folder that holds errflow.h and the runtime archive on disk, where clang can read them.

use crate::failure::{OrCannot, Result};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs};
use xxhash_rust::xxh3::xxh3_64;

/// The flag that has errflow.h declare the marks.
pub const MARKS_FLAG: &str = "-D__ERRFLOW__";
const HEADER: &[u8] = include_bytes!("../../include/errflow.h");
const KLEE_HEADER: &[u8] = include_bytes!("../../include/klee/klee.h");
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

pub fn include_folder(support: &Path) -> PathBuf {
    support.join("include")
}

/// The flags that let a compiler find errflow.h, unless the user has another.
pub fn include_flags(support: &Path) -> [OsString; 2] {
    ["-idirafter".into(), include_folder(support).into()]
}

pub fn runtime_archive(support: &Path) -> PathBuf {
    support.join("liberrflow.a")
}

pub fn provide(support: &Path) -> Result<()> {
    provide_file(&include_folder(support).join("errflow.h"), HEADER)?;
    provide_file(&include_folder(support).join("klee/klee.h"), KLEE_HEADER)?;
    provide_file(&runtime_archive(support), RUNTIME)
}

/// For drop-in compilers. It is named by its content, so that versions of errflow never share files.
pub fn provide_in_cache() -> Result<PathBuf> {
    let folder = super::cache::usual_folder()?.join(format!("{:016x}", xxh3_64(RUNTIME) ^ xxh3_64(HEADER)));
    provide(&folder).map(|()| folder)
}

/// Parallel compilers race to write the same file, so each renames a whole one into place.
pub fn provide_file(path: &Path, content: &[u8]) -> Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() == content.len() as u64) {
        return Ok(());
    }
    let folder = &path.with_file_name("");
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).or_cannot("write to", folder)?;
    file.write_all(content).or_cannot("write", path)?;
    // Whoever wins, the time is the same: make and precompiled headers both watch it.
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    file.as_file().set_modified(time).or_cannot("write", path)?;
    file.persist(path).map(drop).or_cannot("write", path)
}
