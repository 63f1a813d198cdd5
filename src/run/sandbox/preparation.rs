//! Makes a folder that was configured or built before build again, whole, with errflow's compilers.
//!
//! Left alone, its objects would pass for up to date, and its generated makefiles would call the old
//! compiler by an absolute path.

use crate::failure::{OrCannot, Result};
use crate::run::{interrupt, scratch};
use memchr::memmem;
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use walkdir::{DirEntry, WalkDir};

/// Larger files are data.
const LARGEST_SCRIPT: u64 = 64 << 20;
/// Of so many files with one extension that say nothing of a build, the rest are taken for data too,
/// and are not even opened. That is what keeps the start quick in a large folder.
const DATA_SAMPLE: usize = 200;
/// The files with these extensions are always opened.
#[rustfmt::skip]
const BUILD_EXTENSIONS: [&str; 15] =
    ["o", "obj", "a", "so", "lo", "la", "gch", "pch", "mod", "mk", "mak", "make", "cmake", "ninja", "sh"];
const BUILD_NAMES: [&str; 5] = ["Makefile", "makefile", "GNUmakefile", "CMakeCache.txt", "link.txt"];
/// Older than any source, so that products are rebuilt. Those without a rule, such as a vendor's
/// library, stay usable.
const LONG_AGO: Duration = Duration::from_secs(86_400);

/// What a subject's own build needs changed.
#[derive(Clone)]
pub struct Rebuild {
    /// Each path that text files may name, and its replacement.
    pub paths: Vec<[PathBuf; 2]>,
    /// Such a file stays as it is.
    pub is_source: fn(&Path) -> bool,
}

enum Treatment {
    Age,
    Rewrite(Vec<u8>),
    /// An overlay could not write to the original.
    Copy,
}

/// What must change in a folder before it is used.
#[derive(Default)]
pub struct Survey {
    treatments: Vec<(PathBuf, Treatment)>,
    /// The folders elsewhere that its links lead to.
    pub linked_folders: Vec<PathBuf>,
}

/// Whether a folder is one of errflow's own.
pub fn is_ours(entry: &DirEntry) -> bool {
    entry.depth() > 0
        && entry.file_type().is_dir()
        && (entry.file_name().as_bytes().starts_with(scratch::PREFIX.as_bytes())
            || crate::store::is_only_results(entry.path()))
}

pub fn is_history(entry: &DirEntry) -> bool {
    [".git", ".hg", ".svn"].iter().any(|name| entry.file_name() == *name)
}

/// In a user namespace, an overlay writes only to what the user and their main group own.
fn is_locked(file: &Metadata) -> bool {
    use rustix::process::{getegid, geteuid};
    file.uid() != geteuid().as_raw() || file.gid() != getegid().as_raw() || file.mode() & 0o200 == 0
}

impl Survey {
    /// It also finds what the overlay could not write to, if it `unlocks`.
    pub fn of(root: &Path, rebuild: Option<&Rebuild>, unlocks: bool) -> Result<Self> {
        let mut survey = Self::default();
        let is_locked_whole = unlocks && root.metadata().is_ok_and(|folder| is_locked(&folder));
        let depth = if rebuild.is_some() || is_locked_whole { usize::MAX } else { 1 };
        survey.add(root, depth, rebuild, unlocks)?;
        for folder in survey.linked_folders.clone().iter().filter(|_| rebuild.is_some()) {
            survey.add(folder, depth, rebuild, false)?;
        }
        Ok(survey)
    }

    fn add(&mut self, root: &Path, depth: usize, rebuild: Option<&Rebuild>, unlocks: bool) -> Result<()> {
        let entries = WalkDir::new(root)
            .max_depth(depth)
            .into_iter()
            .filter_entry(|entry| !is_ours(entry) && !is_history(entry));
        let mut plain_files: HashMap<OsString, usize> = HashMap::new();
        for entry in entries.flatten() {
            interrupt::check()?;
            let (path, kind) = (entry.path(), entry.file_type());
            if kind.is_symlink() {
                let is_elsewhere = |target: &PathBuf| {
                    target.is_dir()
                        && !target.starts_with(root)
                        && !root.starts_with(target)
                        && !target.starts_with("/usr")
                };
                self.linked_folders.extend(path.canonicalize().ok().filter(is_elsewhere));
                continue;
            }
            let extension = path.extension().unwrap_or_default();
            let seen = plain_files.get(extension).copied().unwrap_or(0);
            let is_data = kind.is_file() && seen >= DATA_SAMPLE && !is_for_building(path);
            // A program often has no extension, but it is executable.
            if is_data && !extension.is_empty() {
                continue;
            }
            let Ok(details) = path.symlink_metadata() else { continue };
            let is_opened = kind.is_file() && (!is_data || details.mode() & 0o111 != 0);
            let treatment =
                rebuild.filter(|_| is_opened).and_then(|rebuild| rebuild.treatment(path, details.len()));
            let is_locked = unlocks && is_locked(&details) && (kind.is_file() || kind.is_dir());
            match treatment.or(is_locked.then_some(Treatment::Copy)) {
                Some(treatment) => self.treatments.push((entry.into_path(), treatment)),
                None => _ = plain_files.insert(extension.into(), seen + usize::from(kind.is_file())),
            }
        }
        Ok(())
    }

    /// `place` says where a file's treated version goes, which may be where it is, and makes room for it.
    pub fn apply(&self, place: impl Fn(&Path) -> Result<PathBuf>) -> Result<()> {
        for (path, treatment) in &self.treatments {
            interrupt::check()?;
            let treated = place(path)?;
            if treated != *path && path.is_file() {
                scratch::copy_file(path, &treated)?;
            }
            let time = match treatment {
                Treatment::Copy => continue,
                Treatment::Age => SystemTime::UNIX_EPOCH + LONG_AGO,
                Treatment::Rewrite(text) => {
                    let time = path.metadata().and_then(|file| file.modified()).or_cannot("read", path)?;
                    fs::write(&treated, text).map(|()| time).or_cannot("write", &treated)?
                }
            };
            File::open(&treated).and_then(|file| file.set_modified(time)).or_cannot("write", &treated)?;
        }
        Ok(())
    }
}

fn is_for_building(path: &Path) -> bool {
    let (name, extension) = (path.file_name().unwrap_or_default(), path.extension().unwrap_or_default());
    BUILD_EXTENSIONS.iter().any(|known| extension == *known) || BUILD_NAMES.iter().any(|known| name == *known)
}

/// Whether a file that starts so is an object, a library or a program.
pub fn is_compiled(start: &[u8]) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"MZ\x90\0"]
        .iter()
        .any(|magic| start.starts_with(magic))
}

impl Rebuild {
    fn treatment(&self, path: &Path, size: u64) -> Option<Treatment> {
        let (mut file, mut bytes) = ((!(self.is_source)(path)).then(|| File::open(path))?.ok()?, Vec::new());
        (&mut file).take(4096).read_to_end(&mut bytes).ok()?;
        let extension = path.extension().unwrap_or_default();
        if is_compiled(&bytes) || ["lo", "la", "gch", "pch"].iter().any(|known| extension == *known) {
            return Some(Treatment::Age);
        }
        (!bytes.contains(&0) && size <= LARGEST_SCRIPT).then(|| file.read_to_end(&mut bytes))?.ok()?;
        Some(replace(&bytes, &self.paths)).filter(|text| *text != bytes).map(Treatment::Rewrite)
    }
}

/// Replaces whole paths, also behind a flag such as `-I`, and not `/a/b` in `/a/bc` or `/x/a/b`.
pub fn replace(text: &[u8], paths: &[[PathBuf; 2]]) -> Vec<u8> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-+.".contains(byte) || !byte.is_ascii();
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    let pairs = paths.iter().map(|pair| pair.each_ref().map(|path| path.as_os_str().as_bytes()));
    let mut found: Vec<_> =
        pairs.flat_map(|pair| memmem::find_iter(text, pair[0]).map(move |at| (at, pair))).collect();
    found.sort_by_key(|&(at, _)| at);
    for (at, [old, new]) in found {
        let word = text[..at].rsplit(|byte| !in_name(byte) && *byte != b'/').next().unwrap_or_default();
        let starts = word.is_empty() || word.starts_with(b"-") && !word.contains(&b'/');
        if at >= done && starts && !text.get(at + old.len()).is_some_and(in_name) {
            result.extend([&text[done..at], new].concat());
            done = at + old.len();
        }
    }
    result.extend(&text[done..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_move() {
        let paths = [["/a/b", "/new"], ["/bin/cc", "/shim"]].map(|pair| pair.map(PathBuf::from));
        let moved =
            replace(b"cd /a/b && /bin/cc -I/a/b/inc X=/a/b /a/bc /x/a/b /usr/bin/cc /bin/ccache", &paths);
        assert_eq!(
            String::from_utf8(moved).unwrap(),
            "cd /new && /shim -I/new/inc X=/new /a/bc /x/a/b /usr/bin/cc /bin/ccache"
        );
    }

    #[test]
    fn a_makefile_and_an_object_are_found_among_much_data() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
        (0..3 * DATA_SAMPLE)
            .for_each(|number| ["", ".txt"].iter().for_each(|end| write(&format!("{number}{end}"), "1")));
        write("Makefile", "CC = /bin/cc\n");
        write("CMakeCache.txt", "CC=/bin/cc\n");
        write("a.o", "\x7fELF");
        let rebuild = Rebuild { paths: vec![["/bin/cc".into(), "/shim".into()]], is_source: |_| false };
        Survey::of(folder.path(), Some(&rebuild), false).unwrap().apply(|path| Ok(path.into())).unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("Makefile")).unwrap(), "CC = /shim\n");
        assert_eq!(fs::read_to_string(folder.path().join("CMakeCache.txt")).unwrap(), "CC=/shim\n");
        assert_eq!(folder.path().join("a.o").metadata().unwrap().mtime(), LONG_AGO.as_secs() as i64);
    }
}
