//! A tree in which a program runs many times, and finds it each time as the first run did.

use super::scratch;
use crate::failure::{OrCannot, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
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

pub struct Workspace {
    pub tree: PathBuf,
    /// A copy that nothing runs in.
    pristine: PathBuf,
    /// Bytes compare faster than paths, and also put a folder before what it holds.
    listing: BTreeMap<OsString, State>,
}

impl Workspace {
    /// The two folders must be copies of each other.
    pub fn new(tree: PathBuf, pristine: PathBuf) -> Self {
        Self { listing: list(&tree), tree, pristine }
    }

    /// Undoes a run. It copies only what the run touched.
    pub fn restore(&mut self) -> Result<()> {
        let now = list(&self.tree);
        if now == self.listing {
            return Ok(());
        }
        for (name, state) in now.iter().filter(|(name, state)| self.listing.get(*name) != Some(state)) {
            match state {
                State::Folder => scratch::remove(&self.tree.join(name)),
                State::File { .. } => _ = fs::remove_file(self.tree.join(name)),
            }
        }
        for (name, state) in self.listing.iter_mut().filter(|(name, state)| now.get(*name) != Some(state)) {
            let (from, to) = (self.pristine.join(name), self.tree.join(name));
            match (&state, fs::read_link(&from)) {
                (State::Folder, _) => fs::create_dir_all(&to).or_cannot("create", &to)?,
                (_, Ok(link)) => {
                    let link =
                        link.strip_prefix(&self.pristine).map_or(link.clone(), |inner| self.tree.join(inner));
                    symlink(link, &to).or_cannot("create", &to)?;
                }
                _ if from.is_file() => scratch::copy(&from, &to, None)?,
                _ => {}
            }
            if let Some(restored) = State::of(&to) {
                *state = restored;
            }
        }
        Ok(())
    }
}

fn list(tree: &Path) -> BTreeMap<OsString, State> {
    let describe = |entry: walkdir::DirEntry| {
        let state = if entry.file_type().is_dir() { State::Folder } else { State::of(entry.path())? };
        Some((entry.path().strip_prefix(tree).ok()?.into(), state))
    };
    scratch::walk(tree).filter_map(describe).collect()
}
