//! Looks for every pitfall, once the timed runs are over.

pub mod bias;
pub mod coverage;
mod inspection;
pub mod kernel;
pub mod network;
pub mod symptoms;
pub mod waiting;
pub mod warning;

use super::settings::Settings;
use super::timing::{Run, Series};
use inspection::Baseline;
pub use inspection::Findings;
use warning::{Pitfall, Warning};

use crate::failure::Result;
use crate::run::{pool, progress::Progress};
use crate::subject::Harness;

const BUSY: &str = "this machine was busy, and runs waited for a CPU; time them again when it is quiet";
const BUSY_GATE: &str =
    "this machine was busy, which lengthens the elapsed times; the change in CPU time allows for that";

/// Each group is a data set's series, with the baseline first.
pub fn inspect(harness: &Harness, groups: &[&[Series]], settings: &Settings) -> Result<Findings> {
    let mut findings = Findings::default();
    let remote = network::pitfall(harness.subject, &harness.new_folder()?);
    findings.warnings.extend(remote.map(|pitfall| pitfall.at(Vec::new())));
    let mut is_busy = false;
    for group in groups {
        is_busy |= inspect_runs(harness, group, &mut findings.warnings)?;
    }
    let advice = if settings.against.is_some() { BUSY_GATE } else { BUSY };
    findings.notices.extend(is_busy.then(|| advice.into()));
    let silent = groups.iter().map(|group| &group[0]).filter(|series| series.is_silent);
    let unchecked = |series: &Series| Warning {
        dataset: Some(series.dataset.name.clone()),
        ..Pitfall::NoOutput.at(Vec::new())
    };
    findings.warnings.extend(silent.map(unchecked));
    // The lines that a warning quotes must be the subject's, and not those of `--against`.
    let is_own = |series: &&Series| series.variant.origin.is_none();
    let is_timed = |series: &&Series| !series.runs.is_empty();
    let series: Vec<_> =
        groups.iter().filter_map(|group| group.iter().find(is_own)).filter(is_timed).collect();
    if settings.diagnoses && !series.is_empty() {
        let all = groups.iter().copied().flatten().filter(is_own).filter(is_timed).collect();
        let baseline = Baseline { harness, series, all };
        let checks = [coverage::inspect, kernel::inspect];
        let label = "looking for pitfalls (--no-diagnostics skips this)";
        for found in pool::map(label, harness.subject.jobs, &checks, |check| check(&baseline))? {
            for warning in &mut findings.warnings {
                if let Pitfall::SmallIo { .. } = warning.pitfall {
                    warning.places.extend(found.transfers.iter().cloned());
                }
            }
            findings.warnings.extend(found.warnings);
            findings.notices.extend(found.notices);
        }
    }
    Ok(findings)
}

/// Warns of each pitfall once for a data set, for the first variant that shows it. Returns whether
/// the runs waited for a CPU.
fn inspect_runs(harness: &Harness, group: &[Series], warnings: &mut Vec<Warning>) -> Result<bool> {
    let timed = || group.iter().filter(|series| !series.runs.is_empty() && series.variant.origin.is_none());
    let checks = [symptoms::too_short, symptoms::small_io, bias::environment, bias::link_order];
    let first_to_show =
        |check: fn(&[Run]) -> _| timed().find_map(|series| Some((series, check(&series.runs)?)));
    let mut found: Vec<_> = checks.into_iter().filter_map(first_to_show).collect();
    let (mut io_time, mut is_busy) = (first_to_show(symptoms::copying), false);
    // The fastest variant spends the largest share in I/O.
    let gaps = timed().filter_map(|series| Some((series, symptoms::off_cpu(&series.runs)?)));
    if let Some((series, gap)) = gaps.max_by(|(_, a), (_, b)| a.total_cmp(b)) {
        let _progress = Progress::start("watching a run", 1);
        let decide = |share: f64| symptoms::waiting(&series.runs, share.min(gap));
        match decide(waiting::blocked_share(harness, series, |share| decide(share).is_some())?) {
            Some(pitfall) => io_time = Some((series, pitfall)),
            None => is_busy = true,
        }
    }
    found.extend(io_time);
    warnings.extend(found.into_iter().map(|(series, pitfall)| Warning {
        variant: Some(series.variant.name()),
        dataset: Some(series.dataset.name.clone()),
        ..pitfall.at(Vec::new())
    }));
    Ok(is_busy)
}
