//! The files that a campaign's builds and runs read. Its results hold for as long as these stay the same.

use crate::paths::{self, any_bytes, normalise, stays_inside};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fs;
use std::io::{self, BufRead};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::Xxh3;

/// The files of the machine are known by their size and time, since they are many and large.
const SYSTEM: [&str; 6] = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"];
/// So is a file beside the subject's folder that is larger than this.
const LARGEST_HASHED: u64 = 16 << 20;

/// A file that a campaign read, recorded to tell whether its results still hold.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Input {
    /// The path starts from the subject's folder, if it is near.
    #[serde(with = "any_bytes")]
    file: PathBuf,
    #[serde(flatten)]
    stamp: Stamp,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stamp {
    Content(String),
    /// The size, and the time in seconds and nanoseconds.
    Version(u64, i64, i64),
}

/// Where earlier results come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Here,
    /// It may have run on another machine, in a checkout of its own.
    Shard,
}

impl Origin {
    pub fn results(self) -> &'static str {
        if self == Self::Here { "the last campaign's results" } else { "a shard's results" }
    }

    /// Whether the input must be the same here as it was there.
    pub fn vouches_for(self, input: &Input) -> bool {
        self == Self::Here || is_checked_out(&input.file)
    }
}

fn is_checked_out(file: &Path) -> bool {
    stays_inside(file) && !file.iter().any(|part| part == ".git")
}

/// Adds a file's bytes to a hash, and returns how many there were.
pub fn absorb(path: &Path, hash: &mut Xxh3) -> io::Result<u64> {
    let (mut reader, mut length) = (io::BufReader::with_capacity(1 << 16, fs::File::open(path)?), 0);
    loop {
        let count = reader.fill_buf().inspect(|bytes| hash.update(bytes))?.len();
        if count == 0 {
            return Ok(length);
        }
        reader.consume(count);
        length += count as u64;
    }
}

impl Input {
    /// `None` for what is not a file of the user's: one that only the sandbox had, or one of errflow's results.
    pub fn of(path: &Path, root: &Path) -> Option<Self> {
        let details = path.metadata().ok().filter(|details| details.is_file())?;
        let is_system = SYSTEM.iter().any(|folder| path.starts_with(folder));
        let mut folders = path.ancestors().skip(1).take_while(|folder| !root.starts_with(folder));
        let stamp = match () {
            () if !is_system && folders.any(crate::store::is_only_results) => return None,
            () if path.starts_with(root) || !is_system && details.len() <= LARGEST_HASHED => {
                let mut hash = Xxh3::new();
                absorb(path, &mut hash).ok()?;
                Stamp::Content(format!("{:032x}", hash.digest128()))
            }
            () => Stamp::Version(details.len(), details.mtime(), details.mtime_nsec()),
        };
        Some(Self { file: paths::relative(path, root), stamp })
    }

    /// Such files hold the settings and the caches of a machine's tools.
    fn is_hidden(&self) -> bool {
        self.file.iter().any(|part| part != ".." && part.as_encoded_bytes().starts_with(b"."))
    }
}

/// Why results that were made from `inputs` do not hold. `read` is what the builds and runs have read now.
pub fn objection(inputs: Option<&[Input]>, origin: Origin, root: &Path, read: &[PathBuf]) -> Option<String> {
    let Some(inputs) = inputs else { return Some("an earlier release did not record what was read".into()) };
    let has_changed = |input: &&Input| match Input::of(&normalise(&root.join(&input.file)), root) {
        Some(now) if origin.vouches_for(input) => now.stamp != input.stamp,
        // A file beside the checkout, such as a data set, need not be on the machine that merges.
        Some(now) => {
            input.file.starts_with("..")
                && !now.is_hidden()
                && matches!(now.stamp, Stamp::Content(_))
                && now.stamp != input.stamp
        }
        None => origin.vouches_for(input),
    };
    if let Some(input) = inputs.iter().find(has_changed) {
        return Some(format!("{} has changed", input.file.display()));
    }
    // A new file may match a wildcard, or come before another on a search path.
    let known: HashSet<_> = inputs.iter().map(|input| &input.file).collect();
    let is_new = |path: &&PathBuf| {
        let file = paths::relative(path, root);
        is_checked_out(&file) && !known.contains(&file) && Input::of(path, root).is_some()
    };
    read.iter()
        .find(is_new)
        .map(|path| format!("{} is read now, and was not before", paths::relative(path, root).display()))
}
