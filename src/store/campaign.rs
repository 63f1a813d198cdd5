//! A long run that keeps each result as it comes, so that it can go on after a kill.

use super::{Draft, Scope, UNFINISHED, link_tree, worker_file};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::lock;
use rustix::fs::{FlockOperation, flock};
use serde::{Serialize, de::DeserializeOwned};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub struct Campaign {
    folder: PathBuf,
    analysis: &'static str,
    /// Laid out like a finished run, without `run.json`.
    unfinished: PathBuf,
    /// Locked against another errflow for as long as it is open.
    results: Mutex<File>,
}

/// A kill may have torn the last one.
fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

impl Campaign {
    /// Also gives the results that it takes over, oldest first: the last campaign's, finished or not,
    /// and the shards'.
    pub fn begin<R: DeserializeOwned>(scope: &Scope, analysis: &'static str) -> Result<(Self, Vec<R>)> {
        let (folder, resume) = (&*scope.folder, scope.resumes);
        // It checks the folder. It is not kept, since a kill would leave it behind.
        drop(Draft::begin(folder, analysis)?);
        let unfinished = folder.join(format!("{UNFINISHED}{analysis}"));
        let path = worker_file(&unfinished, 0);
        fs::create_dir_all(&unfinished).or_cannot("create", &unfinished)?;
        let mut file = File::options().create(true).append(true).open(&path).or_cannot("write", &path)?;
        if flock(&file, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK) {
            return Err(Failure::usage(format!(
                "another `errflow {analysis}` is writing to {}",
                folder.display()
            ))
            .help("wait for it, or choose another folder with --out"));
        }
        let mut text = if resume { fs::read(&path).or_cannot("read", &path)? } else { Vec::new() };
        text.truncate(whole_lines(&text).len());
        file.set_len(text.len() as u64).or_cannot("write", &path)?;
        if text.is_empty() {
            let _ = fs::remove_dir_all(unfinished.join("outputs"));
            if resume && let Ok(finished) = fs::read(worker_file(&folder.join(analysis), 0)) {
                link_tree(&folder.join(analysis).join("outputs"), &unfinished.join("outputs"))?;
                file.write_all(&finished).or_cannot("write", &path)?;
                text = finished;
            }
        }
        let mut earlier = super::parse_lines(&text, &path)?;
        for shard in &scope.merged {
            super::check_format(shard)?;
            for run in [shard.join(analysis), shard.join(format!("{UNFINISHED}{analysis}"))] {
                let path = worker_file(&run, 0);
                if path.exists() {
                    let text = fs::read(&path).or_cannot("read", &path)?;
                    earlier.extend(super::parse_lines(whole_lines(&text), &path)?);
                    link_tree(&run.join("outputs"), &unfinished.join("outputs"))?;
                }
            }
        }
        Ok((Self { folder: folder.into(), analysis, unfinished, results: Mutex::new(file) }, earlier))
    }

    pub fn append(&self, result: &impl Serialize) -> Result<()> {
        let mut line = serde_json::to_vec(result).or_cannot("write to", &self.folder)?;
        line.push(b'\n');
        lock(&self.results).write_all(&line).or_cannot("write to", &self.folder)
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
        self.unfinished.join("outputs").join(name)
    }

    /// Saves the whole output of a failed build, and says where.
    pub fn keep_log(&self, failure: Failure) -> Failure {
        super::keep_log(&self.folder, failure)
    }

    /// Replaces the last finished run, with the outputs named in `kept`.
    pub fn commit<'a>(
        self,
        summary: &impl Serialize,
        results: &[impl Serialize],
        kept: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let draft = Draft::begin(&self.folder, self.analysis)?;
        let names: std::collections::BTreeSet<_> = kept.into_iter().collect();
        names.into_iter().try_for_each(|name| draft.keep_outputs(name, &self.outputs(name)))?;
        draft.commit(summary, results)?;
        self.close()
    }

    /// Drops what it kept, once the results are stored.
    pub fn close(self) -> Result<()> {
        fs::remove_dir_all(&self.unfinished).or_cannot("remove", &self.unfinished)
    }
}

impl Drop for Campaign {
    /// A campaign that failed at once leaves nothing to resume.
    fn drop(&mut self) {
        if lock(&self.results).metadata().is_ok_and(|file| file.len() == 0) {
            let _ = fs::remove_dir_all(&self.unfinished);
        }
    }
}
