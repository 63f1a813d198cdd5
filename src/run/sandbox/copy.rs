//! Copies of the subject's folder, for machines without overlays.

use super::preparation::is_ours;
use crate::failure::{OrCannot, Result};
use crate::paths::{normalise, stays_inside};
use crate::run::{interrupt, scratch};
use memchr::memmem;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, symlink};
use std::path::Path;
use walkdir::WalkDir;

/// A larger file is data, and is not searched for paths.
const LARGEST_SEARCHED: u64 = 1 << 30;
/// So many folders above the subject's show what else they hold, if that is no more than so many entries.
const PARENTS: usize = 3;
const MOST_NEIGHBOURS: usize = 1000;

/// Copies a folder with its files' times, so that nothing can write back through a link.
pub fn subject(from: &Path, to: &Path) -> Result<()> {
    copy_within(from, to, &[from])
}

/// `open` are the folders being copied already, which a link must not lead back to.
fn copy_within(from: &Path, to: &Path, open: &[&Path]) -> Result<()> {
    for entry in WalkDir::new(from).into_iter().filter_entry(|entry| !is_ours(entry)).flatten() {
        interrupt::check()?;
        let inner = entry.path().strip_prefix(from).unwrap_or(entry.path());
        let copy = normalise(&to.join(inner));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&copy).or_cannot("create", &copy)?;
        } else if entry.file_type().is_file() {
            scratch::copy_file(entry.path(), &copy)?;
        } else if let Ok(text) = fs::read_link(entry.path()) {
            let link = match entry.path().canonicalize() {
                Ok(target)
                    if target.starts_with(from)
                        && text.is_relative()
                        && stays_inside(&inner.with_file_name(&text)) =>
                {
                    text
                }
                Ok(target) if target.starts_with(from) => {
                    normalise(&to.join(target.strip_prefix(from).unwrap_or(&target)))
                }
                Ok(target) if open.iter().any(|folder| folder.starts_with(&target)) => continue,
                Ok(target) if (target.is_file() || target.is_dir()) && !target.starts_with("/usr") => {
                    copy_within(&target, &copy, &[open, &[&*target]].concat())?;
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

/// Puts links to what lies beside the subject's folder beside its copy, so that `..` can be read.
pub fn link_neighbours(root: &Path, copy: &Path) {
    for (folder, mirror) in root.ancestors().zip(copy.ancestors()).skip(1).take(PARENTS) {
        let entries: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_NEIGHBOURS + 1).collect();
        for entry in entries.iter().filter(|_| entries.len() <= MOST_NEIGHBOURS) {
            let _ = symlink(entry.path(), mirror.join(entry.file_name()));
        }
    }
}

/// Copies an entry of the folder `from` into the folder `to`, whose path must be as long.
///
/// A build names its folder in makefiles, scripts and programs. With the same length, the new name can
/// take the old one's place in any of them.
pub fn relocate(name: &Path, from: &Path, to: &Path) -> Result<()> {
    let (original, copy) = (from.join(name), to.join(name));
    if let Ok(target) = fs::read_link(&original) {
        let moved = target.strip_prefix(from).map_or(target.clone(), |inner| to.join(inner));
        return symlink(moved, &copy).or_cannot("create", &copy);
    } else if original.is_dir() {
        return fs::create_dir_all(&copy).or_cannot("create", &copy);
    } else if !original.is_file() {
        return Ok(());
    }
    scratch::copy_file(&original, &copy)?;
    let rename = || -> std::io::Result<()> {
        let (file, details) = (File::open(&original)?, original.metadata()?);
        if (1..=LARGEST_SEARCHED).contains(&details.len()) {
            // SAFETY: nothing writes to a layer once it is copied from.
            let bytes = unsafe { memmap2::Mmap::map(&file) }?;
            let places: Vec<_> = memmem::find_iter(&bytes, from.as_os_str().as_bytes()).collect();
            if !places.is_empty() {
                let copy = File::options().write(true).open(&copy)?;
                places
                    .into_iter()
                    .try_for_each(|at| copy.write_all_at(to.as_os_str().as_bytes(), at as u64))?;
                copy.set_modified(details.modified()?)?;
            }
        }
        Ok(())
    };
    rename().or_cannot("write", &copy)
}

/// [`relocate`] for a whole folder.
pub fn relocate_all(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).min_depth(1).into_iter().flatten() {
        interrupt::check()?;
        relocate(entry.path().strip_prefix(from).unwrap_or(entry.path()), from, to)?;
    }
    Ok(())
}

/// Turns the paths into a copy that a text file holds into the user's.
pub fn remove_prefix(text: &Path, copy: &Path) -> std::io::Result<()> {
    let Some(file) = File::open(text).ok().filter(|_| text.is_file()) else { return Ok(()) };
    // SAFETY: the run that wrote it has ended.
    let (bytes, prefix) = (unsafe { memmap2::Mmap::map(&file) }?, copy.as_os_str().as_bytes());
    if memmem::find(&bytes, prefix).is_none() || bytes.contains(&0) {
        return Ok(());
    }
    let (mut kept, mut done) = (Vec::new(), 0);
    for at in memmem::find_iter(&bytes, prefix).chain([bytes.len()]) {
        kept.extend(&bytes[done..at]);
        done = at + prefix.len();
    }
    drop(bytes);
    fs::write(text, kept)
}
