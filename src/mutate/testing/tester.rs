//! Runs a program on the data sets under limits, and holds what it does against the unmutated run.

use crate::failure::{Failure, Result};
use crate::judge::{Judge, Verdict};
use crate::mutate::abi;
use crate::mutate::building::placement::TrialId;
use crate::mutate::id::id;
use crate::mutate::options::Criterion;
use crate::mutate::outcome::Outcome;
use crate::run::{Ending, Limits};
use crate::subject::{self, Dataset, Harness, Job, Program, Relinked};
use signal_hook::consts::{SIGABRT, SIGFPE, SIGSEGV};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

const MEBIBYTE: u64 = 1 << 20;

/// The way in which a run on one data set differed from the unmutated one.
#[derive(Clone)]
pub struct Kill {
    pub outcome: Outcome,
    pub dataset: String,
    pub detail: String,
}

/// What building and running one mutant came to.
#[derive(Clone)]
pub enum Finding {
    /// It holds the compiler's message.
    CompileError(String),
    IdenticalObject,
    Killed(Kill),
    /// It holds the resources of which the mutant needed much more than the original.
    Survived(Vec<String>),
}

id!(DatasetId => Dataset, "The index of one of the subject's data sets.");

/// The judge of whether a run differs from the unmutated program's.
pub struct Tester<'a> {
    harness: &'a Harness<'a>,
    judge: &'a Judge,
    criterion: Criterion,
    /// One for each data set.
    baselines: Vec<subject::Outcome>,
    finished: SystemTime,
}

fn run_plainly(program: &Program, dataset: &Dataset) -> Result<subject::Outcome> {
    program.run(&Job { is_watched: true, ..Job::new(dataset, program.harness.subject.limits) })
}

/// Gives the variable that switches a mutant on. Its length is fixed, so that the stack does not move.
pub fn choose(mutant: Option<TrialId>) -> (String, OsString) {
    (abi::MUTANT_VARIABLE.into(), format!("{:09}", mutant.map_or(0, TrialId::number)).into())
}

impl<'a> Tester<'a> {
    /// Fails if the unmutated program does.
    pub fn new(program: &Program<'a>, judge: &'a Judge, criterion: Criterion) -> Result<Self> {
        let harness = program.harness;
        let run = |dataset| run_plainly(program, dataset);
        let baselines = harness.subject.datasets.iter().map(run).collect::<Result<Vec<_>>>()?;
        if let Some(failure) = baselines.iter().find_map(|baseline| baseline.failure.as_ref()) {
            return Err(Failure::subject(format!("without any mutant, {failure}"))
                .help("the unmutated program must pass"));
        }
        Ok(Self { harness, judge, criterion, baselines, finished: SystemTime::now() })
    }

    pub fn datasets(&self) -> impl Iterator<Item = (DatasetId, &Dataset)> {
        DatasetId::all(&self.harness.subject.datasets)
    }

    /// Fails if the unmutated program does not repeat itself.
    pub fn check_repetition(&self, program: &Program) -> Result<()> {
        program.wait_for_the_clock(self.finished);
        for (id, dataset) in self.datasets() {
            let baseline = &self.baselines[id.0];
            for _ in 0..if baseline.elapsed < Duration::from_millis(100) { 3 } else { 1 } {
                if let Some(Kill { detail, .. }) = self.classify(&run_plainly(program, dataset)?, id)? {
                    let help = "fix its seed, skip what varies with --ignore REGEX, or go by the exit status with --judge exit";
                    let message = format!("without any mutant, the program varies between runs: {detail}");
                    return Err(Failure::subject(message).help(help));
                }
            }
        }
        Ok(())
    }

    /// What a mutant may use follows from what the original did, unless the user said how long.
    fn limits(&self, baseline: &subject::Outcome) -> (Limits, abi::Limits) {
        let given = self.harness.subject.limits;
        let mut time = baseline.elapsed * 20 + Duration::from_secs(3);
        let mut computing = baseline.usage.cpu() * 10 + Duration::from_millis(150);
        if self.harness.subject.has_time_limit {
            (time, computing) = (given.time, given.time * self.harness.subject.jobs as u32);
        }
        let (written, peak) = (baseline.usage.writes.bytes * 10 + 32 * MEBIBYTE, baseline.usage.peak_memory);
        let limits = Limits {
            time,
            memory: given.memory.min(peak * 10 + 1024 * MEBIBYTE),
            output: given.output.min(written),
            file_size: given.file_size.min(written),
        };
        let stack_bytes =
            rustix::process::getrlimit(rustix::process::Resource::Stack).current.unwrap_or(u64::MAX);
        let [large_kibibytes, growing_kibibytes] =
            [peak * 3 / 2 + 16 * MEBIBYTE, peak * 2 + 32 * MEBIBYTE].map(|bytes| bytes >> 10);
        let milliseconds = computing.as_millis() as u64;
        (limits, abi::Limits { milliseconds, large_kibibytes, growing_kibibytes, stack_bytes })
    }

    /// Runs the data sets until one kills. `mutant` is the one to switch on, if the program has switches.
    pub fn test(
        &self,
        program: &Program,
        relinked: Option<&Relinked>,
        mutant: Option<TrialId>,
    ) -> Result<Finding> {
        let mut costs: Vec<String> = Vec::new();
        for (id, dataset) in self.datasets() {
            let baseline = &self.baselines[id.0];
            let (limits, guard) = self.limits(baseline);
            let words: Vec<_> = bytemuck::cast_slice(&[guard]).iter().map(u64::to_string).collect();
            let variables = vec![choose(mutant), (abi::LIMITS_VARIABLE.into(), words.join(" ").into())];
            let run = program.run(&Job { variables, relinked, ..Job::new(dataset, limits) })?;
            let kill = self.classify(&run, id);
            let is_large = run.results.with_extension(abi::LARGE_EXTENSION).exists();
            run.discard();
            if let Some(kill) = kill? {
                return Ok(Finding::Killed(kill));
            }
            let is_slow = run.usage.cpu() > baseline.usage.cpu() * 3 + Duration::from_millis(50);
            for (is_costly, cost) in [(is_slow, "time"), (is_large, "memory")] {
                costs.extend((is_costly && !costs.contains(&cost.into())).then(|| cost.into()));
            }
        }
        Ok(Finding::Survived(costs))
    }

    /// Runs an instrumented program on one data set. Returns how it differed from the unmutated run, if it did.
    pub fn observe(
        &self,
        program: &Program,
        relinked: Option<&Relinked>,
        id: DatasetId,
        variables: Vec<(String, OsString)>,
    ) -> Result<Option<Kill>> {
        let (subject, baseline) = (self.harness.subject, &self.baselines[id.0]);
        let limits = Limits { time: baseline.elapsed * 500 + Duration::from_secs(30), ..subject.limits };
        let dataset = &subject.datasets[id];
        let run = program.run(&Job { variables, relinked, ..Job::new(dataset, limits) })?;
        let kill = self.classify(&run, id);
        run.discard();
        kill
    }

    fn classify(&self, run: &subject::Outcome, id: DatasetId) -> Result<Option<Kill>> {
        let (subject, baseline) = (self.harness.subject, &self.baselines[id.0]);
        let kill = |outcome, detail: &str| {
            Ok(Some(Kill { outcome, dataset: subject.datasets[id].name.clone(), detail: detail.into() }))
        };
        let stopped = fs::read_to_string(&run.results).unwrap_or_default();
        let signal = match run.ending {
            Ending::Signalled(signal) => Some(signal),
            Ending::Exited(code @ 129..=159) if subject.runs_in_shell() => Some(code - 128),
            _ => None,
        };
        let lacks_memory = || {
            fs::read(run.outputs.join("stderr"))
                .is_ok_and(|said| memchr::memmem::find(&said, b"bad_alloc").is_some())
        };
        let ending = signal.map_or(run.ending, Ending::Signalled);
        let ended = |outcome| kill(outcome, &format!("it {}", ending.describe(&self.limits(baseline).0)));
        match (stopped.split_inclusive('\n').next().unwrap_or_default(), run.ending, signal) {
            (abi::OUT_OF_MEMORY, ..) | (_, Ending::OutOfMemory, _) => {
                kill(Outcome::OutOfMemory, "its memory kept growing")
            }
            (abi::OUT_OF_TIME, ..) | (_, Ending::TimedOut, _) => kill(Outcome::Timeout, "it did not end"),
            (_, Ending::TooMuchOutput, _) => kill(Outcome::Timeout, "it kept printing"),
            (abi::TOO_MANY_FORKS, ..) => kill(Outcome::Timeout, "it kept forking"),
            _ if run.ending == baseline.ending => self.compare([baseline, run], kill),
            (.., Some(SIGABRT)) if lacks_memory() => ended(Outcome::OutOfMemory),
            (.., Some(SIGABRT)) => ended(Outcome::Abort),
            (.., Some(SIGSEGV)) => ended(Outcome::Segfault),
            (.., Some(SIGFPE)) => ended(Outcome::ArithmeticFault),
            (.., Some(_)) => ended(Outcome::OtherSignal),
            _ => ended(Outcome::ErrorExit),
        }
    }

    /// Compares the outputs of the unmutated run and another, and passes the first difference to `kill`.
    fn compare(
        &self,
        runs: [&subject::Outcome; 2],
        kill: impl Fn(Outcome, &str) -> Result<Option<Kill>>,
    ) -> Result<Option<Kill>> {
        let [expected, actual] = runs.map(|run| self.harness.subject.results_in(&run.outputs));
        let size = |file: &Path| file.metadata().map_or(0, |file| file.len());
        let outputs = expected.into_iter().zip(actual).filter(|_| self.criterion == Criterion::Output);
        for ((name, expected), (_, actual)) in outputs {
            if !actual.exists() || size(&actual) == 0 && size(&expected) > 0 {
                return kill(Outcome::NoOutput, &format!("it wrote nothing to {}", name.display()));
            }
            let comparison = self.judge.compare(&name, &expected, &actual)?;
            if comparison.verdict == Verdict::Different {
                return kill(
                    Outcome::OutputChanged,
                    &format!("{}: {}", name.display(), comparison.sentence()),
                );
            }
        }
        Ok(None)
    }
}
