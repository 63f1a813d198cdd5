//! A long run that keeps each result as it comes, so that it can go on after a kill.

use super::{Draft, INPUTS, OUTPUTS, UNFINISHED, link_tree, parse_lines, worker_file};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::lock;
use rustix::fs::{FlockOperation, flock};
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The log of a run's results as they arrive, from which an interrupted run resumes.
pub struct Journal {
    folder: PathBuf,
    analysis: &'static str,
    /// Laid out like a finished run, without `run.json`.
    unfinished: PathBuf,
    /// Locked against another errflow for as long as it is open.
    results: Mutex<File>,
}

/// The results of a run, finished or not, and the inputs that they were made from.
pub struct Earlier<R, I> {
    pub results: Vec<R>,
    /// `None` if they were not recorded.
    pub inputs: Option<Vec<I>>,
    run: PathBuf,
}

/// A kill may have torn the last line. `None` if there is no such file.
fn whole_lines<T: DeserializeOwned>(path: &Path) -> Result<Option<Vec<T>>> {
    let Some(text) = path.exists().then(|| fs::read(path).or_cannot("read", path)).transpose()? else {
        return Ok(None);
    };
    parse_lines(&text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)], path)
        .map(Some)
}

fn lines(items: &[impl Serialize]) -> Vec<u8> {
    items
        .iter()
        .flat_map(|item| serde_json::to_vec(item).unwrap_or_default().into_iter().chain([b'\n']))
        .collect()
}

impl<R: DeserializeOwned, I: DeserializeOwned> Earlier<R, I> {
    /// The finished run of an analysis in a folder of results, and then the unfinished one.
    pub fn all_in(folder: &Path, analysis: &str) -> Result<Vec<Self>> {
        let finished = super::load::<IgnoredAny, R>(folder, analysis)?
            .map(|(_, results)| (folder.join(analysis), results));
        let run = folder.join(format!("{UNFINISHED}{analysis}"));
        let unfinished = whole_lines(&worker_file(&run, 0))?.map(|results| (run, results));
        let runs = finished.into_iter().chain(unfinished).filter(|(_, results)| !results.is_empty());
        runs.map(|(run, results)| Ok(Self { results, inputs: whole_lines(&run.join(INPUTS))?, run }))
            .collect()
    }
}

impl Journal {
    /// What an unfinished campaign left stays until [`Self::restart`].
    pub fn open(folder: &Path, analysis: &'static str) -> Result<Self> {
        // It checks the folder. It is not kept, since a kill would leave it behind.
        drop(Draft::begin(folder, analysis)?);
        let unfinished = folder.join(format!("{UNFINISHED}{analysis}"));
        let path = worker_file(&unfinished, 0);
        fs::create_dir_all(&unfinished).or_cannot("create", &unfinished)?;
        let file = File::options().create(true).append(true).open(&path).or_cannot("write", &path)?;
        if flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK) {
            return Err(Failure::usage(format!(
                "another `errflow {analysis}` is writing to {}",
                folder.display()
            ))
            .help("wait for it, or choose another folder with --out"));
        }
        Ok(Self { folder: folder.into(), analysis, unfinished, results: Mutex::new(file) })
    }

    /// Leaves it with just the results and the outputs of the `earlier` runs, and with these inputs.
    pub fn restart<R: Serialize, I>(
        &self,
        earlier: &[Earlier<R, I>],
        inputs: &[impl Serialize],
    ) -> Result<()> {
        let mut file = lock(&self.results);
        let is_kept = earlier.iter().any(|earlier| earlier.run == self.unfinished);
        // What stays is never written again, so that a kill now loses nothing.
        let text = if is_kept {
            fs::read(worker_file(&self.unfinished, 0)).or_cannot("read", &self.unfinished)?
        } else {
            Vec::new()
        };
        let length = text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        file.set_len(length as u64).or_cannot("write to", &self.folder)?;
        if !is_kept {
            let _ = fs::remove_dir_all(self.unfinished.join(OUTPUTS));
        }
        super::write_whole(&self.unfinished.join(INPUTS), &lines(inputs))?;
        for earlier in earlier.iter().filter(|earlier| earlier.run != self.unfinished) {
            link_tree(&earlier.run.join(OUTPUTS), &self.unfinished.join(OUTPUTS))?;
            file.write_all(&lines(&earlier.results)).or_cannot("write to", &self.folder)?;
        }
        Ok(())
    }

    pub fn append(&self, result: &impl Serialize) -> Result<()> {
        lock(&self.results).write_all(&lines(&[result])).or_cannot("write to", &self.folder)
    }

    pub fn append_inputs(&self, inputs: &[impl Serialize]) -> Result<()> {
        let open = || File::options().append(true).open(self.unfinished.join(INPUTS));
        if inputs.is_empty() {
            Ok(())
        } else {
            open().and_then(|mut file| file.write_all(&lines(inputs))).or_cannot("write to", &self.folder)
        }
    }

    /// Keeps a program's files under a name that stands for their content. Call it before
    /// appending the result that names them.
    pub fn keep_outputs(&self, name: &str, from: &Path) -> Result<()> {
        let _alone = lock(&self.results);
        let (part, whole) = (self.unfinished.join("outputs/.part"), self.outputs(name));
        if whole.exists() {
            return Ok(());
        }
        let _ = fs::remove_dir_all(&part);
        link_tree(from, &part)?;
        fs::rename(&part, whole).or_cannot("write to", &self.folder)
    }

    /// Like [`Self::keep_outputs`], for a name whose content can change.
    pub fn replace_outputs(&self, name: &str, from: &Path) -> Result<()> {
        let _ = fs::remove_dir_all(self.outputs(name));
        self.keep_outputs(name, from)
    }

    pub fn outputs(&self, name: &str) -> PathBuf {
        self.unfinished.join(OUTPUTS).join(name)
    }

    /// Saves the whole output of a failed build, and says where.
    pub fn keep_log(&self, failure: Failure) -> Failure {
        super::keep_log(&self.folder, failure)
    }

    /// A draft with the outputs that are named in `kept`.
    pub fn draft<'a>(&self, kept: impl IntoIterator<Item = &'a str>) -> Result<Draft> {
        let draft = Draft::begin(&self.folder, self.analysis)?;
        let names: std::collections::BTreeSet<_> = kept.into_iter().collect();
        names.into_iter().try_for_each(|name| draft.keep_outputs(name, &self.outputs(name))).map(|()| draft)
    }

    /// Replaces the last finished run, and drops what it kept.
    pub fn commit(self, draft: Draft, summary: &impl Serialize, results: &[impl Serialize]) -> Result<()> {
        draft.keep_inputs(&self.unfinished.join(INPUTS))?;
        draft.commit(summary, results)?;
        fs::remove_dir_all(&self.unfinished).or_cannot("remove", &self.unfinished)
    }
}

impl Drop for Journal {
    /// A campaign that failed at once leaves nothing to resume.
    fn drop(&mut self) {
        if lock(&self.results).metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_dir_all(&self.unfinished);
        }
    }
}
