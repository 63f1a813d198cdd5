//! All that a build and its runs went by. A kept build serves only while that stays the same, but for the
//! texts of files that were only compiled.

use crate::run::sandbox::{is_history, is_ours};
use crate::subject::Harness;
use crate::toolchain::cache::Key;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A larger file is known by its size and time.
const LARGEST_HASHED: u64 = 4 << 20;
/// A larger folder would take longer to compare than most builds do.
const MOST_BYTES: u64 = 512 << 20;
const MOST_ENTRIES: usize = 50_000;
/// Variables whose names start so differ in each terminal or job. They count only where the subject names them.
#[rustfmt::skip]
const OF_SESSION: [&str; 24] = [
    "ACTIONS_", "BUILDKITE_", "BUILD_ID", "BUILD_NUMBER", "BUILD_TAG", "BUILD_URL", "CIRCLE_", "CI_", "DBUS_", "GITHUB_",
    "GITLAB_", "HOSTNAME", "INVOCATION_ID", "JOURNAL_STREAM", "OLDPWD", "RUNNER_", "SHLVL", "SLURM_", "SSH_", "SYSTEMD_",
    "TERM_SESSION", "TMUX", "WINDOWID", "XDG_SESSION",
];

/// The subject's folder at one time: a hash of each entry.
#[derive(PartialEq)]
pub struct Listing(BTreeMap<PathBuf, Key>);

/// What a build and its runs went by.
#[derive(Serialize, Deserialize)]
pub struct Premises {
    /// The files that they read, wherever those are.
    pub read: Vec<OsString>,
    /// The variables of the session that a command or one of the subject's files names.
    named: Vec<String>,
    digest: String,
}

/// Stands for a file by its bytes, or by its time if it is large or the machine's.
fn stamp(path: &Path, details: &fs::Metadata) -> Key {
    let key = Key::default().with((details.mode() & (libc::S_IFMT | 0o100)).to_string());
    if details.is_symlink() {
        key.with(fs::read_link(path).unwrap_or_default())
    } else if !details.is_file() {
        key
    } else if details.len() <= LARGEST_HASHED {
        key.with_bytes(&fs::read(path).unwrap_or_default())
    } else {
        key.with_program(path).unwrap_or(key)
    }
}

fn names_in(folder: &Path) -> BTreeSet<OsString> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

fn is_prose(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["md", "rst", "adoc"].iter().any(|known| ending == *known))
        || ["CHANGES", "ChangeLog", "NEWS", "README"].iter().any(|name| path.ends_with(name))
}

fn is_of_session(name: &str) -> bool {
    OF_SESSION.iter().any(|start| name.starts_with(start))
}

/// Gives each word that could name a variable of the session.
fn session_words(text: &[u8]) -> impl Iterator<Item = String> {
    let words = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    words
        .filter(|word| word.first().is_some_and(u8::is_ascii_uppercase))
        .filter_map(|word| str::from_utf8(word).ok().filter(|word| is_of_session(word)).map(Into::into))
}

impl Listing {
    /// It is `None` for a folder that is too large.
    pub fn take(harness: &Harness) -> Option<Self> {
        let entries = walkdir::WalkDir::new(&harness.subject.root).into_iter();
        let entries = entries.filter_entry(|entry| {
            !is_ours(entry) && !is_history(entry) && entry.path() != harness.cache_folder
        });
        let (mut found, mut bytes) = (Vec::new(), 0);
        for entry in entries.flatten() {
            let details = entry.path().symlink_metadata().ok()?;
            bytes += if details.len() <= LARGEST_HASHED { details.len() } else { 0 };
            found.push((entry.into_path(), details));
            if bytes > MOST_BYTES || found.len() > MOST_ENTRIES {
                return None;
            }
        }
        Some(Self(found.into_iter().map(|(path, details)| (path.clone(), stamp(&path, &details))).collect()))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }
}

impl Premises {
    /// The texts of the `editable` files do not count.
    pub fn new(
        harness: &Harness,
        listing: &Listing,
        read: BTreeSet<PathBuf>,
        editable: &BTreeSet<&Path>,
    ) -> Self {
        let recipe = &harness.subject.recipe;
        let commands = [&recipe.build, &recipe.run].into_iter().flatten();
        let mut named: BTreeSet<_> = commands.flat_map(|command| session_words(command.as_bytes())).collect();
        for path in read.iter().filter(|path| listing.has(path) && !editable.contains(path.as_path())) {
            let is_small = path.metadata().is_ok_and(|file| file.len() <= LARGEST_HASHED);
            named.extend(session_words(&is_small.then(|| fs::read(path).ok()).flatten().unwrap_or_default()));
        }
        let (read, named) = (read.into_iter().map(Into::into).collect(), Vec::from_iter(named));
        let premises = Self { read, named, digest: String::new() };
        Self { digest: premises.digest(listing, editable), ..premises }
    }

    pub fn hold(&self, listing: &Listing, editable: &BTreeSet<&Path>) -> bool {
        self.digest == self.digest(listing, editable)
    }

    fn digest(&self, listing: &Listing, editable: &BTreeSet<&Path>) -> String {
        let (mut key, read) = (Key::default(), BTreeSet::from_iter(self.read.iter().map(Path::new)));
        // What no task has opened may still be in a glob, or decide a rule of `make` by its time.
        for (path, content) in listing.0.iter().filter(|(path, _)| !is_prose(path) || read.contains(&***path))
        {
            key =
                key.with(path).with(if editable.contains(&**path) { String::new() } else { content.name() });
        }
        // A folder's names show a new header, library or tool, which a probe would now find.
        let search = env::var_os("PATH").unwrap_or_default();
        let mut folders: BTreeSet<_> =
            env::split_paths(&search).filter(|folder| !listing.has(folder)).collect();
        folders.extend(["/usr/local/include", "/usr/local/lib"].map(Into::into));
        let errflow = env::current_exe().unwrap_or_default();
        for path in read.iter().filter(|path| !listing.has(path) && **path != errflow) {
            let is_installed = ["/usr", "/lib", "/opt"].iter().any(|top| path.starts_with(top));
            folders.extend(path.parent().filter(|_| is_installed).map(Into::into));
            key = match path.metadata() {
                Ok(details) if !is_installed => key.with(stamp(path, &details).name()),
                _ => key.with_program(path).unwrap_or(key.with("absent")),
            };
        }
        key =
            folders.iter().fold(key, |key, folder| names_in(folder).iter().fold(key.with(folder), Key::with));
        let counts = |name: &OsStr| {
            let name = name.to_string_lossy();
            name != "_" && (!is_of_session(&name) || self.named.iter().any(|named| *named == name))
        };
        let variables: BTreeMap<_, _> = env::vars_os().filter(|(name, _)| counts(name)).collect();
        variables.iter().fold(key, |key, (name, value)| key.with(name).with(value)).name()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_of_the_sessions_variables_are_found() {
        let found: Vec<_> = session_words(b"V = $(GITHUB_SHA) $ENV{CI_JOB_ID} MY_CI_X CFLAGS").collect();
        assert_eq!(found, ["GITHUB_SHA", "CI_JOB_ID"]);
    }
}
