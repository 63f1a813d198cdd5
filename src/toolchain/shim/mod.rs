//! What errflow does when a build calls it as a compiler, for every analysis and as a drop-in.
//!
//! It parses the command, compiles each source as the [`BuildSpec`] says, links, and tells the errflow
//! that drives the build through the journal.

mod bitcode;
mod compile;
mod fortran;
mod leniency;
mod link;
mod linked;
pub mod names;
mod plan;
mod precompiled;
pub mod rust;

pub use linked::is_instrumented;
pub use names::Driver;

use super::command_line::context::{self, Context};
use super::command_line::{CommandLine, Goal, Input, Item};
use super::command_line::{headers, response};
use super::journal::{self, Event, Tool};
use super::spec::Bitcode;
use super::{BuildSpec, Instrumenter, Notice, Unit, support};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::{UNIT_VARIABLE, interrupt};
use plan::Plan;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs};
use tempfile::TempDir;

/// Longer commands go through a response file, well before the kernel would refuse them.
const LONGEST_COMMAND: usize = 100_000;

/// One call of a compiler.
struct Call<'a> {
    plan: Plan<'a>,
    instrumenter: Option<&'a dyn Instrumenter>,
    folder: PathBuf,
    /// It is made when first needed.
    temporary: Option<TempDir>,
    events: Vec<Event>,
    /// Whether what it now runs makes the object of a recorded unit.
    is_in_unit: bool,
}

/// Returns the compiler's exit status. Without a driver, the command is for Fortran.
pub fn carry_out(
    spec: &BuildSpec,
    instrumenter: Option<&dyn Instrumenter>,
    driver: Option<Driver>,
    arguments: &[OsString],
) -> Result<u8> {
    let words = response::expand(arguments)?;
    let mut line =
        if instrumenter.is_some() { CommandLine::parse(&words) } else { CommandLine::verbatim(&words) };
    if spec.avoids_precompiled {
        precompiled::avoid(&mut line);
    }
    if spec.toolset.is_flang {
        fortran::adapt(&mut line, spec, driver.is_none())?;
    }
    let builds = matches!(line.goal(), Goal::Objects | Goal::Link);
    if instrumenter.is_some() {
        check(&line, builds)?;
    }
    interrupt::watch();
    headers::learn(&line);
    let folder = env::current_dir().or_cannot("open", "the current folder")?;
    let plan = Plan { spec, line: &line, driver, is_probe: line.is_probe(&folder) };
    let mut call =
        Call { plan, instrumenter, folder, temporary: None, events: Vec::new(), is_in_unit: false };
    if let Some(kept) = line.inputs().next().filter(|_| spec.bitcode == Bitcode::Given) {
        return call.finish_kept(kept);
    }
    let status = if line.goal() == Goal::Query || line.incomplete.is_some() {
        return call.execute(&[plan.compiler(), arguments.into()].concat());
    } else if builds && !plan.is_probe {
        call.build()?
    } else if line.goal() == Goal::Link {
        call.execute(&plan.link(line.items.clone(), &call.runtime()))?
    } else {
        call.execute(&plan.command(line.items.clone()))?
    };
    for source in line.inputs().filter(|input| input.is_module() && status == 0 && !plan.is_probe) {
        call.events.push(Event::Module(Unit::new(
            plan.unit_words(),
            source,
            true,
            &call.folder,
            &spec.places,
        )));
    }
    call.events.extend((plan.tool() != Tool::C).then(|| Event::Called(plan.tool())));
    journal::record(spec.places.journal.as_ref(), &call.events).map(|()| status)
}

/// Refuses a command that cannot be instrumented.
fn check(line: &CommandLine, builds: bool) -> Result<()> {
    if let Some(flag) = &line.incomplete {
        return Err(Failure::usage(format!("`{flag}` needs a value")).help("put one after it"));
    }
    match line.foreign_target().filter(|_| builds) {
        Some(flag) => Err(Failure::usage(format!(
            "errflow instruments only 64-bit x86 Linux programs, but got `{flag}`"
        ))
        .help("build without that flag")),
        None => Ok(()),
    }
}

impl Call<'_> {
    fn build(&mut self) -> Result<u8> {
        let (line, mut rest, mut status) = (self.plan.line, Vec::new(), 0);
        if !line.fast_math.is_empty() {
            self.events.push(Event::Notice(Notice::FastMath { flags: line.fast_math.clone() }));
        }
        for (index, item) in line.items.iter().enumerate() {
            match item {
                Item::Input(source) if self.compiles(source) => {
                    // Like the compiler, go on to the other sources, so that all their errors show at once.
                    let (outcome, object) = match self.plan.driver {
                        Some(_) => self.provide(source, index)?,
                        None if source.is_fortran() => self.provide_fortran(source, index)?,
                        None => self.provide_c(source, index)?,
                    };
                    status = status.max(outcome);
                    self.events.push(Event::Context(Context::new(line, &source.path, &self.folder)));
                    rest.extend(
                        (line.goal() == Goal::Link)
                            .then_some(Item::Input(Input { path: object, forced: None })),
                    );
                }
                other => rest.push(other.clone()),
            }
        }
        if line.goal() == Goal::Link && status == 0 {
            status = self.link(rest)?;
        } else if line.goal() == Goal::Objects && rest.iter().any(|item| matches!(item, Item::Input(_))) {
            status = status.max(self.execute(&self.plan.command(rest))?);
        }
        self.events.extend((status == 0).then(|| Event::Needs(context::needs(line, &self.folder))));
        Ok(status)
    }

    /// Whether errflow makes this input's object itself. The real compiler gets all others as they are.
    fn compiles(&self, input: &Input) -> bool {
        match self.plan.driver {
            Some(_) => input.is_source(),
            None => {
                self.plan.spec.toolset.is_flang
                    && (input.is_source() || input.is_fortran() && self.instrumenter.is_some())
            }
        }
    }

    fn temporary_file(&mut self, name: &str) -> Result<PathBuf> {
        let new = || tempfile::Builder::new().prefix("errflow-cc-").tempdir();
        let folder =
            self.temporary.take().map_or_else(new, Ok).or_cannot("create a folder in", env::temp_dir())?;
        Ok(self.temporary.insert(folder).path().join(name))
    }

    /// What instrumented code is linked with.
    fn runtime(&self) -> Vec<OsString> {
        let Some(instrumenter) = self.instrumenter else { return Vec::new() };
        let archive = ["-Xlinker".into(), support::runtime_archive(&self.plan.spec.places.support).into()];
        archive.into_iter().chain(instrumenter.libraries().iter().map(Into::into)).collect()
    }

    /// Runs a real compiler, and returns its exit status.
    fn execute(&mut self, words: &[OsString]) -> Result<u8> {
        Ok(self.execute_with(words, Stdio::inherit())?.0)
    }

    /// Also returns what it said on `stderr`, if that is a pipe.
    fn execute_with(&mut self, words: &[OsString], stderr: Stdio) -> Result<(u8, Vec<u8>)> {
        interrupt::check()?;
        let (program, arguments) = (&words[0], &words[1..]);
        let mut command = Command::new(program);
        command.envs(self.is_in_unit.then_some((UNIT_VARIABLE, "1")));
        // Clang hands some languages to `gcc`, which must be the real one.
        let shims = &self.plan.spec.places.shims;
        if let Some(path) = env::var_os("PATH").filter(|_| !shims.as_os_str().is_empty()) {
            command.env(
                "PATH",
                env::join_paths(env::split_paths(&path).filter(|folder| folder != shims)).unwrap_or(path),
            );
        }
        if arguments.iter().map(|word| word.len() + 1).sum::<usize>() > LONGEST_COMMAND {
            let file = self.temporary_file("arguments")?;
            fs::write(&file, response::join(arguments)).or_cannot("write", &file)?;
            command.arg(["@".as_ref(), file.as_os_str()].into_iter().collect::<OsString>());
        } else {
            command.args(arguments);
        }
        let Output { status, stderr, .. } =
            command.stderr(stderr).spawn().and_then(|child| child.wait_with_output()).map_err(|error| {
                Failure::subject(format!("cannot start {}: {error}", program.display()))
                    .help("run `errflow doctor`")
            })?;
        interrupt::check()?;
        self.events.push(Event::Ran(words.into()));
        Ok((status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8, stderr))
    }
}
