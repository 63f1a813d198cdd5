//! Gives each cell its verdict, against the absolute reference or a local one.

use super::cell::{Cell, Judgement, Verdict};
use super::experiments::lab::{Experiment, Lab};
use super::experiments::trial::Trial;
use super::plan::Position;
use crate::failure::{Failure, Kind, Result, tolerate};
use crate::judge::Judge;
use crate::run::Memo;
use crate::toolchain::journal::Tool;
use std::sync::Arc;

/// Runs cells and judges them by their references.
pub struct Assessor<'a> {
    pub lab: &'a Lab<'a>,
    pub judge: &'a Judge,
    given: Memo<usize, Result<Arc<Trial>>>,
}

impl<'a> Assessor<'a> {
    pub fn new(lab: &'a Lab<'a>, judge: &'a Judge) -> Self {
        Self { lab, judge, given: Memo::default() }
    }

    /// The cell that a cell is judged by, unless that is a given output.
    pub fn anchor(&self, position: &Position) -> Option<Position> {
        let rules = &self.lab.plan.rules;
        let local = position.anchor(&position.setup.target);
        // A target whose own reference went wrong has none.
        let is_local =
            rules.local && self.lab.trial(&Experiment::plain(&local)).is_ok_and(|trial| trial.is_good());
        is_local
            .then_some(local)
            .or_else(|| rules.given.is_none().then(|| position.anchor(&rules.reference_target)))
    }

    /// The run or the given output that is right for every target. It is an error if it did not build or run.
    pub fn absolute(&self, position: &Position) -> Result<Arc<Trial>> {
        let rules = &self.lab.plan.rules;
        if let Some(path) = &rules.given {
            let subject = self.lab.harness.subject;
            let read = || Trial::of_files(subject.given_results(path, &subject.datasets[position.dataset])?);
            return self.given.get(position.dataset, || read().map(Arc::new));
        }
        let anchor = position.anchor(&rules.reference_target);
        let trial = self.lab.trial(&Experiment::plain(&anchor))?;
        let objection = trial
            .objection
            .as_ref()
            .map(|text| Failure::subject(text).help("the check must pass on the reference"));
        match trial.failure.clone().or(objection) {
            Some(failure) => Err(Failure {
                message: format!("in the reference, {anchor}: {}", failure.message),
                ..failure
            }),
            None => Ok(trial),
        }
    }

    /// The run of a cell, or why there can be none.
    fn attempt(&self, position: &Position) -> Result<std::result::Result<Arc<Trial>, Failure>> {
        let attempt = || {
            self.lab.toolset(&position.setup)?;
            let trial = self.lab.trial(&Experiment::plain(position))?;
            if let Some(failure) = trial.failure.clone().filter(|failure| failure.kind == Kind::Evidence) {
                return Err(Failure { message: format!("in {position}: {}", failure.message), ..failure });
            }
            if !trial.is_good() {
                self.tools(position, !trial.was_built())
                    .try_for_each(|tool| self.lab.check_tools(&position.setup, tool))?;
            }
            Ok(trial)
        };
        tolerate(attempt())
    }

    /// The compilers that the reference used. One that it only tested can stop a build, but not a run.
    fn tools(&self, position: &Position, is_unbuilt: bool) -> impl Iterator<Item = Tool> {
        let reference = self.lab.base(&position.anchor(&self.lab.plan.rules.reference_target).setup);
        let is_used = move |&tool: &Tool| {
            reference.as_ref().is_ok_and(|base| {
                let program = &base.program;
                is_unbuilt && program.has_called(tool)
                    || tool == Tool::Cxx && program.units().iter().any(|unit| unit.is_cxx)
            })
        };
        [Tool::C].into_iter().chain([Tool::Cxx, Tool::Fortran].into_iter().filter(is_used))
    }

    /// Fills in a cell's verdict, and returns its run if there was one.
    pub fn assess(&self, position: &Position, cell: &mut Cell) -> Result<Option<Arc<Trial>>> {
        let (attempt, absolute) = (self.attempt(position)?, self.absolute(position)?);
        let trial = match attempt {
            Ok(trial) => trial,
            Err(failure) => {
                (cell.judgement, cell.help) =
                    (Judgement::new(Verdict::Unavailable, failure.message), failure.help);
                return Ok(None);
            }
        };
        let (rules, anchor) = (&self.lab.plan.rules, self.anchor(position));
        let judge =
            |trial: &Trial, reference: &Trial| trial.judge(reference, self.judge, rules.check.is_some());
        cell.judgement = judge(&trial, &absolute)?;
        if let Some(anchor) = anchor.as_ref().filter(|_| rules.local) {
            cell.absolute_verdict = Some(cell.verdict());
            cell.judgement = judge(&trial, &*self.lab.trial(&Experiment::plain(anchor))?)?;
        }
        cell.reference = anchor.as_ref() == Some(position);
        Ok(Some(trial))
    }

    /// A reference is judged by a second run of itself.
    pub fn repeat(&self, position: &Position) -> Result<Judgement> {
        let first = Experiment::plain(position);
        let second = self.lab.trial(&Experiment { round: 1, ..first.clone() })?;
        let mut judgement =
            second.judge(&*self.lab.trial(&first)?, self.judge, self.lab.plan.rules.check.is_some())?;
        if judgement.verdict != Verdict::Identical {
            judgement.detail = format!("in a second run, {}", judgement.detail);
        }
        Ok(judgement)
    }
}
