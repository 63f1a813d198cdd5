//! Finds out how a project builds and runs, by trying, and proposes its `errflow.toml`.

mod reals;
mod system;
mod template;

use crate::failure::{Failure, Result, tolerate};
use crate::run::{Limits, progress::Progress};
use crate::subject::{Harness, HarnessSettings, Job, Outcome, Program, Subject};
use crate::toolchain::journal::Tool;
use crate::toolchain::spec::Languages;
use crate::toolchain::{BuildSpec, Toolset, is_system};
use std::time::{Duration, SystemTime};
use std::{collections::BTreeSet, fs, path::Path};
use system::{System, is_for_testing};
use template::{Plan, Recipe};

/// So many of the built programs are tried, each for so long.
const MOST_PROGRAMS: usize = 8;
const PROGRAM_TIME: Duration = Duration::from_secs(20);
/// A failure quotes so many of the last lines that were printed.
const LAST_LINES: usize = 8;

/// A first `errflow.toml` for a project, with an account of how it was arrived at.
pub struct Proposal {
    pub text: String,
    /// What it found, in words.
    pub account: String,
    /// What it has left off or passed over, and why.
    pub remarks: Vec<String>,
    /// Why the text does not work yet.
    pub problem: Option<Failure>,
}

/// What a command that may run a project's tests came to.
enum Tests {
    Pass,
    Absent,
    Fail(Failure),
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
    let (system, mut remarks) = (System::recognise(root), Vec::new());
    if let Some(with_tests) =
        system.as_ref().and_then(|system| system.build_with_tests.clone()).filter(|_| build.is_none())
    {
        let proposal = propose(root, Some(with_tests.clone()), run.clone(), settings)?;
        // The tests may need what is not installed.
        let Some(problem) = &proposal.problem else { return Ok(proposal) };
        remarks.push(format!("its tests stay off, since with `{with_tests}`, {}", problem.message));
    }
    let recipe = match build.or(system.as_ref().map(|system| system.build.clone())) {
        Some(build) => Recipe::Commands { build, run: run.clone().unwrap_or("./program".into()) },
        None if run.is_some() => {
            return Err(Failure::usage("there is no build system here, so --run needs --build")
                .help("give both, or neither"));
        }
        None => system::loose_sources(root)?,
    };
    let mut plan = Plan { has_gcc: which::which("gcc").is_ok(), ..Plan::new(recipe) };
    let tests = system.as_ref().map_or(&[][..], |system| &system.tests);
    let problem = tolerate(try_out(root, &mut plan, run, tests, settings, &mut remarks))?.err();
    remarks.extend(plan.remarks());
    let name = system.map_or("the project", |system| system.name);
    let account = match &plan.recipe {
        _ if problem.is_some() => "it needs your hand before it works".into(),
        Recipe::Sources { files, .. } => format!("it compiles {}", files.join(", ")),
        Recipe::Commands { build, run } => format!("{name} builds with `{build}`, and runs with `{run}`"),
    };
    Ok(Proposal { text: plan.text(), account, remarks, problem })
}

/// Completes the plan with what a build and some runs show.
fn try_out(
    root: &Path,
    plan: &mut Plan,
    given: Option<String>,
    tests: &[String],
    settings: &HarnessSettings,
    remarks: &mut Vec<String>,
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

    let headers = program.units().iter().flat_map(|unit| unit.inputs().into_iter().flatten());
    let headers = headers.filter(|path| !is_system(path)).map(|path| program.relative(&path));
    let own: BTreeSet<_> = names.iter().cloned().chain(headers).collect();
    let has_other_language = !plan.has_c || plan.has_fortran || root.join("Cargo.toml").exists();
    plan.has_reals = has_other_language || own.iter().any(|name| reals::are_used_in(&text(name)));

    let (trial, _progress) = (Trial { harness: &harness, program }, Progress::start("running it", 1));
    let (Recipe::Commands { run, .. }, None) = (&mut plan.recipe, &given) else {
        return trial.varies(given.as_deref()).map(|varies| plan.varies = varies);
    };
    let mut failing = None;
    for command in tests {
        // A suite prints times and paths, which would pass for differences.
        let quiet = format!("{command} >&2");
        match trial.test(command)? {
            Tests::Pass => {
                (*run, plan.is_suite) = (quiet, true);
                return Ok(());
            }
            Tests::Fail(failure) => failing = failing.or(Some((quiet, failure))),
            Tests::Absent => {}
        }
    }
    let mut programs = trial.programs();
    // One test that passes is no stand-in for a suite that fails.
    programs.retain(|command| failing.is_none() || !is_for_testing(command));
    for command in programs.iter().take(MOST_PROGRAMS) {
        if trial.run(Some(command), PROGRAM_TIME)?.problem.is_none() {
            run.clone_from(command);
            remarks.extend(failing.map(|(_, failure)| failure.message));
            return trial.varies(Some(command)).map(|varies| plan.varies = varies);
        }
    }
    if let Some((command, failure)) = failing {
        (*run, plan.is_suite) = (command, true);
        return Err(
            failure.help("make the tests pass, or leave those that fail out of `run` in errflow.toml")
        );
    }
    let Some(first) = programs.first() else {
        return Err(Failure::subject("the build makes no program, and has no tests").help(
            "set `run` in errflow.toml; for a library, try `errflow float --function NAME --range LO:HI`",
        ));
    };
    run.clone_from(first);
    trial.varies(Some(first)).map(|varies| plan.varies = varies)
}

fn printed(outcome: &Outcome, stream: &str) -> String {
    String::from_utf8_lossy(&fs::read(outcome.outputs.join(stream)).unwrap_or_default()).into()
}

/// Gives the last lines of what a command printed, to stand under a message.
fn last_words(text: &str) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = crate::secrets::mask_quote(&lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"));
    last.lines().map(|line| format!("\n  | {}", String::from_iter(line.chars().take(200)))).collect()
}

impl Trial<'_> {
    /// `command` is for a shell; source files need none.
    fn run(&self, command: Option<&str>, time: Duration) -> Result<Outcome> {
        let subject = self.harness.subject;
        let dataset = subject.datasets[0].with_arguments(command.map(Into::into).into_iter().collect());
        self.program.run(&Job::new(&dataset, Limits { time, ..subject.limits }))
    }

    /// Says whether two runs print different things. It fails if a run does.
    fn varies(&self, command: Option<&str>) -> Result<bool> {
        let run = || {
            let outcome = self.run(command, self.harness.subject.limits.time)?;
            let Some(problem) = &outcome.problem else { return Ok(printed(&outcome, "stdout")) };
            let name = command.map_or("the program".into(), |command| format!("`{command}`"));
            Err(Failure::subject(format!("{name} {problem}{}", last_words(&printed(&outcome, "stderr"))))
                .help("in errflow.toml, give it what it needs with `run`, `args` and `stdin`"))
        };
        let (first, finished) = (run()?, SystemTime::now());
        self.program.wait_for_the_clock(finished);
        Ok(first != run()?)
    }

    /// A runner that finds no tests says nothing except that, whether it then passes or fails.
    fn test(&self, command: &str) -> Result<Tests> {
        #[rustfmt::skip]
        const IDLE: [&str; 9] = [
            "make", "Making ", "ninja:", "No tests", "no tests ran", "No suitable tests", "Test project", "Errors while",
            "Internal ctest",
        ];
        let outcome = self.run(Some(&format!("{command} 2>&1")), self.harness.subject.limits.time)?;
        let said = printed(&outcome, "stdout");
        let is_idle = |line: &str| line.trim().is_empty() || IDLE.iter().any(|start| line.starts_with(start));
        Ok(match &outcome.problem {
            _ if said.lines().all(is_idle) => Tests::Absent,
            None => Tests::Pass,
            Some(problem) => Tests::Fail(Failure::subject(format!(
                "its tests fail: `{command}` {problem}{}",
                last_words(&said)
            ))),
        })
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
