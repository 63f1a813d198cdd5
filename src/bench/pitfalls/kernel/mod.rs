//! Finds a kernel in a repeat loop whose state or time changes from one iteration to the next.

mod verdict;
mod watcher;

use super::inspection::{Baseline, Findings};
use super::warning::{Pitfall, Warning};
use crate::bench::timing::time;
use crate::failure::Result;
use crate::subject::Dataset;
use std::time::Duration;
use watcher::{Site, Watcher};

/// A watched run may use this much CPU time, and so many times as much as a timed one.
const ALLOWANCE: Duration = Duration::from_secs(3);
const SLOWDOWN: u32 = 10;
const LONGEST: Duration = Duration::from_secs(60);

pub fn inspect(baseline: &Baseline) -> Result<Findings> {
    let mut findings = Findings::default();
    let result = search(baseline, &mut findings);
    findings.attempt("looped kernels", result)?;
    Ok(findings)
}

fn search(baseline: &Baseline, findings: &mut Findings) -> Result<()> {
    let watcher = Watcher::build(baseline)?;
    for (dataset, usual) in baseline.datasets() {
        let budget = (ALLOWANCE + usual * SLOWDOWN).min(baseline.limits(LONGEST).time / 2);
        let survey = watcher.survey(dataset, budget)?;
        for site in verdict::kernels(&survey.sites, survey.work) {
            let warnings = examine(&watcher, dataset, budget, site)?;
            if !warnings.is_empty() {
                let dataset = Some(dataset.name.clone());
                findings.warnings.extend(
                    warnings.into_iter().map(|warning| Warning { dataset: dataset.clone(), ..warning }),
                );
                // Calls above and below this one, and other data sets, would show the same.
                return Ok(());
            }
        }
        if survey.is_cut && findings.notices.is_empty() {
            findings.notices.push(format!(
                "looped kernels were looked for only in the first {} of a much slower, instrumented run",
                time(budget.as_secs_f64())
            ));
        }
    }
    Ok(())
}

fn examine(watcher: &Watcher, dataset: &Dataset, budget: Duration, site: &Site) -> Result<Vec<Warning>> {
    let repeats = watcher.follow(dataset, budget, site)?;
    let (stateful, drift) = (verdict::stateful(&repeats), verdict::drift(site, &repeats));
    if stateful.is_none() && drift.is_none() {
        return Ok(Vec::new());
    }
    let (function, calls) = (watcher.locate(&site.callee, "")?.function, site.calls);
    let call = watcher.locate(&site.from, "each call has the same arguments")?.place;
    let reader = stateful.or(repeats.first()).and_then(|repeat| repeat.reader.as_ref());
    let reader =
        reader.map(|code| watcher.locate(code, "this reads what the call before left")).transpose()?;
    let places: Vec<_> = call.into_iter().chain(reader.and_then(|reader| reader.place)).collect();
    let state = stateful.map(|repeat| Pitfall::KernelState {
        function: function.clone(),
        calls,
        input: repeat.same,
        state: repeat.carried,
        changed_output: repeat.discarded,
    });
    let time = drift.map(|drift| Pitfall::KernelTime { function, calls, drift });
    Ok(state.into_iter().chain(time).map(|pitfall| pitfall.at(places.clone())).collect())
}
