//! Runs a program on the data sets under limits, and holds what it does against the unmutated run.

use crate::failure::{Failure, Result};
use crate::judge::{Judge, Verdict};
use crate::mutate::abi;
use crate::mutate::options::Criterion;
use crate::mutate::outcome::Outcome;
use crate::run::{Ending, Limits};
use crate::subject::{self, Dataset, Job, Program, Relinked, Workshop};
use signal_hook::consts::{SIGABRT, SIGFPE, SIGSEGV};
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

const MEBIBYTE: u64 = 1 << 20;

/// How a run differed from the unmutated one.
pub struct Kill {
    pub outcome: Outcome,
    pub dataset: String,
    pub detail: String,
}

/// Without a kill, the resources of which it needed much more.
pub type Finding = std::result::Result<Vec<String>, Kill>;

pub struct Tester<'a> {
    workshop: &'a Workshop<'a>,
    judge: &'a Judge,
    criterion: Criterion,
    /// One for each data set.
    baselines: Vec<subject::Outcome>,
    finished: SystemTime,
}

fn run_plainly(program: &Program, dataset: &Dataset) -> Result<subject::Outcome> {
    program.run(&Job { is_watched: true, ..Job::new(dataset, program.workshop.subject.limits) })
}

/// The variable that switches a mutant on. Its length is fixed, so that the stack does not move.
pub fn choose(mutant: Option<usize>) -> (String, OsString) {
    (abi::MUTANT_VARIABLE.into(), format!("{:09}", mutant.map_or(0, |index| index + 1)).into())
}

impl<'a> Tester<'a> {
    /// Fails if the unmutated program does.
    pub fn new(
        workshop: &'a Workshop<'a>,
        judge: &'a Judge,
        criterion: Criterion,
        program: &Program,
    ) -> Result<Self> {
        let run = |dataset| run_plainly(program, dataset);
        let baselines = workshop.subject.datasets.iter().map(run).collect::<Result<Vec<_>>>()?;
        if let Some(failure) = baselines.iter().find_map(|baseline| baseline.failure.as_ref()) {
            return Err(Failure::subject(format!("without any mutant, {failure}"))
                .help("the unmutated program must pass"));
        }
        Ok(Self { workshop, judge, criterion, baselines, finished: SystemTime::now() })
    }

    /// Fails if the unmutated program does not repeat itself.
    pub fn check_repetition(&self, program: &Program) -> Result<()> {
        program.wait_for_the_clock(self.finished);
        for (dataset, baseline) in self.workshop.subject.datasets.iter().zip(&self.baselines) {
            for _ in 0..if baseline.elapsed < Duration::from_millis(100) { 3 } else { 1 } {
                if let Some((_, detail)) = self.classify(&run_plainly(program, dataset)?, baseline)? {
                    let help = "fix its seed, skip what varies with --ignore REGEX, or go by the exit status with --judge exit";
                    return Err(Failure::subject(format!(
                        "without any mutant, the program varies between runs: {detail}"
                    ))
                    .help(help));
                }
            }
        }
        Ok(())
    }

    /// What a mutant may use follows from what the original did, unless the user said how long.
    fn limits(&self, baseline: &subject::Outcome) -> (Limits, abi::Limits) {
        let given = self.workshop.subject.limits;
        let (mut time, mut computing) = (
            baseline.elapsed * 20 + Duration::from_secs(3),
            baseline.usage.cpu() * 10 + Duration::from_millis(150),
        );
        if self.workshop.subject.has_time_limit {
            (time, computing) = (given.time, given.time * self.workshop.subject.jobs as u32);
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

    /// `mutant` is the one to switch on, if the program has switches.
    pub fn test(
        &self,
        program: &Program,
        relinked: Option<&Relinked>,
        mutant: Option<usize>,
    ) -> Result<Finding> {
        let mut costs = Vec::new();
        for (dataset, baseline) in self.workshop.subject.datasets.iter().zip(&self.baselines) {
            let (limits, guard) = self.limits(baseline);
            let words: Vec<_> = bytemuck::cast_slice(&[guard]).iter().map(u64::to_string).collect();
            let variables = vec![choose(mutant), (abi::LIMITS_VARIABLE.into(), words.join(" ").into())];
            let run = program.run(&Job { variables, relinked, ..Job::new(dataset, limits) })?;
            let kill = self.classify(&run, baseline);
            let is_large = run.results.with_extension(abi::LARGE_EXTENSION).exists();
            run.discard();
            if let Some((outcome, detail)) = kill? {
                return Ok(Err(Kill { outcome, dataset: dataset.name.clone(), detail }));
            }
            let is_slow = run.usage.cpu() > baseline.usage.cpu() * 3 + Duration::from_millis(50);
            let found = [(is_slow, "time"), (is_large, "memory")].into_iter().filter(|cost| cost.0);
            costs.extend(
                found.map(|cost| cost.1.to_owned()).filter(|cost| !costs.contains(cost)).collect::<Vec<_>>(),
            );
        }
        Ok(Ok(costs))
    }

    /// Runs an instrumented program on one data set. Returns how it differed from the unmutated run, if it did.
    pub fn observe(
        &self,
        program: &Program,
        relinked: Option<&Relinked>,
        dataset: usize,
        variables: Vec<(String, OsString)>,
    ) -> Result<Option<(Outcome, String)>> {
        let (subject, baseline) = (self.workshop.subject, &self.baselines[dataset]);
        let limits = Limits { time: baseline.elapsed * 500 + Duration::from_secs(30), ..subject.limits };
        let dataset = &subject.datasets[dataset];
        let run = program.run(&Job { variables, relinked, ..Job::new(dataset, limits) })?;
        let kill = self.classify(&run, baseline);
        run.discard();
        kill
    }

    fn classify(
        &self,
        run: &subject::Outcome,
        baseline: &subject::Outcome,
    ) -> Result<Option<(Outcome, String)>> {
        let stopped = fs::read_to_string(&run.results).unwrap_or_default();
        let signal = match run.ending {
            Ending::Signalled(signal) => Some(signal),
            Ending::Exited(code @ 129..=159) if self.workshop.subject.runs_in_shell() => Some(code - 128),
            _ => None,
        };
        let lacks_memory = || {
            fs::read(run.outputs.join("stderr"))
                .is_ok_and(|said| memchr::memmem::find(&said, b"bad_alloc").is_some())
        };
        let outcome = match (stopped.split_inclusive('\n').next().unwrap_or_default(), run.ending, signal) {
            (abi::OUT_OF_MEMORY, ..) | (_, Ending::OutOfMemory, _) => {
                return Ok(Some((Outcome::OutOfMemory, "its memory kept growing".into())));
            }
            (abi::OUT_OF_TIME, ..) | (_, Ending::TimedOut, _) => {
                return Ok(Some((Outcome::Timeout, "it did not end".into())));
            }
            (_, Ending::TooMuchOutput, _) => return Ok(Some((Outcome::Timeout, "it kept printing".into()))),
            (abi::TOO_MANY_FORKS, ..) => return Ok(Some((Outcome::Timeout, "it kept forking".into()))),
            _ if run.ending == baseline.ending => return self.compare(run, baseline),
            (.., Some(SIGABRT)) if lacks_memory() => Outcome::OutOfMemory,
            (.., Some(SIGABRT)) => Outcome::Abort,
            (.., Some(SIGSEGV)) => Outcome::Segfault,
            (.., Some(SIGFPE)) => Outcome::ArithmeticFault,
            (.., Some(_)) => Outcome::OtherSignal,
            _ => Outcome::ErrorExit,
        };
        let ending = signal.map_or(run.ending, Ending::Signalled);
        Ok(Some((outcome, format!("it {}", ending.describe(&self.limits(baseline).0)))))
    }

    fn compare(
        &self,
        run: &subject::Outcome,
        baseline: &subject::Outcome,
    ) -> Result<Option<(Outcome, String)>> {
        let [right, own] = [baseline, run].map(|outcome| self.workshop.subject.results_in(&outcome.outputs));
        let size = |file: &Path| file.metadata().map_or(0, |file| file.len());
        for ((name, right), (_, own)) in
            right.into_iter().zip(own).filter(|_| self.criterion == Criterion::Output)
        {
            if !own.exists() || size(&own) == 0 && size(&right) > 0 {
                return Ok(Some((Outcome::NoOutput, format!("it wrote nothing to {}", name.display()))));
            }
            let comparison = self.judge.compare(&name, &right, &own)?;
            if comparison.verdict == Verdict::Different {
                return Ok(Some((
                    Outcome::OutputChanged,
                    format!("{}: {}", name.display(), comparison.sentence()),
                )));
            }
        }
        Ok(None)
    }
}
