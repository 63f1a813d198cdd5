//! Holds every run's output against the reference: the user's, or else the first run's.

use crate::failure::Result;
use crate::judge::{Judge, Verdict};
use crate::subject::{Dataset, Outcome, Subject};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Checks the outputs of the runs on one data set against a reference.
pub struct Checker<'a> {
    subject: &'a Subject,
    judge: &'a Judge,
    /// By a result's name: its right file, and what to call that.
    references: HashMap<PathBuf, (PathBuf, String)>,
    /// What to call the output of the first run.
    first: String,
}

impl<'a> Checker<'a> {
    pub fn new(
        subject: &'a Subject,
        dataset: &Dataset,
        given: Option<&Path>,
        against: Option<&str>,
        judge: &'a Judge,
    ) -> Result<Self> {
        let given = given.map(|given| subject.given_results(given, dataset)).transpose()?.unwrap_or_default();
        let references =
            given.into_iter().map(|(name, file)| (name, (file, "the reference".into()))).collect();
        let first = against.map_or("the first run's".into(), |name| format!("that of {name}"));
        Ok(Self { subject, judge, references, first })
    }

    /// Whether a run left nothing to check, or only what is ignored.
    pub fn finds_nothing(&self, outcome: &Outcome) -> Result<bool> {
        for (name, written) in self.subject.results_in(&outcome.outputs) {
            if !self.judge.is_void(&name, &written)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Says what is wrong with a good run's output. The first outcome must outlast the checker.
    pub fn objection(&mut self, outcome: &Outcome) -> Result<Option<String>> {
        let mut objection = None;
        for (name, written) in self.subject.results_in(&outcome.outputs) {
            let (right, other) =
                self.references.entry(name.clone()).or_insert((written.clone(), self.first.clone()));
            let comparison = self.judge.compare(&name, right, &written)?;
            if comparison.verdict == Verdict::Different {
                objection.get_or_insert(format!(
                    "{} differs from {other}: {}",
                    name.display(),
                    comparison.sentence()
                ));
            }
        }
        Ok(objection)
    }
}
