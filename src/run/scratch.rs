//! The scratch folder, and copying and removing what is in it.

use super::interrupt;
use crate::failure::{OrCannot, Result};
use crate::paths::normalise;
use rustix::fs::SeekFrom;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};
use walkdir::WalkDir;
use xxhash_rust::xxh3::xxh3_64;

pub const PREFIX: &str = "errflow-scratch-";

/// A folder that is removed when this is dropped, unless the user asked to keep scratch files.
pub struct Folder {
    pub path: PathBuf,
    is_kept: bool,
}

impl Drop for Folder {
    fn drop(&mut self) {
        if !self.is_kept {
            remove(&self.path);
        }
    }
}

/// The temporary folder of one analysis.
pub struct Scratch {
    folder: Folder,
    count: AtomicUsize,
}

impl Scratch {
    /// Its name gets into what is compiled. So that the cache can serve the next run, that has the
    /// same name for the same subject, unless another errflow has it now.
    pub fn new(subject: &Path, is_kept: bool) -> Result<Self> {
        interrupt::watch();
        let parent = std::env::temp_dir();
        let parent = parent.canonicalize().or_cannot("open the temporary folder", &parent)?;
        let mut number = xxh3_64(subject.as_os_str().as_encoded_bytes()) as u32;
        loop {
            let path = parent.join(format!("{PREFIX}{number:08x}"));
            match fs::DirBuilder::new().mode(0o700).create(&path) {
                Ok(()) => return Ok(Self { folder: Folder { path, is_kept }, count: AtomicUsize::new(0) }),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number = number.wrapping_add(1),
                Err(error) => return Err(error).or_cannot("create a folder in", &parent),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    pub fn is_kept(&self) -> bool {
        self.folder.is_kept
    }

    /// It lasts as long as the scratch folder. All have names of one length, since that decides where
    /// a program's stack starts.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.folder(format!("job-{:07}", self.count.fetch_add(1, Ordering::Relaxed)))
    }

    /// Makes the folder if it is not there.
    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.path().join(name);
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        Ok(folder)
    }

    /// Makes a folder in the scratch folder go early.
    pub fn adopt(&self, path: PathBuf) -> Folder {
        Folder { path, is_kept: self.is_kept() }
    }
}

/// Also removes folders that a build made read-only.
pub fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err_and(|error| error.kind() != io::ErrorKind::NotFound) {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| remove(&entry.path()));
        let _ = fs::remove_dir_all(folder);
    }
}

/// Copies a file or a folder, without the links that lead out of it.
pub fn copy_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name("")).or_cannot("create", to)?;
    for entry in WalkDir::new(from).into_iter().flatten() {
        let copy = normalise(&to.join(entry.path().strip_prefix(from).unwrap_or(entry.path())));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).or_cannot("create", &copy)?;
        } else if let Some(target) = fs::read_link(entry.path()).ok().filter(|_| entry.depth() > 0) {
            if normalise(&copy.with_file_name(&target)).starts_with(to) {
                std::os::unix::fs::symlink(target, &copy).or_cannot("create", &copy)?;
            }
        } else if entry.path().is_file() {
            copy_file(entry.path(), &copy)?;
        }
    }
    Ok(())
}

/// Copies the files under `from` that were written since a time, unless `to` has them already or they are `foreign`.
pub fn copy_newer(from: &Path, since: SystemTime, to: &Path, foreign: impl Fn(&Path) -> bool) -> Result<()> {
    // Files get their times from a clock that lags by up to a tick.
    let since = since - Duration::from_millis(10);
    let is_newer = |file: &fs::Metadata| file.is_file() && file.modified().is_ok_and(|time| time >= since);
    for entry in WalkDir::new(from).into_iter().flatten().filter(|entry| {
        entry.path().symlink_metadata().is_ok_and(|file| is_newer(&file)) && !foreign(entry.path())
    }) {
        let copy = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if !copy.exists() {
            copy_files(entry.path(), &copy)?;
        }
    }
    Ok(())
}

/// The copy has the file's time and its holes, and its owner may write to it. What cannot be read is
/// left out; a build that needs it will say so.
pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let Ok(mut original) = File::open(from) else { return Ok(()) };
    let mut copy = || {
        let (details, mut copy, mut end) = (original.metadata()?, File::create(to)?, 0);
        while let Ok(start) = rustix::fs::seek(&original, SeekFrom::Data(end)) {
            end = rustix::fs::seek(&original, SeekFrom::Hole(start))?;
            original.seek(io::SeekFrom::Start(start))?;
            copy.seek(io::SeekFrom::Start(start))?;
            io::copy(&mut (&original).take(end - start), &mut copy)?;
        }
        copy.set_len(details.len())?;
        copy.set_permissions(fs::Permissions::from_mode(details.permissions().mode() & 0o777 | 0o600))?;
        copy.set_modified(details.modified()?)
    };
    copy().or_cannot("write", to)
}
