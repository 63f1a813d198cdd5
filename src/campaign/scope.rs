//! Which part of a campaign a run does, and whose results it takes over.

use crate::failure::{Failure, OrCannot, Result};
use crate::store::{self, shards_folder};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};

/// One of several parts into which a campaign is divided.
#[derive(Clone, Copy, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Shard {
    /// Shards count from 1.
    pub number: usize,
    pub of: usize,
}

/// Which part of a campaign this run does, and which earlier results it takes over.
#[derive(Default)]
pub struct Scope {
    /// Where its results go.
    pub folder: PathBuf,
    pub resumes: bool,
    pub shard: Option<Shard>,
    /// The shards' folders, in a merge.
    pub merged: Vec<PathBuf>,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (number, of) = text.split_once('/').unwrap_or_default();
        let shard =
            number.trim().parse().ok().zip(of.trim().parse().ok()).map(|(number, of)| Self { number, of });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .ok_or("expected I/N with I from 1 to N, as in 2/8")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}

impl Shard {
    pub fn folder(self, out: &Path, analysis: &str) -> PathBuf {
        shards_folder(out).join(format!("{analysis}-{}-of-{}", self.number, self.of))
    }

    /// The warning, for a shard's report, that its results are partial.
    pub fn notice(self) -> String {
        format!("this is only shard {self}; the same command with --merge in place of --shard joins them")
    }
}

/// The folders of an analysis's shards in or below `place`, finished or not.
pub fn find_shards(place: &Path, analysis: &str) -> Result<Vec<PathBuf>> {
    place.read_dir().or_cannot("read shards from", place)?;
    // A CI service may unpack each shard's results into a folder of its own.
    let entries = walkdir::WalkDir::new(place).max_depth(4).follow_links(true).sort_by_file_name();
    let is_shard = |path: &PathBuf| {
        let name = path.canonicalize().ok().and_then(|path| Some(path.file_name()?.to_str()?.to_owned()));
        name.is_some_and(|name| name.starts_with(&format!("{analysis}-"))) && store::is_store(path)
    };
    Ok(entries.into_iter().flatten().map(walkdir::DirEntry::into_path).filter(is_shard).collect())
}

impl Scope {
    pub fn whole(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        !self.resumes && self.shard.is_none() && self.merged.is_empty()
    }

    /// Whether the job with this place in the campaign's list is this run's.
    pub(super) fn owns(&self, index: usize) -> bool {
        self.shard.is_none_or(|shard| index % shard.of == shard.number - 1)
    }

    /// A merge does no jobs of its own unless asked. `missing` are the places of those without a result.
    pub(super) fn check_merge(&self, missing: impl Iterator<Item = usize>, what: &str) -> Result<()> {
        let missing: Vec<_> = missing.collect();
        if self.merged.is_empty() || self.resumes || missing.is_empty() {
            return Ok(());
        }
        let count =
            |folder: &PathBuf| folder.to_str()?.rsplit_once("-of-")?.1.parse().ok().filter(|&of| of > 0);
        let of: usize = self.merged.iter().rev().find_map(count).unwrap_or(1);
        let shards: std::collections::BTreeSet<_> = missing.iter().map(|index| index % of + 1).collect();
        let shards: Vec<_> = shards.into_iter().take(20).map(|number| format!("{number}/{of}")).collect();
        let problem = format!("the shards lack {} of the {what}, from {}", missing.len(), shards.join(", "));
        Err(Failure::usage(problem)
            .help("run those with the same source and flags, or add --resume to do the rest here"))
    }
}
