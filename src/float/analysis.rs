//! Carries out the analysis: a fast run finds what is wrong, and only then a traced run finds why.

use super::finding::{self, Entry, Finding, Summary};
use super::function::Sampler;
use super::grouping::{self, Events};
use super::paper::{self, Detector};
use super::records::{self, Records};
use super::settings::{Engine, Tricks, name_of};
use super::sources::Sources;
use super::{BITS_VARIABLE, ENGINE_VARIABLE, NAME, TRACE_VARIABLE, TRICKS_VARIABLE};
use super::{Options, Settings, abi, presentation, tricks};
use crate::failure::{FULL_DISK_HELP, Failure, Kind, OrCannot, Result};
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
    options: &'a Options,
    settings: &'a Settings,
    /// With `--function`, it stands in for the data sets.
    sampler: Option<Sampler<'a>>,
    detector: Detector<'a>,
    summary: Summary,
    sources: Sources,
}

struct Run<'a> {
    dataset: &'a Dataset,
    outcome: Outcome,
    /// `None` if no instrumented program started.
    records: Option<Records>,
    events: Events,
}

fn configure(subject: &Subject, options: &Options, settings: &Settings) -> Result<Summary> {
    let engine = options.engine.or(options.bits.map(|_| Engine::Mpfr)).or(settings.engine);
    let engine = engine.or(settings.bits.map(|_| Engine::Mpfr)).unwrap_or_default();
    if engine == Engine::Fast && options.bits.is_some() {
        return Err(Failure::usage("the fast engine has no use for --bits")
            .help("leave it out, or use --engine mpfr"));
    }
    Ok(Summary {
        engine,
        bits: (engine == Engine::Mpfr).then(|| options.bits.or(settings.bits).unwrap_or_default().0),
        trick_mode: options.tricks.or(settings.tricks).unwrap_or_default(),
        threshold: options.threshold.or(settings.threshold).map(|threshold| threshold.0),
        datasets: subject.datasets.iter().map(|dataset| dataset.name.clone()).collect(),
        ..Summary::default()
    })
}

pub fn analyse(
    subject: &Subject,
    options: &Options,
    settings: &Settings,
    seed: u64,
    draft: Draft,
) -> Result<Report> {
    let summary = configure(subject, options, settings)?;
    let sampler = Sampler::new(&options.function, summary.bits, seed);
    let detector = Detector::new(&options.paper);
    let mut analysis =
        Analysis { subject, options, settings, sampler, detector, summary, sources: Sources::default() };
    let (mut runs, samples) = analysis.find(&draft).map_err(|failure| draft.keep_log(failure))?;
    // The paper's detector needs a traced build from the start.
    if !options.no_trace && analysis.summary.trick_mode != Tricks::Paper {
        match analysis.trace(&mut runs) {
            Err(failure) if failure.kind == Kind::Interrupted => return Err(failure),
            Err(failure) => analysis
                .summary
                .notices
                .push(format!("causes are missing, since the traced run failed: {failure}")),
            Ok(()) => {}
        }
    }
    let mut all = Events::default();
    all.tricks.extend(analysis.detector.tricks());
    for Run { dataset, events, .. } in runs {
        let dataset = (subject.datasets.len() > 1 && samples.is_empty()).then(|| dataset.name.clone());
        all.findings.extend(
            events.findings.into_iter().map(|finding| Finding { dataset: dataset.clone(), ..finding }),
        );
        all.tricks.extend(events.tricks);
    }
    for unused in options.no_fix.iter().filter(|line| {
        all.tricks.iter().all(|trick| super::site::place(&trick.place.file, trick.place.line) != line.place())
    }) {
        analysis
            .summary
            .notices
            .push(format!("--no-fix names {}:{}, where no trick ran", unused.file, unused.line));
    }
    let mut entries = conclude(all, &analysis.sources, settings);
    entries.extend(samples);
    draft.commit(&analysis.summary, &entries)?;
    Ok(presentation::report(&analysis.summary, entries))
}

/// Suppression comes first, so that a known cause in one data set cannot hide a new one in another.
fn conclude(mut events: Events, sources: &Sources, settings: &Settings) -> Vec<Entry> {
    events.findings.iter_mut().for_each(|finding| sources.annotate(finding, &settings.suppress));
    events.tricks.iter_mut().for_each(|trick| sources.quote(&mut trick.place));
    // Such a doubt matters only where it might hide that something is wrong.
    if events.findings.iter().any(|finding| !finding.is_note()) {
        events.findings.retain(|finding| finding.kind != finding::Kind::Shadow);
    }
    let (suppressed, open) = events.findings.into_iter().partition(|finding| finding.suppressed.is_some());
    let findings = [open, suppressed]
        .into_iter()
        .flat_map(grouping::merge)
        .map(|finding| Entry::Finding(finding.into()));
    findings.chain(tricks::merge(events.tricks).into_iter().map(|trick| Entry::Trick(trick.into()))).collect()
}

fn interpret(records: &Records, sources: &mut Sources, name: impl Fn(&Path) -> String) -> Events {
    Events::new(records, |file| {
        let name = name(Path::new(file));
        sources.remember(&name, Path::new(file));
        name
    })
}

fn loss(records: &Records) -> Option<String> {
    records
        .lost
        .as_ref()
        .map(|error| format!("the program could not record all that it found: {error}; {FULL_DISK_HELP}"))
}

impl<'a> Analysis<'a> {
    fn build(&mut self, label: &str, traced: bool) -> Result<Build<'a>> {
        let (engine, tricks) = (name_of(self.summary.engine), name_of(self.summary.trick_mode));
        let bits = self.summary.bits.map(|bits| bits.to_string()).unwrap_or_default();
        let trace = if traced { "1" } else { "0" };
        let variables = [
            (crate::toolchain::ANALYSIS_VARIABLE, NAME),
            (TRACE_VARIABLE, trace),
            (ENGINE_VARIABLE, &engine),
            (BITS_VARIABLE, &bits),
            (TRICKS_VARIABLE, &tricks),
        ];
        Build::new(self.subject, label, &variables, |build| {
            self.sampler.as_mut().map(|sampler| sampler.driver(build)).transpose()
        })
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let threshold = self.summary.threshold.map(|threshold| format!("{threshold:e}")).unwrap_or_default();
        let no_fix = paper::list(self.options.no_fix.iter().map(|line| line.place()));
        let own = [
            (abi::RUN_VARIABLE, NAME.into()),
            (abi::THRESHOLD_VARIABLE, threshold),
            (abi::NO_FIX_VARIABLE, no_fix),
        ];
        own.into_iter().chain(self.detector.variables()).collect()
    }

    fn run(&mut self, build: &Build, label: &str, jobs: &[(&'a Dataset, Limits)]) -> Result<Vec<Run<'a>>> {
        let variables = self.variables();
        let outcomes = match &mut self.sampler {
            Some(sampler) => vec![sampler.run(build, label, jobs[0], &variables)?],
            None => build.run(label, jobs, &variables)?,
        };
        let read = |(&(dataset, _), outcome): (&(&'a Dataset, Limits), Outcome)| {
            let records = records::read_latest(&outcome.results)?;
            let events = records
                .as_ref()
                .map(|records| interpret(records, &mut self.sources, |file| build.relative(file)));
            let mut events = events.unwrap_or_default();
            self.sampler.iter().for_each(|sampler| sampler.adopt(&mut events.findings));
            Ok(Run { dataset, outcome, records, events })
        };
        jobs.iter().zip(outcomes).map(read).collect()
    }

    /// Also gives the samples of a function.
    fn find(&mut self, draft: &Draft) -> Result<(Vec<Run<'a>>, Vec<Entry>)> {
        let build = self.build("building", false)?;
        self.summary.notices.extend(build.notices.iter().map(ToString::to_string));
        let jobs: Vec<_> =
            self.subject.datasets.iter().map(|dataset| (dataset, self.subject.limits)).collect();
        let mut runs = self.run(&build, "running", &jobs)?;
        while self
            .detector
            .learn(runs.iter().filter_map(|run| Some((run.records.as_ref()?, &run.events.places))))
        {
            runs = self.run(&build, "running with the tricks found so far fixed", &jobs)?;
        }
        let variables = self.variables();
        if let Some(sampler) = &mut self.sampler
            && sampler.search(&build, jobs[0], &variables)?
        {
            runs = self.run(&build, "running", &jobs)?;
        }
        for Run { dataset, outcome, records, .. } in &runs {
            draft.keep_outputs(&dataset.name, &outcome.outputs)?;
            let unseen = "the run command started no program that errflow built; check that it names the one in the subject's folder";
            let problem = records.as_ref().map_or(Some(unseen.into()), loss);
            self.summary.failures.extend(outcome.failure.clone().or(problem));
        }
        let samples = self.sampler.as_ref().map(|sampler| sampler.conclude(&mut self.summary)).transpose()?;
        Ok((runs, samples.into_iter().flatten().map(Entry::Sample).collect()))
    }

    fn trace(&mut self, runs: &mut [Run<'a>]) -> Result<()> {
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
            let needed = (outcome.elapsed * TRACE_SLOWDOWN + Duration::from_secs(60)).min(usual.time * 10);
            Limits { time: if outcome.ending == Ending::TimedOut { usual.time } else { needed }, ..usual }
        };
        let jobs: Vec<_> = runs.iter().map(|run| (run.dataset, limits(&run.outcome))).collect();
        let build = self.build("building again to trace the causes", true)?;
        for (run, Run { outcome, events, .. }) in runs.into_iter().zip(self.run(&build, "tracing", &jobs)?) {
            let same_end = outcome.ending == run.outcome.ending;
            if let Some(failure) = outcome.failure.filter(|_| !same_end) {
                self.summary
                    .notices
                    .push(format!("some causes may be missing: in the traced run, {failure}"));
            }
            run.events.refine(
                events,
                same_end && matches!(outcome.ending, Ending::Exited(_) | Ending::Signalled(_)),
            );
        }
        Ok(())
    }
}

/// The latest results in a folder, from `errflow float` or from a program built with `errflow cc`.
pub fn latest(folder: &Path) -> Result<Option<Report>> {
    let stored = store::load::<Summary, Entry>(folder, NAME)?;
    let is_newer =
        |records: &Records| stored.as_ref().is_none_or(|(header, _)| records.started > header.started);
    let Some(records) = records::read_latest(folder)?.filter(is_newer) else {
        return Ok(stored.map(|(header, entries)| presentation::report(&header.summary, entries)));
    };
    let here = Path::new(".").canonicalize().or_cannot("open", "the current folder")?;
    let settings = Settings::read(&ConfigFile::read(Path::new("."))?)?;
    let mut sources = Sources::default();
    let events =
        interpret(&records, &mut sources, |file| paths::relative(file, &here).to_string_lossy().into());
    let engine = if records.bits.is_some() { Engine::Mpfr } else { Engine::Fast };
    let summary = Summary {
        engine,
        bits: records.bits,
        failures: loss(&records).into_iter().collect(),
        ..Summary::default()
    };
    Ok(Some(presentation::report(&summary, conclude(events, &sources, &settings))))
}
