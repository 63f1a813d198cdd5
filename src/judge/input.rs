//! One of the two files, which comparators may read more than once.

use super::error::{Attempt, CompareError, Decoded, Role, TRUNCATED, contain};
use super::{Comparator, format::Format};
use crate::failure::{Failure, OrCannot, Result};
use std::io::{self, Read, Seek};
use std::os::{fd::AsRawFd, unix::fs::FileTypeExt};
use std::path::{Path, PathBuf};
use std::{env, error::Error, fs::File};

const LONGEST_PIPE_GIB: u64 = 16;

/// An open file that is being compared, with its format and size.
pub struct Input {
    /// As the user gave it.
    pub path: PathBuf,
    pub format: Format,
    pub size: u64,
    role: Role,
    file: File,
}

impl Input {
    pub fn open_pair([reference, candidate]: [&Path; 2]) -> Result<[Self; 2]> {
        Ok([Self::open(reference, Role::Reference)?, Self::open(candidate, Role::Candidate)?])
    }

    pub fn formats(pair: &[Self; 2]) -> [Format; 2] {
        pair.each_ref().map(|input| input.format)
    }

    fn open(path: &Path, role: Role) -> Result<Self> {
        let mut file = File::open(path).or_cannot("read", path)?;
        let kind = file.metadata().or_cannot("read", path)?.file_type();
        if kind.is_fifo() {
            file = spool(file, path)?;
        } else if !kind.is_file() && path != Path::new("/dev/null") {
            return Err(Failure::usage(format!("{} is neither a file nor a pipe", path.display())));
        }
        let mut head = Vec::with_capacity(Format::HEAD);
        let mut read = || {
            file.rewind()?;
            (&file).take(Format::HEAD as u64).read_to_end(&mut head)?;
            file.metadata()
        };
        let size = read().or_cannot("read", path)?.len();
        Ok(Self { path: path.into(), format: Format::of(&head), size, role, file })
    }

    /// The file from its start. An earlier reader must not be used again.
    pub fn reader(&self) -> Result<File> {
        (&self.file).rewind().and_then(|()| self.file.try_clone()).or_cannot("read", &self.path)
    }

    /// A path by which another process can read it, from any folder.
    pub fn lasting_path(&self) -> PathBuf {
        // These names mean something else to each process.
        let is_descriptor =
            |path: &Path| ["/dev/stdin", "/dev/fd", "/proc/self"].iter().any(|name| path.starts_with(name));
        let absolute =
            std::path::absolute(&self.path).ok().filter(|path| path.is_file() && !is_descriptor(path));
        absolute
            .unwrap_or_else(|| format!("/proc/{}/fd/{}", std::process::id(), self.file.as_raw_fd()).into())
    }

    /// Runs a step of a decoder, and blames this file if it fails.
    pub fn decode<T>(&self, comparator: Comparator, step: impl FnOnce() -> Decoded<T>) -> Attempt<T> {
        contain(step).map_err(|error| {
            let cause = if is_early_end(&*error) { TRUNCATED.into() } else { error.to_string() };
            self.unusable(comparator, format!("cannot be read as {}: {}", self.format, cause.trim()))
        })
    }

    pub fn unusable(&self, comparator: Comparator, flaw: String) -> CompareError {
        CompareError::unusable(self.role, &self.path, comparator, flaw)
    }
}

fn is_early_end(error: &(dyn Error + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|e| e.kind() == io::ErrorKind::UnexpectedEof)
}

/// Copies a pipe to a file without a name, which goes away however errflow ends.
fn spool(pipe: File, path: &Path) -> Result<File> {
    let mut copy = tempfile::tempfile().or_cannot("create a file in", env::temp_dir())?;
    let limit = LONGEST_PIPE_GIB << 30;
    if io::copy(&mut pipe.take(limit), &mut copy).or_cannot("keep a copy of", path)? == limit {
        return Err(Failure::usage(format!(
            "the pipe {} goes on beyond {LONGEST_PIPE_GIB} GiB",
            path.display()
        ))
        .help("save it to a file first"));
    }
    Ok(copy)
}
