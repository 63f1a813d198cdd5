//! Repairs the findings of `float`, one after the other. Each patch is tried together with those before it.

mod comparison;
mod findings;
mod formulas;
mod lifting;
mod plan;
mod proof;
mod statements;

use super::proposal::{self, Examine, Proposal, Reasons, Sampler};
use super::results::{Method, Outcome, Repair, Summary, Unrepaired};
use super::source::{self, Sources};
use crate::analysis::Context;
use crate::failure::{Failure, Result};
use crate::float::document::Kind;
use crate::patch::{Draft, Patch};
use crate::report::Baseline;
use findings::{Finding, Report, share_a_line};
use plan::{Planner, Strategy};
use proof::{Prover, Trial};
use std::rc::Rc;

pub const ANALYSIS: &str = "float";
/// So many patches are tried for one finding, and so many of them may be needed together.
const MOST_TRIALS: usize = 12;
const MOST_STEPS: usize = 4;

/// Proposals that together cure a finding.
struct Cure<'a> {
    steps: Vec<Proposal>,
    /// These include the edits for earlier findings.
    edits: Draft,
    trial: Trial<'a>,
}

/// The search for one finding's cure.
struct Attempts<'a, 'b> {
    prover: &'b Prover<'a>,
    planner: &'b Planner<'a, 'b>,
    tried: Vec<Draft>,
    reasons: Reasons,
}

/// Whether a patch has done a part of the work: the finding is rarer or smaller, or has another cause now.
fn is_progress(before: &Finding, after: &Finding) -> bool {
    let has_moved = match (before.causes.first(), after.causes.first()) {
        (Some(old), Some(new)) => new.place.line > 0 && !share_a_line(&new.place, &old.place),
        _ => false,
    };
    after.count <= before.count
        && (after.count < before.count
            || has_moved
            || after.max_relative_error.0 < before.max_relative_error.0 / 4.0)
}

impl<'a> Attempts<'a, '_> {
    fn cure(&mut self, finding: &Finding, earlier: &Draft, depth: usize) -> Result<Option<Cure<'a>>> {
        for strategy in Strategy::ALL {
            for proposal in self.planner.propose(strategy, finding, &mut self.reasons)? {
                let Some(edits) = earlier
                    .join(&proposal.edits)
                    .filter(|edits| edits != earlier && !self.tried.contains(edits))
                else {
                    continue;
                };
                if self
                    .prover
                    .original
                    .trick_places()
                    .any(|place| proposal.edits.touches(&place.file, place.line))
                {
                    self.reasons.refuse(&proposal, "that would touch a trick");
                    continue;
                } else if self.tried.len() == MOST_TRIALS {
                    self.reasons.add(format!("no more than {MOST_TRIALS} patches are tried for one finding"));
                    return Ok(None);
                }
                self.tried.push(edits.clone());
                log::info!(
                    "trying to {}:\n{}",
                    proposal.description,
                    String::from_utf8_lossy(&proposal.edits.patch().diff())
                );
                let trial = match self.prover.attempt(&edits, finding)? {
                    Ok(trial) => trial,
                    Err(objection) => {
                        self.reasons.refuse(&proposal, &objection);
                        continue;
                    }
                };
                let Some(left) = trial.report.findings.iter().find(|left| left.is_like(finding)) else {
                    return Ok(Some(Cure { steps: vec![proposal], edits, trial }));
                };
                let may_go_on = depth + 1 < MOST_STEPS
                    && proposal.method != Method::WiderType
                    && is_progress(finding, left);
                if let Some(mut cure) =
                    may_go_on.then(|| self.cure(left, &edits, depth + 1)).transpose()?.flatten()
                {
                    cure.steps.insert(0, proposal);
                    return Ok(Some(cure));
                }
                self.reasons.refuse(&proposal, "the finding stays");
            }
        }
        Ok(None)
    }
}

fn describe(prover: &Prover, finding: &Finding, cure: &Cure) -> Result<Vec<Repair>> {
    let error = match finding.kind {
        Kind::Output => Some(finding.max_relative_error.0),
        _ if finding.is_decision() => finding.effect.as_ref().map(|effect| effect.change.0),
        _ => Some(1.0),
    };
    // The shadow cannot see what a series leaves out, but the oracle has.
    let by_oracle = cure.steps.iter().filter_map(|step| step.digits);
    let digits_after = cure.trial.report.digits_at(finding).map(|digits| by_oracle.fold(digits, u32::min));
    let (whole, place) = (prover.time(&cure.trial)?, &finding.place);
    let repair = |step: &Proposal| {
        let mut repair = step
            .clone()
            .into_repair(ANALYSIS, &format!("{}:{}: {}", place.file, place.line, finding.message));
        (repair.digits_before, repair.digits_after) =
            (error.map(|error| finding.ty.correct_digits(error)), digits_after);
        let timed = match (whole, step.time_ratio) {
            (Some((ratio, true)), _) => {
                Some((ratio, "the time is the whole program's, with the repairs so far"))
            }
            (_, Some(ratio)) => Some((ratio, "the time is the formula's alone")),
            (Some((ratio, false)), None) => {
                Some((ratio, "the program is too short for its time to say much"))
            }
            (None, None) => None,
        };
        repair.time_ratio = timed.map(|(ratio, _)| ratio);
        repair.evidence.extend(timed.map(|(_, what)| what.into()));
        repair.evidence.extend(
            (cure.steps.len() > 1)
                .then(|| format!("it takes {} repairs together to cure this", cure.steps.len())),
        );
        repair
    };
    Ok(cure.steps.iter().map(repair).collect())
}

fn unrepaired(finding: &Finding, reason: String) -> Unrepaired {
    let Finding { message, help, .. } = finding.clone();
    Unrepaired { place: (&finding.place).into(), finding: message, reason, help }
}

/// Only a library has a `sampler`.
pub fn repair(context: &Context, examine: Examine, sampler: Option<Sampler>) -> Result<Outcome> {
    let examined = examine(Patch::default())?;
    let original = Rc::new(proposal::read::<Report>(&examined)?);
    if let Some(failure) = original.summary.failures.first() {
        return Err(
            Failure::subject(failure).help("a repair is proven by runs that pass, so the original's must")
        );
    }
    let notices = original.summary.notices.clone();
    let mut summary =
        Summary { analysis: ANALYSIS.into(), findings: original.findings.len(), trials: 0, notices };
    if original.findings.is_empty() {
        let is_failed = examined.results.report(&Baseline::default()).exit_code != 0;
        let left = is_failed.then(|| Unrepaired {
            place: Default::default(),
            finding: "a limit on the error is missed".into(),
            reason: "no value is beyond the threshold, so nothing names a cause".into(),
            help: Some("give a tighter --threshold".into()),
        });
        return Ok(Outcome::new(summary, Vec::new(), left.into_iter().collect(), Patch::default()));
    }
    // A program in another language needs no further build. The help has its formula.
    let foreign = |finding: &Finding| {
        let mut places = finding.causes.iter().map(|cause| &cause.place).chain([&finding.place]);
        places
            .try_fold(String::new(), |_, place| source::foreign(&place.file))
            .map(|why| unrepaired(finding, why))
    };
    if let Some(left) = original.findings.iter().map(foreign).collect() {
        return Ok(Outcome::new(summary, Vec::new(), left, Patch::default()));
    }
    let spec = proof::plain_spec(context)?;
    let program =
        if sampler.is_some() { context.harness.build_library(spec)? } else { context.harness.build(spec)? };
    let (prover, sources) =
        (Prover::new(context, examine, &program, &original, sampler)?, Sources::new(&program));
    let planner = Planner::new(&prover, &sources, context.seed);

    let (mut edits, mut latest) = (Draft::default(), original.clone());
    let (mut repairs, mut left) = (Vec::new(), Vec::new());
    for first_seen in &original.findings {
        // An earlier repair may have cured it too, or changed its causes.
        let Some(finding) = latest.findings.iter().find(|finding| finding.is_like(first_seen)) else {
            continue;
        };
        let mut attempts =
            Attempts { prover: &prover, planner: &planner, tried: Vec::new(), reasons: Reasons::default() };
        let cure = attempts.cure(finding, &edits, 0)?;
        summary.trials += attempts.tried.len();
        match cure {
            Some(cure) => {
                repairs.extend(describe(&prover, first_seen, &cure)?);
                (edits, latest) = (cure.edits, cure.trial.report);
            }
            None if finding.is_new => {
                left.push((first_seen, attempts.reasons.or("the repaired formula has it too")))
            }
            None => left.push((first_seen, attempts.reasons.or("no known repair fits its causes"))),
        }
    }
    // A finding that one repair cured may be back after another.
    let is_unlisted = |finding: &&Finding| !left.iter().any(|(listed, _)| listed.is_like(finding));
    let back: Vec<_> = original.findings.iter().filter(is_unlisted).collect();
    left.extend(back.into_iter().map(|finding| (finding, "a later repair brings it back".into())));
    let left =
        left.into_iter().filter(|(finding, _)| latest.findings.iter().any(|other| other.is_like(finding)));
    let left = left.map(|(finding, reason)| unrepaired(finding, reason));
    Ok(Outcome::new(summary, repairs, left.collect(), edits.patch()))
}
