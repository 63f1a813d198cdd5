//! Writes the files of a commit to a scratch folder.
//!
//! They are read as objects. `git archive` would obey `export-ignore` and `export-subst`, and a
//! checkout would obey hooks, sparse patterns and the conversion of line endings.

use super::git::Repository;
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::paths::{normalise, stays_inside};
use crate::run::interrupt;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// With one of these attributes, an object is not the file: it is a pointer, a cipher or another encoding.
const CONVERSIONS: [&str; 2] = ["filter", "working-tree-encoding"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File { is_executable: bool },
    Link,
    Submodule,
}

/// One line of a commit's listing.
#[derive(Debug, PartialEq)]
struct Entry {
    kind: Kind,
    object: String,
    path: PathBuf,
}

impl Entry {
    /// From `MODE TYPE OBJECT`, a tab and the path.
    fn parse(line: &[u8]) -> Option<Self> {
        let (details, path) = line.split_at(memchr::memchr(b'\t', line)?);
        let mut details = str::from_utf8(details).ok()?.split(' ');
        let kind = match u32::from_str_radix(details.next()?, 8).ok()? {
            0o120000 => Kind::Link,
            0o160000 => Kind::Submodule,
            mode => Kind::File { is_executable: mode & 0o100 != 0 },
        };
        let path = PathBuf::from(OsStr::from_bytes(&path[1..]));
        stays_inside(&path).then_some(Self { kind, object: details.nth(1)?.into(), path })
    }
}

/// A commit that is being written out.
pub struct Checkout<'a> {
    /// Where the files go, and the top folder of the user's tree.
    pub folder: &'a Path,
    pub original: &'a Path,
    /// All files get one time, so that make regenerates none of them from another.
    pub time: SystemTime,
}

impl Checkout<'_> {
    pub fn write(&self, repository: &Repository, commit: &str) -> Result<()> {
        let folder = self.folder.join(repository.top.strip_prefix(self.original).unwrap_or("".as_ref()));
        let listing = repository.ask(&["ls-tree", "-r", "-z", "--full-tree", commit], b"")?;
        let lines = listing.split(|&byte| byte == 0).filter(|line| !line.is_empty());
        let entries: Vec<_> = lines.map(Entry::parse).collect::<Option<_>>().ok_or_else(|| {
            Failure::subject(format!("the commit {commit} has a path that leads out of it"))
        })?;
        // With every folder made first, nothing is ever written through a link.
        for Entry { kind, path, .. } in &entries {
            let path = folder.join(path);
            let needed = if *kind == Kind::Submodule { path } else { path.with_file_name("") };
            fs::create_dir_all(&needed).or_cannot("create", &needed)?;
        }
        let (submodules, blobs): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.kind == Kind::Submodule);
        self.write_blobs(repository, &blobs, &folder)?;
        for Entry { object, path, .. } in submodules {
            let named = |failure: Failure| Failure {
                message: format!("in the submodule {}: {}", path.display(), failure.message),
                ..failure
            };
            repository
                .submodule(path)
                .iter()
                .try_for_each(|inner| self.write(inner, object).map_err(named))?;
        }
        Ok(())
    }

    fn write_blobs(&self, repository: &Repository, blobs: &[&Entry], folder: &Path) -> Result<()> {
        let converted = converted(repository, blobs)?;
        let names: String = blobs.iter().map(|entry| entry.object.clone() + "\n").collect();
        let printed = repository.call(&["cat-file", "--batch"], names.as_bytes())?;
        let mut objects = BufReader::new(File::open(&printed).or_cannot("read", &printed)?);
        for entry in blobs {
            interrupt::check()?;
            let size = next_size(&mut objects).ok_or_else(|| {
                Failure::subject(format!("the repository lacks the content of {}", entry.path.display()))
            })?;
            let (mut content, path) = ((&mut objects).take(size), folder.join(&entry.path));
            let filtered =
                converted.contains(&entry.path).then(|| filtered(repository, entry)).transpose()?;
            match (entry.kind, filtered.flatten()) {
                (Kind::File { is_executable }, Some(file)) => self.write_file(&path, is_executable, file),
                (Kind::File { is_executable }, None) => self.write_file(&path, is_executable, &mut content),
                _ => self.write_link(&path, &mut content),
            }
            .and_then(|()| io::copy(&mut content, &mut io::sink()))
            .and_then(|_| objects.skip_until(b'\n'))
            .or_cannot("write", &path)?;
        }
        fs::remove_file(&printed).or_cannot("remove", &printed)
    }

    fn write_file(&self, path: &Path, is_executable: bool, mut content: impl Read) -> io::Result<()> {
        let mode = if is_executable { 0o755 } else { 0o644 };
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        io::copy(&mut content, &mut file)?;
        file.set_modified(self.time)
    }

    /// A link leads where it does in the user's tree: to the commit's own file, or to the same one outside.
    fn write_link(&self, path: &Path, mut content: impl Read) -> io::Result<()> {
        let mut text = Vec::new();
        content.read_to_end(&mut text)?;
        let text = PathBuf::from(OsString::from_vec(text));
        let original = self.original.join(path.strip_prefix(self.folder).unwrap_or(path));
        let target = normalise(&original.with_file_name("").join(&text));
        match target.strip_prefix(self.original) {
            Ok(inner) if text.is_absolute() => symlink(self.folder.join(inner), path),
            Ok(_) => symlink(text, path),
            Err(_) => symlink(target, path),
        }
    }
}

/// Reads the line before an object, which ends with its size unless it is missing.
fn next_size(objects: &mut impl BufRead) -> Option<u64> {
    objects.lines().next()?.ok()?.rsplit(' ').next()?.parse().ok()
}

/// The paths whose objects git would convert.
fn converted(repository: &Repository, blobs: &[&Entry]) -> Result<BTreeSet<PathBuf>> {
    if !repository.is_protected() {
        return Ok(BTreeSet::new());
    }
    let paths: Vec<u8> =
        blobs.iter().flat_map(|entry| [entry.path.as_os_str().as_bytes(), b"\0"].concat()).collect();
    let printed = repository.ask(&[&["check-attr", "-z", "--stdin"][..], &CONVERSIONS].concat(), &paths)?;
    let fields: Vec<_> = printed.split(|&byte| byte == 0).collect();
    let set =
        fields.as_chunks().0.iter().filter(|[_, _, value]| !matches!(*value, b"unspecified" | b"unset"));
    Ok(set.map(|[path, _, _]| OsStr::from_bytes(path).into()).collect())
}

/// `None` if the filter fails, as it does without its program or its server. The build may not need the file.
fn filtered(repository: &Repository, entry: &Entry) -> Result<Option<File>> {
    let path = ["--path=".as_ref(), entry.path.as_os_str()].join(OsStr::new(""));
    let start =
        ["-c", "core.autocrlf=false", "-c", "core.eol=lf", "cat-file", "--filters"].map(OsString::from);
    let arguments = [&start[..], &[path, entry.object.clone().into()]].concat();
    Ok(tolerate(repository.call(&arguments, b""))?.ok().and_then(|printed| File::open(printed).ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_kinds_and_any_path_inside_the_tree() {
        let entry = Entry::parse(b"100755 blob 1f\ta b\t\n.sh").unwrap();
        let kind = Kind::File { is_executable: true };
        assert_eq!(entry, Entry { kind, object: "1f".into(), path: "a b\t\n.sh".into() });
        assert_eq!(Entry::parse(b"160000 commit 1f\tlib").unwrap().kind, Kind::Submodule);
        assert_eq!(Entry::parse(b"100644 blob 1f\t../out"), None);
    }
}
