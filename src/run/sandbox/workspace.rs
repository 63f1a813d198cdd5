//! Without overlays: a copy of a layer in which a program runs many times, and finds it each time as
//! the first run did.

use super::copy;
use crate::failure::Result;
use crate::run::scratch::{self, Folder};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(PartialEq)]
enum State {
    Folder,
    /// A program can set back a file's time, but not the time of its inode's last change.
    File {
        size: u64,
        inode: u64,
        times: [i64; 4],
    },
}

impl State {
    fn of(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok()?;
        let times = [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()];
        Some(if file.is_dir() {
            Self::Folder
        } else {
            Self::File { size: file.len(), inode: file.ino(), times }
        })
    }
}

/// A copy of a layer for runs, with what is needed to restore it.
pub struct Workspace {
    pub folder: Folder,
    /// The layer's folder, in which nothing runs.
    pristine: PathBuf,
    /// Bytes compare faster than paths, and also put a folder before what it holds.
    listing: BTreeMap<OsString, State>,
}

impl Workspace {
    pub fn new(folder: Folder, pristine: &Path) -> Result<Self> {
        copy::relocate_all(pristine, &folder.path)?;
        Ok(Self { listing: list(&folder.path), folder, pristine: pristine.into() })
    }

    /// Undoes a run. It copies only what the run touched.
    pub fn restore(&mut self) -> Result<()> {
        let (folder, now) = (&self.folder.path, list(&self.folder.path));
        if now == self.listing {
            return Ok(());
        }
        for (name, state) in now.iter().filter(|(name, state)| self.listing.get(*name) != Some(state)) {
            match state {
                State::Folder => scratch::remove(&folder.join(name)),
                State::File { .. } => _ = fs::remove_file(folder.join(name)),
            }
        }
        for (name, state) in self.listing.iter_mut().filter(|(name, state)| now.get(*name) != Some(state)) {
            copy::relocate(name.as_ref(), &self.pristine, folder)?;
            if let Some(restored) = State::of(&folder.join(name)) {
                *state = restored;
            }
        }
        Ok(())
    }
}

/// Git's objects are many, and a run can only add to them.
fn list(folder: &Path) -> BTreeMap<OsString, State> {
    let describe = |entry: walkdir::DirEntry| {
        let state = if entry.file_type().is_dir() { State::Folder } else { State::of(entry.path())? };
        Some((entry.path().strip_prefix(folder).ok()?.into(), state))
    };
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| !entry.path().ends_with(".git/objects"));
    entries.flatten().filter_map(describe).collect()
}
