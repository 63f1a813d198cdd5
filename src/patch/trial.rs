//! Tries a patch: judges and times the patched subject's runs beside the original's.

use crate::failure::Result;
use crate::judge::{Judge, Verdict};
use crate::subject::{Outcome, Subject};
use std::time::Duration;

/// The CPU time of the runs that have been compared, without the patch and with it.
#[derive(Default)]
pub struct Trial {
    before: Duration,
    after: Duration,
}

impl Trial {
    /// Counts a pair of runs, and returns whether the judge, if there is one, accepts the patched results.
    pub fn admits(
        &mut self,
        subject: &Subject,
        judge: Option<&Judge>,
        original: &Outcome,
        patched: &Outcome,
    ) -> Result<bool> {
        self.before += original.usage.cpu();
        self.after += patched.usage.cpu();
        let comparison =
            judge.map(|judge| subject.compare_results(judge, [&original.outputs, &patched.outputs]));
        Ok(comparison.transpose()?.flatten().is_none_or(|worst| worst.verdict != Verdict::Different))
    }

    /// The patched runs' CPU time over the originals'. It is from one run of each.
    pub fn time_ratio(&self) -> f64 {
        self.after.div_duration_f64(self.before)
    }
}
