//! Measures a run against the one without error, by the user's budget.
//!
//! Where the user has said anything about the results, the judge decides on the real ones, by their worst
//! number. Otherwise they are the numbers that the program marks or prints, which the tape can predict.

use super::outputs::Outputs;
use super::run::{ENDLESS, Effect, Run};
use crate::failure::Result;
use crate::judge::{Judge, Spent, Verdict};
use crate::subject::Subject;

/// The relative error with which variables are tried. An integer is off by at least 1.
pub const PROBE: f64 = 1e-3;
/// A float's rounding. What cannot bear even this has no cheaper type to go to.
pub const LEAST_PROBE: f64 = f32::EPSILON as f64 / 2.0;

/// How far a run's results may be from the right ones.
pub struct Yardstick<'a> {
    subject: &'a Subject,
    pub judge: Judge,
    /// Whether the bound is the user's, and not merely the one that follows from `--max-gain`.
    pub is_budget: bool,
    /// The relative error that is allowed where the budget names none.
    usual: f64,
    /// It does not where marks name the result, or where it varies by itself and there is more to go by.
    pub counts_stdout: bool,
}

/// A run without error.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub run: &'a Run,
    /// A plain build has none.
    pub outputs: Option<&'a Outputs>,
    /// Whether code that is not followed may have had a part in the results.
    pub is_opaque: bool,
}

impl<'a> Yardstick<'a> {
    /// By the judge's budget or, without one, by a relative error of `usual`.
    pub fn new(subject: &'a Subject, judge: &Judge, usual: f64) -> Self {
        let is_budget = judge.has_budget();
        Self {
            subject,
            judge: judge.with_relative((!is_budget).then_some(usual)),
            is_budget,
            usual,
            counts_stdout: true,
        }
    }

    /// Whether only the judge can tell what an error does.
    pub fn needs_runs(&self, reference: Reference) -> bool {
        let is_marked = reference.outputs.is_some_and(|outputs| outputs.is_marked);
        let is_indirect = self.judge.has_reading() || self.subject.runs_a_script() || reference.is_opaque;
        self.is_budget || !self.subject.outputs.is_empty() || is_indirect && !is_marked
    }

    /// Whether there is anything to measure.
    pub fn has_results(&self, reference: Reference) -> bool {
        let is_written = || {
            let results = self.subject.results_in(&reference.run.outcome.outputs);
            results.iter().any(|(_, file)| file.metadata().is_ok_and(|file| file.len() > 0))
        };
        let is_seen = reference
            .outputs
            .is_some_and(|outputs| !outputs.is_empty() && (outputs.is_marked || !self.needs_runs(reference)));
        is_seen || self.needs_runs(reference) && is_written()
    }

    /// About the relative error that is allowed.
    pub fn room(&self, outputs: &Outputs) -> f64 {
        self.judge.room(outputs.largest()).filter(|room| room.is_finite()).unwrap_or(self.usual)
    }

    /// The relative error with which to try a real: one that fits in the budget at the largest gain.
    pub fn probe(&self, outputs: &Outputs, max_gain: f64) -> f64 {
        if self.is_budget { (self.room(outputs) / max_gain).clamp(LEAST_PROBE, PROBE) } else { PROBE }
    }

    pub fn measure(&self, reference: Reference, run: &Run) -> Result<Effect> {
        let crash = |problem| Effect { is_crash: true, ..Effect::broken(problem) };
        let effect = match (&run.tape, reference.outputs) {
            (Some(tape), _) if tape.header().is_endless != 0 => crash(ENDLESS),
            _ if run.outcome.ending != reference.run.outcome.ending => {
                crash(run.outcome.problem.as_deref().unwrap_or("ended otherwise"))
            }
            (None, Some(_)) => crash("wrote over errflow's records"),
            _ => self.compare(reference, run)?,
        };
        Ok(Effect { disturbed: run.tape.as_ref().map_or(0, |tape| tape.header().disturbed), ..effect })
    }

    fn compare(&self, reference: Reference, run: &Run) -> Result<Effect> {
        let seen = reference.outputs.zip(run.tape.as_ref().map(|tape| tape.marks()));
        let by_norm = || {
            seen.map(|(outputs, marks)| match outputs.error_of(marks) {
                Ok(error) => Effect { error, is_beyond: error > self.room(outputs), ..Effect::default() },
                Err(problem) => Effect::broken(problem),
            })
        };
        let marked = seen.filter(|(outputs, _)| outputs.is_marked);
        let mut worst = match marked.zip(self.judge.for_numbers().filter(|_| self.is_budget)) {
            Some(((outputs, marks), admits)) => {
                outputs.changes(marks).map_or_else(Effect::broken, |changes| {
                    let one = |&[right, other]: &[f64; 2]| {
                        let error = Some((other / right - 1.0).abs()).filter(|error| !error.is_nan());
                        Effect {
                            error: error.unwrap_or(f64::INFINITY),
                            is_beyond: !admits(right, other),
                            ..Effect::default()
                        }
                    };
                    changes.iter().map(one).fold(Effect::default(), Effect::worse)
                })
            }
            None if marked.is_some() || !self.needs_runs(reference) => by_norm().unwrap_or_default(),
            None => Effect::default(),
        };
        // Where no number seems to have changed, one may still have left by a way that is not followed.
        if !self.needs_runs(reference) && worst.error != 0.0 {
            return Ok(worst);
        }
        let [right, tried] = [reference.run, run].map(|run| self.subject.results_in(&run.outcome.outputs));
        for ((name, right), (_, tried)) in right.iter().zip(&tried).skip(usize::from(!self.counts_stdout)) {
            let comparison = self.judge.compare(name, right, tried)?;
            let other = || Effect::broken(&format!("changed {}: {}", name.display(), comparison.sentence()));
            worst = worst.worse(match comparison.spent() {
                Spent::Error(error) => {
                    Effect { error, is_beyond: comparison.verdict == Verdict::Different, ..Effect::default() }
                }
                Spent::Bytes if !self.is_budget => {
                    by_norm().filter(|effect| effect.error != 0.0).unwrap_or_else(other)
                }
                Spent::Bytes | Spent::Other => other(),
            });
        }
        Ok(worst)
    }
}
