//! The folder that holds errflow.h and the runtime archive on disk, where clang can read them.

use crate::failure::{Failure, Kind, OrCannot, Result};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_64;

/// Names a folder in the scratch folder while errflow drives a build.
pub const SUPPORT_VARIABLE: &str = "ERRFLOW_SUPPORT";

const HEADER: &[u8] = include_bytes!("../../include/errflow.h");
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.a"));

pub struct Support {
    pub include: PathBuf,
    pub runtime: PathBuf,
}

impl Support {
    pub fn provide() -> Result<Self> {
        if let Some(folder) = env::var_os(SUPPORT_VARIABLE) {
            return Self::fill(folder.as_ref());
        }
        // Named by content, so that versions of errflow never share files.
        let name = format!("{:016x}", xxh3_64(RUNTIME) ^ xxh3_64(HEADER));
        provide_cached(&name, Self::fill)
    }

    fn fill(folder: &Path) -> Result<Self> {
        let support = Self { include: folder.join("include"), runtime: folder.join("liberrflow.a") };
        provide_header(&support.include)?;
        provide_file(folder, &support.runtime, RUNTIME)?;
        Ok(support)
    }
}

/// Has `fill` make a folder of things that errflow can make again: in the user's cache if it can.
pub fn provide_cached<T>(name: &str, mut fill: impl FnMut(&Path) -> Result<T>) -> Result<T> {
    match cache_folder().map(|cache| fill(&cache.join(name))) {
        Some(Err(Failure { kind: Kind::Usage, .. })) | None => fill(&private_temporary_folder()?.join(name)),
        Some(result) => result,
    }
}

fn cache_folder() -> Option<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("errflow"))
}

/// Puts errflow.h into a folder, for a build that needs no runtime.
pub fn provide_header(folder: &Path) -> Result<()> {
    provide_file(folder, &folder.join("errflow.h"), HEADER)
}

/// Parallel compilers race to write the same file, so each renames a whole one into place.
pub fn provide_file(folder: &Path, path: &Path, content: &[u8]) -> Result<()> {
    if fs::metadata(path).is_ok_and(|file| file.len() == content.len() as u64) {
        return Ok(());
    }
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).or_cannot("write to", folder)?;
    file.write_all(content).or_cannot("write", path)?;
    // Whoever wins, the time is the same: make and precompiled headers both watch it.
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    file.as_file().set_modified(time).or_cannot("write", path)?;
    file.persist(path).map(drop).or_cannot("write", path)
}

/// Code is linked from here, so nobody else may be able to write to it.
fn private_temporary_folder() -> Result<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let folder = env::temp_dir().join(format!("errflow-cache-{user}"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).or_cannot("create", &folder)?;
    let found = fs::symlink_metadata(&folder).or_cannot("read", &folder)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(Failure::usage(format!("other users can write to {}", folder.display()))
            .help("set XDG_CACHE_HOME to a folder of your own"));
    }
    Ok(folder)
}
