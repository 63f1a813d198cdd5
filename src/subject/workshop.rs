//! Builds a subject in as many ways as asked, and runs each build afresh.

use super::build::Build;
use super::execution::Job;
use super::relink::{Overlay, Wiring};
use super::scratch::{self, Scratch};
use super::workspace::Workspace;
use super::{Outcome, Subject};
use crate::failure::{Failure, OrCannot, Result, is_complaint};
use crate::run::{self, Ending, Limits, lock};
use crate::toolchain::journal::Tool;
use crate::toolchain::plain::Order;
use crate::toolchain::target::{Machine, Target};
use crate::toolchain::{Toolset, Unit, shims, support, wine};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, SystemTime};

pub struct Workshop<'a> {
    pub subject: &'a Subject,
    /// For source files: a copy of what the program may read, and whether that is only a part.
    data: OnceLock<Result<(PathBuf, bool)>>,
    /// Copies of it that no run is using.
    spare: Mutex<Vec<Workspace>>,
    wine: OnceLock<Result<Vec<(String, OsString)>>>,
    writable: Option<Vec<PathBuf>>,
    scratch: Scratch,
}

/// What one build made.
pub struct Program<'a> {
    pub(super) build: Build<'a>,
    pub(super) wiring: OnceLock<Wiring>,
    /// What a build command made runs where it was built, since it may name that folder.
    home: Option<Mutex<Workspace>>,
}

impl<'a> Program<'a> {
    /// In the order of their files' names.
    pub fn units(&self) -> &[Unit] {
        &self.build.units
    }

    pub fn notices(&self) -> &[crate::toolchain::Notice] {
        &self.build.notices
    }

    /// The same for builds that linked the same bytes.
    pub fn digest(&self) -> u64 {
        self.build.digest
    }

    /// Whether the build called the compiler for C++ or Fortran, if only to test it.
    pub fn has_called(&self, tool: Tool) -> bool {
        self.build.called.contains(&tool)
    }

    /// A program that reads the time in seconds repeats itself until the one after `since`.
    pub fn wait_for_the_clock(&self, since: SystemTime) {
        let is_clock = |name: String| {
            name.contains("time") && !name.contains("runtime") || name.contains("system_clock")
        };
        if self.units().iter().flat_map(Unit::imports).any(is_clock) {
            let second = since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
            // `time` lags the precise clock by a tick.
            let next = SystemTime::UNIX_EPOCH + Duration::from_millis(second * 1000 + 1020);
            std::thread::sleep(next.duration_since(SystemTime::now()).unwrap_or_default());
        }
    }

    /// Whether its own code can start a thread, or fork.
    pub fn has_threads(&self) -> bool {
        #[rustfmt::skip]
        const STARTERS: [&str; 8] = [
            "pthread_create", "thrd_create", "_M_start_thread", "g_thread_", "CreateThread", "beginthread",
            "GOMP_parallel", "fork",
        ];
        let mut imports = self.units().iter().flat_map(Unit::imports);
        imports.any(|symbol| STARTERS.iter().any(|starter| symbol.contains(starter)))
    }

    /// Whether its runs so far have compiled or linked anything, as `make check` does.
    pub fn builds_when_run(&self) -> Result<bool> {
        Ok(self.build.read_events()?.len() > self.build.event_count)
    }

    /// The programs that it linked and left, from the subject's folder.
    pub fn executables(&self) -> Vec<String> {
        let made = self.build.links.iter().filter_map(crate::toolchain::Link::executable);
        made.filter(|file| file.is_file() && file.starts_with(&self.build.tree))
            .map(|file| self.relative(&file))
            .collect()
    }

    /// Where the compiler would read a file of the subject.
    pub fn locate(&self, name: &str) -> PathBuf {
        self.build.source_folder().join(name)
    }

    /// The lasting file behind one that a run had loaded. Source files run through a link, which the
    /// next run of any build replaces.
    pub fn lasting(&self, loaded: &Path) -> PathBuf {
        let file = self.build.program_file();
        if self.home.is_none() && loaded.file_name() == file.file_name() { file } else { loaded.into() }
    }

    /// Undoes the last run, if that was in the build's own tree.
    pub(super) fn restore(&self) -> Result<()> {
        self.home.iter().try_for_each(|home| lock(home).restore())
    }

    /// What to call a file that the compiler saw.
    pub fn relative(&self, file: &Path) -> String {
        self.build.relative(file)
    }
}

impl<'a> Workshop<'a> {
    pub fn new(subject: &'a Subject) -> Result<Self> {
        let (scratch, (data, spare, wine)) = (Scratch::new()?, Default::default());
        support::provide_header(&scratch.path.join("include"))?;
        Ok(Self { subject, data, spare, wine, writable: None, scratch })
    }

    /// From now on, runs can write only to their own folders and to these.
    pub fn confine(&mut self, writable: Vec<PathBuf>) {
        self.writable = Some(writable);
    }

    /// An empty folder that lasts as long as the workshop.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.scratch.new_folder()
    }

    pub fn build(&self, mut order: Order) -> Result<Program<'a>> {
        order.places.include = self.scratch.path.join("include");
        self.adopt(Build::plain(self.subject, self.scratch.inner()?, order)?)
    }

    /// As [`Build::new`]. `edits` name files of the subject, each with a file that stands in for it.
    pub fn instrument(
        &self,
        label: &str,
        variables: &[(&'static str, &str)],
        edits: Vec<(String, PathBuf)>,
        driver: impl FnOnce(&Build) -> Result<Option<super::Driver>>,
    ) -> Result<Program<'a>> {
        self.adopt(Build::instrumented(self.subject, self.scratch.inner()?, label, variables, edits, driver)?)
    }

    fn adopt(&self, mut build: Build<'a>) -> Result<Program<'a>> {
        build.writable = self.writable.clone();
        let mut home = None;
        if self.subject.recipe.build.is_some() {
            let pristine = build.new_folder()?;
            scratch::copy(&build.tree, &pristine, None)?;
            home = Some(Mutex::new(Workspace::new(build.tree.clone(), pristine)));
        } else {
            build.is_partial = self.data()?.1;
        }
        Ok(Program { build, wiring: OnceLock::new(), home })
    }

    fn data(&self) -> Result<(PathBuf, bool)> {
        let copy = || {
            let folder = self.new_folder()?;
            Ok((folder.clone(), self.subject.copy_data(&folder)?))
        };
        self.data.get_or_init(copy).clone()
    }

    /// The variables that a target's runner needs. The first call for Wine starts it.
    pub fn prepare(&self, target: &Target) -> Result<Vec<(String, OsString)>> {
        match target.machine {
            Machine::Wine => self.wine.get_or_init(|| wine::start(&self.new_folder()?)).clone(),
            _ => Ok(Vec::new()),
        }
    }

    /// The outcome's folders last as long as the workshop.
    pub fn run(&self, program: &Program, job: &Job) -> Result<Outcome> {
        self.run_with(program, &Overlay::default(), job)
    }

    pub fn run_with(&self, program: &Program, overlay: &Overlay, job: &Job) -> Result<Outcome> {
        let run_in = |workspace: &mut Workspace, files: &[(PathBuf, PathBuf)]| {
            workspace.restore()?;
            for (place, file) in files {
                let _ = fs::remove_file(place);
                fs::hard_link(file, place)
                    .or_else(|_| fs::copy(file, place).map(drop))
                    .or_cannot("create", place)?;
            }
            program.build.run_once(job, &workspace.tree, &self.new_folder()?)
        };
        if let Some(home) = &program.home {
            return run_in(&mut lock(home), &overlay.files);
        }
        let spare = lock(&self.spare).pop();
        let mut workspace = spare.map_or_else(|| self.new_workspace(), Ok)?;
        // Every build then has one name for itself, which programs print.
        let file = program.build.program_file();
        let link = workspace.tree.with_file_name(file.file_name().unwrap_or_default());
        let file = overlay.files.first().map_or(file, |(_, other)| other.clone());
        let outcome = run_in(&mut workspace, &[(link, file)]);
        lock(&self.spare).push(workspace);
        outcome
    }

    fn new_workspace(&self) -> Result<Workspace> {
        let (pristine, tree) = (self.data()?.0, self.new_folder()?.join("tree"));
        scratch::copy(&pristine, &tree, None)?;
        Ok(Workspace::new(tree, pristine))
    }

    /// Compiles C that errflow carries, given as each file's name and text. Returns an object for each `.c`.
    pub fn compile_runtime<'b>(
        &self,
        toolset: &'b Toolset,
        flags: impl IntoIterator<Item = &'b str>,
        files: &[(&'b str, &str)],
    ) -> Result<Vec<PathBuf>> {
        let folder = self.new_folder()?;
        for (name, text) in files {
            fs::write(folder.join(name), text).or_cannot("write to", &folder)?;
        }
        let sources = files.iter().map(|&(name, _)| name).filter(|name| name.ends_with(".c"));
        let words = toolset.cc.iter().map(String::as_str).chain(flags).chain(["-fPIC", "-c"]);
        self.tool(&words.chain(sources.clone()).map(Into::into).collect::<Vec<_>>(), &folder, &[])?;
        Ok(sources.map(|source| folder.join(source).with_extension("o")).collect())
    }

    /// Runs a compiler or another tool in `folder`, and returns what it printed on stdout.
    pub fn tool(
        &self,
        words: &[OsString],
        folder: &Path,
        variables: &[(String, OsString)],
    ) -> Result<Vec<u8>> {
        let own = self.new_folder()?;
        let mut command = shims::bypass(&words[0]);
        command.args(&words[1..]).current_dir(folder);
        command.env("LC_ALL", "C").env("TMPDIR", &own).envs(variables.iter().cloned());
        let limits = Limits { time: self.subject.build_time, ..Limits::default() };
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| own.join(name));
        let ending = run::execute_quickly(&command, None, None, &limits, [&stdout, &stderr])?.ending;
        let [printed, complaint] = [stdout, stderr].map(|file| fs::read(&file).or_cannot("read", &file));
        scratch::remove(&own);
        self.judge_tool(&words[0], ending, &complaint?).and(printed)
    }

    /// A failure has the tool's first error as its message, and all that it `said` as its log.
    pub fn judge_tool(&self, tool: &OsString, ending: Ending, said: &[u8]) -> Result<()> {
        if ending == Ending::Exited(0) {
            return Ok(());
        }
        let limits = Limits { time: self.subject.build_time, ..Limits::default() };
        let complaint = String::from_utf8_lossy(said).into_owned();
        let line = complaint.lines().find(|line| is_complaint(line)).or(complaint.lines().next());
        let reason = line.map(|line| format!(": {line}")).unwrap_or_default();
        let failure = Failure::subject(format!("{} {}{reason}", tool.display(), ending.describe(&limits)));
        Err(Failure { log: Some(complaint.into()), ..failure })
    }
}
