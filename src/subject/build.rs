//! Builds a subject in the sandbox, with errflow as its compiler.

use super::program::Record;
use super::{Driver, Harness, Program, languages};
use crate::failure::{Failure, Kind, OrCannot, Result, is_complaint};
use crate::patch::Patch;
use crate::paths::{normalise, stays_inside};
use crate::run::sandbox::{Access, Layer, Lease};
use crate::run::{Ending, Finished, Task, lock, progress::Progress};
use crate::toolchain::journal::{Event, Tool};
use crate::toolchain::shim::names;
use crate::toolchain::spec::{Languages, Places, SPEC_FILE, SPEC_VARIABLE};
use crate::toolchain::targets::{cross, rustc};
use crate::toolchain::{BuildSpec, Language, Notice, RUNNER, Toolset, Unit, is_system};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_64;

/// How many lines of a failed build's output to show.
const SHOWN_LINES: usize = 30;
const CLANG_HELP: &str =
    "errflow builds with clang 22; check that the build works that way, or see each command with --verbose";
const PLAIN_HELP: &str = "check that the build works by itself, or see each command with --verbose";

/// What a build gets besides its spec.
#[derive(Default)]
pub struct Extras<'a> {
    /// What its progress is called.
    pub label: &'a str,
    /// What is changed in the subject's files, for this build alone.
    pub patch: Patch,
    /// Writes a library's main program, once the library is built.
    pub driver: Option<DriverWriter<'a>>,
}

/// What writes the main program for a library, once that is built.
pub type DriverWriter<'a> = &'a mut dyn FnMut(&Program) -> Result<Driver>;

impl<'a> Harness<'a> {
    pub fn build(&'a self, spec: BuildSpec) -> Result<Program<'a>> {
        self.build_with(spec, Extras::default())
    }

    pub fn build_with(
        &'a self,
        spec: BuildSpec,
        Extras { label, patch, driver }: Extras,
    ) -> Result<Program<'a>> {
        let program = self.build_by_command(spec, label, patch)?;
        if self.subject.recipe.run.is_none() {
            let fortran = program.compile_fortran()?;
            program.compile_files(label, fortran, driver.map(|write| write(&program)).transpose()?)?;
        }
        program.with_record()
    }

    /// Builds a library as far as that goes without a driver, which is enough to read its source.
    pub fn build_library(&'a self, spec: BuildSpec) -> Result<Program<'a>> {
        let program = self.build_by_command(spec, "", Patch::default())?;
        let has_units =
            program.events()?.iter().any(|event| matches!(event, Event::Unit(_) | Event::Reused(_)));
        if has_units { program.with_record() } else { Ok(program) }
    }

    /// Sets a program up, and runs the build command if there is one.
    fn build_by_command(&'a self, spec: BuildSpec, label: &str, patch: Patch) -> Result<Program<'a>> {
        let stand_in = |(name, text): (&str, &[u8])| {
            let file = self.new_folder()?.join("patched");
            fs::write(&file, text).or_cannot("write", &file).map(|()| (name.to_owned(), file))
        };
        languages::check(&spec, &self.subject.recipe.sources)?;
        let patch = lock(&self.patch).clone().filter(|_| patch.is_empty()).unwrap_or(patch);
        let edits = patch.files().map(stand_in).collect::<Result<Vec<_>>>()?;
        let (recipe, mut program) = (&self.subject.recipe, self.set_up(spec.clone(), &edits)?);
        if let Some(command) = &recipe.build {
            let _progress = Progress::start(label, 1);
            let is_parallel = spec.jobs > 1 && env::var_os("MAKEFLAGS").is_none();
            if let Err((failure, ran_make)) = program.run_command(command, is_parallel)? {
                if program.may_need_gfortran()? {
                    log::info!(
                        "flang has refused a file, so the build is tried with gfortran, whose code is foreign"
                    );
                    let spec = BuildSpec { toolset: Toolset::native_clang()?, ..spec };
                    return self.build_by_command(spec, label, patch).map_err(|_| failure);
                }
                // Not every Makefile works in parallel.
                if !is_parallel || !ran_make || program.has_faulty_source()? {
                    return Err(failure);
                }
                log::info!("the build failed, and is tried again with one job");
                program = self.set_up(spec, &edits)?;
                program.run_command(command, false)?.map_err(|(failure, _)| failure)?;
            }
            if let Some(command) = &program.spec.afterwards {
                let _ = program.run_command(command, false)?;
            }
        } else if !edits.is_empty() {
            // This puts the edited files in its layer, where any compiler finds them.
            program.run_command(":", false)?.map_err(|(failure, _)| failure)?;
        }
        Ok(program)
    }

    /// A program that has its folders and its shims, and has yet to be built.
    pub(super) fn set_up(&'a self, mut spec: BuildSpec, edits: &[(String, PathBuf)]) -> Result<Program<'a>> {
        let (recipe, scratch) = (&self.subject.recipe, &self.sandbox.scratch);
        let folder = scratch.adopt(self.new_folder()?);
        let has_layer = recipe.build.is_some() || !edits.is_empty();
        let layer = has_layer.then(|| Layer::new(&self.sandbox)).transpose()?;
        let commands = [&recipe.build, &recipe.run];
        spec.wraps_programs = !spec.toolset.runner.is_empty()
            && commands.iter().all(|command| command.as_ref().is_some_and(|text| !text.contains(RUNNER)));
        let shims = folder.path.join("bin");
        spec.places = Places {
            root: self.subject.root.clone(),
            tree: layer.as_ref().unwrap_or(self.sandbox.base()).tree().into(),
            shims: shims.clone(),
            objects: scratch.folder(folder.path.join("objects"))?,
            support: self.support(),
            journal: Some(folder.path.join("journal").into()),
            cache: self.cache.as_ref().map(|cache| (&cache.0).into()),
        };
        names::install(&shims, &self.installed)?;
        let file = shims.join(SPEC_FILE);
        fs::write(&file, serde_json::to_vec(&spec).or_cannot("write", &file)?).or_cannot("write", &file)?;

        let path =
            [shims.clone().into(), env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())].join(":".as_ref());
        // What runs during the build, such as a probe, leaves its results here.
        let discarded = folder.path.join("discarded").into();
        let mut variables =
            vec![(SPEC_VARIABLE, file.into()), (crate::store::OUT_VARIABLE, discarded), ("PATH", path)];
        let fixed = [("CC", "cc"), ("CXX", "c++"), ("CCACHE_DISABLE", "1"), ("LC_ALL", "C"), ("TZ", "UTC")];
        variables.extend(fixed.map(|(name, value)| (name, OsString::from(value))));
        if spec.instrumentation.is_none()
            && (recipe.build.is_some()
                || recipe.sources.iter().any(|file| Language::of_file(file) == Language::Fortran))
        {
            names::install_target(&shims, &spec.toolset, spec.wraps_programs)?;
            variables.extend(cross::announce(&spec.toolset, &shims, spec.wraps_programs)?);
        }
        variables.extend(names::install_languages(&shims, &spec)?);
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let (record, wiring, compiled_files, quoted) = Default::default();
        Ok(Program {
            harness: self,
            spec,
            layer,
            folder,
            variables,
            edits: edits.into(),
            record,
            wiring,
            compiled_files,
            quoted,
        })
    }
}

impl Program<'_> {
    /// Reads what its compilers have reported.
    fn with_record(mut self) -> Result<Self> {
        self.record = self.read_journal()?;
        if self.has_build_command() && self.spec.instrumentation.is_none() {
            (self.record.units, self.record.unrepeatable) = self.repeatable_units()?;
        }
        Ok(self)
    }

    /// Runs the build command. Its failure comes with whether it may have run `make`.
    fn run_command(
        &self,
        command: &str,
        is_parallel: bool,
    ) -> Result<std::result::Result<(), (Failure, bool)>> {
        let mut lease = self.harness.sandbox.lease(Access::Build(self.layer()))?;
        let mut task =
            self.task(["/bin/sh", "-c", &self.spec.toolset.expand(command)].map(Into::into).into())?;
        self.spec.variables.iter().for_each(|(name, value)| task.set(name, value));
        if is_parallel {
            task.set("MAKEFLAGS", format!("-j{}", self.spec.jobs));
        }
        let edits = self.edits.iter().filter(|(name, _)| stays_inside(name.as_ref()));
        task.replacements = edits.map(|(name, text)| [self.tree().join(name).into(), text.into()]).collect();
        let finished = lease.run(&task)?;
        let is_make = |file: &OsString| {
            Path::new(file).file_name().is_some_and(|name| name.as_encoded_bytes().ends_with(b"make"))
        };
        let ran_make = finished.opened.as_ref().is_none_or(|opened| opened.iter().any(is_make));
        let help = if self.spec.toolset.is_clang { CLANG_HELP } else { PLAIN_HELP };
        match self.judge_step(&task, &finished, "the build command", help) {
            Err(failure) if failure.kind == Kind::Subject => {
                self.log_commands()?;
                Ok(Err((failure, ran_make && finished.ending != Ending::TimedOut)))
            }
            other => other.map(Ok),
        }
    }

    /// Whether a source that failed to compile still does, now that all that it includes is there.
    /// Then no order of jobs would have helped.
    fn has_faulty_source(&self) -> Result<bool> {
        let refused = self
            .events()?
            .into_iter()
            .rev()
            .find_map(|event| if let Event::Refused(unit) = event { Some(unit) } else { None });
        let passes = |unit: &Unit, stop| {
            self.tool(&unit.command(stop, "/dev/null".as_ref()), unit.folder.as_ref()).is_ok()
        };
        Ok(refused.is_some_and(|unit| passes(&unit, "-M") && !passes(&unit, "-fsyntax-only")))
    }

    /// A command of the build, in the subject's folder.
    pub(super) fn task(&self, words: Vec<OsString>) -> Result<Task> {
        let log = self.harness.new_folder()?.join("log");
        let task = Task::new(words, self.tree(), [&log; 2], self.harness.build_limits());
        Ok(Task { variables: self.variables.clone(), is_watched: true, ..task })
    }

    pub(super) fn step(&self, mut lease: Lease, task: &Task, what: &str, help: &str) -> Result<()> {
        let finished = lease.run(task)?;
        self.judge_step(task, &finished, what, help)
    }

    fn judge_step(
        &self,
        task: &Task,
        Finished { ending, .. }: &Finished,
        what: &str,
        help: &str,
    ) -> Result<()> {
        if *ending == Ending::Exited(0) {
            return Ok(());
        }
        let text = self.as_in_subject(&fs::read(&task.logs[1]).or_cannot("read", &task.logs[1])?);
        let lines: Vec<_> = text.lines().collect();
        let last_screen = lines.len().saturating_sub(SHOWN_LINES);
        let first_error = lines.iter().position(|line| is_complaint(line)).unwrap_or(last_screen);
        let shown: Vec<_> =
            lines.iter().skip(first_error.min(last_screen)).take(SHOWN_LINES).copied().collect();
        let failure = Failure::subject(
            format!("{what} {}\n{}", ending.describe(&task.limits), shown.join("\n")).trim_end(),
        );
        Err(Failure { log: (shown.len() < lines.len()).then(|| text.clone().into()), ..failure }.help(
            match ending {
                Ending::TimedOut => "raise `build_timeout` under [limits] in errflow.toml",
                _ if text.contains("No space left on device") => crate::failure::FULL_DISK_HELP,
                _ => self.harness.sandbox.hint(&shown.join("\n")).unwrap_or(help),
            },
        ))
    }

    /// Leaves out the units whose files the build has removed, as it does a probe's. Also gives the names
    /// of those of them that are the subject's own.
    fn repeatable_units(&self) -> Result<(Vec<Unit>, Vec<String>)> {
        let (mut lease, mut known) = (self.lease()?, HashMap::new());
        let (mut units, mut names, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for unit in self.units() {
            let inputs = unit.inputs().unwrap_or(vec![normalise(&unit.path())]);
            let is_there = |path: PathBuf| {
                is_system(&path) || *known.entry(path).or_insert_with_key(|path| lease.open(path).is_ok())
            };
            if inputs.into_iter().all(is_there) {
                folders.extend((!lease.outside(unit.folder.as_ref()).is_dir()).then_some(&unit.folder));
                units.push(unit.clone());
            } else {
                names.extend(
                    self.layer().original(&unit.path()).is_file().then(|| self.relative(&unit.path())),
                );
            }
        }
        drop(lease);
        // A unit's paths start from the folder in which it was compiled.
        for folder in folders {
            let mut lease = self.harness.sandbox.lease(Access::Build(self.layer()))?;
            fs::create_dir_all(lease.outside(folder.as_ref())).or_cannot("create", folder)?;
        }
        Ok((units, names))
    }

    /// Gives the journal's events.
    fn log_commands(&self) -> Result<Vec<Event>> {
        let events = self.events()?;
        for event in &events {
            if let Event::Ran(words) = event {
                log::info!("  {}", crate::logging::command(words));
            }
        }
        Ok(events)
    }

    fn read_journal(&self) -> Result<Record> {
        let (mut record, mut reused) = (Record { length: self.journal_length(), ..Record::default() }, 0);
        for event in self.log_commands()? {
            reused += usize::from(matches!(event, Event::Reused(_)));
            match event {
                Event::Notice(mut notice) => {
                    notice.paths_mut().iter_mut().for_each(|path| *path = self.relative(Path::new(path)));
                    record.notices.push(notice);
                }
                Event::Unit(unit) | Event::Reused(unit) => record.units.push(unit),
                Event::Module(unit) => record.modules.push(unit),
                Event::Linked(link) => record.links.push(link),
                Event::Called(tool) => _ = record.called.insert(tool),
                Event::Ran(_) | Event::Refused(_) | Event::Context(_) | Event::Needs(_) => {}
            }
        }
        if record.units.is_empty() && !self.has_other_code(record.called.contains(&Tool::Fortran)) {
            if self.spec.languages == Languages::All && self.has_rust() {
                rustc::check(&rustc::find()?)?;
            }
            return Err(languages::nothing_to_analyse(&self.spec));
        }
        let ready = record.units.iter().filter(|unit| self.spec.ready.contains_key(&unit.key)).count();
        let compiled = record.units.len() - reused - ready;
        log::info!(
            "the build compiled {compiled} of its {} files, and took {reused} from the cache",
            record.units.len()
        );
        self.harness.has_compiled.fetch_or(compiled > 0, Relaxed);
        record.notices = Notice::merge(record.notices);
        record.units.sort_by_cached_key(|unit| (unit.path(), unit.key));
        record.units.dedup_by_key(|unit| unit.key);
        // What a build linked by other means is like no other.
        let linked = record.links.iter().map(|link| link.hash).reduce(u64::wrapping_add);
        record.digest = linked.unwrap_or(xxh3_64(self.folder.path.as_os_str().as_encoded_bytes()));
        Ok(record)
    }
}
