//! Tries a patch in the user's own program: builds it, runs it, analyses it again and compares its results.

use super::comparison::{self, Allowance, Tally};
use super::findings::{Finding, Report};
use crate::analysis::Context;
use crate::failure::{OrCannot, Result, tolerate};
use crate::fix::proposal::{self, Examine, Sampler};
use crate::float::document::{Sample, Verdict};
use crate::patch::timing::Times;
use crate::patch::{Draft, Patch};
use crate::subject::{Extras, Job, Outcome, Program};
use crate::toolchain::{BuildSpec, Toolset};
use std::cell::{OnceCell, RefCell};
use std::fs;
use std::rc::Rc;
use std::time::Duration;

const TIMED_ROUNDS: usize = 5;
/// A program that takes more seconds than this is timed by the runs that it has had anyway.
const SLOW: f64 = 2.0;

/// What a patch has led to, or what is wrong with it.
pub type Judged<T> = Result<std::result::Result<T, String>>;

/// The original program, against which patches are tried.
pub struct Prover<'a> {
    context: &'a Context<'a>,
    examine: Examine<'a>,
    /// The build without instrumentation. A library's cannot be run.
    pub program: &'a Program<'a>,
    pub original: &'a Report,
    /// Two runs on each data set; none for a library.
    references: Vec<[Outcome; 2]>,
    sampler: Option<Sampler<'a>>,
    /// The original's samples by the most precise shadow, once a patch has disputed one.
    precise: OnceCell<Option<Vec<Sample>>>,
    /// What came of each patch so far. Several findings often lead to the same one.
    known: RefCell<Vec<(Draft, Known)>>,
}

/// A patch's report, or the objection to it.
type Known = std::result::Result<Rc<Report>, String>;

/// A patch that has done no harm.
pub struct Trial<'a> {
    pub report: Rc<Report>,
    program: Option<Program<'a>>,
    seconds: f64,
}

pub fn plain_spec(context: &Context) -> Result<BuildSpec> {
    Ok(BuildSpec { jobs: context.subject.jobs, ..BuildSpec::new(Toolset::native_clang()?, Vec::new()) })
}

impl<'a> Prover<'a> {
    pub fn new(
        context: &'a Context,
        examine: Examine<'a>,
        program: &'a Program<'a>,
        original: &'a Report,
        sampler: Option<Sampler<'a>>,
    ) -> Result<Self> {
        let mut references = Vec::new();
        for dataset in context.subject.datasets.iter().filter(|_| sampler.is_none()) {
            let (job, started) = (Job::new(dataset, context.subject.limits), std::time::SystemTime::now());
            let first = program.run(&job)?;
            program.wait_for_the_clock(started);
            references.push([first, program.run(&job)?]);
        }
        let (precise, known) = Default::default();
        Ok(Self { context, examine, program, original, references, sampler, precise, known })
    }

    /// Builds and runs a patched program without instrumentation. A patch may well make a loop endless.
    fn run(&self, patch: Patch) -> Judged<(Program<'a>, Vec<Outcome>)> {
        let extras = Extras { label: "trying a repair", patch, driver: None };
        let program = match tolerate(self.context.harness.build_with(plain_spec(self.context)?, extras))? {
            Ok(program) => program,
            Err(failure) => return Ok(Err(failure.notice("it does not build"))),
        };
        let mut outcomes = Vec::new();
        for (dataset, [reference, _]) in self.context.subject.datasets.iter().zip(&self.references) {
            let mut limits = self.context.subject.limits;
            limits.time = limits.time.min(reference.elapsed * 50 + Duration::from_secs(20));
            outcomes.push(program.run(&Job::new(dataset, limits))?);
        }
        Ok(Ok((program, outcomes)))
    }

    /// Runs the subject with a patch for what that writes elsewhere.
    pub fn exercise(&self, patch: Patch) -> Judged<()> {
        Ok(match self.sampler {
            Some(Sampler { quickly, .. }) => {
                tolerate(quickly(patch))?.map(drop).map_err(|failure| failure.notice("it does not build"))
            }
            None => self.run(patch)?.map(|(_, outcomes)| outcomes.iter().for_each(Outcome::discard)),
        })
    }

    /// Tries all the edits so far, of which the last are for `target`.
    pub fn attempt(&self, edits: &Draft, target: &Finding) -> Judged<Trial<'a>> {
        let stays = |report: &Report| report.findings.iter().any(|finding| finding.is_like(target));
        match self.known.borrow().iter().find(|(tried, _)| tried == edits) {
            Some((_, Err(objection))) => return Ok(Err(objection.clone())),
            Some((_, Ok(report))) if stays(report) => {
                return Ok(Ok(Trial { report: report.clone(), program: None, seconds: 0.0 }));
            }
            _ => {}
        }
        let trial = self.make_trial(edits)?;
        self.known
            .borrow_mut()
            .push((edits.clone(), trial.as_ref().map(|trial| trial.report.clone()).map_err(Clone::clone)));
        let is_doubt = |note: &Finding| {
            matches!(note.verdict, Verdict::Unsure | Verdict::Unreliable | Verdict::NoiseAroundZero)
                && note.is_like(target)
                && note.count >= target.count
        };
        let is_hidden = |report: &Report| {
            !stays(report) && report.notes.iter().any(is_doubt) && !self.original.notes.iter().any(is_doubt)
        };
        Ok(trial.and_then(|trial| {
            if is_hidden(&trial.report) {
                Err("the finding only turns into a doubt".into())
            } else {
                Ok(trial)
            }
        }))
    }

    fn make_trial(&self, edits: &Draft) -> Judged<Trial<'a>> {
        let (program, outcomes) =
            match self.sampler.is_none().then(|| self.run(edits.patch())).transpose()?.transpose() {
                Ok(run) => run.unzip(),
                Err(objection) => return Ok(Err(objection)),
            };
        let outcomes = outcomes.unwrap_or_default();
        if let Some(problem) = outcomes.iter().find_map(|outcome| outcome.problem.as_ref()) {
            return Ok(Err(format!("the program then {problem}")));
        }
        let report = match tolerate((self.examine)(edits.patch()))? {
            Ok(examined) => proposal::read::<Report>(&examined)?.traced_back(edits, self.original),
            Err(failure) => return Ok(Err(failure.notice("it does not build"))),
        };
        let threshold =
            self.original.findings.iter().map(|finding| self.original.threshold(finding)).fold(0.0, f64::max);
        let allowance = Allowance::new(self.original, &report, threshold);
        let verdict = match self.objection(&report) {
            Some(objection) => Err(objection),
            None => self.compare(&outcomes, &allowance)?,
        };
        let seconds = outcomes
            .iter()
            .inspect(|outcome| outcome.discard())
            .map(|outcome| outcome.usage.cpu().as_secs_f64())
            .sum();
        let verdict = if verdict.is_ok() { self.compare_samples(&report, &allowance)? } else { verdict };
        Ok(verdict.map(|()| Trial { report: report.into(), program, seconds }))
    }

    /// The usual shadow can lose a term too, and then takes a wrong result for right. So a more precise one
    /// is asked before a patch is refused for changing a sample.
    fn compare_samples(&self, patched: &Report, allowance: &Allowance) -> Judged<()> {
        let compare =
            |original: &[Sample]| comparison::compare_samples(original, &patched.samples, allowance);
        let verdict = compare(&self.original.samples);
        let Some(Sampler { precisely, .. }) = self.sampler.filter(|_| verdict.is_err()) else {
            return Ok(verdict);
        };
        if self.precise.get().is_none() {
            let report = tolerate(precisely(Patch::default()).and_then(|it| proposal::read::<Report>(&it)))?;
            let whole = report.ok().filter(|report| report.samples.len() == self.original.samples.len());
            self.precise.get_or_init(|| whole.map(|report| report.samples));
        }
        Ok(self.precise.get().and_then(Option::as_deref).map_or(verdict, compare))
    }

    /// What the analysis has against a patch.
    fn objection(&self, report: &Report) -> Option<String> {
        let original = self.original;
        let is_in = |list: &[Finding], finding: &Finding| list.iter().any(|other| other.is_like(finding));
        let new = report.findings.iter().find(|finding| !is_in(&original.findings, finding));
        let is_new_trick = report.tricks.len() != original.tricks.len();
        match (report.summary.failures.first(), new) {
            (Some(failure), _) => Some(format!("then {}", failure.lines().next().unwrap_or_default())),
            (_, Some(new)) => {
                Some(format!("there is a new finding at line {}: {}", new.place.line, new.message))
            }
            _ if report.suppressed.iter().any(|finding| !is_in(&original.suppressed, finding)) => {
                Some("a suppression would then hide a finding".into())
            }
            _ if is_new_trick => Some("the program's tricks would not be the same".into()),
            _ => None,
        }
    }

    fn compare(&self, outcomes: &[Outcome], allowance: &Allowance) -> Judged<()> {
        let (subject, mut tally) = (self.context.subject, Tally::new(allowance));
        for ([first, second], patched) in self.references.iter().zip(outcomes) {
            let [first, second, patched] =
                [first, second, patched].map(|outcome| subject.results_in(&outcome.outputs));
            for (((name, first), (_, second)), (_, patched)) in first.iter().zip(&second).zip(&patched) {
                let is_text = |text: &Vec<u8>| !text.contains(&0);
                let read = |path: &std::path::PathBuf| {
                    if path.is_file() { fs::read(path).map(Some).or_cannot("read", name) } else { Ok(None) }
                };
                let texts = [read(first)?, read(second)?, read(patched)?].map(|text| text.filter(is_text));
                // Values that were wrong may be anywhere in a binary file, where only the analysis can check them.
                let [Some(first), Some(second), Some(patched)] = &texts else { continue };
                let verdict = tally.compare(&name.to_string_lossy(), [first, second, patched]);
                if verdict.is_err() {
                    return Ok(verdict);
                }
            }
        }
        Ok(tally.conclude())
    }

    /// How many times as long the whole patched program takes, and whether it runs for long enough to tell.
    pub fn time(&self, trial: &Trial) -> Result<Option<(f64, bool)>> {
        let Some(program) = &trial.program else { return Ok(None) };
        let [mut old, mut new] = [Times::default(), Times::default()];
        old.add(self.references.iter().map(|[_, outcome]| outcome.usage.cpu().as_secs_f64()).sum());
        new.add(trial.seconds);
        while old.rounds() < TIMED_ROUNDS && old.typical() < SLOW {
            old.take(self.program)?;
            new.take(program)?;
        }
        Ok(new.against(&old).map(|speedup| (1.0 / speedup.ratio, old.is_measurable() || new.is_measurable())))
    }
}
