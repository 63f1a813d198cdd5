//! The order of one analysis. A fast run suggests what is wrong, experiments settle what it leaves in doubt,
//! and only then a traced run finds why.

use super::choices::{Arithmetic, Engine, Tricks};
use super::experiments::{Inquiry, Method};
use super::findings::coverage;
use super::findings::events::Events;
use super::findings::finding::Trick;
use super::findings::paper::{self, Detector};
use super::findings::records::Records;
use super::function::{Launch, Sampler};
use super::lab::{Job, Lab, Request, Run, Variables, Variant};
use super::stored::{Part, Summary};
use super::tracing::{self, Case};
use super::{NAME, Options, Settings, abi};
use crate::analysis::Context;
use crate::failure::{FULL_DISK_HELP, Kind, Result};
use crate::store::Draft;
use crate::subject::{Dataset, Subject};
use crate::toolchain::Notice;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

const UNJUDGED: &str = "without disturbed runs the random engine has judged nothing; try `--engine fast`";
const TEST_THREADS: &str = "RUST_TEST_THREADS";

/// This holds the builds of one analysis, and what its runs have learnt so far.
pub struct Rounds<'a> {
    pub subject: &'a Subject,
    pub lab: Lab<'a>,
    options: &'a Options,
    method: Method<'a>,
    draft: &'a Draft,
    trick_mode: Tricks,
    detector: Detector<'a>,
    notices: Vec<String>,
}

pub fn loss(records: &Records) -> Option<String> {
    let error = records.lost.as_ref()?;
    Some(format!("the program could not record all that it found: {error}; {FULL_DISK_HELP}"))
}

/// A later build or run that fails leaves the first run's findings as they are.
fn or_notice(result: Result<()>, lack: &str, notices: &mut Vec<String>) -> Result<()> {
    match result {
        Err(failure) if failure.kind == Kind::Interrupted => return Err(failure),
        Err(failure) => notices.push(format!("{lack}: {failure}")),
        Ok(()) => {}
    }
    Ok(())
}

impl<'a> Rounds<'a> {
    pub fn new(
        context: &Context<'a>,
        options: &'a Options,
        settings: &'a Settings,
        summary: &Summary,
        draft: &'a Draft,
    ) -> Result<Self> {
        let sampler = Sampler::new(&options.function, summary.bits, context.seed);
        let arithmetic = match summary.bits {
            Some(bits) => Arithmetic::Mpfr(bits),
            // The errors of a function's samples come from a shadow, whatever else runs.
            None if summary.engine == Engine::Random && sampler.is_none() => {
                Arithmetic::Disturbed { with_underflow: false }
            }
            None => Arithmetic::Fast,
        };
        let mut lab = Lab::new(context.harness, sampler, summary.trick_mode);
        let first = lab.build(Variant::Untraced(arithmetic))?.program;
        let fast_math = first.notices().iter().find_map(|notice| match notice {
            Notice::FastMath { flags } => Some(flags.join(" ")),
            _ => None,
        });
        let told = first.notices().iter().filter(|&notice| *notice != Notice::ReadsExceptionFlags);
        let method = Method {
            judge: context.judge,
            arithmetic,
            always_disturbs: summary.engine == Engine::Random,
            runs: summary.runs(),
            seed: context.seed,
            threshold: summary.threshold,
            seeks_causes: !options.no_trace,
            fast_math,
            suppressions: &settings.suppress,
        };
        Ok(Self {
            subject: context.subject,
            notices: told.map(ToString::to_string).collect(),
            detector: Detector::new(&options.paper),
            trick_mode: summary.trick_mode,
            lab,
            options,
            method,
            draft,
        })
    }

    pub fn notices(&self) -> Vec<String> {
        self.notices.clone()
    }

    pub fn detected_tricks(&self) -> Vec<Trick> {
        let mut events = Events::default();
        events.tricks.extend(self.detector.tricks());
        self.lab.sources.annotate(&mut events, &[]);
        events.tricks
    }

    pub fn jobs(&self) -> Result<Vec<Job<'a>>> {
        let Some(sampler) = &self.lab.sampler else {
            let job = |dataset: &'a Dataset| Job { id: dataset.name.clone(), dataset, samples: 0..0 };
            return Ok(self.subject.datasets.iter().map(job).collect());
        };
        let Subject { datasets, limits, config, .. } = self.subject;
        let written = config.table::<toml::Table>(NAME)?;
        let trick_mode = crate::report::name_of(self.trick_mode);
        let Method { arithmetic, always_disturbs, runs, seed, seeks_causes, .. } = self.method;
        let settings =
            (arithmetic, always_disturbs, runs, seed, trick_mode, self.variables(), seeks_causes, written);
        let shared = format!("{} {datasets:?} {:?} {settings:?}", self.subject.digest(), limits.time);
        let job = |samples: Range<usize>| {
            let id = xxh3_64(format!("{shared} {samples:?} {}", sampler.digest(samples.clone())).as_bytes());
            Job { id: format!("{id:016x}"), dataset: &datasets[0], samples }
        };
        Ok(sampler.blocks(self.trick_mode == Tricks::Paper).into_iter().map(job).collect())
    }

    /// Runs the jobs and settles what they find. `stage` is appended to the labels of the progress bars.
    pub fn find(&mut self, jobs: &[&Job], stage: &str) -> Result<Vec<Part>> {
        let mut runs = self.run(&format!("running{stage}"), jobs)?;
        while self
            .detector
            .learn(runs.iter().filter_map(|run| Some((run.records.as_ref()?, &run.events.places))))
        {
            runs = self.run("running with the tricks found so far fixed", jobs)?;
        }
        self.finish(jobs, runs, stage)
    }

    /// Searches for the worst input, if that was asked for, and analyses the run on it.
    pub fn search(&mut self, parts: &[Part]) -> Result<Vec<Part>> {
        let (build, variables) =
            (&*self.lab.build(Variant::Untraced(self.method.arithmetic))?.program, &self.variables());
        let Some(sampler) = &mut self.lab.sampler else { return Ok(Vec::new()) };
        let (dataset, limits, bits) =
            (&self.subject.datasets[0], self.subject.limits, self.method.arithmetic.bits());
        let found =
            sampler.search(&Launch { build, dataset, limits, variables, bits }, Part::samples(parts))?;
        let Some(samples) = found else { return Ok(Vec::new()) };
        let jobs = [&Job { id: "search".into(), dataset, samples }];
        let runs = self.run("running", &jobs)?;
        self.finish(&jobs, runs, "")
    }

    fn variables(&self) -> Variables {
        let threshold = self.method.threshold.map(|threshold| format!("{threshold:e}")).unwrap_or_default();
        let fixed = [
            (abi::RUN_VARIABLE, NAME.into()),
            (abi::THRESHOLD_VARIABLE, threshold),
            (abi::NO_FIX_VARIABLE, paper::list(self.options.no_fix.iter().map(|line| line.place()))),
            // What the user has set for a drop-in build must not reach these runs.
            (abi::DISTURB_VARIABLE, String::new()),
        ];
        // Rust's tests report as they end, and runs can be compared only if that order stays.
        let in_order = std::env::var_os(TEST_THREADS).is_none().then(|| (TEST_THREADS, "1".into()));
        fixed.into_iter().chain(in_order).chain(self.detector.variables()).collect()
    }

    fn run(&mut self, label: &str, jobs: &[&Job]) -> Result<Vec<Run>> {
        self.lab.variables = self.variables();
        let requests: Vec<_> = jobs.iter().map(|job| Request::new(job, self.subject.limits)).collect();
        self.lab.run(Variant::Untraced(self.method.arithmetic), label, &requests)
    }

    fn finish(&mut self, jobs: &[&Job], runs: Vec<Run>, stage: &str) -> Result<Vec<Part>> {
        const UNCONFIRMED: &str = "an experiment could not be made";
        let method = self.method.clone();
        let open = |(&job, mut run): (&'_ _, Run)| {
            run.events.mark_unconfirmed();
            Case { inquiry: Inquiry::new(job, &method, &run), run }
        };
        let mut cases: Vec<Case> = jobs.iter().zip(runs).map(open).collect();
        // The paper's detector has a traced build from the start, and is shown as it is.
        if self.trick_mode != Tricks::Paper {
            let traces = method.seeks_causes && !method.arithmetic.is_disturbed();
            let may_trace = traces
                && cases.iter().any(|case| {
                    case.is_long(&self.lab) && case.has_wrong_output() && case.run.events.has_flips()
                });
            self.lab.while_building(may_trace.then_some(Variant::Traced(method.arithmetic)), |lab| {
                cases.iter_mut().try_for_each(|Case { run, inquiry }| -> Result<()> {
                    or_notice(inquiry.settle_flips(lab, run), UNCONFIRMED, &mut inquiry.notices)?;
                    inquiry.apply(&mut run.events);
                    Ok(())
                })
            })?;
            if traces {
                let traced = self.trace(&mut cases, stage);
                or_notice(
                    traced,
                    "causes are missing, since the traced run failed",
                    &mut cases[0].inquiry.notices,
                )?;
            }
            for Case { run, inquiry } in &mut cases {
                or_notice(inquiry.settle_flips(&mut self.lab, run), UNCONFIRMED, &mut inquiry.notices)?;
                inquiry.apply(&mut run.events);
                or_notice(inquiry.settle_doubts(&mut self.lab, run), UNCONFIRMED, &mut inquiry.notices)?;
                let compared = inquiry.compare_with_shipping(&mut self.lab, &mut run.events);
                or_notice(compared, "the fast-math build could not be compared", &mut inquiry.notices)?;
                inquiry.apply(&mut run.events);
            }
        }
        jobs.iter().zip(cases).map(|(job, case)| self.part(job, case)).collect()
    }

    fn part(&self, job: &Job, Case { run, inquiry }: Case) -> Result<Part> {
        let Run { outcome, records, mut events, samples } = run;
        let name = &job.dataset.name;
        let block =
            if job.samples.start > 0 { format!("-from-{}", job.samples.start) } else { String::new() };
        self.draft.keep_outputs(&format!("{name}{block}"), &outcome.outputs)?;
        outcome.discard();
        let unseen = "the run command started no program that errflow built; check that it names the one in the subject's folder";
        let failure = outcome.failure.or(records.as_ref().map_or(Some(unseen.into()), loss));
        let lacks_disturbed_runs = inquiry.lacks_disturbed_runs();
        let is_unjudged = lacks_disturbed_runs && self.method.arithmetic.is_disturbed();
        let failure = failure.or(is_unjudged.then(|| UNJUDGED.into()));
        self.lab.sources.annotate(&mut events, self.method.suppressions);
        let dataset = (self.subject.datasets.len() > 1 && self.lab.sampler.is_none()).then(|| name.clone());
        events.findings.iter_mut().for_each(|finding| finding.dataset = dataset.clone());
        let (notices, numbers) = inquiry.close();
        let mut part =
            Part { id: job.id.clone(), failure, notices, samples, lacks_disturbed_runs, ..Part::of(events) };
        part.checked += numbers.iter().map(|output| output.count).sum::<u64>();
        part.outputs = coverage::merge(part.outputs.into_iter().chain(numbers));
        Ok(part)
    }

    fn trace(&mut self, cases: &mut [Case], stage: &str) -> Result<()> {
        let Self { lab, method, .. } = self;
        let cases: Vec<_> =
            cases.iter_mut().filter(|case| !case.unexplained(lab, method).is_empty()).collect();
        if cases.is_empty() {
            return Ok(());
        }
        let may_disturb = |case: &&&mut Case| {
            case.inquiry.has_doubts(&case.run.events) || case.is_long(lab) && case.run.events.has_noise()
        };
        let with_underflow = cases.iter().find(may_disturb).map(|case| case.run.events.has_underflow);
        let next =
            with_underflow.map(|with_underflow| Variant::Untraced(Arithmetic::Disturbed { with_underflow }));
        lab.while_building(next, |lab| tracing::trace(lab, method, cases, stage))
    }
}
