//! Compares two folders, entry by entry.

use super::comparison::{Difference, Entry};
use super::{Comparator, Comparison, Verdict};
use crate::failure::{OrCannot, Result};
use crate::report::count;
use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fmt, fs, io};

#[derive(PartialEq)]
enum Kind {
    Absent,
    /// Or a link to one.
    File,
    Folder,
    /// A link to anything else. It is not followed, since it may lead in a circle.
    Link(PathBuf),
    /// Not read, since that may never end.
    Special,
}

impl Kind {
    fn of(path: &Path) -> Result<Self> {
        Ok(match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::Absent,
            _ if path.is_file() => Self::File,
            other => match other.or_cannot("read", path)? {
                entry if entry.is_dir() => Self::Folder,
                entry if entry.is_symlink() => Self::Link(path.read_link().or_cannot("read", path)?),
                _ => Self::Special,
            },
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("absent"),
            Self::File => f.write_str("a file"),
            Self::Folder => f.write_str("a folder"),
            Self::Link(target) => write!(f, "a link to {}", target.display()),
            Self::Special => f.write_str("a pipe, socket or device"),
        }
    }
}

#[derive(Default)]
struct Tally {
    identical: u64,
    missing: u64,
    extra: u64,
    entries: Vec<Entry>,
}

/// `compare_files` gets a path within the folders.
pub fn compare(roots: [&Path; 2], compare_files: impl Fn(&Path) -> Result<Comparison>) -> Result<Comparison> {
    let mut tally = Tally::default();
    let mut pending = names_within(roots, Path::new(""))?;
    while let Some(path) = pending.pop_first() {
        match [Kind::of(&roots[0].join(&path))?, Kind::of(&roots[1].join(&path))?] {
            [Kind::Folder, Kind::Folder] => pending.extend(names_within(roots, &path)?),
            [Kind::File, Kind::File] => tally.add(&path, compare_files(&path)?),
            [reference, candidate] if reference == candidate => tally.identical += 1,
            kinds => {
                tally.extra += u64::from(kinds[0] == Kind::Absent);
                tally.missing += u64::from(kinds[1] == Kind::Absent);
                tally.add(&path, Comparison::unlike(Comparator::Folder, kinds.map(|kind| kind.to_string())));
            }
        }
    }
    Ok(tally.conclude())
}

/// What either side has in one of its folders.
fn names_within(roots: [&Path; 2], within: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut names = BTreeSet::new();
    for folder in roots.map(|root| root.join(within)) {
        for entry in fs::read_dir(&folder).or_cannot("read", &folder)? {
            names.insert(within.join(entry.or_cannot("read", &folder)?.file_name()));
        }
    }
    Ok(names)
}

impl Tally {
    fn add(&mut self, path: &Path, comparison: Comparison) {
        match comparison.verdict {
            Verdict::Identical => self.identical += 1,
            _ => self.entries.push(Entry { file: path.display().to_string(), comparison }),
        }
    }

    fn conclude(self) -> Comparison {
        let with = |verdict| self.entries.iter().filter(move |entry| entry.comparison.verdict == verdict);
        let counts = [
            ("different", with(Verdict::Different).count() as u64 - self.missing - self.extra),
            ("missing", self.missing),
            ("extra", self.extra),
            ("equivalent", with(Verdict::Equivalent).count() as u64),
            ("identical", self.identical),
        ];
        let parts =
            counts.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!(", {count} {name}"));
        let description =
            count(self.identical + self.entries.len() as u64, "file") + &parts.collect::<String>();
        let verdict =
            self.entries.iter().map(|entry| entry.comparison.verdict).max().unwrap_or(Verdict::Identical);
        let mut whole = Comparison::new(verdict, Comparator::Folder, description);
        match with(Verdict::Different).next() {
            Some(Entry { file, comparison }) => {
                whole = whole.remark(&format!("{file}: {}", comparison.sentence()));
                let first = comparison.first_difference.clone().unwrap_or_default();
                whole.first_difference = Some(Difference { file: Some(file.clone()), ..first });
            }
            None => whole.tolerated = self.entries.iter().any(|entry| entry.comparison.is_tolerated()),
        }
        whole.files = self.entries;
        counts.into_iter().fold(whole, |whole, (name, count)| whole.metric(name, count))
    }
}
