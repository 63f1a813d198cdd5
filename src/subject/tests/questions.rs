//! What the search for tests, and those who run them, ask of a build.

use super::command::Command;
use super::start::Start;
use crate::failure::{Result, tolerate};
use crate::subject::{Harness, Program};
use crate::toolchain::cache::Cache;
use std::fs;
use std::path::{Path, PathBuf};

impl Harness<'_> {
    /// Where results are kept for later runs, unless the user wants no cache.
    pub fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
    }
}

impl Program<'_> {
    /// What a program that ran during the build was told to write its results to.
    pub fn results_of_build(&self) -> PathBuf {
        self.folder.path.join("discarded")
    }

    /// The shell command that a test runs unless it has one of its own.
    pub fn run_command_of(&self, start: &Start) -> Option<&str> {
        self.harness.subject.recipe.run.as_deref().filter(|_| start.command.is_none())
    }

    /// The file that holds a test's standard input, if it has any.
    pub fn stdin_of(&self, start: &Start) -> Result<Option<PathBuf>> {
        self.harness.stdin(&start.dataset)
    }

    /// Whether the build made this object, library or program.
    pub fn has_made(&self, path: &Path) -> bool {
        self.layer().product(path).is_some()
    }

    /// The commands with which it linked.
    pub fn links(&self) -> &[crate::toolchain::Link] {
        &self.record.links
    }

    /// The build's name for a path that a runner gave.
    pub(super) fn built(&self, path: &Path) -> PathBuf {
        let inner = path.strip_prefix(&self.harness.subject.root).unwrap_or(path);
        crate::paths::normalise(&self.tree().join(inner))
    }

    pub(super) fn program_of(&self, command: &Command) -> PathBuf {
        self.built(&command.folder.join(&command.words[0]))
    }

    pub(super) fn has_file(&self, path: &Path) -> bool {
        self.lease().is_ok_and(|mut lease| lease.open(&self.built(path)).is_ok())
    }

    /// Gives what a question to a runner prints, or `None` if it cannot be asked.
    pub(super) fn ask(&self, start: &Start) -> Result<Option<String>> {
        let Ok(outcome) = tolerate(self.run(&start.job(self.harness.subject.limits)))? else {
            return Ok(None);
        };
        // A run command may send all that it prints to stderr.
        let read = |name| fs::read(outcome.outputs.join(name)).ok().filter(|text| !text.is_empty());
        let printed = read("stdout").or_else(|| read("stderr"));
        outcome.discard();
        Ok(printed.map(|text| String::from_utf8_lossy(&text).into()))
    }
}
