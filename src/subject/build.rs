//! Builds a subject in a scratch folder, with errflow as its compiler.

use super::relocation::Relocation;
use super::scratch::{self, Scratch};
use super::{Driver, Subject};
use crate::failure::{Failure, OrCannot, Result};
use crate::paths::{self, normalise, stays_inside};
use crate::run::{self, Ending, Limits, progress::Progress};
use crate::toolchain::journal::{self, Event};
use crate::toolchain::{Clang, Notice, shims, support};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

/// How many lines of a failed build's output to show.
const SHOWN_LINES: usize = 30;
const BUILD_HELP: &str =
    "errflow builds with clang 22, in a copy of the subject's folder; check that the build works that way";

/// How to start the program.
pub enum Launch {
    Program(PathBuf),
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
    variables: Vec<(&'static str, OsString)>,
    folders: AtomicUsize,
}

impl<'a> Build<'a> {
    /// `variables` tell the compilers how to instrument. `driver` may write a library's main program.
    pub fn new(
        subject: &'a Subject,
        label: &str,
        variables: &[(&'static str, &str)],
        driver: impl FnOnce(&Self) -> Result<Option<Driver>>,
    ) -> Result<Self> {
        Clang::find()?;
        let scratch = Scratch::new()?;
        let shims = scratch.path.join("bin");
        shims::install(&shims)?;
        let mut path = shims.clone().into_os_string();
        path.extend([":".into(), env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())]);
        let own = [
            (shims::SHIMS_VARIABLE, shims.clone()),
            (journal::JOURNAL_VARIABLE, scratch.path.join("journal")),
            (support::SUPPORT_VARIABLE, scratch.path.join("support")),
            // What runs during the build, such as a probe, leaves its results here.
            (crate::store::OUT_VARIABLE, scratch.path.join("discarded")),
            ("TMPDIR", scratch.folder("tmp")?),
            ("PATH", path.into()),
        ];
        let fixed = [("CC", "cc"), ("CXX", "c++"), ("CCACHE_DISABLE", "1"), ("LC_ALL", "C"), ("TZ", "UTC")];
        let given = fixed.iter().chain(variables).map(|&(name, value)| (name, value.into()));
        let mut build = Self {
            variables: own.into_iter().map(|(name, path)| (name, path.into())).chain(given).collect(),
            notices: Vec::new(),
            launch: Launch::Program(scratch.path.join("program")),
            tree: scratch.folder("tree")?,
            is_partial: false,
            folders: AtomicUsize::new(0),
            scratch,
            subject,
        };
        if let Some(command) = &subject.recipe.build {
            let _progress = Progress::start(label, 1);
            let relocation = Relocation::new(&subject.root, &build.tree, &shims);
            scratch::copy(&subject.root, &build.tree, Some(&relocation))?;
            let mut shell = build.command("/bin/sh", &build.tree);
            shell.arg("-c").arg(OsString::from_vec(relocation.command(command)));
            build.step(shell, "the build command", BUILD_HELP)?;
            if let Some(run) = &subject.recipe.run {
                build.launch = Launch::Shell(relocation.command(run));
            }
        }
        if subject.recipe.run.is_none() {
            build.compile_files(label, driver(&build)?)?;
        }
        if subject.recipe.build.is_none() {
            build.copy_data()?;
        }
        build.read_journal()?;
        Ok(build)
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
        self.scratch.folder(format!("job-{}", self.folders.fetch_add(1, Ordering::Relaxed)))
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
        let first_error = lines.iter().position(|line| line.contains("error:")).unwrap_or(last_screen);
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

    fn copy_data(&mut self) -> Result<()> {
        let root = &self.subject.root;
        self.is_partial = !scratch::is_small(root);
        if !self.is_partial {
            return scratch::copy(root, &self.tree, None);
        }
        for dataset in &self.subject.datasets {
            let arguments = dataset.arguments.iter().map(Path::new).filter(|path| root.join(path).is_file());
            for path in
                arguments.chain(dataset.inputs.iter().map(PathBuf::as_path)).filter(|path| stays_inside(path))
            {
                let copy = normalise(&self.tree.join(path));
                self.scratch.folder(copy.parent().unwrap_or(&self.tree))?;
                if !copy.exists() {
                    scratch::copy(&root.join(path), &copy, None)?;
                }
            }
        }
        Ok(())
    }

    fn read_journal(&mut self) -> Result<()> {
        let events = journal::read(&self.scratch.path.join("journal"))?;
        if !events.contains(&Event::Compiled) {
            return Err(Failure::subject("the build never gave errflow's compiler a C or C++ file").help(
                "name a .c or .cpp file, or have the build call $CC, cc, gcc or clang by name and not by an absolute path",
            ));
        }
        let notices = events.into_iter().filter_map(|event| match event {
            Event::Notice(mut notice) => {
                notice.path_mut().into_iter().for_each(|path| *path = self.relative(Path::new(path)));
                Some(notice)
            }
            Event::Compiled => None,
        });
        self.notices = Notice::merge(notices);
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
