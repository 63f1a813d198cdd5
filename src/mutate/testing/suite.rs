//! The subject's tests, with what each of them did without any mutant.

use crate::failure::{Failure, Result, tolerate};
use crate::mutate::abi;
use crate::mutate::building::built::choose;
use crate::mutate::id::id;
use crate::run::{Limits, Usage, pool};
use crate::subject::tests::{self, Start};
use crate::subject::{Dataset, Job, Outcome, Program};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A test must fail this often without any mutant before that is believed.
pub const ATTEMPTS: usize = 3;

id!(TestId => Test, "The index of a test in the suite.");

/// The run command on the first data set.
pub const WHOLE: TestId = TestId(0);

/// What a test used and did when it passed on the unmutated program.
#[derive(Default)]
pub struct Baseline {
    /// The folder of what it printed and wrote.
    pub outputs: PathBuf,
    pub elapsed: Duration,
    pub usage: Usage,
    pub forks: u64,
    /// The files that it read, if the kernel would tell.
    pub opened: Option<Vec<OsString>>,
    /// Whether it may have left a file for a later test to find.
    pub leaves_files: bool,
}

/// A test that passes by itself. It may be a group, such as a whole run command.
pub struct Test {
    pub name: String,
    pub group: Option<TestId>,
    pub start: Start,
    pub baseline: Baseline,
    /// Whether some of its parts are tests too.
    pub is_group: bool,
    /// The names of its parts that run only within it, since they need others to run first.
    pub inseparable: Vec<String>,
    /// Whether it is known to execute no code that has changed or has mutants, and so is never run.
    pub is_idle: bool,
}

/// What a later campaign needs of a test that it does not run.
#[derive(Serialize, Deserialize)]
pub struct KnownTest {
    name: String,
    pub group: Option<TestId>,
    is_group: bool,
    inseparable: Vec<String>,
    pub elapsed: Duration,
}

/// All tests, each group before its parts.
#[derive(Default)]
pub struct Suite {
    pub tests: Vec<Test>,
    /// The tests that passed only at a later attempt, with what they printed when they failed.
    pub relapses: Vec<(TestId, String)>,
}

/// A first run that passed, and what a failure before it printed.
struct Pass(Outcome, Option<String>);

pub fn limits_variable(limits: abi::Limits) -> (String, OsString) {
    let words: Vec<_> = bytemuck::cast_slice(&[limits]).iter().map(u64::to_string).collect();
    (abi::LIMITS_VARIABLE.into(), words.join(" ").into())
}

pub fn run_plainly(program: &Program, start: &Start, limits: Limits) -> Result<Outcome> {
    let variables = vec![choose(None), limits_variable(bytemuck::Zeroable::zeroed())];
    program.run(&Job { variables, is_watched: true, ..start.job(limits) })
}

/// Gives all that a run printed.
pub fn printed(run: &Outcome) -> Vec<u8> {
    ["stdout", "stderr"].map(|name| fs::read(run.outputs.join(name)).unwrap_or_default()).concat()
}

impl Baseline {
    fn of(run: Outcome) -> Self {
        // Runners keep their own records.
        let is_record = |file: &OsString| {
            Path::new(file).extension().is_some_and(|ending| ending == "log" || ending == "trs")
                || Path::new(file).iter().any(|part| part == "Testing" || part == "meson-logs")
        };
        Self {
            forks: run.results.with_extension(abi::FORKS_EXTENSION).metadata().map_or(0, |file| file.len()),
            leaves_files: run.written.is_none_or(|files| !files.iter().all(is_record)),
            outputs: run.outputs,
            elapsed: run.elapsed,
            usage: run.usage,
            opened: run.opened,
        }
    }
}

impl Test {
    pub fn known(&self) -> KnownTest {
        let (name, inseparable) = (self.name.clone(), self.inseparable.clone());
        KnownTest {
            name,
            group: self.group,
            is_group: self.is_group,
            inseparable,
            elapsed: self.baseline.elapsed,
        }
    }

    /// Whether it runs in the same process as the other parts of a group that holds it.
    pub fn is_case_of(&self, group: &Self) -> bool {
        self.start.is_case && (group.group.is_some() || self.start.command.is_none())
    }
}

fn all_names(test: &tests::Test) -> Vec<String> {
    [test.name.clone()].into_iter().chain(test.parts.iter().flat_map(all_names)).collect()
}

impl Suite {
    /// Fails if the unmutated program does. Unless `divides`, each data set is one test.
    pub fn measure(program: &Program, divides: bool) -> Result<Self> {
        let mut suite = Self::default();
        for dataset in &program.harness.subject.datasets {
            let parts = if divides { program.tests(dataset)? } else { Vec::new() };
            let pass = Self::run_whole(program, dataset, if parts.is_empty() { 1 } else { ATTEMPTS })?;
            let limits = Self::limits_of_parts(program, pass.0.elapsed);
            let whole = suite.add(dataset.name.clone(), None, program.whole_again(dataset), pass);
            suite.add_parts(program, whole, &parts, limits)?;
        }
        Ok(suite)
    }

    /// Runs only the `wanted` tests of a suite that [`Self::is_divisible`], and takes the rest as `known`.
    /// Fails if that is no longer enough.
    pub fn measure_some(program: &Program, known: &[KnownTest], wanted: &BTreeSet<TestId>) -> Result<Self> {
        let (dataset, mut suite) = (&program.harness.subject.datasets[0], Self::default());
        let parts = program.tests(dataset)?;
        let tops: Vec<_> =
            (0..).map(TestId).zip(known).filter(|(_, test)| test.group == Some(WHOLE)).collect();
        if !tops.iter().map(|(_, test)| &test.name).eq(parts.iter().map(|part| &part.name)) {
            return Err(Failure::subject("the runner lists other tests"));
        }
        let limits = Self::limits_of_parts(program, known[WHOLE.0].elapsed);
        let to_run: Vec<_> = tops
            .iter()
            .zip(&parts)
            .filter(|((id, _), _)| wanted.contains(id))
            .map(|(_, part)| part)
            .collect();
        let run = |part: &&tests::Test| Self::run_part(program, part, limits);
        let mut passes =
            pool::map("running each test", program.harness.subject.jobs, &to_run, run)?.into_iter();
        suite.add_idle(&known[WHOLE.0], None, dataset);
        for (&(id, test), part) in tops.iter().zip(&parts) {
            if wanted.contains(&id) {
                suite.add_part(program, WHOLE, part, passes.next().flatten(), limits)?;
                continue;
            }
            let group = suite.add_idle(test, Some(WHOLE), dataset);
            known
                .iter()
                .filter(|case| case.group == Some(id))
                .for_each(|case| _ = suite.add_idle(case, Some(group), dataset));
        }
        suite
            .is_divisible()
            .then_some(suite)
            .ok_or_else(|| Failure::subject("a test fails by itself, or leaves a file"))
    }

    /// Whether it is one runner's list of programs, none of which can change what another does.
    pub fn is_divisible(&self) -> bool {
        let Some((whole, others)) = self.tests.split_first() else { return false };
        let is_apart =
            |test: &Test| test.group.is_some() && !test.is_case_of(whole) && !test.baseline.leaves_files;
        whole.is_group && whole.inseparable.is_empty() && others.iter().all(is_apart)
    }

    fn limits_of_parts(program: &Program, whole: Duration) -> Limits {
        Limits { time: whole * 20 + Duration::from_secs(10), ..program.harness.subject.limits }
    }

    fn add_idle(&mut self, known: &KnownTest, group: Option<TestId>, dataset: &Dataset) -> TestId {
        self.tests.push(Test {
            name: known.name.clone(),
            group,
            start: Start::whole(dataset),
            baseline: Baseline { elapsed: known.elapsed, ..Baseline::default() },
            is_group: known.is_group,
            inseparable: known.inseparable.clone(),
            is_idle: true,
        });
        TestId(self.tests.len() - 1)
    }

    fn run_whole(program: &Program, dataset: &Dataset, attempts: usize) -> Result<Pass> {
        let (mut relapse, mut reason) = (None, String::new());
        for _ in 0..attempts {
            let run = run_plainly(program, &program.whole_first(dataset), program.harness.subject.limits)?;
            let Some(failure) = &run.failure else { return Ok(Pass(run, relapse)) };
            (reason, relapse) = (failure.clone(), Some(String::from_utf8_lossy(&printed(&run)).into()));
            if run.ending == crate::run::Ending::TimedOut {
                break;
            }
        }
        Err(Failure::subject(format!("without any mutant, {reason}")).help("the unmutated program must pass"))
    }

    /// Finds a way in which a test passes by itself.
    fn run_part(program: &Program, test: &tests::Test, limits: Limits) -> Result<Option<(Start, Pass)>> {
        for start in &test.starts {
            let mut relapse = None;
            for _ in 0..ATTEMPTS {
                let Ok(run) = tolerate(run_plainly(program, start, limits))? else { break };
                if start.rule.passes(run.ending, || printed(&run)) {
                    return Ok(Some((start.clone(), Pass(run, relapse))));
                }
                relapse = Some(String::new());
            }
        }
        Ok(None)
    }

    fn add(&mut self, name: String, group: Option<TestId>, start: Start, Pass(run, relapse): Pass) -> TestId {
        let id = TestId(self.tests.len());
        group.iter().for_each(|group| self.tests[group.0].is_group = true);
        let baseline = Baseline::of(run);
        self.tests.push(Test {
            name,
            group,
            start,
            baseline,
            is_group: false,
            inseparable: Vec::new(),
            is_idle: false,
        });
        self.relapses.extend(relapse.map(|printed| (id, printed)));
        id
    }

    fn add_parts(
        &mut self,
        program: &Program,
        group: TestId,
        parts: &[tests::Test],
        limits: Limits,
    ) -> Result<()> {
        let jobs = program.harness.subject.jobs;
        let passes =
            pool::map("running each test", jobs, parts, |part| Self::run_part(program, part, limits))?;
        parts
            .iter()
            .zip(passes)
            .try_for_each(|(part, pass)| self.add_part(program, group, part, pass, limits))
    }

    fn add_part(
        &mut self,
        program: &Program,
        group: TestId,
        part: &tests::Test,
        pass: Option<(Start, Pass)>,
        limits: Limits,
    ) -> Result<()> {
        let Some((start, pass)) = pass else {
            self.tests[group.0].inseparable.extend(all_names(part));
            return Ok(());
        };
        let id = self.add(part.name.clone(), Some(group), start, pass);
        self.add_parts(program, id, &part.parts, limits)
    }

    pub fn all(&self) -> impl Iterator<Item = (TestId, &Test)> {
        TestId::all(&self.tests)
    }

    /// Gives the tests that a campaign may run.
    pub fn active(&self) -> impl Iterator<Item = (TestId, &Test)> {
        self.all().filter(|(_, test)| !test.is_idle)
    }

    /// Gives those of them that have no parts.
    pub fn leaves(&self) -> impl Iterator<Item = (TestId, &Test)> {
        self.active().filter(|(_, test)| !test.is_group)
    }

    /// Gives the groups that hold a test, from the smallest.
    pub fn groups_of(&self, id: TestId) -> impl Iterator<Item = TestId> {
        std::iter::successors(self.tests[id].group, |&group| self.tests[group].group)
    }

    /// Names the tests that failed in a run of `id`, by what the run printed.
    pub fn culprits(&self, id: TestId, printed: &str) -> Vec<String> {
        let within =
            self.all().filter(|&(other, _)| other == id || self.groups_of(other).any(|group| group == id));
        let names = within
            .flat_map(|(other, test)| test.inseparable.iter().chain((other != id).then_some(&test.name)));
        let complaints: Vec<_> =
            printed.lines().filter(|line| line.contains("FAIL") || line.contains("Failed")).collect();
        let is_named = |name: &&String| {
            let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || c == ',');
            let has = |line: &&str| {
                let mut places = line.match_indices(name.as_str());
                places.any(|(at, _)| {
                    is_edge(line[..at].chars().next_back()) && is_edge(line[at + name.len()..].chars().next())
                })
            };
            complaints.iter().any(has)
        };
        let found: Vec<_> = names.filter(is_named).cloned().collect();
        if found.is_empty() { vec![self.tests[id].name.clone()] } else { found }
    }
}
