//! The traced runs, which find the causes of what the first runs and the experiments have left standing.

use super::abi::{self, Observation};
use super::experiments::{Inquiry, Method};
use super::findings::finding::{Finding, Kind, Place, Verdict};
use super::findings::paper::list;
use super::lab::{Lab, Request, Run, Variant};
use super::site;
use crate::failure::Result;
use crate::run::{Ending, Limits};
use std::time::Duration;

/// A traced run is slower by up to about this much.
const SLOWDOWN: u32 = 100;
/// As a rule a trace, or the steered runs together, take at least as long as so many first runs.
const LEAST_RUNS: u32 = 5;

/// A case is a job's first run, with the experiments on it.
pub struct Case<'j> {
    pub run: Run,
    pub inquiry: Inquiry<'j>,
}

impl Case<'_> {
    /// Whether its later runs outlast a build. One that may not be needed then costs no time beside them.
    pub fn is_long(&self, lab: &Lab) -> bool {
        self.run.outcome.elapsed * LEAST_RUNS > lab.builds.first_time
    }

    pub fn has_wrong_output(&self) -> bool {
        self.run
            .events
            .findings
            .iter()
            .any(|finding| finding.kind == Kind::Output && finding.verdict == Verdict::Wrong)
    }

    /// Gives the places of the findings that need a cause.
    pub fn unexplained(&self, lab: &Lab, method: &Method) -> Vec<&Place> {
        let needs_cause = |finding: &&Finding| {
            let bare = Finding { causes: Vec::new(), ..(*finding).clone() };
            (finding.verdict <= Verdict::Unsure || finding.verdict == Verdict::Hidden)
                && lab.sources.suppression(&bare, method.suppressions).is_none()
        };
        self.run.events.findings.iter().filter(needs_cause).map(|finding| &finding.place).collect()
    }

    /// Gives the observations that a trace must repeat before it may end: the worst event at each of these places, and
    /// at each output with a note. `None` if only a whole run will do.
    fn awaited(&self, places: &[&Place]) -> Option<String> {
        use abi::Verdict::{Checked, Dismissed, Unsure, Zero};
        // Later processes would take up the half-done work of one that has ended early.
        let records = self.run.records.as_ref().filter(|records| records.processes == 1)?;
        let is_one_of = |verdicts: &[abi::Verdict], seen: &Observation| {
            verdicts.iter().any(|&verdict| verdict as u32 == seen.verdict)
        };
        let place_of = |seen: &Observation| self.run.events.places.get(&seen.site);
        let is_at =
            |seen: &Observation, place: &Place| place_of(seen).is_some_and(|own| own.bare() == place.bare());
        let is_awaited = |seen: &&Observation| {
            let is_output = records.sites.get(&seen.site).is_some_and(|site| site.kind == site::Kind::Output);
            !is_one_of(&[Checked, Dismissed, Zero], seen)
                && (is_output || places.iter().any(|place| is_at(seen, place)))
        };
        let awaited = Vec::from_iter(records.observations.iter().filter(is_awaited));
        // A trace tells a header's callers apart, so it may make several findings of one.
        let is_plain = |seen: &&Observation| {
            let site = &records.sites[&seen.site];
            !is_one_of(&[Unsure], seen)
                && (site.kind == site::Kind::Output || !site::is_header(site.file.as_ref()))
        };
        let has_all = places.iter().all(|place| awaited.iter().any(|seen| is_at(seen, place)));
        let numbers = |seen: &&Observation| {
            [seen.site, seen.verdict.into(), seen.native[0].to_bits(), seen.relative_error.to_bits()]
        };
        (has_all && awaited.len() <= abi::MOST_AWAITED && awaited.iter().all(is_plain))
            .then(|| list(awaited.iter().flat_map(numbers)))
    }

    fn request(&self, lab: &Lab, method: &Method) -> Request<'_> {
        let (usual, outcome) = (lab.harness.subject.limits, &self.run.outcome);
        let needed = (outcome.elapsed * SLOWDOWN + Duration::from_secs(60)).min(usual.time * 10);
        let limits =
            Limits { time: if outcome.ending == Ending::TimedOut { usual.time } else { needed }, ..usual };
        // A file in a real folder must not be left half written.
        let may_end_early = lab.sampler.is_none() && !lab.harness.shares_folders();
        let awaited = self.awaited(&self.unexplained(lab, method)).filter(|_| may_end_early);
        let variables = Vec::from_iter(awaited.map(|awaited| (abi::AWAITED_VARIABLE, awaited)));
        Request { variables, ..Request::new(self.inquiry.job, limits) }
    }

    fn refine(&mut self, Run { outcome, records, mut events, .. }: Run) {
        outcome.discard();
        let mut seen = records.iter().flat_map(|records| &records.observations);
        let had_enough = seen.any(|seen| seen.verdict == abi::Verdict::Enough as u32);
        let same_end = outcome.ending == self.run.outcome.ending;
        let failure = outcome.failure.filter(|_| !same_end && !had_enough);
        let notice = |failure| format!("some causes may be missing: in the traced run, {failure}");
        self.inquiry.notices.extend(failure.map(notice));
        let has_ended = matches!(outcome.ending, Ending::Exited(_) | Ending::Signalled(_));
        events.mark_unconfirmed();
        self.run.events.refine(events, same_end && has_ended && !had_enough);
    }
}

/// Traces the cases, and gives their findings the causes. `stage` is appended to the label of the progress bar.
pub fn trace(lab: &mut Lab, method: &Method, cases: Vec<&mut Case>, stage: &str) -> Result<()> {
    let requests: Vec<_> = cases.iter().map(|case| case.request(lab, method)).collect();
    let traced = lab.run(Variant::Traced(method.arithmetic), &format!("tracing{stage}"), &requests)?;
    cases.into_iter().zip(traced).for_each(|(case, traced)| case.refine(traced));
    Ok(())
}
