//! The builds and runs of one analysis: a fast run finds what is wrong, and only then a traced run finds why.

use super::choices::{Arithmetic, Tricks};
use super::findings::finding::{Finding, Trick};
use super::findings::grouping::Events;
use super::findings::paper::{self, Detector};
use super::findings::records::{self, Records};
use super::findings::sources::Sources;
use super::function::Sampler;
use super::instrument::Shadowing;
use super::stored::{Part, Summary};
use super::{NAME, Options, Settings, abi};
use crate::failure::{FULL_DISK_HELP, Failure, Kind, Result};
use crate::run::{Ending, Limits, pool};
use crate::store::Draft;
use crate::subject::{self, Dataset, Extras, Harness, Outcome, Program, Subject};
use crate::toolchain::BuildSpec;
use std::{ops::Range, path::Path, rc::Rc, time::Duration};
use xxhash_rust::xxh3::xxh3_64;

/// A traced run is slower by up to about this much.
const TRACE_SLOWDOWN: u32 = 100;

/// A job is one run to make: a data set, or a block of a function's samples.
pub struct Job<'a> {
    pub id: String,
    dataset: &'a Dataset,
    samples: Range<usize>,
}

struct Run<'j> {
    job: &'j Job<'j>,
    outcome: Outcome,
    /// `None` if no instrumented program started.
    records: Option<Records>,
    events: Events,
    samples: String,
    notices: Vec<String>,
}

/// This holds the builds of one analysis, and what its runs have learnt so far.
pub struct Rounds<'a> {
    pub subject: &'a Subject,
    /// With `--function`, it stands in for the data sets.
    pub sampler: Option<Sampler<'a>>,
    options: &'a Options,
    settings: &'a Settings,
    draft: &'a Draft,
    arithmetic: Arithmetic,
    trick_mode: Tricks,
    threshold: Option<f64>,
    detector: Detector<'a>,
    sources: Sources,
    fast: Rc<Program<'a>>,
    traced: Option<Result<Rc<Program<'a>>>>,
}

pub fn loss(records: &Records) -> Option<String> {
    let error = records.lost.as_ref()?;
    Some(format!("the program could not record all that it found: {error}; {FULL_DISK_HELP}"))
}

fn build<'a>(
    harness: &'a Harness,
    shadowing: Shadowing,
    sampler: Option<&mut Sampler>,
    label: &str,
) -> Result<Rc<Program<'a>>> {
    let spec = BuildSpec::instrumented(NAME, shadowing, harness.subject.jobs)?;
    let mut write = sampler.map(|sampler| |program: &Program| sampler.driver(program));
    harness
        .build_with(
            spec,
            Extras { label, patch: Default::default(), driver: write.as_mut().map(|write| write as _) },
        )
        .map(Rc::new)
}

impl<'a> Rounds<'a> {
    pub fn new(
        harness: &'a Harness,
        options: &'a Options,
        settings: &'a Settings,
        summary: &Summary,
        seed: u64,
        draft: &'a Draft,
    ) -> Result<Self> {
        let mut sampler = Sampler::new(&options.function, summary.bits, seed);
        let shadowing = Shadowing::new(summary.arithmetic(), summary.trick_mode, false)?;
        Ok(Self {
            fast: build(harness, shadowing, sampler.as_mut(), "building")?,
            traced: None,
            threshold: summary.threshold,
            detector: Detector::new(&options.paper),
            sources: Sources::default(),
            subject: harness.subject,
            sampler,
            options,
            settings,
            draft,
            arithmetic: summary.arithmetic(),
            trick_mode: summary.trick_mode,
        })
    }

    pub fn notices(&self) -> Vec<String> {
        self.fast.notices().iter().map(ToString::to_string).collect()
    }

    pub fn detected_tricks(&self) -> Vec<Trick> {
        let mut events = Events::default();
        events.tricks.extend(self.detector.tricks());
        self.sources.annotate(&mut events, &[]);
        events.tricks
    }

    pub fn jobs(&self) -> Result<Vec<Job<'a>>> {
        let Some(sampler) = &self.sampler else {
            let job = |dataset: &'a Dataset| Job { id: dataset.name.clone(), dataset, samples: 0..0 };
            return Ok(self.subject.datasets.iter().map(job).collect());
        };
        let Subject { datasets, limits, config, .. } = self.subject;
        let written = config.table::<toml::Table>(NAME)?;
        let trick_mode = crate::report::name_of(self.trick_mode);
        let settings = (self.arithmetic, trick_mode, self.variables(), self.options.no_trace, written);
        let shared = format!("{} {datasets:?} {:?} {settings:?}", self.subject.digest(), limits.time);
        let job = |samples: Range<usize>| {
            let id = xxh3_64(format!("{shared} {samples:?} {}", sampler.digest(samples.clone())).as_bytes());
            Job { id: format!("{id:016x}"), dataset: &datasets[0], samples }
        };
        Ok(sampler.blocks(self.trick_mode == Tricks::Paper).into_iter().map(job).collect())
    }

    /// Runs the jobs and traces what they find. `stage` is appended to the labels of the progress bars.
    pub fn find(&mut self, jobs: &[&Job], stage: &str) -> Result<Vec<Part>> {
        let (fast, jobs) =
            (self.fast.clone(), Vec::from_iter(jobs.iter().map(|&job| (job, self.subject.limits))));
        let mut runs = self.run(&fast, &format!("running{stage}"), &jobs)?;
        while self
            .detector
            .learn(runs.iter().filter_map(|run| Some((run.records.as_ref()?, &run.events.places))))
        {
            runs = self.run(&fast, "running with the tricks found so far fixed", &jobs)?;
        }
        self.finish(runs, stage)
    }

    /// Searches for the worst input, if that was asked for, and analyses the run on it.
    pub fn search(&mut self, parts: &[Part]) -> Result<Vec<Part>> {
        let (fast, variables, subject) = (self.fast.clone(), self.variables(), self.subject);
        let Some(sampler) = &mut self.sampler else { return Ok(Vec::new()) };
        let dataset = &subject.datasets[0];
        let found = sampler.search(&fast, (dataset, subject.limits), &variables, Part::samples(parts))?;
        let Some(samples) = found else { return Ok(Vec::new()) };
        let job = Job { id: "search".into(), dataset, samples };
        let runs = self.run(&fast, "running", &[(&job, subject.limits)])?;
        self.finish(runs, "")
    }

    fn variables(&self) -> Vec<(&'static str, String)> {
        let threshold = self.threshold.map(|threshold| format!("{threshold:e}")).unwrap_or_default();
        let fixed = [
            (abi::RUN_VARIABLE, NAME.into()),
            (abi::THRESHOLD_VARIABLE, threshold),
            (abi::NO_FIX_VARIABLE, paper::list(self.options.no_fix.iter().map(|line| line.place()))),
        ];
        fixed.into_iter().chain(self.detector.variables()).collect()
    }

    fn run<'j>(&mut self, build: &Program, label: &str, jobs: &[(&'j Job, Limits)]) -> Result<Vec<Run<'j>>> {
        let (variables, subject) = (self.variables(), self.subject);
        let sampler = &self.sampler;
        let outcomes = pool::map(label, subject.jobs, jobs, |&(job, limits)| {
            if let Some(sampler) = sampler {
                return sampler.run(build, (job.dataset, limits), &variables, job.samples.clone());
            }
            let variables = variables.iter().map(|(name, value)| (name.to_string(), value.into())).collect();
            let job = subject::Job { variables, ..subject::Job::new(job.dataset, limits) };
            Ok((String::new(), build.run(&job)?))
        })?;
        let read = |(&(job, _), (samples, outcome)): (&(&'j Job, Limits), (String, Outcome))| {
            let mut records = records::read_latest(&outcome.results).map_err(|_| {
                Failure::subject("the program damaged errflow's records while it ran")
                    .help("look for a write through a stray pointer, with -fsanitize=address in a build of your own")
            })?;
            self.sampler.iter().zip(&mut records).for_each(|(sampler, records)| sampler.adopt(records));
            let (name, lines) =
                (|file: &Path| build.relative(file), |file: &Path| build.source_lines(file).to_vec());
            let events = records.as_ref().map(|records| self.sources.interpret(records, name, lines));
            let events = events.unwrap_or_default();
            Ok(Run { job, outcome, records, events, samples, notices: Vec::new() })
        };
        jobs.iter().zip(outcomes).map(read).collect()
    }

    fn finish(&mut self, mut runs: Vec<Run>, stage: &str) -> Result<Vec<Part>> {
        // The paper's detector has a traced build from the start.
        if !self.options.no_trace && self.trick_mode != Tricks::Paper {
            match self.trace(&mut runs, stage) {
                Err(failure) if failure.kind == Kind::Interrupted => return Err(failure),
                Err(failure) => runs[0]
                    .notices
                    .push(format!("causes are missing, since the traced run failed: {failure}")),
                Ok(()) => {}
            }
        }
        let part = |Run { job, outcome, records, mut events, samples, notices }: Run| {
            let name = &job.dataset.name;
            let block =
                if job.samples.start > 0 { format!("-from-{}", job.samples.start) } else { String::new() };
            self.draft.keep_outputs(&format!("{name}{block}"), &outcome.outputs)?;
            outcome.discard();
            let unseen = "the run command started no program that errflow built; check that it names the one in the subject's folder";
            let failure = outcome.failure.or(records.as_ref().map_or(Some(unseen.into()), loss));
            self.sources.annotate(&mut events, &self.settings.suppress);
            let dataset = (self.subject.datasets.len() > 1 && self.sampler.is_none()).then(|| name.clone());
            let mut findings = events.findings;
            findings.iter_mut().for_each(|finding| finding.dataset = dataset.clone());
            Ok(Part { id: job.id.clone(), findings, tricks: events.tricks, failure, notices, samples })
        };
        runs.into_iter().map(part).collect()
    }

    fn trace(&mut self, runs: &mut [Run], stage: &str) -> Result<()> {
        let is_suppressed = |finding: &Finding| {
            let bare = Finding { causes: Vec::new(), ..finding.clone() };
            self.sources.suppression(&bare, &self.settings.suppress).is_some()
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
        let jobs: Vec<_> = runs.iter().map(|run| (run.job, limits(&run.outcome))).collect();
        let shadowing = Shadowing::new(self.arithmetic, self.trick_mode, true)?;
        let make = || {
            build(self.fast.harness, shadowing, self.sampler.as_mut(), "building again to trace the causes")
        };
        let build = self.traced.get_or_insert_with(make).clone()?;
        let traced = self.run(&build, &format!("tracing{stage}"), &jobs)?;
        for (run, Run { outcome, events, .. }) in runs.into_iter().zip(traced) {
            outcome.discard();
            let same_end = outcome.ending == run.outcome.ending;
            let failure = outcome.failure.filter(|_| !same_end);
            let notice = |failure| format!("some causes may be missing: in the traced run, {failure}");
            run.notices.extend(failure.map(notice));
            let is_complete = same_end && matches!(outcome.ending, Ending::Exited(_) | Ending::Signalled(_));
            run.events.refine(events, is_complete);
        }
        Ok(())
    }
}
