//! Runs one test under limits, holds what it does against the unmutated run, and finds out flaky tests.

use super::suite::{ATTEMPTS, Baseline, Suite, TestId, limits_variable, printed, run_plainly};
use crate::failure::{Failure, Result};
use crate::judge::{self, Judge};
use crate::mutate::abi;
use crate::mutate::building::built::{Target, choose};
use crate::mutate::options::Criterion;
use crate::mutate::outcome::Outcome;
use crate::run::{Ending, Limits, lock, pool};
use crate::subject::{self, Harness, Job, Program};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGABRT, SIGFPE, SIGSEGV};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

const MEBIBYTE: u64 = 1 << 20;
/// A mutant may fork this often, beyond ten times what the original does.
const SPARE_FORKS: u64 = 2000;
/// A suspect test is run up to this often without any mutant, or for about this long.
const SUSPECT_RUNS: u32 = 30;
const SUSPECT_TIME: Duration = Duration::from_secs(20);
/// With more tests than this, the campaign's own runs are repetition enough.
const MOST_REPEATED: usize = 20;
const KEPT_LINES: usize = 60;

/// The way in which a run of one test differed from the unmutated one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Kill {
    pub outcome: Outcome,
    /// The test, or those of its parts that failed.
    pub names: Vec<String>,
    pub dataset: String,
    pub detail: String,
    /// The end of what it printed, if that was asked for.
    #[serde(skip)]
    pub output: Option<String>,
    /// Whether the guard stopped it, which neither chance nor a busy machine brings about.
    #[serde(skip)]
    is_certain: bool,
}

/// What one test says of one mutant.
#[derive(Clone, Serialize, Deserialize)]
pub enum Verdict {
    /// It holds the resources of which the mutant needed much more than the original.
    Passed(Vec<String>),
    Killed(Kill),
}

/// The judge of whether a run differs from the unmutated program's.
pub struct Tester<'a> {
    harness: &'a Harness<'a>,
    judge: &'a Judge,
    criterion: Criterion,
    pub suite: Suite,
    pub keeps_output: bool,
    finished: SystemTime,
    /// The names of the tests that have failed without any mutant.
    flaky: Mutex<BTreeSet<String>>,
    /// Those of the tests that have failed once on a mutant, and never again.
    flukes: Mutex<BTreeSet<String>>,
    /// How many tests have run on mutants.
    pub runs: AtomicUsize,
}

impl Kill {
    pub fn by_build(detail: String) -> Self {
        let (names, dataset) = (vec!["the build".into()], String::new());
        Self { outcome: Outcome::ErrorExit, names, dataset, detail, output: None, is_certain: true }
    }
}

impl<'a> Tester<'a> {
    pub fn new(program: &Program<'a>, suite: Suite, judge: &'a Judge, criterion: Criterion) -> Self {
        let flaky = Mutex::new(
            suite.relapses.iter().flat_map(|(id, printed)| suite.culprits(*id, printed)).collect(),
        );
        let (harness, finished, (flukes, runs)) = (program.harness, SystemTime::now(), Default::default());
        Self { harness, judge, criterion, suite, keeps_output: false, finished, flaky, flukes, runs }
    }

    /// Marks the tests that do not repeat themselves, and fails if a whole run command does not.
    pub fn check_repetition(&self, program: &Program) -> Result<()> {
        if self.criterion == Criterion::Output {
            program.wait_for_the_clock(self.finished);
        }
        let mut leaves: Vec<_> = self.suite.leaves().collect();
        if self.suite.all().filter(|(_, test)| !test.is_group).count() > MOST_REPEATED {
            leaves.retain(|(_, test)| test.group.is_none());
        }
        pool::map("repeating the tests", 1, &leaves, |&(id, test)| {
            for _ in 0..if test.baseline.elapsed < Duration::from_millis(100) { 3 } else { 1 } {
                let run = run_plainly(program, &test.start, self.harness.subject.limits)?;
                let Some(kill) = self.classify(&run, id)? else { continue };
                if test.group.is_none() {
                    let help = "fix its seed, skip what varies with --ignore REGEX, or go by the exit status with --judge exit";
                    let message = format!("without any mutant, the program varies between runs: {}", kill.detail);
                    return Err(Failure::subject(message).help(help));
                }
                lock(&self.flaky).extend(kill.names);
            }
            Ok(())
        })
        .map(drop)
    }

    pub fn is_flaky(&self, name: &str) -> bool {
        lock(&self.flaky).contains(name)
    }

    /// Whether a kill still stands, now that more tests may be known to be flaky.
    pub fn upholds(&self, id: TestId, kill: &Kill) -> bool {
        let holds_flaky = |(other, test): (TestId, &super::suite::Test)| {
            let is_within = other == id || self.suite.groups_of(other).any(|group| group == id);
            is_within && test.inseparable.iter().chain([&test.name]).any(|name| self.is_flaky(name))
        };
        match &kill.names[..] {
            // A group that does not say which of its parts failed may have met a flaky one.
            [name] if *name == self.suite.tests[id].name => {
                lock(&self.flaky).is_empty() || !self.suite.all().any(holds_flaky)
            }
            names => names.iter().any(|name| !self.is_flaky(name)),
        }
    }

    pub fn notices(&self) -> Vec<String> {
        let (flaky, flukes) = (lock(&self.flaky), lock(&self.flukes));
        let of_flaky = flaky.iter().map(|name| {
            format!("the test `{name}` is flaky: it also fails without any mutant, so it kills none")
        });
        let of_flukes = flukes.difference(&flaky).map(|name| {
            format!("the test `{name}` may be flaky: it failed on a mutant that it then passed, which does not count as a kill")
        });
        of_flaky.chain(of_flukes).collect()
    }

    /// What a mutant may use follows from what the original did, unless the user said how long.
    fn limits(&self, baseline: &Baseline) -> (Limits, abi::Limits) {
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
        let (milliseconds, forks) = (computing.as_millis() as u64, baseline.forks * 10 + SPARE_FORKS);
        (limits, abi::Limits { milliseconds, large_kibibytes, growing_kibibytes, stack_bytes, forks })
    }

    /// Runs a test once, as for a mutant.
    pub fn run(&self, target: Target, id: TestId) -> Result<Verdict> {
        let test = &self.suite.tests[id];
        let (limits, guard) = self.limits(&test.baseline);
        let variables = vec![choose(target.mutant), limits_variable(guard)];
        let run =
            target.program.run(&Job { variables, relinked: target.relinked, ..test.start.job(limits) })?;
        let kill = self.classify(&run, id);
        let is_large = run.results.with_extension(abi::LARGE_EXTENSION).exists();
        run.discard();
        let is_slow = run.usage.cpu() > test.baseline.usage.cpu() * 3 + Duration::from_millis(50);
        let costs = [is_slow.then(|| "time".into()), is_large.then(|| "memory".into())];
        Ok(kill?.map_or_else(|| Verdict::Passed(costs.into_iter().flatten().collect()), Verdict::Killed))
    }

    /// Runs a test on a mutant. A failure must happen twice, and casts doubt on the test if it does not.
    pub fn verdict(&self, target: Target, original: &Program, id: TestId) -> Result<Verdict> {
        self.runs.fetch_add(1, Relaxed);
        let first = match self.run(target, id)? {
            Verdict::Killed(kill) if !kill.is_certain => kill,
            verdict => return Ok(verdict),
        };
        let fails = |target| Ok::<_, Failure>(matches!(self.run(target, id)?, Verdict::Killed(_)));
        if fails(target)? {
            return Ok(Verdict::Killed(first));
        }
        let affordable = SUSPECT_TIME.div_duration_f64(self.suite.tests[id].baseline.elapsed) as u32;
        for _ in 0..affordable.clamp(2, SUSPECT_RUNS) {
            if let Verdict::Killed(kill) = self.run(Target::plain(original), id)? {
                lock(&self.flaky).extend(kill.names);
                return Ok(Verdict::Passed(Vec::new()));
            }
        }
        // Then it may be the mutant that fails only now and then, as one with a race does.
        for _ in 0..ATTEMPTS {
            if fails(target)? {
                return Ok(Verdict::Killed(first));
            }
        }
        lock(&self.flukes).extend(first.names);
        Ok(Verdict::Passed(Vec::new()))
    }

    /// Repeats a run without any mutant until it passes, and gives its last failure if it never does.
    /// A test that passes only then is flaky.
    pub fn insist(&self, id: TestId, mut run: impl FnMut() -> Result<Option<Kill>>) -> Result<Option<Kill>> {
        let mut last: Option<Kill> = None;
        for _ in 0..ATTEMPTS {
            let Some(kill) = run()? else {
                lock(&self.flaky).extend(last.into_iter().flat_map(|kill| kill.names));
                return Ok(None);
            };
            let is_hopeless = kill.outcome == Outcome::Timeout || !self.upholds(id, &kill);
            last = Some(kill);
            if is_hopeless {
                break;
            }
        }
        Ok(last.filter(|kill| self.upholds(id, kill)))
    }

    /// Runs a test on an instrumented program. Returns how it differed from the unmutated run, if it did.
    pub fn observe(
        &self,
        target: Target,
        id: TestId,
        mut variables: Vec<(String, OsString)>,
    ) -> Result<Option<Kill>> {
        let test = &self.suite.tests[id];
        let limits = Limits {
            time: test.baseline.elapsed * 500 + Duration::from_secs(30),
            ..self.harness.subject.limits
        };
        variables.push(choose(target.mutant));
        let run =
            target.program.run(&Job { variables, relinked: target.relinked, ..test.start.job(limits) })?;
        let kill = self.classify(&run, id);
        run.discard();
        kill
    }

    fn classify(&self, run: &subject::Outcome, id: TestId) -> Result<Option<Kill>> {
        let (subject, test) = (self.harness.subject, &self.suite.tests[id]);
        let stopped = fs::read_to_string(&run.results).unwrap_or_default();
        let kill = |outcome, detail: &str| {
            let is_read = self.keeps_output || test.is_group || !test.inseparable.is_empty();
            let said =
                if is_read { String::from_utf8_lossy(&printed(run)).into_owned() } else { String::new() };
            Ok(Some(Kill {
                outcome,
                names: if is_read { self.suite.culprits(id, &said) } else { vec![test.name.clone()] },
                dataset: test.start.dataset.name.clone(),
                detail: detail.into(),
                output: self.keeps_output.then(|| last_lines(&said)),
                is_certain: !stopped.is_empty()
                    || matches!(run.ending, Ending::TooMuchOutput | Ending::OutOfMemory),
            }))
        };
        let signal = match run.ending {
            Ending::Signalled(signal) => Some(signal),
            Ending::Exited(code @ 129..=159) if subject.runs_in_shell() => Some(code - 128),
            _ => None,
        };
        let lacks_memory = || memchr::memmem::find(&printed(run), b"bad_alloc").is_some();
        let ending = signal.map_or(run.ending, Ending::Signalled);
        let ended =
            |outcome| kill(outcome, &format!("it {}", ending.describe(&self.limits(&test.baseline).0)));
        match (stopped.split_inclusive('\n').next().unwrap_or_default(), run.ending, signal) {
            (abi::OUT_OF_MEMORY, ..) | (_, Ending::OutOfMemory, _) => {
                kill(Outcome::OutOfMemory, "its memory kept growing")
            }
            (abi::OUT_OF_TIME, ..) | (_, Ending::TimedOut, _) => kill(Outcome::Timeout, "it did not end"),
            (_, Ending::TooMuchOutput, _) => kill(Outcome::Timeout, "it kept printing"),
            (abi::TOO_MANY_FORKS, ..) => kill(Outcome::Timeout, "it kept forking"),
            _ if test.start.rule.passes(run.ending, || printed(run)) => {
                self.compare([&test.baseline.outputs, &run.outputs], kill)
            }
            (.., Some(SIGABRT)) if lacks_memory() => ended(Outcome::OutOfMemory),
            (.., Some(SIGABRT)) => ended(Outcome::Abort),
            (.., Some(SIGSEGV)) => ended(Outcome::Segfault),
            (.., Some(SIGFPE)) => ended(Outcome::ArithmeticFault),
            (.., Some(_)) => ended(Outcome::OtherSignal),
            (_, Ending::Exited(0), _) if test.group.is_some() => {
                kill(Outcome::ErrorExit, "its runner's rule failed it")
            }
            _ => ended(Outcome::ErrorExit),
        }
    }

    /// Compares the outputs of the unmutated run and another, and passes the first difference to `kill`.
    fn compare(
        &self,
        folders: [&Path; 2],
        kill: impl Fn(Outcome, &str) -> Result<Option<Kill>>,
    ) -> Result<Option<Kill>> {
        let [expected, actual] = folders.map(|folder| self.harness.subject.results_in(folder));
        let size = |file: &Path| file.metadata().map_or(0, |file| file.len());
        let outputs = expected.into_iter().zip(actual).filter(|_| self.criterion == Criterion::Output);
        for ((name, expected), (_, actual)) in outputs {
            if !actual.exists() || size(&actual) == 0 && size(&expected) > 0 {
                return kill(Outcome::NoOutput, &format!("it wrote nothing to {}", name.display()));
            }
            let comparison = self.judge.compare(&name, &expected, &actual)?;
            if comparison.verdict == judge::Verdict::Different {
                return kill(
                    Outcome::OutputChanged,
                    &format!("{}: {}", name.display(), comparison.sentence()),
                );
            }
        }
        Ok(None)
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<String> = text
        .lines()
        .rev()
        .take(KEPT_LINES)
        .map(|line| crate::secrets::mask(line).chars().take(400).collect())
        .collect();
    crate::secrets::mask_quote(&lines.into_iter().rev().collect::<Vec<_>>().join("\n"))
}
