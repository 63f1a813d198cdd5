//! A command that runs in place of the subject's own.

use crate::run::Task;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// A command that takes the place of the subject's own in one run.
#[derive(Clone, Debug)]
pub struct Command {
    pub words: Vec<OsString>,
    /// It is absolute, or starts from the subject's folder.
    pub(super) folder: PathBuf,
    pub(super) variables: Vec<(String, String)>,
}

impl Command {
    /// `tree` is what the task calls the subject's folder, `root`.
    pub fn fill(&self, task: &mut Task, root: &Path, tree: &Path) {
        task.words.clone_from(&self.words);
        task.folder = tree.join(self.folder.strip_prefix(root).unwrap_or(&self.folder)).into();
        // Runners show both streams as one, and match their patterns against that.
        task.logs[1] = task.logs[0].clone();
        self.variables.iter().for_each(|(name, value)| task.set(name, value));
    }

    pub(super) fn with(&self, more: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        let words = self.words.iter().cloned().chain(more.into_iter().map(Into::into)).collect();
        Self { words, ..self.clone() }
    }

    /// The same folder and variables, for another program.
    pub(super) fn instead(&self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), ..self.clone() }
    }
}
