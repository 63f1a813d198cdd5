//! What compilers have made, kept for every later build of any analysis.
//!
//! An entry is one file, named by a hash of all that it was made from. It appears whole, by a rename,
//! and carries a checksum, so any number of processes can use the cache without a lock.

mod key;
pub mod rules;

pub use key::Key;

use super::Notice;
use crate::failure::{Failure, OrCannot, Result};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_64;

/// The most that the entries may take, in MiB.
const SIZE_VARIABLE: &str = "ERRFLOW_CACHE_SIZE";
const USUAL_SIZE: u64 = 2048;
const UNFINISHED: &str = "errflow-part-";

/// The folder of entries, within the folder that `--cache` names.
pub struct Cache(pub PathBuf);

/// Bitcode or an object, and what was said in making it.
#[derive(Default)]
pub struct Entry {
    pub product: Vec<u8>,
    pub warnings: Vec<u8>,
    pub notices: Vec<Notice>,
}

impl Cache {
    pub fn open(folder: &Path) -> Result<Self> {
        let entries = folder.join("compiled");
        size_limit()?;
        fs::create_dir_all(&entries).or_cannot("create", &entries).map(|()| Self(entries))
    }

    pub fn has(&self, key: &Key) -> bool {
        self.0.join(key.name()).exists()
    }

    /// A damaged entry is no entry.
    pub fn get(&self, key: &Key) -> Option<Entry> {
        let path = self.0.join(key.name());
        let bytes = fs::read(&path).ok()?;
        let (checksum, body) = bytes.split_first_chunk()?;
        let end = body
            .iter()
            .position(|&byte| byte == b'\n')
            .filter(|_| *checksum == xxh3_64(body).to_le_bytes())?;
        let (warnings, notices) = serde_json::from_slice(&body[..end]).ok()?;
        // Its time says when it was last of use.
        let _ = fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Entry { product: body[end + 1..].into(), warnings, notices })
    }

    /// A cache that cannot take it is no reason for a build to fail.
    pub fn put(&self, key: &Key, entry: &Entry) {
        let write = || -> std::io::Result<()> {
            let body = [&serde_json::to_vec(&(&entry.warnings, &entry.notices))?, &b"\n"[..], &entry.product]
                .concat();
            let mut file = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(&self.0)?;
            file.write_all(&[&xxh3_64(&body).to_le_bytes()[..], &body].concat())?;
            Ok(file.persist(self.0.join(key.name())).map(drop)?)
        };
        let _ = write();
    }

    /// Removes the entries that were used longest ago, until the rest fit.
    pub fn trim(&self) {
        let is_ours = |entry: &fs::DirEntry| {
            entry.file_name().to_str().is_some_and(|name| Key::is_name(name) || name.starts_with(UNFINISHED))
        };
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten().filter(is_ours);
        let mut files: Vec<_> =
            entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        files.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
        let (limit, mut total) = (size_limit().unwrap_or(u64::MAX), 0);
        for (file, path) in files {
            total += file.len().max(file.blocks() * 512);
            if total > limit {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn size_limit() -> Result<u64> {
    let Some(text) = env::var_os(SIZE_VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(USUAL_SIZE << 20);
    };
    let size = text.to_str().and_then(|text| text.trim().parse::<u32>().ok()).ok_or_else(|| {
        Failure::usage(format!("{SIZE_VARIABLE} is `{}`", text.display()))
            .help("set it to a number of MiB, or unset it")
    })?;
    Ok(u64::from(size) << 20)
}

/// The user's cache or, if that cannot be written, a private folder in the temporary one.
pub fn usual_folder() -> Result<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = absolute("XDG_CACHE_HOME")
        .or_else(|| Some(absolute("HOME")?.join(".cache")))
        .map(|cache| cache.join("errflow"));
    let is_usable = |folder: &PathBuf| {
        fs::create_dir_all(folder).is_ok() && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
    };
    folder.filter(is_usable).map_or_else(private_temporary_folder, Ok)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_whole_or_not_at_all() {
        let folder = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::open(folder.path()).unwrap(), Key::default().with("a.c"));
        cache.put(
            &key,
            &Entry { product: b"code\n\0".into(), warnings: b"unused\n".into(), notices: Vec::new() },
        );
        let entry = cache.get(&key).unwrap();
        assert_eq!((&entry.product[..], &entry.warnings[..]), (&b"code\n\0"[..], &b"unused\n"[..]));
        assert!(cache.get(&key.with("b.c")).is_none());

        let file = cache.0.join(key.name());
        fs::write(&file, fs::read(&file).unwrap().split_last().unwrap().1).unwrap();
        assert!(cache.get(&key).is_none());
    }
}
