//! The lines that a branch has changed, as a reviewer sees them.
//!
//! git only hands over the files of the merge base, and errflow compares them itself. So no setting,
//! attribute or driver of git's can hide a line.

use crate::failure::{Failure, Result};
use crate::subject::Harness;
use similar::DiffTag;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const FILES_AT_ONCE: usize = 500;
const SUBMODULE: &str = "commit";

/// The numbers of the new and the edited lines, for each file that has any.
pub type Changes = BTreeMap<String, BTreeSet<usize>>;

/// The commit from which the work in the subject's folder started.
pub struct Base<'a> {
    harness: &'a Harness<'a>,
    top: PathBuf,
    /// The hash of each of its files, by the file's absolute path.
    blobs: BTreeMap<PathBuf, String>,
    submodules: Vec<PathBuf>,
    pub notice: Option<String>,
}

fn git(harness: &Harness, words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Vec<u8>> {
    let start = ["git", "--no-optional-locks", "--literal-pathspecs"].map(OsString::from);
    harness.tool(
        &Vec::from_iter(start.into_iter().chain(words.into_iter().map(Into::into))),
        &harness.subject.root,
    )
}

fn path_of(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// A checkout may have other line ends than the repository has.
fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect()
}

fn new_lines(old: &[u8], new: &[u8]) -> BTreeSet<usize> {
    let operations = crate::patch::hunks(&lines(old), &lines(new)).into_iter().flatten();
    let changed = operations.filter(|operation| operation.tag() != DiffTag::Equal);
    changed.flat_map(|operation| operation.new_range()).map(|index| index + 1).collect()
}

/// Gives the share of the larger text's bytes that are in lines of both.
fn likeness(old: &[u8], new: &[u8]) -> f64 {
    let known: HashSet<_> = lines(old).into_iter().collect();
    let shared: usize =
        lines(new).iter().filter(|line| known.contains(*line)).map(|line| line.len() + 1).sum();
    shared as f64 / old.len().max(new.len()).max(1) as f64
}

impl<'a> Base<'a> {
    pub fn find(harness: &'a Harness<'a>, revision: &str) -> Result<Self> {
        let cannot = |failure: Failure| {
            Failure::usage(format!("cannot compare with `{revision}`: {}", failure.message))
                .help("name a commit of the subject's git repository")
        };
        let line = |words: &[&str]| git(harness, words).map(|text| text.trim_ascii_end().to_vec());
        let hash = |words: &[&str]| line(words).map(|text| String::from_utf8_lossy(&text).into_owned());
        let top = path_of(&line(&["rev-parse", "--show-toplevel"]).map_err(cannot)?).to_owned();
        let named = hash(&["rev-parse", "--verify", "--end-of-options", revision]).map_err(cannot)?;
        let fork = hash(&["merge-base", &named, "HEAD"]).ok();
        let notice = fork.is_none().then(|| {
            format!("git knows no ancestor of both `{revision}` and HEAD, as in a shallow clone, so all that differs from it counts as changed")
        });
        let listing =
            git(harness, ["ls-tree", "-r", "-z", "--full-tree", &fork.unwrap_or(named)]).map_err(cannot)?;
        let (mut blobs, mut submodules) = (BTreeMap::new(), Vec::new());
        for entry in listing.split(|&byte| byte == 0) {
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let (about, path) =
                (String::from_utf8_lossy(&entry[..tab]), top.join(path_of(&entry[tab + 1..])));
            match about.split(' ').collect::<Vec<_>>()[..] {
                [_, SUBMODULE, _] => submodules.push(path),
                [_, _, hash] => _ = blobs.insert(path, hash.to_owned()),
                _ => {}
            }
        }
        Ok(Self { harness, top, blobs, submodules, notice })
    }

    fn text(&self, blob: &str) -> Result<Vec<u8>> {
        git(self.harness, ["cat-file", "blob", blob])
    }

    /// Gives the old texts of the files that are gone, among which are those that were renamed.
    fn removed(&self) -> Result<Vec<Vec<u8>>> {
        let is_code = |path: &Path| {
            let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            ending.starts_with(['c', 'h', 'i']) || ending == "tcc" || ending == "tpp"
        };
        let gone =
            self.blobs.iter().filter(|(path, _)| is_code(path) && (!path.exists() || path.is_symlink()));
        gone.map(|(_, blob)| self.text(blob)).collect()
    }

    /// `names` start from the subject's folder.
    pub fn changes<'n>(&self, names: impl Iterator<Item = &'n String>) -> Result<Changes> {
        let root = &self.harness.subject.root;
        let mut files: Vec<_> =
            names.filter_map(|name| Some((name, root.join(name).canonicalize().ok()?))).collect();
        files.retain(|(_, path)| {
            path.starts_with(&self.top) && !self.submodules.iter().any(|folder| path.starts_with(folder))
        });
        let (mut changes, mut removed) = (Changes::new(), None);
        for files in files.chunks(FILES_AT_ONCE) {
            let ask = |words: &[&str]| {
                git(
                    self.harness,
                    words.iter().map(OsString::from).chain(files.iter().map(|(_, path)| path.into())),
                )
            };
            let hashes = String::from_utf8_lossy(&ask(&["hash-object", "--no-filters", "--"])?).into_owned();
            let ignored =
                ask(&["ls-files", "-z", "--full-name", "--others", "--ignored", "--exclude-standard", "--"])?;
            let ignored: HashSet<_> =
                ignored.split(|&byte| byte == 0).map(|name| self.top.join(path_of(name))).collect();
            for ((name, path), hash) in files.iter().zip(hashes.lines()) {
                let new = fs::read(path).unwrap_or_default();
                let lines = match self.blobs.get(path) {
                    Some(blob) if blob == hash => continue,
                    Some(blob) => new_lines(&self.text(blob)?, &new),
                    None if ignored.contains(path) => continue,
                    None => {
                        let removed =
                            removed.get_or_insert_with(|| self.removed()).as_ref().map_err(Clone::clone)?;
                        let rated = removed.iter().map(|old| (likeness(old, &new), old));
                        // As for git, half of a renamed file is the same.
                        let best = rated
                            .filter(|(share, _)| *share >= 0.5)
                            .max_by(|one, other| one.0.total_cmp(&other.0));
                        new_lines(best.map_or(&[], |(_, old)| old), &new)
                    }
                };
                changes.extend((!lines.is_empty()).then(|| ((*name).clone(), lines)));
            }
        }
        Ok(changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_removed_lines_change_nothing() {
        assert_eq!(new_lines(b"a\nb\nc\nd\n", b"a\r\n++ b\r\nc\r\n"), BTreeSet::from([2]));
        assert!(
            likeness(b"first\nsecond\n", b"first\nsecond\nx\n") > 0.5
                && likeness(b"first\n", b"other\n") < 0.5
        );
    }
}
