//! The subject's tests, with what each of them did without any mutant.

use crate::failure::{Failure, Result, tolerate};
use crate::mutate::abi;
use crate::mutate::building::built::choose;
use crate::mutate::id::id;
use crate::run::{Limits, Usage, pool};
use crate::subject::tests::{self, Start};
use crate::subject::{Dataset, Job, Outcome, Program};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A test must fail this often without any mutant before that is believed.
pub const ATTEMPTS: usize = 3;

id!(TestId => Test, "The index of a test in the suite.");

/// What a test used and did when it passed on the unmutated program.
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
            let time = pass.0.elapsed * 20 + Duration::from_secs(10);
            let whole = suite.add(dataset.name.clone(), None, program.whole_again(dataset), pass);
            suite.add_parts(program, whole, &parts, Limits { time, ..program.harness.subject.limits })?;
        }
        Ok(suite)
    }

    fn run_whole(program: &Program, dataset: &Dataset, attempts: usize) -> Result<Pass> {
        let (mut relapse, mut reason) = (None, String::new());
        for _ in 0..attempts {
            let run = run_plainly(program, &Start::whole(dataset), program.harness.subject.limits)?;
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
        self.tests.push(Test { name, group, start, baseline, is_group: false, inseparable: Vec::new() });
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
        for (part, pass) in parts.iter().zip(passes) {
            match pass {
                Some((start, pass)) => {
                    let id = self.add(part.name.clone(), Some(group), start, pass);
                    self.add_parts(program, id, &part.parts, limits)?;
                }
                None => self.tests[group.0].inseparable.extend(all_names(part)),
            }
        }
        Ok(())
    }

    pub fn all(&self) -> impl Iterator<Item = (TestId, &Test)> {
        TestId::all(&self.tests)
    }

    /// Gives the tests that have no parts.
    pub fn leaves(&self) -> impl Iterator<Item = (TestId, &Test)> {
        self.all().filter(|(_, test)| !test.is_group)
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
