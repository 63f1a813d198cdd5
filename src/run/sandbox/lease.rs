//! The use of one supervisor for some tasks, with one view of the files.

use super::layer::{self, Layer};
use super::preparation::{is_history, is_ours, replace};
use super::worker::Worker;
use super::workspace::Workspace;
use super::{Sandbox, bubblewrap};
use crate::failure::{OrCannot, Result};
use crate::paths::below;
use crate::run::protocol::{Request, View};
use crate::run::{Finished, Task, lock};
use rustix::fs::{Mode, OFlags, ResolveFlags};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// What tasks do with a layer.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    /// What they write stays in it.
    Build(&'a Layer),
    /// They are tools that write only to the scratch folder.
    Read(&'a Layer),
    /// What they write vanishes with the lease.
    Run(&'a Layer),
}

impl<'a> Access<'a> {
    fn layer(self) -> &'a Layer {
        let (Self::Build(layer) | Self::Read(layer) | Self::Run(layer)) = self;
        layer
    }
}

/// A supervisor that one thread has borrowed, set up to show one layer.
pub struct Lease<'a> {
    sandbox: &'a Sandbox,
    access: Access<'a>,
    /// Taken only when the lease ends.
    worker: Option<Worker>,
    /// Where a run takes place if there are no overlays.
    workspace: Option<Workspace>,
}

impl Sandbox {
    pub fn lease<'a>(&'a self, access: Access<'a>) -> Result<Lease<'a>> {
        self.lease_with(access, None)
    }

    /// Prefers a supervisor in whose [`Lease::home`] there is an entry named `service`.
    pub fn lease_with<'a>(&'a self, access: Access<'a>, service: Option<&str>) -> Result<Lease<'a>> {
        let view = self.view(access);
        let idle = {
            let mut idle = lock(&self.idle);
            let merit = |worker: &Worker| {
                (service.is_some_and(|name| worker.home.join(name).exists()), worker.view == view)
            };
            (0..idle.len()).max_by_key(|&index| merit(&idle[index])).map(|index| idle.remove(index))
        };
        let home = || self.scratch.new_folder();
        let start = || Worker::start(home()?, self.launcher.clone(), self.has_overlays(), &self.setup);
        let mut worker = idle.map_or_else(start, Ok)?;
        if self.has_overlays() {
            worker.enter(view)?;
        }
        let mut lease = Lease { sandbox: self, access, worker: Some(worker), workspace: None };
        if let (Access::Run(layer), false) = (access, self.has_overlays()) {
            let spare = lock(&layer.spare).pop();
            let new = || Workspace::new(layer::new_folder(&self.scratch, "place")?, &layer.folder.path);
            lease.workspace = Some(spare.map_or_else(new, |mut used| used.restore().map(|()| used))?);
        }
        Ok(lease)
    }

    fn view(&self, access: Access) -> View {
        let [top, base] = [access.layer(), &self.base].map(|layer| OsString::from(&layer.folder.path));
        match access {
            Access::Build(_) => View { lower: vec![base], upper: Some(top) },
            _ if top == base => View { lower: vec![base], upper: None },
            _ => {
                let beneath = access.layer().beneath.iter().map(Into::into);
                View { lower: [top].into_iter().chain(beneath).chain([base]).collect(), upper: None }
            }
        }
    }
}

impl Lease<'_> {
    fn worker(&mut self) -> &mut Worker {
        self.worker.as_mut().expect("a lease has its worker until it ends")
    }

    /// A folder that lasts as long as the supervisor and its services.
    pub fn home(&mut self) -> PathBuf {
        self.worker().home.clone()
    }

    /// The folder that holds the copy in which tasks work, if they work in one.
    fn copy(&self) -> Option<&Path> {
        match (self.access, &self.workspace) {
            (_, Some(workspace)) => Some(&workspace.folder.path),
            (Access::Build(layer), _) if !self.sandbox.has_overlays() => Some(&layer.folder.path),
            _ => None,
        }
    }

    /// What tasks call the subject's folder.
    pub fn tree(&self) -> PathBuf {
        self.copy().map_or(self.access.layer().tree().into(), |copy| below(copy, self.sandbox.root()))
    }

    /// What tasks call a file that the layer's build named.
    pub fn place(&self, built: &Path) -> PathBuf {
        let inner = built.strip_prefix(&self.access.layer().folder.path).ok();
        inner.zip(self.copy()).map_or(built.into(), |(inner, copy)| copy.join(inner))
    }

    /// Gives a program in the scratch folder a path that is the same for every build and in every
    /// supervisor, since programs print it.
    pub fn stage(&mut self, name: &OsStr, program: &Path) -> Result<PathBuf> {
        let (link, path) = match self.sandbox.has_overlays() {
            true => (self.home().join(name), Path::new(bubblewrap::STAGE).join(name)),
            false => (self.tree().with_file_name(name), Path::new("..").join(name)),
        };
        if fs::read_link(&link).ok().as_deref() != Some(program) {
            let _ = fs::remove_file(&link);
            std::os::unix::fs::symlink(program, &link).or_cannot("create", &link)?;
        }
        Ok(path)
    }

    /// A path by which errflow reaches a file as tasks see it. An absolute link on the way leads outside.
    pub fn outside(&mut self, path: &Path) -> PathBuf {
        if self.sandbox.has_overlays() { below(&self.worker().window(), path) } else { path.into() }
    }

    /// The files below a folder as tasks see them, in order, without version control's and errflow's own.
    pub fn files_in(&mut self, folder: &Path) -> Vec<PathBuf> {
        let outside = self.outside(folder);
        let entries = walkdir::WalkDir::new(&outside).sort_by_file_name().into_iter();
        let entries = entries.filter_entry(|entry| !is_ours(entry) && !is_history(entry)).flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .filter_map(|entry| Some(folder.join(entry.path().strip_prefix(&outside).ok()?)))
            .collect()
    }

    /// Opens a plain file as tasks see it.
    pub fn open(&mut self, path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(if self.sandbox.has_overlays() {
            let root = File::open(self.worker().window())?;
            // The kernel asks for another try if anything is mounted or renamed meanwhile.
            let open = || rustix::fs::openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT);
            std::iter::repeat_with(open)
                .take(1000)
                .find(|result| result.as_ref().err() != Some(&rustix::io::Errno::AGAIN))
                .ok_or(io::ErrorKind::WouldBlock)??
        } else {
            rustix::fs::open(path, flags, Mode::empty())?
        });
        if file.metadata()?.is_file() { Ok(file) } else { Err(io::ErrorKind::InvalidInput.into()) }
    }

    fn request(&mut self, task: &Task) -> Request {
        let (mut task, scratch) = (task.clone(), self.sandbox.scratch.path());
        let mut variables = vec![("PWD".into(), task.folder.clone())];
        if let Some(copy) = self.copy() {
            // What names the subject's folder must lead to the copy.
            let paths: Vec<_> = self.sandbox.roots.iter().map(|name| [name.clone(), self.tree()]).collect();
            let moved = |text: &OsStr| OsString::from_vec(replace(text.as_encoded_bytes(), &paths));
            let inherited =
                std::env::vars_os().filter(|(name, value)| name != "PWD" && moved(value) != *value);
            let given = inherited
                .chain([("TMPDIR".into(), copy.join(layer::TEMPORARY).into())])
                .chain(task.variables.drain(..));
            variables.extend(given.map(|(name, value)| {
                (
                    name,
                    if Path::new(&value).starts_with(scratch) && !value.as_encoded_bytes().contains(&b':') {
                        value
                    } else {
                        moved(&value)
                    },
                )
            }));
            task.words
                .iter_mut()
                .filter(|word| !Path::new(word).starts_with(scratch))
                .for_each(|word| *word = moved(word));
        } else if let Access::Read(_) = self.access {
            variables.push(("TMPDIR".into(), self.home().into()));
        }
        task.variables.splice(..0, variables);
        log::info!("in {}: {}", task.folder.display(), crate::logging::command(&task.words));
        self.worker().is_used = true;
        Request::Run(task.into())
    }

    pub fn run(&mut self, task: &Task) -> Result<Finished> {
        let request = self.request(task);
        let mut finished: Finished = self.worker().ask(&request)?;
        log::debug!("it {} after {:.3?}", finished.ending.describe(&task.limits), finished.elapsed);
        if let Some(Workspace { folder, .. }) = &self.workspace {
            let layer = &self.access.layer().folder.path;
            for path in finished.opened.iter_mut().flatten() {
                *path = Path::new(path)
                    .strip_prefix(&folder.path)
                    .map_or(path.clone(), |inner| layer.join(inner).into());
            }
            // A program that prints its folder must print the same in every copy.
            for text in task.logs.iter().chain(task.outputs.iter().map(|[_, copy]| copy)) {
                super::copy::remove_prefix(text.as_ref(), &folder.path).or_cannot("write", text)?;
            }
        }
        if task.is_watched {
            self.sandbox.note_reading(self.access.layer(), finished.opened.as_deref());
            self.sandbox.files_read.note_consulted(&finished.consulted);
        }
        Ok(finished)
    }

    /// Starts a task without waiting for it, and gives up the supervisor that it then occupies.
    pub(super) fn give_away(mut self, task: &Task) -> Worker {
        let request = self.request(task);
        self.worker().tell(&request);
        self.worker.take().expect("a lease has its worker until it ends")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let Some(mut worker) = self.worker.take().filter(|worker| !worker.is_broken) else { return };
        // An overlay must let go of its upper folder before others take that for a lower one.
        if let (Access::Build(layer), true) = (self.access, self.sandbox.has_overlays()) {
            let _ = worker.enter(self.sandbox.view(Access::Read(layer)));
        }
        lock(&self.access.layer().spare).extend(self.workspace.take());
        lock(&self.sandbox.idle).extend(Some(worker).filter(|worker| !worker.is_broken));
    }
}
