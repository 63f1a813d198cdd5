//! Builds a subject without instrumentation, in as many ways as asked, and runs each build afresh.

use super::build::Build;
use super::execution::Job;
use super::scratch::{self, Scratch};
use super::workspace::Workspace;
use super::{Outcome, Subject};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::{self, Ending, Limits, lock};
use crate::toolchain::plain::Order;
use crate::toolchain::target::{Machine, Target};
use crate::toolchain::{Unit, shims, support, wine};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, OnceLock};

pub struct Workshop<'a> {
    pub subject: &'a Subject,
    /// For source files: a copy of what the program may read, and whether that is only a part.
    data: OnceLock<Result<(PathBuf, bool)>>,
    /// Copies of it that no run is using.
    spare: Mutex<Vec<Workspace>>,
    wine: OnceLock<Result<Vec<(String, OsString)>>>,
    scratch: Scratch,
}

/// What one build made.
pub struct Program<'a> {
    build: Build<'a>,
    /// What a build command made runs where it was built, since it may name that folder.
    home: Option<Mutex<Workspace>>,
}

impl<'a> Program<'a> {
    /// In the order of their files' names.
    pub fn units(&self) -> &[Unit] {
        &self.build.units
    }

    /// The same for builds that linked the same bytes.
    pub fn digest(&self) -> u64 {
        self.build.digest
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
        Ok(Self { subject, data, spare, wine, scratch })
    }

    /// An empty folder that lasts as long as the workshop.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.scratch.new_folder()
    }

    pub fn build(&self, mut order: Order) -> Result<Program<'a>> {
        order.places.include = self.scratch.path.join("include");
        let mut build = Build::plain(self.subject, self.scratch.inner()?, order)?;
        let mut home = None;
        if self.subject.recipe.build.is_some() {
            let pristine = build.new_folder()?;
            scratch::copy(&build.tree, &pristine, None)?;
            home = Some(Mutex::new(Workspace::new(build.tree.clone(), pristine)));
        } else {
            build.is_partial = self.data()?.1;
        }
        Ok(Program { build, home })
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
        let run_in = |workspace: &mut Workspace| {
            workspace.restore()?;
            program.build.run_once(job, &workspace.tree, &self.new_folder()?)
        };
        if let Some(home) = &program.home {
            return run_in(&mut lock(home));
        }
        let spare = lock(&self.spare).pop();
        let mut workspace = spare.map_or_else(|| self.new_workspace(), Ok)?;
        // Every build then has one name for itself, which programs print.
        let file = program.build.program_file();
        let link = workspace.tree.with_file_name(file.file_name().unwrap_or_default());
        let _ = fs::remove_file(&link);
        fs::hard_link(&file, &link)
            .or_else(|_| fs::copy(&file, &link).map(drop))
            .or_cannot("create", &link)?;
        let outcome = run_in(&mut workspace);
        lock(&self.spare).push(workspace);
        outcome
    }

    fn new_workspace(&self) -> Result<Workspace> {
        let (pristine, tree) = (self.data()?.0, self.new_folder()?.join("tree"));
        scratch::copy(&pristine, &tree, None)?;
        Ok(Workspace::new(tree, pristine))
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
        command.args(&words[1..]).current_dir(folder).stdin(Stdio::null());
        command.env("LC_ALL", "C").env("TMPDIR", &own).envs(variables.iter().cloned());
        let limits = Limits { time: self.subject.build_time, ..Limits::default() };
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| own.join(name));
        let ending = run::execute(command, &limits, &stdout, &stderr)?.ending;
        let [printed, complaint] = [stdout, stderr].map(|file| fs::read(&file).or_cannot("read", &file));
        scratch::remove(&own);
        if ending == Ending::Exited(0) {
            return printed;
        }
        let complaint = String::from_utf8_lossy(&complaint?).into_owned();
        let line = complaint.lines().find(|line| line.contains("error")).or(complaint.lines().next());
        let reason = line.map(|line| format!(": {line}")).unwrap_or_default();
        Err(Failure::subject(format!("{} {}{reason}", words[0].display(), ending.describe(&limits))))
    }
}
