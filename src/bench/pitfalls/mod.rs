//! Looks for every pitfall, once the timed runs are over.

pub mod bias;
pub mod coverage;
pub mod kernel;
pub mod network;
pub mod symptoms;
pub mod waiting;
pub mod warning;

use super::settings::Settings;
use super::timing::{Run, Series};
use warning::{Pitfall, Place, Warning};

use crate::failure::{Result, or_notice};
use crate::run::{Limits, pool, progress::Progress};
use crate::subject::{Dataset, Workshop};
use crate::toolchain::targets::Target;
use crate::toolchain::{BuildSpec, Compiler};
use std::time::Duration;

const BUSY: &str = "this machine was busy, and runs waited for a CPU; time them again when it is quiet";

#[derive(Default)]
pub struct Findings {
    pub warnings: Vec<Warning>,
    /// What limits the results.
    pub notices: Vec<String>,
    /// The lines that read or write most often.
    pub transfers: Vec<Place>,
}

impl Findings {
    /// Gives a check's result, or notes that `what` could not be looked for.
    pub fn attempt<T>(&mut self, what: &str, result: Result<T>) -> Result<Option<T>> {
        or_notice(result, &mut self.notices, &format!("not checked for {what}"))
    }
}

/// What a diagnostic build knows of the timed ones.
pub struct Baseline<'a> {
    pub workshop: &'a Workshop<'a>,
    /// The first variant's, one for each data set.
    series: Vec<&'a Series<'a>>,
}

impl Baseline<'_> {
    /// An unoptimised build of the first variant, with `flags` added.
    pub fn order(&self, target: &Target, compiler: &Compiler, flags: &[&str]) -> Result<BuildSpec> {
        let toolset = self.workshop.toolset(target, compiler)?;
        let added = ["-O0", "-fno-lto", "-w"].iter().chain(flags).map(|flag| flag.to_string());
        Ok(BuildSpec::new(toolset, self.series[0].variant.flags.iter().cloned().chain(added).collect()))
    }

    /// Each data set, with the time that a run on it takes.
    pub fn datasets(&self) -> impl Iterator<Item = (&Dataset, Duration)> {
        let time = |series: &Series| series.runs.iter().map(|run| run.elapsed.max(run.cpu())).min();
        self.series.iter().map(move |series| (series.dataset, time(series).unwrap_or_default()))
    }

    /// The subject's limits, with at most about `time`.
    pub fn limits(&self, time: Duration) -> Limits {
        let usual = self.workshop.subject.limits;
        Limits { time: Duration::from_secs(time.as_secs()).min(usual.time), ..usual }
    }

    pub fn has_threads(&self) -> bool {
        self.series[0].variant.programs[0].has_threads()
    }

    pub fn has_cxx(&self) -> bool {
        self.series[0].variant.programs[0].units().iter().any(|unit| unit.is_cxx)
    }
}

/// Each group is a data set's series, with the baseline first.
pub fn inspect(workshop: &Workshop, groups: &[&[Series]], settings: &Settings) -> Result<Findings> {
    let mut findings = Findings::default();
    let remote = network::pitfall(workshop.subject, &workshop.new_folder()?);
    findings.warnings.extend(remote.map(|pitfall| pitfall.at(Vec::new())));
    for group in groups {
        inspect_runs(workshop, group, &mut findings)?;
    }
    let series: Vec<_> =
        groups.iter().map(|group| &group[0]).filter(|series| !series.runs.is_empty()).collect();
    if settings.diagnoses && !series.is_empty() {
        let baseline = Baseline { workshop, series };
        let checks = [coverage::inspect, kernel::inspect];
        let label = "looking for pitfalls (--no-diagnostics skips this)";
        for found in pool::map(label, workshop.subject.jobs, &checks, |check| check(&baseline))? {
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

/// Warns of each pitfall once for a data set, for the first variant that shows it.
fn inspect_runs(workshop: &Workshop, group: &[Series], findings: &mut Findings) -> Result<()> {
    let timed = || group.iter().filter(|series| !series.runs.is_empty());
    let checks = [symptoms::too_short, symptoms::small_io, bias::environment, bias::link_order];
    let first_to_show =
        |check: fn(&[Run]) -> _| timed().find_map(|series| Some((series, check(&series.runs)?)));
    let mut found: Vec<_> = checks.into_iter().filter_map(first_to_show).collect();
    let mut io_time = first_to_show(symptoms::copying);
    // The fastest variant spends the largest share in I/O.
    let gaps = timed().filter_map(|series| Some((series, symptoms::off_cpu(&series.runs)?)));
    if let Some((series, gap)) = gaps.max_by(|(_, a), (_, b)| a.total_cmp(b)) {
        let _progress = Progress::start("watching a run", 1);
        let decide = |share: f64| symptoms::waiting(&series.runs, share.min(gap));
        match decide(waiting::blocked_share(workshop, series, |share| decide(share).is_some())?) {
            Some(pitfall) => io_time = Some((series, pitfall)),
            None if findings.notices.iter().any(|notice| notice == BUSY) => {}
            None => findings.notices.push(BUSY.into()),
        }
    }
    found.extend(io_time);
    findings.warnings.extend(found.into_iter().map(|(series, pitfall)| Warning {
        variant: Some(series.variant.name()),
        dataset: Some(series.dataset.name.clone()),
        ..pitfall.at(Vec::new())
    }));
    Ok(())
}
