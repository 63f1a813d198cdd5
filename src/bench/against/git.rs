//! Asks git about the user's repository, from within the sandbox, which keeps it from changing anything.

use crate::failure::{Failure, OrCannot, Result};
use crate::run::sandbox::{Access, Protection};
use crate::run::{Limits, Task};
use crate::subject::Harness;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Git sets these for its hooks, where they hold only in the top folder of one repository.
const FOR_HOOKS: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// A repository with a working tree.
pub struct Repository<'a> {
    harness: &'a Harness<'a>,
    /// The top folder of its working tree.
    pub top: PathBuf,
    /// Whether the environment says where it is, since no `.git` leads to it.
    is_named: bool,
}

impl<'a> Repository<'a> {
    /// The one that holds the subject.
    pub fn find(harness: &'a Harness<'a>) -> Result<Self> {
        let is_named = env::var_os("GIT_WORK_TREE").is_some_and(|tree| Path::new(&tree).is_absolute());
        let within = Self { harness, top: harness.subject.root.clone(), is_named };
        let mut top = within.ask(&["rev-parse", "--show-toplevel"], b"")?;
        top.pop();
        let top = PathBuf::from(OsString::from_vec(top));
        Ok(Self { top: top.canonicalize().or_cannot("open the folder", &top)?, ..within })
    }

    /// `None` if the user has not checked it out.
    pub fn submodule(&self, path: &Path) -> Option<Self> {
        let top = self.top.join(path);
        top.join(".git").exists().then_some(Self { harness: self.harness, top, is_named: false })
    }

    /// The full name of the commit that a revision stands for.
    pub fn commit(&self, revision: &str) -> Result<String> {
        let resolve = |name: &str| {
            let printed = self.ask(&["rev-parse", "--verify", "--end-of-options", name], b"")?;
            Ok(String::from_utf8_lossy(&printed).trim().to_owned())
        };
        // A suffix would become part of a search such as `:/fix`.
        resolve(&format!("{}^{{commit}}", resolve(revision)?))
    }

    /// Whether the user's own filters may run, which could write to the repository.
    pub fn is_protected(&self) -> bool {
        self.harness.sandbox.protection != Protection::None
    }

    pub fn ask(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        let printed = self.call(arguments, input)?;
        fs::read(&printed).or_cannot("read", &printed)
    }

    /// Gives a file with what git printed.
    pub fn call(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<PathBuf> {
        let (harness, folder) = (self.harness, self.harness.new_folder()?);
        let [stdin, stdout, stderr] = ["stdin", "stdout", "stderr"].map(|name| folder.join(name));
        fs::write(&stdin, input).or_cannot("write", &stdin)?;
        let unset = FOR_HOOKS.iter().filter(|_| !self.is_named).flat_map(|name| ["-u", name]);
        let git = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"];
        let start = ["env"].into_iter().chain(unset).chain(git).map(OsString::from);
        let words = start.chain(arguments.iter().map(Into::into)).collect();
        let limits = Limits { output: u64::MAX, ..harness.build_limits() };
        let mut task =
            Task { stdin: Some(stdin.into()), ..Task::new(words, &self.top, [&stdout, &stderr], limits) };
        task.set("LC_ALL", "C");
        if !harness.sandbox.has_overlays() {
            // A partial clone would store what it fetches.
            task.set("GIT_NO_LAZY_FETCH", "1");
        }
        let ending = harness.sandbox.lease(Access::Read(harness.sandbox.base()))?.run(&task)?.ending;
        let said = fs::read(&stderr).or_cannot("read", &stderr)?;
        harness
            .judge_tool(&"git".into(), ending, &said)
            .map_err(|failure| Failure { log: None, ..failure })?;
        Ok(stdout)
    }
}
