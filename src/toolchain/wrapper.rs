//! Carries out one compiler command: bitcode, instrumentation, object, link.

use super::arguments::{CommandLine, Goal, Input};
use super::context::{self, Context};
use super::journal::{self, Event};
use super::plan::Plan;
use super::support::Support;
use super::{Clang, Driver, Instrumenter, Notice, headers, linked, response, shims};
use crate::failure::{Failure, OrCannot, Result};
use crate::llvm::{Library, Module};
use crate::run::interrupt;
use std::path::{Path, PathBuf};
use std::{env, ffi::OsString, fs};

/// Returns clang's exit status.
pub fn compile(driver: Driver, arguments: &[OsString], instrumenter: &dyn Instrumenter) -> Result<u8> {
    let line = CommandLine::parse(&response::expand(arguments)?);
    if let Some(flag) = &line.incomplete {
        return Err(Failure::usage(format!("`{flag}` needs a value")).help("put one after it"));
    }
    let builds = matches!(line.goal(), Goal::Objects | Goal::Link);
    if builds && let Some(flag) = line.foreign_target() {
        return Err(Failure::usage(format!(
            "errflow instruments only 64-bit x86 Linux programs, but got `{flag}`"
        ))
        .help("build without that flag"));
    }
    interrupt::watch();
    headers::learn(&line);
    let support = Support::provide()?;
    let probe = line.is_probe(&env::current_dir().unwrap_or_default());
    let temporary = tempfile::Builder::new().prefix("errflow-cc-").tempdir();
    let temporary = temporary.or_cannot("create a folder in", env::temp_dir())?;
    let mut job = Job {
        clang: Clang::find()?,
        plan: &Plan {
            line: &line,
            driver,
            probe,
            include: &support.include,
            libraries: instrumenter.libraries(),
        },
        instrumenter,
        temporary: temporary.path(),
        events: Vec::new(),
    };
    let status = match (builds, probe) {
        (true, false) => job.build(&support.runtime)?,
        (true, true) if line.goal() == Goal::Link => job.clang(job.plan.link(&[], &support.runtime))?,
        _ => job.clang(job.plan.plain())?,
    };
    journal::record(&job.events)?;
    Ok(status)
}

struct Job<'a> {
    clang: Clang,
    plan: &'a Plan<'a>,
    instrumenter: &'a dyn Instrumenter,
    temporary: &'a Path,
    events: Vec<Event>,
}

impl Job<'_> {
    fn build(&mut self, runtime: &Path) -> Result<u8> {
        let (plan, line) = (self.plan, self.plan.line);
        let links = line.goal() == Goal::Link;
        if !line.fast_math.is_empty() {
            self.events.push(Event::Notice(Notice::FastMath { flags: line.fast_math.clone() }));
        }
        let (folder, mut compiled) = (env::current_dir().unwrap_or_default(), Vec::new());
        let mut status = 0;
        for (index, source) in line.inputs().filter(|input| input.is_source()).enumerate() {
            let object = if links { self.temporary_object(index, source) } else { line.object(source) };
            // Like clang, go on to the other sources, so that all their errors show at once.
            status = status.max(self.compile_source(source, &object)?);
            compiled.push((source, object));
            self.events.push(Event::Context(Context::new(line, &source.path, &folder)));
        }
        if links && status == 0 {
            status = self.clang(plan.link(&compiled, runtime))?;
            if status == 0 {
                self.events.extend(linked::foreign_inputs(line).into_iter().map(Event::Notice));
            }
        } else if !links && compiled.len() < line.inputs().count() {
            status = status.max(self.clang(plan.other_inputs())?);
        }
        self.events.extend((status == 0).then(|| Event::Needs(context::needs(line, &folder))));
        Ok(status)
    }

    /// It keeps the source's name, which the linker's errors show.
    fn temporary_object(&self, index: usize, source: &Input) -> PathBuf {
        let mut name = source.path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{index}.o"));
        self.temporary.join(name)
    }

    fn compile_source(&mut self, source: &Input, object: &Path) -> Result<u8> {
        let bitcode = self.temporary.join("module.bc");
        let own = self.instrumenter.flags().into_iter().map(Into::into);
        let status = self.clang(self.plan.front(source, &bitcode).into_iter().chain(own).collect())?;
        if status != 0 {
            return Ok(status);
        }
        let notices = self.instrument(&bitcode).map_err(|failure| Failure {
            message: format!("{}: {}", source.path.display(), failure.message),
            ..failure
        })?;
        self.events.extend(notices.into_iter().map(Event::Notice).chain([Event::Compiled]));
        self.clang(self.plan.back(&bitcode, object))
    }

    fn instrument(&self, bitcode: &Path) -> Result<Vec<Notice>> {
        let bytes = fs::read(bitcode).or_cannot("read", bitcode)?;
        let module = Module::parse(Library::load()?, &bytes).map_err(|error| {
            Failure::subject(format!("cannot read clang's bitcode: {error}")).help("run `errflow doctor`")
        })?;
        module.append_assembly(&format!(
            ".pushsection {},\"\",@progbits\n.byte 1\n.popsection\n",
            linked::SECTION
        ));
        let rewritten = self.instrumenter.instrument(&module, self.plan.line.optimised());
        let notices = rewritten.and_then(|notices| module.verify().map(|()| notices)).map_err(|error| {
            Failure::subject(format!("internal error while instrumenting: {error}"))
                .help("please report it, with the output of `errflow cc -E` for this file")
        })?;
        fs::write(bitcode, module.bitcode()).or_cannot("write", bitcode).map(|()| notices)
    }

    fn clang(&self, arguments: Vec<OsString>) -> Result<u8> {
        shims::call(&[vec![(&self.clang.path).into()], arguments].concat())
    }
}
