//! Which of the user's files the builds and runs have read.

use super::{Layer, Sandbox, preparation};
use crate::run::lock;
use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

/// What is in these is made by the kernel or for one session.
const FLEETING: [&str; 4] = ["/proc", "/sys", "/dev", "/run"];

/// The files that tasks have read, as absolute paths in the order of their first reading.
pub struct FilesRead {
    files: Mutex<(Vec<PathBuf>, HashSet<PathBuf>)>,
    /// The files that were read for more than to compile a unit.
    consulted: Mutex<HashSet<PathBuf>>,
    blindness: Once,
}

impl Default for FilesRead {
    fn default() -> Self {
        Self { files: Mutex::default(), consulted: Mutex::default(), blindness: Once::new() }
    }
}

impl FilesRead {
    pub fn add(&self, paths: impl IntoIterator<Item = PathBuf>) {
        let (list, known) = &mut *lock(&self.files);
        list.extend(paths.into_iter().filter(|path| known.insert(path.clone())));
    }

    /// Every file in a folder, or the one file.
    pub fn add_all(&self, path: &Path) {
        let entries = walkdir::WalkDir::new(path)
            .into_iter()
            .filter_entry(|entry| !preparation::is_ours(entry) && !preparation::is_history(entry));
        self.add(entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_file()));
    }

    /// Those after the first `known`.
    pub fn after(&self, known: usize) -> Vec<PathBuf> {
        lock(&self.files).0[known..].into()
    }

    pub(super) fn note_consulted(&self, paths: &[OsString]) {
        lock(&self.consulted).extend(paths.iter().map(Into::into));
    }

    /// Whether a file was read for more than to compile a unit. Only with overlays is that known.
    pub fn is_consulted(&self, path: &Path) -> bool {
        lock(&self.consulted).contains(path)
    }

    /// Whether the kernel has refused to say what a task read.
    pub fn is_blind(&self) -> bool {
        self.blindness.is_completed()
    }
}

impl Sandbox {
    pub(super) fn note_reading(&self, layer: &Layer, opened: Option<&[OsString]>) {
        let Some(opened) = opened else {
            return self.files_read.blindness.call_once(|| {
                log::warn!("this kernel does not say which files a program opens, so errflow cannot check that a run starts what was built");
                self.files_read.add_all(self.root());
            });
        };
        let is_users = |path: &PathBuf| {
            let is_fleeting =
                FLEETING.iter().any(|folder| path.starts_with(folder)) && !path.starts_with(self.root());
            !is_fleeting && !path.starts_with(self.scratch.path()) && layer.product(path).is_none()
        };
        self.files_read.add(opened.iter().map(|path| layer.original(path.as_ref())).filter(is_users));
    }
}
