//! Lays overlays over the user's folders, and replaces those that a task has written to.
//!
//! bubblewrap makes the namespaces, but the overlays are our own. They change between tasks, and only a
//! `volatile` one can be taken down without flushing its whole disk.

use crate::failure::{OrCannot, Result};
use crate::paths::below;
use crate::run::protocol::{EMPTY_FOLDER, Mount, MountKind, Setup, View};
use crate::run::scratch;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{self, MountFlags, UnmountFlags};
use std::collections::HashSet;
use std::ffi::{CString, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders that an overlay is made of, besides the real one.
#[derive(Clone, Default, PartialEq)]
struct Stack {
    lower: Vec<PathBuf>,
    upper: Option<PathBuf>,
}

/// A mount that is in place.
struct Mounted {
    stack: Stack,
    /// Holds an overlay's `work` folder and, if its writes are to vanish, its `upper` one.
    folder: Option<PathBuf>,
}

/// The overlays that a supervisor has mounted.
pub struct Mounts {
    table: Vec<(Mount, Option<Mounted>)>,
    /// The scratch folder as errflow names it, and where no overlay hides it.
    scratch: [PathBuf; 2],
    /// This supervisor's own folder.
    home: PathBuf,
    options: &'static str,
    count: usize,
}

fn has_entries(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some())
}

fn overlay(place: &Path, lower: &[&Path], writing: Option<[&Path; 2]>, options: &str) -> io::Result<()> {
    // Descriptors need none of the escapes that paths would.
    let mut descriptors: Vec<OwnedFd> = Vec::new();
    let mut name = |folder: &&Path| -> io::Result<String> {
        descriptors.push(rustix::fs::open(*folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
        Ok(format!("/proc/self/fd/{}", descriptors[descriptors.len() - 1].as_raw_fd()))
    };
    let mut text = format!(
        "lowerdir={},{options}",
        lower.iter().map(&mut name).collect::<io::Result<Vec<_>>>()?.join(":")
    );
    if let Some([upper, work]) = &writing {
        text += &format!(",upperdir={},workdir={},volatile", name(upper)?, name(work)?);
    }
    Ok(mount::mount("overlay", place, "overlay", MountFlags::empty(), Some(&*CString::new(text)?))?)
}

impl Mounts {
    pub fn new(setup: &Setup, home: PathBuf) -> Result<Self> {
        let options = if setup.is_privileged {
            "index=off,metacopy=off,redirect_dir=on"
        } else {
            "index=off,userxattr"
        };
        let table = setup.mounts.iter().map(|entry| (entry.clone(), None)).collect();
        let mounts = Self { table, scratch: setup.scratch.clone().map(Into::into), home, options, count: 0 };
        if !setup.mounts.is_empty() {
            // SAFETY: this changes no table of descriptors. bubblewrap's namespace may not be ours to change.
            unsafe { rustix::thread::unshare_unsafe(rustix::thread::UnshareFlags::NEWNS) }
                .or_cannot("make", "a mount namespace")?;
        }
        // One layer may not lie within another, as the scratch folder's do within /tmp. An overlay of
        // /tmp by itself is another file system, in which they do not.
        let overlays = setup.mounts.iter().filter(|entry| entry.kind == MountKind::Overlay);
        for entry in overlays.filter(|entry| mounts.scratch[0].starts_with(&entry.place)) {
            if let Some(source) = entry.source.as_ref().map(Path::new) {
                overlay(source, &[source, EMPTY_FOLDER.as_ref()], None, options)
                    .or_cannot("lay an overlay on", &entry.place)?;
            }
        }
        Ok(mounts)
    }

    fn unhidden(&self, path: &Path) -> PathBuf {
        self.scratch[1].join(path.strip_prefix(&self.scratch[0]).unwrap_or(path))
    }

    fn stack(&self, entry: &Mount, view: &View) -> Stack {
        let part = |layer| below(&self.unhidden(Path::new(layer)), entry.place.as_ref());
        let Some((base, others)) = view.lower.split_last().filter(|_| entry.kind == MountKind::Overlay)
        else {
            return Stack::default();
        };
        let lower =
            others.iter().map(part).filter(|folder| has_entries(folder)).chain([part(base)]).collect();
        Stack { lower, upper: view.upper.as_ref().map(part) }
    }

    /// Most tasks write nothing or to one folder, so only the overlays that differ are replaced.
    pub fn enter(&mut self, view: &View) -> Result<()> {
        let stacks: Vec<_> = self.table.iter().map(|(entry, _)| self.stack(entry, view)).collect();
        let is_outdated = |((_, mounted), stack): &(&(Mount, Option<Mounted>), &Stack)| {
            mounted.as_ref().is_none_or(|mounted| {
                mounted.stack != **stack
                    || mounted.folder.iter().any(|folder| has_entries(&folder.join("upper")))
            })
        };
        let outdated: Vec<_> = self
            .table
            .iter()
            .zip(&stacks)
            .filter(is_outdated)
            .map(|((entry, _), _)| entry.place.clone())
            .collect();
        let is_affected = |&index: &usize| {
            outdated.iter().any(|place| Path::new(&self.table[index].0.place).starts_with(place))
        };
        let affected: Vec<_> = (0..self.table.len()).filter(is_affected).collect();
        for &index in &affected {
            let (entry, mounted) = &mut self.table[index];
            let is_topmost = !outdated
                .iter()
                .any(|place| *place != entry.place && Path::new(&entry.place).starts_with(place));
            let Some(mounted) = mounted.take() else { continue };
            if is_topmost {
                // This takes along all that is mounted within it.
                let _ = mount::unmount(&entry.place, UnmountFlags::DETACH);
            }
            mounted.folder.iter().for_each(|folder| scratch::remove(folder));
        }
        for index in affected {
            let entry = self.table[index].0.clone();
            let folder = match self.mount(&entry, &stacks[index]) {
                Err(_) if entry.is_optional => {
                    entry
                        .source
                        .iter()
                        .for_each(|source| _ = mount::mount_bind_recursive(source, &entry.place));
                    None
                }
                other => other.or_cannot("mount", &entry.place)?,
            };
            self.table[index].1 = Some(Mounted { stack: stacks[index].clone(), folder });
        }
        Ok(())
    }

    /// The files that tasks have changed or removed since the view was entered, if their writes are to vanish.
    pub fn written(&self) -> Option<Vec<OsString>> {
        let mut files = Vec::new();
        for (entry, mounted) in &self.table {
            let Some(Mounted { folder: Some(folder), .. }) = mounted else { continue };
            let upper = folder.join("upper");
            let found =
                walkdir::WalkDir::new(&upper).into_iter().flatten().filter(|file| !file.file_type().is_dir());
            let name = |file: walkdir::DirEntry| {
                Some(Path::new(&entry.place).join(file.path().strip_prefix(&upper).ok()?))
            };
            files.extend(found.filter_map(name).map(Into::into));
        }
        (!self.table.is_empty()).then_some(files)
    }

    /// Tells the files that only show through an overlay, and so were changed from outside if at all.
    pub fn shows_through(&self) -> impl Fn(&Path) -> bool {
        let written: HashSet<_> = self.written().into_iter().flatten().map(PathBuf::from).collect();
        move |file| {
            // The table is sorted, so the last that holds a file is the nearest.
            let nearest = self.table.iter().rfind(|(entry, _)| file.starts_with(&entry.place));
            let is_disposable = |mounted: &Mounted| mounted.folder.is_some() && mounted.stack.upper.is_none();
            nearest.is_some_and(|(_, mounted)| mounted.as_ref().is_some_and(is_disposable))
                && !written.contains(file)
        }
    }

    /// Returns the folder that an overlay needs while it is mounted.
    fn mount(&mut self, entry: &Mount, stack: &Stack) -> io::Result<Option<PathBuf>> {
        let source = entry.source.as_ref().map(Path::new);
        if let (MountKind::Bind, Some(source)) = (entry.kind, source) {
            return Ok(mount::mount_bind_recursive(source, &entry.place).map(|()| None)?);
        }
        self.count += 1;
        let folder = self.unhidden(&self.home).join(format!("overlay-{}", self.count));
        let (upper, work) = (stack.upper.clone().unwrap_or(folder.join("upper")), folder.join("work"));
        [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
        let lower: Vec<_> = stack.lower.iter().map(PathBuf::as_path).chain(source).collect();
        // The overlay's own root has the mode of the upper folder.
        fs::set_permissions(&upper, lower[0].metadata()?.permissions())?;
        overlay(entry.place.as_ref(), &lower, Some([&upper, &work]), self.options).map(|()| Some(folder))
    }
}
