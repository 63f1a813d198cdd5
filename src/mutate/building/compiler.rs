//! Runs clang for the many small compiles of a campaign, without loading it for each.

use super::runtime;
use crate::failure::{OrCannot, Result, tolerate};
use crate::run::{Limits, Task, lock, sandbox::Resident};
use crate::subject::Program;
use crate::toolchain::Toolset;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

/// A pool of clang processes that stay loaded and fork for each compile.
pub struct Compiler<'a> {
    /// The build whose files the compiler sees.
    base: &'a Program<'a>,
    program: OsString,
    /// The library that keeps clang resident, unless it cannot be built or preloaded.
    library: Option<PathBuf>,
    idle: Mutex<Vec<Resident>>,
}

impl<'a> Compiler<'a> {
    pub fn new(base: &'a Program<'a>, toolset: &Toolset) -> Result<Self> {
        let (program, source) =
            (OsString::from(&toolset.cc[0]), include_str!("../../../runtime/mutate/compiler.c"));
        let library = runtime::cached(base.harness, toolset, source, "compiler.so", || {
            let folder = base.harness.new_folder()?;
            fs::write(folder.join("compiler.c"), source).or_cannot("write to", &folder)?;
            let flags = ["-shared", "-fPIC", "compiler.c", "-o", "compiler.so"].map(OsString::from);
            base.tool(&[std::slice::from_ref(&program), &flags].concat(), &folder)
                .map(|_| folder.join("compiler.so"))
        });
        // These separate the paths in LD_PRELOAD.
        let library = tolerate(library)?.ok().filter(|file| !file.to_string_lossy().contains([' ', ':']));
        Ok(Self { base, program, library, idle: Mutex::default() })
    }

    fn start(&self) -> Option<Resident> {
        let (library, folder) = (self.library.as_ref()?, self.base.harness.new_folder().ok()?);
        let limits = Limits { time: Duration::MAX, ..Limits::default() };
        let mut task = Task::new(vec![self.program.clone()], &folder, [&folder.join("log"); 2], limits);
        task.set("LC_ALL", "C");
        task.set("LD_PRELOAD", library);
        Resident::start(self.base.lease().ok()?, &task).ok()
    }

    /// Runs a compile in a resident clang, and falls back on [`Program::tool`] if anything is amiss.
    pub fn run(&self, words: &[OsString], folder: &Path) -> Result<()> {
        let (harness, idle) = (self.base.harness, || lock(&self.idle).pop());
        if let Some(mut resident) =
            (words[0] == self.program).then(|| idle().or_else(|| self.start())).flatten()
        {
            let log = harness.new_folder()?.join("log");
            if let Ok(ending) = resident.run(words, folder, &log, harness.subject.build_time) {
                lock(&self.idle).push(resident);
                return harness.judge_tool(&words[0], ending, &fs::read(&log).unwrap_or_default());
            }
        }
        self.base.tool(words, folder).map(drop)
    }
}
