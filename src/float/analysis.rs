//! Carries out the analysis: a fast run finds what is wrong, and only then a traced run finds why.

use super::finding::{Finding, Summary};
use super::grouping::{self, Events};
use super::records::{self, Records};
use super::sources::Sources;
use super::{NAME, Options, Settings, TRACE_VARIABLE, abi, presentation};
use crate::failure::{FULL_DISK_HELP, Kind, OrCannot, Result};
use crate::paths;
use crate::report::Report;
use crate::run::{Ending, Limits};
use crate::store::{self, Draft};
use crate::subject::{Build, ConfigFile, Dataset, Outcome, Subject};
use std::path::Path;
use std::time::Duration;

/// A traced run is slower by up to about this much.
const TRACE_SLOWDOWN: u32 = 100;

struct Analysis<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    summary: Summary,
    sources: Sources,
}

/// The fast run of one data set.
struct Run<'a> {
    dataset: &'a Dataset,
    outcome: Outcome,
    events: Events,
}

pub fn analyse(subject: &Subject, options: &Options, settings: &Settings, draft: Draft) -> Result<Report> {
    let summary = Summary {
        engine: options.engine,
        threshold: options.threshold.or(settings.threshold).map(|threshold| threshold.0),
        datasets: subject.datasets.iter().map(|dataset| dataset.name.clone()).collect(),
        ..Summary::default()
    };
    let mut analysis = Analysis { subject, settings, summary, sources: Sources::default() };
    let mut runs = analysis.find(&draft).map_err(|failure| draft.keep_log(failure))?;
    if !options.no_trace {
        match analysis.trace(&mut runs) {
            Err(failure) if failure.kind == Kind::Interrupted => return Err(failure),
            Err(failure) => analysis
                .summary
                .notices
                .push(format!("causes are missing, since the traced run failed: {failure}")),
            Ok(()) => {}
        }
    }
    let named = runs.into_iter().flat_map(|run| {
        let dataset = (subject.datasets.len() > 1).then(|| run.dataset.name.clone());
        run.events.findings.into_iter().map(move |finding| Finding { dataset: dataset.clone(), ..finding })
    });
    let findings = conclude(named.collect(), &analysis.sources, settings);
    draft.commit(&analysis.summary, &findings)?;
    Ok(presentation::report(&analysis.summary, &findings))
}

/// Suppression comes first, so that a known cause in one data set cannot hide a new one in another.
fn conclude(mut findings: Vec<Finding>, sources: &Sources, settings: &Settings) -> Vec<Finding> {
    findings.iter_mut().for_each(|finding| sources.annotate(finding, &settings.suppress));
    let (suppressed, open) = findings.into_iter().partition(|finding| finding.suppressed.is_some());
    [open, suppressed].into_iter().flat_map(grouping::merge).collect()
}

fn interpret(
    records: &Records,
    sources: &mut Sources,
    summary: &mut Summary,
    name: impl Fn(&Path) -> String,
) -> Events {
    if let Some(error) = &records.lost {
        summary
            .failures
            .push(format!("the program could not record all that it found: {error}; {FULL_DISK_HELP}"));
    }
    Events::new(records, |file| {
        let name = name(Path::new(file));
        sources.remember(&name, Path::new(file));
        name
    })
}

impl<'a> Analysis<'a> {
    fn run(
        &mut self,
        build: &Build,
        label: &str,
        jobs: &[(&Dataset, Limits)],
    ) -> Result<Vec<(Outcome, Option<Events>)>> {
        let threshold = self.summary.threshold.map(|threshold| threshold.to_string());
        let variables =
            [(abi::RUN_VARIABLE, NAME.into()), (abi::THRESHOLD_VARIABLE, threshold.unwrap_or_default())];
        let read = |outcome: Outcome| {
            let records = records::read_latest(&outcome.results)?;
            let events = records.map(|records| {
                interpret(&records, &mut self.sources, &mut self.summary, |file| build.relative(file))
            });
            Ok((outcome, events))
        };
        build.run(label, jobs, &variables)?.into_iter().map(read).collect()
    }

    fn find(&mut self, draft: &Draft) -> Result<Vec<Run<'a>>> {
        let build = Build::new(self.subject, "building", &[(TRACE_VARIABLE, "0")])?;
        self.summary.notices.extend(build.notices.iter().map(ToString::to_string));
        let jobs: Vec<_> =
            self.subject.datasets.iter().map(|dataset| (dataset, self.subject.limits)).collect();
        let mut runs = Vec::new();
        for (&(dataset, _), (outcome, events)) in jobs.iter().zip(self.run(&build, "running", &jobs)?) {
            draft.keep_outputs(&dataset.name, &outcome.outputs)?;
            let unseen = "the run command started no program that errflow built; check that it names the one in the subject's folder";
            self.summary.failures.extend(outcome.failure.clone().or(events.is_none().then(|| unseen.into())));
            runs.push(Run { dataset, outcome, events: events.unwrap_or_default() });
        }
        Ok(runs)
    }

    fn trace(&mut self, runs: &mut [Run]) -> Result<()> {
        let is_suppressed = |finding: &Finding| {
            self.sources
                .suppression(&Finding { causes: Vec::new(), ..finding.clone() }, &self.settings.suppress)
                .is_some()
        };
        let runs: Vec<_> = runs.iter_mut().filter(|run| run.events.wants_trace(is_suppressed)).collect();
        if runs.is_empty() {
            return Ok(());
        }
        let limits = |outcome: &Outcome| {
            let usual = self.subject.limits;
            let needed = (outcome.elapsed * TRACE_SLOWDOWN + Duration::from_secs(10)).min(usual.time * 10);
            Limits { time: if outcome.ending == Ending::TimedOut { usual.time } else { needed }, ..usual }
        };
        let jobs: Vec<_> = runs.iter().map(|run| (run.dataset, limits(&run.outcome))).collect();
        let build = Build::new(self.subject, "building again to trace the causes", &[(TRACE_VARIABLE, "1")])?;
        for (run, (outcome, events)) in runs.into_iter().zip(self.run(&build, "tracing", &jobs)?) {
            let same_end = outcome.ending == run.outcome.ending;
            if let Some(failure) = outcome.failure.filter(|_| !same_end) {
                self.summary
                    .notices
                    .push(format!("some causes may be missing: in the traced run, {failure}"));
            }
            let is_complete = same_end && matches!(outcome.ending, Ending::Exited(_) | Ending::Signalled(_));
            run.events.refine(events.unwrap_or_default(), is_complete);
        }
        Ok(())
    }
}

/// The latest results in a folder, from `errflow float` or from a program built with `errflow cc`.
pub fn latest(folder: &Path) -> Result<Option<Report>> {
    let stored = store::load::<Summary, Finding>(folder, NAME)?;
    let is_newer =
        |records: &Records| stored.as_ref().is_none_or(|(header, _)| records.started > header.started);
    let Some(records) = records::read_latest(folder)?.filter(is_newer) else {
        return Ok(stored.map(|(header, findings)| presentation::report(&header.summary, &findings)));
    };
    let here = Path::new(".").canonicalize().or_cannot("open", "the current folder")?;
    let settings = Settings::read(&ConfigFile::read(Path::new("."))?)?;
    let (mut sources, mut summary) = (Sources::default(), Summary::default());
    let events = interpret(&records, &mut sources, &mut summary, |file| {
        paths::relative(file, &here).to_string_lossy().into()
    });
    Ok(Some(presentation::report(&summary, &conclude(events.findings, &sources, &settings))))
}
