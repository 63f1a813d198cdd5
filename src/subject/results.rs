//! The files that make up a program's result, and a user's reference for them.

use super::{Dataset, Subject};
use crate::failure::{Failure, OrCannot, Result};
use crate::judge::{Comparison, Judge};
use std::path::{Path, PathBuf};

const STDOUT: &str = "stdout";

/// The file of the result with this name, in a folder that a run left.
pub fn result_in(folder: &Path, name: &Path) -> PathBuf {
    if name == Path::new(STDOUT) { folder.join(name) } else { folder.join("files").join(name) }
}

impl Subject {
    /// Each result's name, and its file in a folder that a run left: `stdout`, and then the outputs.
    pub fn results_in(&self, folder: &Path) -> Vec<(PathBuf, PathBuf)> {
        let files = self.outputs.iter().map(|name| (name.clone(), folder.join("files").join(name)));
        [(STDOUT.into(), folder.join(STDOUT))].into_iter().chain(files).collect()
    }

    /// Compares the results in the folders of two runs, the right one first, and gives the worst comparison.
    pub fn compare_results(&self, judge: &Judge, folders: [&Path; 2]) -> Result<Option<Comparison>> {
        let [right, tried] = folders.map(|folder| self.results_in(folder));
        let all = right
            .into_iter()
            .zip(tried)
            .map(|((name, right), (_, tried))| judge.compare(&name, &right, &tried));
        Ok(all.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(|comparison| comparison.verdict))
    }

    /// Like [`Self::results_in`], for those results that `--reference` gives: a file, or a folder like a run's or like the user's.
    pub fn given_results(&self, given: &Path, dataset: &Dataset) -> Result<Vec<(PathBuf, PathBuf)>> {
        let path = self.root.join(given);
        if !path.metadata().or_cannot("read", given)?.is_dir() {
            if self.outputs.len() > 1 || self.datasets.len() > 1 {
                return Err(Failure::usage(format!(
                    "the one file {} cannot be the reference for several outputs or data sets",
                    given.display()
                ))
                .help(
                    "name a folder that has `stdout` and the output files, in a folder for each data set",
                ));
            }
            return Ok(vec![(self.outputs.first().cloned().unwrap_or(STDOUT.into()), path)]);
        }
        let folder = Some(path.join(&dataset.name)).filter(|folder| folder.is_dir()).unwrap_or(path);
        let all = self.results_in(&folder);
        let find = |(name, kept): &(PathBuf, PathBuf)| {
            Some((name.clone(), [kept.clone(), folder.join(name)].into_iter().find(|file| file.exists())?))
        };
        let found: Vec<_> = all.iter().filter_map(find).collect();
        if found.is_empty() {
            let names: Vec<_> = all.iter().map(|(name, _)| format!("`{}`", name.display())).collect();
            return Err(Failure::usage(format!("{} holds no reference output", folder.display()))
                .help(format!("put {} there", names.join(" or "))));
        }
        Ok(found)
    }

    /// Lays them out in `folder` as a run does.
    pub fn copy_given_results(&self, given: &Path, dataset: &Dataset, folder: &Path) -> Result<()> {
        for (name, file) in self.given_results(given, dataset)? {
            let copy = result_in(folder, &name);
            crate::run::scratch::copy_files(&file, &copy)?;
        }
        Ok(())
    }
}
