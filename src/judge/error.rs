//! Why a comparison could not be finished, and which file is to blame.

use super::Comparator;
use crate::failure::Failure;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::{cell::Cell, error::Error, sync::Once};

/// The result of a step that can find one of the two files unusable.
pub type Attempt<T> = Result<T, CompareError>;

/// What a decoder gives, or its complaint.
pub type Decoded<T> = Result<T, Box<dyn Error>>;

pub const TRUNCATED: &str = "it is truncated, or its header claims more than it holds";

/// Which of the two compared files is meant.
#[derive(Clone, Copy)]
pub enum Role {
    Reference,
    Candidate,
}

/// Why a comparison stopped: errflow failed, or one file cannot be used.
pub enum CompareError {
    Failed(Failure),
    /// `flaw` ends a sentence about the file.
    Unusable {
        role: Role,
        path: PathBuf,
        comparator: Comparator,
        flaw: String,
    },
}

impl CompareError {
    pub fn unusable(role: Role, path: &Path, comparator: Comparator, flaw: impl Into<String>) -> Self {
        Self::Unusable { role, path: path.into(), comparator, flaw: flaw.into() }
    }
}

impl From<Failure> for CompareError {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<CompareError> for Failure {
    fn from(error: CompareError) -> Self {
        match error {
            CompareError::Failed(failure) => failure,
            CompareError::Unusable { path, comparator, flaw, .. } => {
                Self::usage(format!("{} {flaw}", path.display())).help(match comparator {
                    Comparator::Bytes | Comparator::Folder => "check the path",
                    Comparator::Command => "it should exit with 0 if the files agree, and with 1 if not",
                    _ => "--as bytes compares files without decoding them",
                })
            }
        }
    }
}

/// Runs a decoder. Some panic on damaged files, which then is their complaint.
pub fn contain<T>(decode: impl FnOnce() -> Decoded<T>) -> Decoded<T> {
    thread_local!(static IS_DECODING: Cell<bool> = const { Cell::new(false) });
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let announce = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                announce(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    result.unwrap_or_else(|_| Err("it is damaged in a way that stopped the decoder".into()))
}
