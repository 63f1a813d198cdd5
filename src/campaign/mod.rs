//! A list of independent jobs that can be resumed, divided into shards, and run on Slurm.
//!
//! A merge is a resume: the same analysis runs with every shard's results as its earlier ones, and finds
//! nothing left to do. A Slurm task is the same command line with `--task`.

mod division;
mod inputs;
mod scope;
mod slurm;

pub use division::{Cluster, Division};
pub use inputs::absorb;
pub use scope::{Scope, Shard, find_shards};

use crate::failure::Result;
use crate::run::{lock, sandbox::Sandbox};
use crate::store::{Draft, Earlier, Journal};
use inputs::{Input, Origin};
use serde::{Serialize, de::DeserializeOwned};
use std::collections::HashMap;
use std::sync::Mutex;

/// What a campaign stores of one job.
pub trait JobResult: Clone + Send + Serialize + DeserializeOwned {
    /// Stands for the job and the settings. `None` for a stored line that is not a job's result.
    fn job(&self) -> Option<String>;

    /// Whether a campaign that resumes should do the job again all the same.
    fn is_provisional(&self) -> bool {
        false
    }
}

/// One piece of a campaign's work, which depends on no other.
pub struct Job<J> {
    /// This is what [`JobResult::job`] gives for the job's result.
    pub id: String,
    /// Jobs with the same number go to the same shard.
    pub batch: usize,
    pub work: J,
}

/// A list of independent jobs, whose results can be resumed, sharded and merged.
pub struct Campaign<'a, R> {
    scope: &'a Scope,
    sandbox: &'a Sandbox,
    /// `None` if nothing is kept for a resume.
    journal: Option<Journal>,
    earlier: Mutex<Vec<(Origin, Earlier<R, Input>)>>,
    /// The latest result of each job.
    results: Mutex<HashMap<String, R>>,
    /// How many of the files that were read are in the journal.
    recorded: Mutex<usize>,
}

/// The results of this run's jobs, in their order.
pub struct Done<R> {
    pub results: Vec<R>,
    /// This many results were taken over from an earlier run.
    pub resumed: usize,
}

impl<'a, R: JobResult> Campaign<'a, R> {
    pub fn begin(scope: &'a Scope, analysis: &'static str, sandbox: &'a Sandbox) -> Result<Self> {
        let (journal, mut earlier) = (Journal::open(&scope.folder, analysis)?, Vec::new());
        if scope.resumes {
            earlier.extend(Earlier::all_in(&scope.folder, analysis)?.pop().map(|last| (Origin::Here, last)));
        }
        for shard in &scope.merged {
            earlier.extend(Earlier::all_in(shard, analysis)?.into_iter().map(|run| (Origin::Shard, run)));
        }
        Ok(Self { journal: Some(journal), earlier: Mutex::new(earlier), ..Self::unrecorded(scope, sandbox) })
    }

    /// Begins a campaign without a journal, for jobs that cannot be resumed.
    pub fn unrecorded(scope: &'a Scope, sandbox: &'a Sandbox) -> Self {
        let (journal, earlier, results, recorded) = Default::default();
        Self { scope, sandbox, journal, earlier, results, recorded }
    }

    /// Whether there are results that it may take over.
    pub fn has_earlier(&self) -> bool {
        !lock(&self.earlier).is_empty()
    }

    /// Whether a job of this batch is this run's.
    pub fn owns(&self, batch: usize) -> bool {
        self.scope.owns(batch)
    }

    /// Gives `work` this run's jobs that have no result yet. It must [`Self::keep`] one for each.
    ///
    /// Build and run the subject first, so that a file that it newly reads is noticed. `what` is the
    /// plural that the user knows the jobs by.
    pub fn carry_out<J>(
        &self,
        jobs: &[Job<J>],
        what: &str,
        work: impl FnOnce(&[&J]) -> Result<()>,
    ) -> Result<Done<R>> {
        self.take_over()?;
        let jobs: Vec<_> = jobs.iter().filter(|job| self.owns(job.batch)).collect();
        let open: Vec<_> = jobs.iter().filter(|job| !lock(&self.results).contains_key(&job.id)).collect();
        self.scope.check_merge(open.iter().map(|job| job.batch), what)?;
        work(&open.iter().map(|job| &job.work).collect::<Vec<_>>())?;
        let results = jobs.iter().filter_map(|job| lock(&self.results).get(&job.id).cloned()).collect();
        Ok(Done { results, resumed: jobs.len() - open.len() })
    }

    /// Takes the results of each earlier run whose inputs are still the same.
    fn take_over(&self) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let (mut taken, mut inherited, root) = (Vec::new(), Vec::new(), self.sandbox.root());
        let read = self.sandbox.files_read.after(0);
        for (origin, earlier) in std::mem::take(&mut *lock(&self.earlier)) {
            match inputs::objection(earlier.inputs.as_deref(), origin, root, &read) {
                Some(objection) => log::warn!("{objection}, so {} are not taken over", origin.results()),
                None => {
                    inherited.extend(
                        earlier.inputs.iter().flatten().filter(|input| origin.vouches_for(input)).cloned(),
                    );
                    taken.push(earlier);
                }
            }
        }
        inherited.sort();
        inherited.dedup();
        journal.restart(&taken, &inherited)?;
        let results = taken.into_iter().flat_map(|earlier| earlier.results);
        let results = results.filter(|result| !(self.scope.resumes && result.is_provisional()));
        lock(&self.results).extend(results.filter_map(|result| Some((result.job()?, result))));
        self.record_inputs()
    }

    /// They get into the journal before any result that depends on them.
    fn record_inputs(&self) -> Result<()> {
        let Some(journal) = &self.journal else { return Ok(()) };
        let mut recorded = lock(&self.recorded);
        let new = self.sandbox.files_read.after(*recorded);
        *recorded += new.len();
        journal.append_inputs(
            &new.iter().filter_map(|path| Input::of(path, self.sandbox.root())).collect::<Vec<_>>(),
        )
    }

    /// A later result of a job replaces an earlier one.
    pub fn keep(&self, result: &R) -> Result<()> {
        self.record_inputs()?;
        lock(&self.results).extend(result.job().map(|id| (id, result.clone())));
        self.journal.iter().try_for_each(|journal| journal.append(result))
    }

    /// Where it keeps the outputs of its jobs. It must have been begun.
    pub fn journal(&self) -> &Journal {
        self.journal.as_ref().expect("the campaign is a recorded one")
    }

    /// Replaces the last finished run, with the journal's outputs that are named in `kept`.
    pub fn commit<'n>(
        self,
        summary: &impl Serialize,
        results: &[R],
        kept: impl IntoIterator<Item = &'n str>,
    ) -> Result<()> {
        let draft = self.journal().draft(kept)?;
        self.commit_draft(draft, summary, results)
    }

    /// The same for a draft that has its outputs.
    pub fn commit_draft(self, draft: Draft, summary: &impl Serialize, results: &[R]) -> Result<()> {
        self.record_inputs()?;
        match self.journal {
            Some(journal) => journal.commit(draft, summary, results),
            None => draft.commit(summary, results),
        }
    }
}
