//! Finds out how a project builds and runs, by trying, and proposes its `errflow.toml`.

mod system;
mod template;

use crate::failure::{Failure, Result, tolerate};
use crate::run::{Limits, progress::Progress};
use crate::subject::{Harness, HarnessSettings, Job, Outcome, Program, Subject};
use crate::toolchain::journal::Tool;
use crate::toolchain::spec::Languages;
use crate::toolchain::{BuildSpec, Toolset};
use std::{fs, path::Path, time::Duration};
use system::{System, is_for_testing};
use template::{Plan, Recipe};

/// So many of the built programs are tried, each for so long.
const MOST_PROGRAMS: usize = 8;
const PROGRAM_TIME: Duration = Duration::from_secs(20);

/// A first `errflow.toml` for a project, with an account of how it was arrived at.
pub struct Proposal {
    pub text: String,
    /// What it found, in words.
    pub account: String,
    /// Why the text does not work yet.
    pub problem: Option<Failure>,
}

struct Trial<'a> {
    harness: &'a Harness<'a>,
    program: Program<'a>,
}

pub fn propose(
    root: &Path,
    build: Option<String>,
    run: Option<String>,
    settings: &HarnessSettings,
) -> Result<Proposal> {
    let system = System::recognise(root);
    if let Some(with_tests) =
        system.as_ref().and_then(|system| system.build_with_tests.clone()).filter(|_| build.is_none())
    {
        let proposal = propose(root, Some(with_tests), run.clone(), settings)?;
        // The tests may need what is not installed.
        if proposal.problem.is_none() {
            return Ok(proposal);
        }
    }
    let recipe = match build.or(system.as_ref().map(|system| system.build.clone())) {
        Some(build) => Recipe::Commands { build, run: run.clone().unwrap_or("./program".into()) },
        None if run.is_some() => {
            return Err(Failure::usage("there is no build system here, so --run needs --build")
                .help("give both, or neither"));
        }
        None => system::loose_sources(root)?,
    };
    let mut plan = Plan { recipe, is_suite: false, has_marks: false, has_c: true, has_fortran: false };
    let tests = system.as_ref().map_or(&[][..], |system| &system.tests);
    let problem = tolerate(try_out(root, &mut plan, run, tests, settings))?.err();
    let name = system.map_or("the project", |system| system.name);
    let account = match &plan.recipe {
        _ if problem.is_some() => "it needs your hand before it works".into(),
        Recipe::Sources { files, .. } => format!("it compiles {}", files.join(", ")),
        Recipe::Commands { build, run } => format!("{name} builds with `{build}`, and runs with `{run}`"),
    };
    Ok(Proposal { text: plan.text(), account, problem })
}

/// Completes the plan with what a build and some runs show.
fn try_out(
    root: &Path,
    plan: &mut Plan,
    given: Option<String>,
    tests: &[String],
    settings: &HarnessSettings,
) -> Result<()> {
    let toolset = Toolset::native_clang()?;
    let subject = Subject::described(root, &plan.recipe.for_trial())?;
    let harness = Harness::open(&subject, settings)?;
    let building = Progress::start("building", 1);
    let program = harness.build(
        BuildSpec { jobs: subject.jobs, ..BuildSpec::new(toolset, Vec::new()) }
            .with_languages(Languages::All),
    )?;
    drop(building);

    let names: Vec<_> = program.units().iter().map(|unit| program.relative(&unit.path())).collect();
    let text = |name: &String| fs::read(root.join(name)).unwrap_or_default();
    (plan.has_c, plan.has_fortran) = (!names.is_empty(), program.has_called(Tool::Fortran));
    plan.has_marks = names.iter().any(|name| memchr::memmem::find(&text(name), b"errflow_output").is_some());

    let (trial, _progress) = (Trial { harness: &harness, program }, Progress::start("running it", 1));
    let Recipe::Commands { run, .. } = &mut plan.recipe else { return trial.demand(None) };
    if given.is_some() {
        return trial.demand(given.as_deref());
    }
    for command in tests {
        if trial.passes_tests(command)? {
            // A suite prints times and paths, which would pass for differences.
            (*run, plan.is_suite) = (format!("{command} >&2"), true);
            return Ok(());
        }
    }
    let programs = trial.programs();
    for command in programs.iter().take(MOST_PROGRAMS) {
        if trial.run(Some(command), PROGRAM_TIME)?.problem.is_none() {
            (*run, plan.is_suite) = (command.clone(), false);
            return Ok(());
        }
    }
    let Some(first) = programs.first() else {
        return Err(Failure::subject("the build makes no program, and has no tests that pass").help(
            "set `run` in errflow.toml; for a library, try `errflow float --function NAME --range LO:HI`",
        ));
    };
    run.clone_from(first);
    trial.demand(Some(first))
}

impl Trial<'_> {
    /// `command` is for a shell; source files need none.
    fn run(&self, command: Option<&str>, time: Duration) -> Result<Outcome> {
        let subject = self.harness.subject;
        let dataset = subject.datasets[0].with_arguments(command.map(Into::into).into_iter().collect());
        self.program.run(&Job::new(&dataset, Limits { time, ..subject.limits }))
    }

    fn demand(&self, command: Option<&str>) -> Result<()> {
        let Some(problem) = self.run(command, self.harness.subject.limits.time)?.problem else {
            return Ok(());
        };
        Err(Failure::subject(format!(
            "{} {problem}",
            command.map_or("the program".into(), |command| format!("`{command}`"))
        ))
        .help("in errflow.toml, give it what it needs with `run`, `args` and `stdin`"))
    }

    /// A project without tests passes them too, but says nothing except that.
    fn passes_tests(&self, command: &str) -> Result<bool> {
        const IDLE: [&str; 6] =
            ["make", "Making ", "ninja:", "No tests", "No suitable tests", "Test project"];
        let outcome = self.run(Some(&format!("{command} 2>&1")), self.harness.subject.limits.time)?;
        let said = fs::read(outcome.outputs.join("stdout")).unwrap_or_default();
        let is_idle = |line: &str| line.trim().is_empty() || IDLE.iter().any(|start| line.starts_with(start));
        Ok(outcome.problem.is_none() && !String::from_utf8_lossy(&said).lines().all(is_idle))
    }

    /// A command for each executable that the build linked, the likeliest main program first.
    fn programs(&self) -> Vec<String> {
        let mut names = self.program.executables();
        names.retain(|name| !["CMakeFiles", "meson-private"].iter().any(|folder| name.contains(folder)));
        // libtool's script starts the real program with its libraries.
        names.iter_mut().for_each(|name| *name = name.replace(".libs/", ""));
        names.sort_by_key(|name| (is_for_testing(name), name.matches('/').count(), name.clone()));
        names.dedup();
        let command = |name: &String| {
            let bytes = self.program.read(&self.program.tree().join(name)).unwrap_or_default();
            let has_ranks = [&b"MPI_Init"[..], b"mpi_init_"]
                .iter()
                .any(|start| memchr::memmem::find(&bytes, start).is_some());
            Some(format!(
                "{}{}",
                if has_ranks { "mpirun -n 2 " } else { "" },
                shlex::try_quote(&format!("./{name}")).ok()?
            ))
        };
        names.iter().filter_map(command).collect()
    }
}
