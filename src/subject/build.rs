//! Builds a subject in a scratch folder, with errflow as its compiler.

use super::relocation::Relocation;
use super::scratch::{self, Scratch};
use super::{Driver, Subject};
use crate::failure::{Failure, Kind, OrCannot, Result, is_complaint};
use crate::paths::{self, normalise};
use crate::run::{self, Ending, Limits, progress::Progress};
use crate::toolchain::journal::{self, Event, Tool};
use crate::toolchain::plain::{ORDER_VARIABLE, Order};
use crate::toolchain::{Clang, Link, Notice, RUNNER, Toolset, Unit, cross, shims, support};
use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};
use xxhash_rust::xxh3::xxh3_64;

/// How many lines of a failed build's output to show.
const SHOWN_LINES: usize = 30;
const BUILD_HELP: &str =
    "errflow builds with clang 22, in a copy of the subject's folder; check that the build works that way";
const PLAIN_HELP: &str =
    "errflow builds in a copy of the subject's folder; check that the build works that way";

/// How to start the program.
pub enum Launch {
    Command(Vec<OsString>),
    Shell(Vec<u8>),
}

pub struct Build<'a> {
    pub notices: Vec<Notice>,
    pub(super) subject: &'a Subject,
    pub(super) launch: Launch,
    /// The copy of the subject's folder.
    pub(super) tree: PathBuf,
    /// The folder was too large to copy for the sake of a few source files.
    pub(super) is_partial: bool,
    pub(super) scratch: Scratch,
    /// These five are for a build without instrumentation.
    pub(super) toolset: Option<Toolset>,
    pub(super) units: Vec<Unit>,
    pub(super) links: Vec<Link>,
    pub(super) digest: u64,
    pub(super) called: HashSet<Tool>,
    /// How long the journal was when the build ended.
    pub(super) event_count: usize,
    /// If set, runs may write only to these folders and their own.
    pub(super) writable: Option<Vec<PathBuf>>,
    /// The names of some of the subject's files, each with a file that stands in for it.
    pub(super) edits: Vec<(String, PathBuf)>,
    variables: Vec<(&'static str, OsString)>,
}

impl<'a> Build<'a> {
    /// `variables` tell the compilers how to instrument. `driver` may write a library's main program.
    pub fn new(
        subject: &'a Subject,
        label: &str,
        variables: &[(&'static str, &str)],
        driver: impl FnOnce(&Self) -> Result<Option<Driver>>,
    ) -> Result<Self> {
        let mut build = Self::instrumented(subject, Scratch::new()?, label, variables, Vec::new(), driver)?;
        if subject.recipe.build.is_none() {
            build.is_partial = subject.copy_data(&build.tree)?;
        }
        Ok(build)
    }

    pub(super) fn instrumented(
        subject: &'a Subject,
        scratch: Scratch,
        label: &str,
        variables: &[(&'static str, &str)],
        edits: Vec<(String, PathBuf)>,
        driver: impl FnOnce(&Self) -> Result<Option<Driver>>,
    ) -> Result<Self> {
        Clang::find()?;
        let mut build = Self { edits, ..Self::prepare(subject, scratch)? };
        build.variables.extend(variables.iter().map(|&(name, value)| (name, value.into())));
        build.make(label, subject.jobs, driver).map(|()| build)
    }

    pub(super) fn plain(subject: &'a Subject, scratch: Scratch, mut order: Order) -> Result<Self> {
        let mut build = Self::prepare(subject, scratch)?;
        let commands = [&subject.recipe.build, &subject.recipe.run];
        order.wraps_programs = !order.toolset.runner.is_empty()
            && commands.iter().all(|command| command.as_ref().is_some_and(|text| !text.contains(RUNNER)));
        order.places.tree = build.tree.clone();
        order.places.objects = build.scratch.folder("objects")?;
        let shims = build.scratch.path.join("bin");
        shims::install_target(&shims, &order.toolset, order.wraps_programs)?;
        let file = build.scratch.path.join("order.json");
        fs::write(&file, serde_json::to_vec(&order).or_cannot("write", &file)?).or_cannot("write", &file)?;
        build.variables.push((ORDER_VARIABLE, file.into()));
        if subject.recipe.build.is_some() {
            build.variables.extend(cross::announce(&order.toolset, &shims, order.wraps_programs)?);
        }
        let name = format!("../program{}", order.toolset.exe);
        build.launch = Launch::Command(order.toolset.runner.iter().chain([&name]).map(Into::into).collect());
        build.toolset = Some(order.toolset);
        build.make("", order.make_jobs, |_| Ok(None)).map(|()| build)
    }

    fn prepare(subject: &'a Subject, scratch: Scratch) -> Result<Self> {
        let shims = scratch.path.join("bin");
        shims::install(&shims)?;
        let mut path = shims.clone().into_os_string();
        path.extend([":".into(), env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())]);
        let own = [
            (shims::SHIMS_VARIABLE, shims),
            (journal::JOURNAL_VARIABLE, scratch.path.join("journal")),
            (support::SUPPORT_VARIABLE, scratch.path.join("support")),
            // What runs during the build, such as a probe, leaves its results here.
            (crate::store::OUT_VARIABLE, scratch.path.join("discarded")),
            ("TMPDIR", scratch.folder("tmp")?),
            ("PATH", path.into()),
        ];
        let fixed = [("CC", "cc"), ("CXX", "c++"), ("CCACHE_DISABLE", "1"), ("LC_ALL", "C"), ("TZ", "UTC")];
        let fixed = fixed.map(|(name, value)| (name, value.into()));
        Ok(Self {
            variables: own.into_iter().map(|(name, path)| (name, path.into())).chain(fixed).collect(),
            notices: Vec::new(),
            launch: Launch::Command(vec![scratch.path.join("program").into()]),
            tree: scratch.folder("tree")?,
            is_partial: false,
            toolset: None,
            units: Vec::new(),
            links: Vec::new(),
            digest: 0,
            called: HashSet::new(),
            event_count: 0,
            writable: None,
            edits: Vec::new(),
            scratch,
            subject,
        })
    }

    fn make(
        &mut self,
        label: &str,
        jobs: usize,
        driver: impl FnOnce(&Self) -> Result<Option<Driver>>,
    ) -> Result<()> {
        let Subject { recipe, root, .. } = self.subject;
        if let Some(command) = &recipe.build {
            let _progress = Progress::start(label, 1);
            let relocation = Relocation::new(root, &self.tree, &self.scratch.path.join("bin"));
            let script = |text: &String| {
                relocation
                    .command(&self.toolset.as_ref().map_or(text.clone(), |toolset| toolset.expand(text)))
            };
            let build = |jobs| self.build_tree(&relocation, script(command), jobs);
            // Not every Makefile works in parallel.
            match build(jobs) {
                Err(Failure { kind: Kind::Subject, .. }) if jobs > 1 => build(1),
                other => other,
            }?;
            if let Some(run) = &recipe.run {
                self.launch = Launch::Shell(script(run));
            }
        }
        if recipe.run.is_none() {
            self.compile_files(label, jobs, driver(self)?)?;
        }
        self.read_journal()
    }

    /// Runs the build command in a fresh copy.
    fn build_tree(&self, relocation: &Relocation, script: Vec<u8>, jobs: usize) -> Result<()> {
        scratch::remove(&self.tree);
        let _ = fs::remove_file(self.scratch.path.join("journal"));
        scratch::copy(&self.subject.root, &self.tree, Some(relocation))?;
        for (name, text) in self.edits.iter().filter(|(name, _)| paths::stays_inside(name.as_ref())) {
            fs::copy(text, self.tree.join(name)).or_cannot("write", name)?;
        }
        let mut shell = self.command("/bin/sh", &self.tree);
        shell.arg("-c").arg(OsString::from_vec(script));
        if jobs > 1 && env::var_os("MAKEFLAGS").is_none() {
            shell.env("MAKEFLAGS", format!("-j{jobs}"));
        }
        self.step(shell, "the build command", if self.toolset.is_some() { PLAIN_HELP } else { BUILD_HELP })
    }

    /// What source files are linked into.
    pub(super) fn program_file(&self) -> PathBuf {
        self.scratch.path.join(format!("program{}", self.toolset.as_ref().map_or("", |toolset| &toolset.exe)))
    }

    /// Runs get the build's environment too, since `make check` compiles as well.
    pub(super) fn command(&self, program: impl AsRef<Path>, folder: &Path) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .current_dir(folder)
            .env("PWD", folder)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    /// An empty folder that lasts as long as the build.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.scratch.new_folder()
    }

    pub(super) fn step(&self, command: Command, what: &str, help: &str) -> Result<()> {
        let log = self.new_folder()?.join("log");
        let limits = Limits { time: self.subject.build_time, ..Limits::default() };
        let ending = run::execute(command, &limits, &log, &log)?.ending;
        if ending == Ending::Exited(0) {
            return Ok(());
        }
        let text = self.as_in_subject(&fs::read(&log).or_cannot("read", &log)?);
        let lines: Vec<_> = text.lines().collect();
        let last_screen = lines.len().saturating_sub(SHOWN_LINES);
        let first_error = lines.iter().position(|line| is_complaint(line)).unwrap_or(last_screen);
        let shown: Vec<_> =
            lines.iter().skip(first_error.min(last_screen)).take(SHOWN_LINES).copied().collect();
        let failure =
            Failure::subject(format!("{what} {}\n{}", ending.describe(&limits), shown.join("\n")).trim_end());
        Err(Failure { log: (shown.len() < lines.len()).then(|| text.clone().into()), ..failure }.help(
            match ending {
                Ending::TimedOut => "raise `build_timeout` under [limits] in errflow.toml",
                _ if text.contains("No space left on device") => crate::failure::FULL_DISK_HELP,
                _ => help,
            },
        ))
    }

    /// A tool's output, with the scratch copy's paths turned into the user's.
    pub(super) fn as_in_subject(&self, output: &[u8]) -> String {
        String::from_utf8_lossy(output)
            .replace(&*self.tree.to_string_lossy(), &self.subject.root.to_string_lossy())
    }

    pub(super) fn read_events(&self) -> Result<Vec<Event>> {
        journal::read(&self.scratch.path.join("journal"))
    }

    fn read_journal(&mut self) -> Result<()> {
        let events = self.read_events()?;
        self.event_count = events.len();
        if !events.contains(&Event::Compiled) {
            return Err(Failure::subject("the build never gave errflow's compiler a C or C++ file").help(
                "name a .c or .cpp file, or have the build call $CC, cc, gcc or clang by name and not by an absolute path; \
                 code in another language, such as Fortran, is not analysed, but a C or C++ program that calls it is",
            ));
        }
        let mut notices = Vec::new();
        for event in events {
            match event {
                Event::Notice(mut notice) => {
                    notice.paths_mut().iter_mut().for_each(|path| *path = self.relative(Path::new(path)));
                    notices.push(notice);
                }
                Event::Unit(unit) => self.units.push(unit),
                Event::Linked(link) => self.links.push(link),
                Event::Called(tool) => _ = self.called.insert(tool),
                Event::Compiled | Event::Context(_) | Event::Needs(_) => {}
            }
        }
        self.notices = Notice::merge(notices);
        self.units.sort_by_cached_key(|unit| (unit.path(), unit.key));
        self.units.dedup_by_key(|unit| unit.key);
        // What a build linked by other means is like no other.
        let linked = self.links.iter().map(|link| link.hash).reduce(u64::wrapping_add);
        self.digest = linked.unwrap_or(xxh3_64(self.tree.as_os_str().as_encoded_bytes()));
        Ok(())
    }

    /// What to call a file that the compiler saw, relative to the subject's folder.
    pub fn relative(&self, file: &Path) -> String {
        let file = normalise(file);
        let name = file
            .strip_prefix(&self.tree)
            .map_or_else(|_| paths::relative(&file, &self.subject.root), Path::to_owned);
        name.to_string_lossy().into()
    }
}
