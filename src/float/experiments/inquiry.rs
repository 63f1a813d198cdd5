//! What the experiments on one job have settled. The files beside this one add the experiments.

use super::disturbance::Disturbance;
use super::method::Method;
use super::trials::Trials;
use crate::failure::Result;
use crate::float::findings::coverage::Output;
use crate::float::findings::events::{Events, across_builds};
use crate::float::findings::finding::{Effect, Finding, Key, Verdict};
use crate::float::lab::{Job, Lab, Run, Variant};
use crate::report::Real;
use crate::run::Ending;
use std::collections::{BTreeMap, BTreeSet};

/// A ruling is what an experiment says of one of the shadow's findings.
pub enum Ruling {
    /// The shadow's values hold.
    Stands(Option<Effect>),
    /// The output is wrong, but the shadow was misled about its value.
    Corrected { effect: Option<Effect>, native: f64, precise: f64, relative_error: f64 },
    /// Disturbed runs move the output, and its true value is not known.
    Moves(Effect),
    /// The decision flips, and the result stays within the threshold.
    NoEffect(Effect),
    /// The output is right.
    Dismissed,
}

/// This says how an experiment changes the count of an output's correct digits.
#[derive(Clone, Copy)]
pub enum Digits {
    Are(u32),
    AtMost(u32),
}

/// An inquiry holds the experiments on one job. Its rulings outlast the traced run, which replaces the findings.
pub struct Inquiry<'j> {
    pub job: &'j Job<'j>,
    pub notices: Vec<String>,
    pub(super) method: &'j Method<'j>,
    /// A run that met a limit has no result that another could be compared with.
    pub(super) has_ended: bool,
    pub(super) rulings: BTreeMap<Key, Ruling>,
    /// The flips and outputs that steered runs have been made for, with or without a ruling.
    pub(super) steered: BTreeSet<Key>,
    pub(super) digits: BTreeMap<Key, Digits>,
    /// The numbers in the program's files that no recorded value stands for.
    pub(super) numbers: Vec<Output>,
    pub(super) shadowed: Option<Trials<'j>>,
    disturbed: Option<Result<Disturbance<'j>>>,
}

impl<'j> Inquiry<'j> {
    pub fn new(job: &'j Job<'j>, method: &'j Method, first: &Run) -> Self {
        let has_ended = first.records.is_some()
            && matches!(first.outcome.ending, Ending::Exited(_) | Ending::Signalled(_));
        let (notices, rulings, steered, digits, numbers, shadowed, disturbed) = Default::default();
        Self { job, notices, method, has_ended, rulings, steered, digits, numbers, shadowed, disturbed }
    }

    /// Takes the trials of the first run's build, for the caller to put back.
    pub(super) fn take_shadowed(&mut self, lab: &mut Lab) -> Result<Trials<'j>> {
        let open =
            || Trials::open(lab, self.job, self.method.judge, Variant::Untraced(self.method.arithmetic));
        self.shadowed.take().map_or_else(open, Ok)
    }

    /// Makes the disturbed runs when they are first asked for.
    pub(super) fn disturbed(&mut self, lab: &mut Lab, first: &Events) -> Result<&mut Disturbance<'j>> {
        let (job, method) = (self.job, self.method);
        self.disturbed
            .get_or_insert_with(|| Disturbance::new(lab, job, method, first))
            .as_mut()
            .map_err(|failure| failure.clone())
    }

    pub(super) fn disturbed_if_possible(
        &mut self,
        lab: &mut Lab,
        first: &Events,
    ) -> Result<Option<&mut Disturbance<'j>>> {
        match self.disturbed(lab, first) {
            Err(failure) if failure.kind == crate::failure::Kind::Interrupted => Err(failure),
            made => Ok(made.ok()),
        }
    }

    /// Whether disturbed runs have failed, or could not be tried since the first run did not end.
    pub fn lacks_disturbed_runs(&self) -> bool {
        !self.has_ended || matches!(self.disturbed, Some(Err(_)))
    }

    pub(super) fn is_suppressed(&self, lab: &Lab, finding: &Finding) -> bool {
        lab.sources.suppression(finding, self.method.suppressions).is_some()
    }

    /// Brings a run's findings and outputs in line with the rulings so far.
    pub fn apply(&self, events: &mut Events) {
        events.findings.retain_mut(|finding| {
            let ruling =
                self.rulings.get(&across_builds(finding)).filter(|_| finding.verdict <= Verdict::Unsure);
            let Some(ruling) = ruling else { return true };
            finding.unconfirmed = false;
            finding.follows_flip &= matches!(ruling, Ruling::Moves(_));
            match ruling {
                Ruling::Stands(effect) => finding.effect = effect.clone(),
                Ruling::Moves(effect) => finding.effect = Some(effect.clone()),
                &Ruling::Corrected { ref effect, native, precise, relative_error } => {
                    (finding.native, finding.precise, finding.doubt) = (Real(native), Real(precise), None);
                    (finding.effect, finding.max_relative_error) = (effect.clone(), Real(relative_error));
                }
                Ruling::NoEffect(effect) => {
                    (finding.verdict, finding.effect) = (Verdict::NoEffect, Some(effect.clone()))
                }
                Ruling::Dismissed => return false,
            }
            true
        });
        for (key, output) in &mut events.outputs {
            output.digits = match self.digits.get(key) {
                Some(&Digits::Are(digits)) => digits,
                Some(&Digits::AtMost(digits)) => digits.min(output.digits),
                None => output.digits,
            };
        }
    }

    /// Gives the notices, and the numbers that were judged in the program's files.
    pub fn close(self) -> (Vec<String>, Vec<Output>) {
        (self.notices, self.numbers)
    }
}
