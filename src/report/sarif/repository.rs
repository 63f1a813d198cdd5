//! Where a subject's files lie in its repository, since code scanning knows them by those paths.

use crate::config::CONFIG_NAME;
use crate::paths::normalise;
use crate::toolchain::Language;
use std::path::{Path, PathBuf};

/// The repository that holds a subject. Outside any, the subject's folder stands for it.
pub struct Repository {
    top: PathBuf,
    subject: PathBuf,
}

impl Repository {
    pub fn around(subject: &Path) -> Self {
        let top = subject.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(subject);
        Self { top: top.into(), subject: subject.into() }
    }

    /// Gives the path from the repository's root of a file that a result names, unless it lies outside.
    pub fn path_of(&self, file: &str) -> Option<String> {
        let path = normalise(&self.subject.join(file));
        let inner = path.strip_prefix(&self.top).ok().filter(|_| !file.is_empty())?;
        Some(inner.to_string_lossy().into())
    }

    /// Names the file that stands for the subject as a whole: its configuration, or else a source or any other.
    pub fn main_file(&self) -> String {
        let entries = self.subject.read_dir().into_iter().flatten().flatten();
        let names =
            entries.filter(|entry| entry.path().is_file()).flat_map(|entry| entry.file_name().into_string());
        let rank = |name: &String| {
            let is_other = Language::of_file(name.as_ref()) == Language::Other;
            (name != CONFIG_NAME, is_other, name.starts_with('.'), name.clone())
        };
        names.min_by_key(rank).unwrap_or(CONFIG_NAME.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_start_at_the_folder_that_holds_git() {
        let top = tempfile::tempdir().unwrap();
        for folder in [".git", "lib"] {
            std::fs::create_dir(top.path().join(folder)).unwrap();
        }
        let repository = Repository::around(&top.path().join("lib"));
        let paths = ["a.c", "../include/a.h", "../../b.h", "/usr/include/c.h", ""]
            .map(|file| repository.path_of(file));
        assert_eq!(paths, [Some("lib/a.c".into()), Some("include/a.h".into()), None, None, None]);
    }
}
