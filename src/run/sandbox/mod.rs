//! Where builds and runs take place, so that they change nothing of the user's.
//!
//! With namespaces, the subject's folder stands at its own path under an overlay, and so do the home
//! and temporary folders; all else is read-only. Where overlays cannot be had, tasks work in a copy of
//! the folder, and namespaces or Landlock deny all other writes.

mod bubblewrap;
mod copy;
mod layer;
mod lease;
mod packing;
mod plan;
mod preparation;
mod reading;
mod resident;
mod worker;
mod workspace;

pub use layer::Layer;
pub use lease::{Access, Lease};
pub use packing::PackedLayer;
pub use plan::Scene;
pub use preparation::{Rebuild, is_compiled, is_history, is_ours};
pub use reading::FilesRead;
pub use resident::Resident;

use super::protocol::Setup;
use super::scratch::Scratch;
use super::{lock, supervisor};
use crate::failure::{Failure, Kind, OrCannot, Result};
use bubblewrap::Namespaces;
use plan::Plan;
use preparation::Survey;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use worker::Worker;

/// What keeps tasks in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protection {
    Overlays,
    /// A copy, in namespaces in which all else is read-only.
    Namespaces,
    /// A copy, under Landlock.
    Landlock,
    /// A copy, and nothing else.
    None,
}

/// The confinement of all builds and runs of one analysis, with its idle supervisors.
pub struct Sandbox {
    /// The first field, since supervisors must end before their folders go.
    idle: Mutex<Vec<Worker>>,
    pub protection: Protection,
    /// Why the protection is not that of overlays.
    shortfall: Option<String>,
    /// The command that a supervisor's own is appended to.
    launcher: Vec<OsString>,
    setup: Setup,
    /// The subject's folder before any build.
    base: Layer,
    /// The subject's folder, and the name by which the user's shell knows it if that is another.
    roots: Vec<PathBuf>,
    /// The user's files that watched tasks have read.
    pub files_read: FilesRead,
    pub scratch: Scratch,
}

impl Sandbox {
    /// Takes the best protection that this machine offers.
    pub fn open(scratch: Scratch, scene: &Scene) -> Result<Self> {
        let mut sandbox = Self::unconfined(scratch, scene.root)?;
        let obstacle = match sandbox.use_overlays(scene) {
            Ok(()) => return Ok(sandbox),
            Err(failure) if failure.kind == Kind::Interrupted => return Err(failure),
            Err(failure) => failure.message,
        };
        log::debug!("no overlays: {obstacle}");
        sandbox.use_copies(scene)?;
        if sandbox.protection == Protection::None && !scene.may_lack_protection {
            return Err(Failure::subject(format!(
                "nothing here can keep a build out of your files: the kernel has no Landlock, and {obstacle}"
            ))
            .help("install bubblewrap and allow user namespaces, or pass --no-sandbox to go on without protection"));
        }
        sandbox.base = Layer::copy_of_subject(&sandbox, scene.rebuild.as_ref())?;
        sandbox.shortfall = Some(obstacle);
        Ok(sandbox)
    }

    /// For the user's own commands outside any analysis. It only holds them to their limits.
    pub fn unconfined(scratch: Scratch, root: &Path) -> Result<Self> {
        let setup = Setup {
            mounts: Vec::new(),
            scratch: [scratch.path().into(), scratch.path().into()],
            is_privileged: bubblewrap::is_privileged(),
            writable: None,
            uses_landlock: false,
        };
        let shell_name = std::env::var_os("PWD").map(PathBuf::from).and_then(|current| {
            let above = current.canonicalize().ok()?;
            Some(crate::paths::normalise(&current.join(crate::paths::relative(root, &above))))
        });
        let shell_name =
            shell_name.filter(|name| name != root && name.canonicalize().is_ok_and(|real| real == root));
        Ok(Self {
            idle: Mutex::default(),
            protection: Protection::None,
            shortfall: None,
            launcher: Vec::new(),
            setup,
            base: Layer::empty(&scratch, root)?,
            roots: [root.into()].into_iter().chain(shell_name).collect(),
            files_read: FilesRead::default(),
            scratch,
        })
    }

    fn use_overlays(&mut self, scene: &Scene) -> Result<()> {
        let is_privileged = self.setup.is_privileged;
        if !is_privileged {
            // Without these, an overlay cannot remove a folder of the user's.
            rustix::fs::setxattr(self.scratch.path(), "user.errflow", b"", rustix::fs::XattrFlags::empty())
                .or_cannot("set an attribute of", self.scratch.path())?;
        }
        let survey = Survey::of(scene.root, scene.rebuild.as_ref(), !is_privileged)?;
        let plan = Plan::for_this_machine(scene, self.scratch.path(), &survey.linked_folders)?;
        let (arguments, mounts, scratch) = bubblewrap::for_overlays(&plan);
        self.base.furnish(&plan, &survey, scene)?;
        (self.setup.mounts, self.setup.scratch[1]) = (mounts, scratch);
        self.protection = Protection::Overlays;
        self.start_namespaces(&arguments)
    }

    fn use_copies(&mut self, scene: &Scene) -> Result<()> {
        let shared_memory = Some(PathBuf::from("/dev/shm")).filter(|folder| !scene.root.starts_with(folder));
        let writable =
            [self.scratch.path().into()].into_iter().chain(scene.writable.clone()).chain(shared_memory);
        let writable: Vec<_> = writable.filter(|folder| folder.is_dir()).collect();
        self.setup.mounts.clear();
        self.setup.writable = Some(writable.iter().map(Into::into).collect());
        self.protection = Protection::Namespaces;
        if self.start_namespaces(&bubblewrap::for_copies(&writable)).is_err() {
            self.launcher.clear();
            // Wine cannot be told to keep its sockets elsewhere.
            let sockets = bubblewrap::socket_folder().join("wine");
            if which::which("wine").is_ok() && (sockets.is_dir() || std::fs::create_dir(&sockets).is_ok()) {
                self.setup.writable.get_or_insert_default().push(sockets.into());
            }
            self.setup.uses_landlock = supervisor::has_landlock();
            self.protection = if self.setup.uses_landlock { Protection::Landlock } else { Protection::None };
            self.setup.writable.take_if(|_| self.protection == Protection::None);
        }
        super::interrupt::check()
    }

    /// Leaves a supervisor idle, which shows that it all works.
    fn start_namespaces(&mut self, arguments: &[OsString]) -> Result<()> {
        let mut result = Ok(());
        for namespaces in Namespaces::to_try() {
            self.launcher = bubblewrap::launcher(namespaces, arguments)?;
            result = self.lease(Access::Read(&self.base)).map(drop);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    /// The subject's folder before any build.
    pub fn base(&self) -> &Layer {
        &self.base
    }

    pub fn root(&self) -> &Path {
        &self.roots[0]
    }

    pub fn has_overlays(&self) -> bool {
        self.protection == Protection::Overlays
    }

    /// As the rest of a sentence.
    pub fn describe(&self) -> String {
        let kind = match self.protection {
            Protection::Overlays => "overlays in namespaces",
            Protection::Namespaces => "a copy in namespaces",
            Protection::Landlock => "a copy under Landlock",
            Protection::None => "a copy without protection",
        };
        self.shortfall
            .iter()
            .fold(kind.into(), |kind, obstacle| format!("{kind}, since overlays failed: {obstacle}"))
    }

    /// What to say of a task that failed, since the sandbox may be the cause. `words` are its last.
    pub fn hint(&self, words: &str) -> Option<&'static str> {
        let is_denied = words.contains("Read-only file system")
            // An overlay cannot copy a file whose owner the namespace does not know.
            || words.contains("Value too large for defined data type")
            || self.protection == Protection::Landlock && words.contains("Permission denied");
        (is_denied && self.protection != Protection::None).then_some(
            "the sandbox keeps builds and runs from changing other folders; --writable DIR allows one",
        )
    }
}

impl Drop for Sandbox {
    /// They all start to end before any is waited for.
    fn drop(&mut self) {
        lock(&self.idle).iter().for_each(Worker::hang_up);
        if self.scratch.is_kept() {
            log::warn!("the scratch files are in {}", self.scratch.path().display());
        }
    }
}
