//! Tries a patch: builds the patched subject, runs it beside the original, and judges and times the runs.

use super::Patch;
use crate::failure::Result;
use crate::judge::{Judge, Verdict};
use crate::subject::{Outcome, Subject};
use std::time::Duration;

/// How an analysis builds and runs its subject.
pub trait Runner {
    /// A patched subject that is ready to run.
    type Build;
    /// One run of it, whose files last for as long as this does.
    type Run: AsRef<Outcome>;

    /// `None` if the patched subject does not build.
    fn build(&self, patch: Patch) -> Result<Option<Self::Build>>;

    /// The runs of the original, which the patched subject repeats.
    fn originals(&self) -> Vec<&Outcome>;

    /// Repeats the run with this index. Also gives the result's error, as the analysis measures it.
    fn repeat(&self, build: &Self::Build, index: usize) -> Result<(Self::Run, f64)>;
}

/// What a patch does to the runs.
pub struct Trial {
    /// The largest error of any run.
    pub error: f64,
    /// The patched runs' CPU time over the originals'. It is from one run of each.
    pub time_ratio: f64,
}

impl Trial {
    /// `None` if the patched subject does not build, or if the judge finds a result different.
    pub fn of(
        patch: Patch,
        runner: &impl Runner,
        subject: &Subject,
        judge: Option<&Judge>,
    ) -> Result<Option<Self>> {
        let Some(build) = runner.build(patch)? else { return Ok(None) };
        let (mut error, mut before, mut after) = (0.0f64, Duration::ZERO, Duration::ZERO);
        for (index, original) in runner.originals().into_iter().enumerate() {
            let (run, run_error) = runner.repeat(&build, index)?;
            let patched = run.as_ref();
            let comparison =
                judge.map(|judge| subject.compare_results(judge, [&original.outputs, &patched.outputs]));
            if comparison.transpose()?.flatten().is_some_and(|worst| worst.verdict == Verdict::Different) {
                return Ok(None);
            }
            (error, before, after) =
                (error.max(run_error), before + original.usage.cpu(), after + patched.usage.cpu());
        }
        Ok(Some(Self { error, time_ratio: after.div_duration_f64(before) }))
    }
}
