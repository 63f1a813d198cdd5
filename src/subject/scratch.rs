//! The scratch folder, and copying a tree into it so that nothing can write back.

use super::relocation::Relocation;
use crate::failure::{OrCannot, Result};
use crate::paths::{normalise, stays_inside};
use crate::run::{interrupt, stop_strays};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};
use walkdir::{DirEntry, WalkDir};

const PREFIX: &str = "errflow-scratch-";

/// Dropping it removes the folder. The outermost one first stops every process that is left.
pub struct Scratch {
    pub path: PathBuf,
    is_outermost: bool,
    folders: AtomicUsize,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        interrupt::watch();
        let parent =
            env::temp_dir().canonicalize().or_cannot("open the temporary folder", env::temp_dir())?;
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent);
        let path = folder.or_cannot("create a folder in", &parent)?.keep();
        Ok(Self { path, is_outermost: true, folders: AtomicUsize::new(0) })
    }

    pub fn inner(&self) -> Result<Self> {
        Ok(Self { path: self.new_folder()?, is_outermost: false, folders: AtomicUsize::new(0) })
    }

    /// All have names of one length, since that decides where a program's stack starts.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.folder(format!("job-{:07}", self.folders.fetch_add(1, Ordering::Relaxed)))
    }

    pub fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.path.join(name);
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        Ok(folder)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_outermost {
            stop_strays();
        }
        remove(&self.path);
    }
}

/// Also removes folders that a build made read-only.
pub fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| remove(&entry.path()));
        let _ = fs::remove_dir_all(folder);
    }
}

/// Everything below `root` but version control, and errflow's own folders.
pub fn walk(root: &Path) -> impl Iterator<Item = DirEntry> {
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0
            && entry.file_type().is_dir()
            && ([".git", ".hg", ".svn"].contains(&&*name)
                || name.starts_with(PREFIX)
                || crate::store::is_only_results(entry.path()))
    };
    // What cannot be read is left out; a build that needs it will say so.
    WalkDir::new(root).into_iter().filter_entry(move |entry| !is_ours(entry)).flatten()
}

/// Whether a folder is small enough to copy just in case the program reads from it.
pub fn is_small(root: &Path) -> bool {
    let mut bytes = 0;
    walk(root).enumerate().all(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |file| file.len());
        count < 5000
            && bytes < 64 << 20
            && !(entry.path_is_symlink() && entry.path().is_dir() && !links_within(&entry, root))
    })
}

fn links_within(link: &DirEntry, root: &Path) -> bool {
    link.path().canonicalize().is_ok_and(|target| target.starts_with(root))
}

/// Copies a folder or a file, with its times.
pub fn copy(from: &Path, to: &Path, relocation: Option<&Relocation>) -> Result<()> {
    let from = from.canonicalize().or_cannot("read", from)?;
    copy_within(&from, to, relocation, &[&from])
}

/// `open` are the folders being copied already, which a link must not lead back to.
fn copy_within(from: &Path, to: &Path, relocation: Option<&Relocation>, open: &[&Path]) -> Result<()> {
    for entry in walk(from) {
        interrupt::check()?;
        let inner = entry.path().strip_prefix(from).unwrap_or(entry.path());
        let copy = normalise(&to.join(inner));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).or_cannot("create", &copy)?;
        } else if entry.file_type().is_file() {
            copy_file(entry.path(), &copy, relocation)?;
        } else if let Ok(text) = fs::read_link(entry.path()) {
            // Through a link to the outside, a build could write to the user's files.
            let link = match entry.path().canonicalize() {
                Ok(target) if target.starts_with(from) => {
                    normalise(&to.join(target.strip_prefix(from).unwrap_or(&target)))
                }
                Ok(target) if open.iter().any(|folder| folder.starts_with(&target)) => continue,
                Ok(target) if (target.is_file() || target.is_dir()) && !target.starts_with("/usr") => {
                    copy_within(&target, &copy, relocation, &[open, &[&*target]].concat())?;
                    continue;
                }
                Ok(target) => target,
                Err(_) if stays_inside(&inner.with_file_name(&text)) => text,
                Err(_) => continue,
            };
            symlink(link, &copy).or_cannot("create", &copy)?;
        }
    }
    Ok(())
}

fn copy_file(from: &Path, to: &Path, relocation: Option<&Relocation>) -> Result<()> {
    let Ok(mut original) = fs::File::open(from) else { return Ok(()) };
    let details = original.metadata().or_cannot("read", from)?;
    let mut copy = fs::File::create(to).or_cannot("create", to)?;
    let mut time = details.modified().or_cannot("read", from)?;
    match relocation {
        Some(relocation) => {
            time = relocation.copy(from, &mut original, &mut copy).or_cannot("write", to)?.unwrap_or(time)
        }
        None => _ = std::io::copy(&mut original, &mut copy).or_cannot("write", to)?,
    }
    copy.set_permissions(fs::Permissions::from_mode(details.permissions().mode() & 0o777 | 0o600))
        .or_cannot("write", to)?;
    copy.set_modified(time).or_cannot("write", to)
}
