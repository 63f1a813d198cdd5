//! One finished run, and what errors did to it.

use super::tape::Tape;
use crate::subject::Outcome;
use std::{fs, path::PathBuf};

/// A finished run, whose files are removed when it is dropped.
pub struct Run {
    pub outcome: Outcome,
    pub tape: Option<Tape>,
    /// Which of its processes the tape is of, from 1, and how many others had code of the build.
    pub process: u64,
    pub other_processes: usize,
    /// Whether a process was stopped for its steps, or filled its tape.
    pub is_long: bool,
    pub(super) folder: PathBuf,
}

/// What errors did to a run.
#[derive(Clone, Default)]
pub struct Effect {
    /// Infinite if there is a problem.
    pub error: f64,
    /// Whether the results are further off than they may be.
    pub is_beyond: bool,
    /// What the program did, as the rest of a sentence.
    pub problem: Option<String>,
    /// Whether the problem is that it crashed, failed or did not end.
    pub is_crash: bool,
    /// How many values were disturbed.
    pub disturbed: u64,
}

pub const ENDLESS: &str = "did not end";

impl Drop for Run {
    fn drop(&mut self) {
        self.outcome.discard();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Effect {
    pub fn broken(problem: &str) -> Self {
        Self { error: f64::INFINITY, is_beyond: true, problem: Some(problem.into()), ..Self::default() }
    }

    pub fn worse(self, other: Self) -> Self {
        let rank = |effect: &Self| (effect.is_crash, effect.is_beyond, effect.error);
        if rank(&other) > rank(&self) { other } else { self }
    }
}
