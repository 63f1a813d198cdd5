//! What one build made, and what can be learnt from it.

use super::Harness;
use super::wiring::Wiring;
use crate::failure::{OrCannot, Result};
use crate::paths::{self, normalise};
use crate::report::lines_of;
use crate::run::Memo;
use crate::run::sandbox::{Access, Layer, Lease};
use crate::run::scratch::Folder;
use crate::toolchain::journal::{self, Event, Tool};
use crate::toolchain::{BuildSpec, Language, Link, Notice, Unit};
use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

/// One finished build of the subject. Any number of runs can use it at once.
pub struct Program<'a> {
    pub harness: &'a Harness<'a>,
    pub(super) spec: BuildSpec,
    /// What a build command wrote. Source files without a patch need no layer, since all that they make is in `folder`.
    pub(super) layer: Option<Layer>,
    /// Holds its shims, its journal and its objects.
    pub(super) folder: Folder,
    /// Runs get the build's environment too, since `make check` compiles as well.
    pub(super) variables: Vec<(OsString, OsString)>,
    /// The names of some of the subject's files, each with a file that stands in for it.
    pub(super) edits: Vec<(String, PathBuf)>,
    pub(super) record: Record,
    pub(super) wiring: OnceLock<Result<Wiring>>,
    pub(super) compiled_files: OnceLock<HashSet<PathBuf>>,
    pub(super) quoted: Memo<PathBuf, Arc<Vec<String>>>,
}

/// What a build's compilers reported.
#[derive(Default)]
pub(super) struct Record {
    pub units: Vec<Unit>,
    pub modules: Vec<Unit>,
    /// The subject's files that were compiled with others that the build then removed.
    pub unrepeatable: Vec<String>,
    pub links: Vec<Link>,
    pub notices: Vec<Notice>,
    pub called: HashSet<Tool>,
    pub digest: u64,
    /// How long the journal was when the build ended, in bytes.
    pub length: u64,
    /// If it is restored from a kept build: the files that the build command only compiled.
    pub editable: Option<HashSet<PathBuf>>,
    /// The programs and libraries that such a build was not needed for, and so lack the latest edits.
    pub outdated: HashSet<PathBuf>,
    /// The keys of the units that only those take.
    pub unlinked: HashSet<u64>,
}

impl Program<'_> {
    /// Those that can be compiled again, in the order of their files' names.
    pub fn units(&self) -> &[Unit] {
        &self.record.units
    }

    /// The interfaces of C++ modules, which only the build itself can compile.
    pub fn modules(&self) -> &[Unit] {
        &self.record.modules
    }

    /// The subject's files that cannot be compiled again, since the build removed something that they include.
    pub fn unrepeatable_files(&self) -> &[String] {
        &self.record.unrepeatable
    }

    pub fn notices(&self) -> &[Notice] {
        &self.record.notices
    }

    /// The same for builds that linked the same bytes.
    pub fn digest(&self) -> u64 {
        self.record.digest
    }

    /// Whether it comes from a kept build, and not from a run of the build command.
    pub fn is_restored(&self) -> bool {
        self.record.editable.is_some()
    }

    /// Whether the build called the compiler for C++ or Fortran, if only to test it.
    pub fn has_called(&self, tool: Tool) -> bool {
        self.record.called.contains(&tool)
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

    pub(super) fn journal(&self) -> PathBuf {
        self.folder.path.join("journal")
    }

    pub(super) fn journal_length(&self) -> u64 {
        self.journal().metadata().map_or(0, |file| file.len())
    }

    pub(super) fn events(&self) -> Result<Vec<Event>> {
        journal::read(&self.journal())
    }

    /// Whether its runs so far have compiled or linked anything, as `make check` does.
    pub fn builds_when_run(&self) -> bool {
        self.journal_length() > self.record.length
    }

    /// What its runs so far have compiled, and its build has not.
    pub fn late_units(&self) -> Result<Vec<Unit>> {
        let units = self.events()?.into_iter().filter_map(|event| match event {
            Event::Unit(unit) | Event::Reused(unit) => Some(unit),
            _ => None,
        });
        Ok(units.filter(|late| self.units().iter().all(|unit| unit.key != late.key)).collect())
    }

    /// The programs that it linked and left, from the subject's folder.
    pub fn executables(&self) -> Vec<String> {
        let made = self.record.links.iter().filter_map(Link::executable);
        let left = made.filter(|file| file.starts_with(self.tree()) && self.layer().product(file).is_some());
        left.map(|file| self.relative(&file)).collect()
    }

    pub(super) fn has_build_command(&self) -> bool {
        self.harness.subject.recipe.build.is_some()
    }

    pub(super) fn layer(&self) -> &Layer {
        self.layer.as_ref().unwrap_or(self.harness.sandbox.base())
    }

    /// What its compilers call the subject's folder.
    pub fn tree(&self) -> &Path {
        self.layer().tree()
    }

    /// What source files are linked into.
    pub(super) fn program_file(&self) -> PathBuf {
        self.folder.path.join(format!("program{}", self.spec.toolset.exe))
    }

    /// The build's own file behind one that a run had loaded, through a link or from a copy.
    pub fn lasting(&self, loaded: &Path) -> PathBuf {
        let file = self.program_file();
        if !self.has_build_command() && loaded.file_name() == file.file_name() {
            file
        } else {
            self.layer().pristine(loaded)
        }
    }

    /// What to call a file that the compiler saw, relative to the subject's folder.
    pub fn relative(&self, file: &Path) -> String {
        paths::relative(&self.layer().original(file), &self.harness.subject.root).to_string_lossy().into()
    }

    /// A tool's output, with the user's paths and without the values of the environment.
    pub(super) fn as_in_subject(&self, output: &[u8]) -> String {
        let root = self.harness.subject.root.to_string_lossy();
        crate::secrets::mask(&String::from_utf8_lossy(output).replace(&*self.tree().to_string_lossy(), &root))
    }

    /// For looking at the files as the build left them.
    pub fn lease(&self) -> Result<Lease<'_>> {
        self.harness.sandbox.lease(Access::Read(self.layer()))
    }

    /// As [`Harness::tool`], among the files that the build left.
    pub fn tool(&self, words: &[OsString], folder: &Path) -> Result<Vec<u8>> {
        self.harness.tool_in(self.layer(), words, folder)
    }

    /// A file as the build left it.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.lease()?.open(path).and_then(read_all).or_cannot("read", self.relative(path))
    }

    /// The lines of a file, for a result to quote. There are none unless the file is in the subject's
    /// folder or was compiled, since `#line` can name any file.
    pub fn source_lines(&self, path: &Path) -> Arc<Vec<String>> {
        let read = || {
            let file = self.lease().ok()?.open(path).ok()?;
            let real = std::fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd())).ok()?;
            let compiled = || {
                self.units()
                    .iter()
                    .flat_map(|unit| unit.inputs().unwrap_or(vec![normalise(&unit.path())]))
                    .collect()
            };
            let is_of_crate = |unit: &Unit| {
                Language::of_file(&unit.path()) == Language::Rust && real.starts_with(&unit.folder)
            };
            let is_subjects = real.starts_with(self.tree())
                || Language::of_file(&real) == Language::Rust && self.units().iter().any(is_of_crate)
                || self.compiled_files.get_or_init(compiled).contains(&normalise(path));
            is_subjects.then(|| read_all(file).ok())?
        };
        self.quoted.get(path.into(), || Arc::new(read().map(|bytes| lines_of(&bytes)).unwrap_or_default()))
    }

    /// Lines count from 1.
    pub fn source_line(&self, path: &Path, number: u32) -> Option<String> {
        self.source_lines(path).get((number as usize).checked_sub(1)?).cloned()
    }

    /// The flags that have clang read `text` in place of `file`.
    pub fn remapping(&self, file: &Path, text: &Path) -> Result<[OsString; 4]> {
        let mut name = file.to_owned();
        // Clang ends the name at the first `;`, but knows a file by its inode.
        if file.as_os_str().as_encoded_bytes().contains(&b';') {
            name = self.harness.new_folder()?.join("link");
            std::os::unix::fs::symlink(file, &name).or_cannot("create", &name)?;
        }
        Ok([
            "-Xclang".into(),
            "-remap-file".into(),
            "-Xclang".into(),
            [name.as_os_str(), text.as_os_str()].join(";".as_ref()),
        ])
    }
}

pub(super) fn read_all(mut file: std::fs::File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map(|_| bytes)
}
