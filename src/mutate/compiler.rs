//! Runs clang for the many small compiles of a campaign, without loading it for each.

use crate::failure::{OrCannot, Result};
use crate::run::{lock, resident::Resident};
use crate::subject::Workshop;
use crate::toolchain::{Toolset, shims};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub struct Compiler<'a> {
    workshop: &'a Workshop<'a>,
    program: OsString,
    /// `None` if it cannot be built or preloaded.
    library: Option<PathBuf>,
    idle: Mutex<Vec<Resident>>,
}

impl<'a> Compiler<'a> {
    pub fn new(workshop: &'a Workshop<'a>, toolset: &Toolset) -> Result<Self> {
        let (folder, program) = (workshop.new_folder()?, OsString::from(&toolset.cc[0]));
        let source = include_str!("../../runtime/mutate/compiler.c");
        fs::write(folder.join("compiler.c"), source).or_cannot("write to", &folder)?;
        let flags = ["-shared", "-fPIC", "compiler.c", "-o", "compiler.so"].map(OsString::from);
        let is_built =
            workshop.tool(&[std::slice::from_ref(&program), &flags].concat(), &folder, &[]).is_ok();
        // These separate the paths in LD_PRELOAD.
        let is_usable = is_built && !folder.to_string_lossy().contains([' ', ':']);
        Ok(Self {
            workshop,
            program,
            library: is_usable.then(|| folder.join("compiler.so")),
            idle: Mutex::default(),
        })
    }

    fn resident(&self) -> Option<Resident> {
        let start = || {
            let mut command = shims::bypass(&self.program);
            command.env("LC_ALL", "C").env("TMPDIR", self.workshop.new_folder().ok()?);
            Resident::start(command, self.library.as_ref()?).ok()
        };
        let idle = lock(&self.idle).pop();
        idle.or_else(start)
    }

    /// As [`Workshop::tool`], which also takes over if anything is amiss.
    pub fn run(&self, words: &[OsString], folder: &Path) -> Result<()> {
        if let Some(mut resident) = self.resident().filter(|_| words[0] == self.program) {
            let log = self.workshop.new_folder()?.join("log");
            if let Ok(ending) = resident.run(words, folder, &log, self.workshop.subject.build_time) {
                lock(&self.idle).push(resident);
                return self.workshop.judge_tool(&words[0], ending, &fs::read(&log).unwrap_or_default());
            }
        }
        self.workshop.tool(words, folder, &[]).map(drop)
    }
}
