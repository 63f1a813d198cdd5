//! The files that a build left, which any number of runs can then start from.

use super::plan::{Cover, Plan};
use super::preparation::{Rebuild, Survey, is_compiled};
use super::workspace::Workspace;
use super::{Protection, Sandbox, Scene, copy};
use crate::failure::{OrCannot, Result};
use crate::paths::{below, normalise};
use crate::run::scratch::{Folder, Scratch};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

/// In a copy, it stands in for the temporary folder.
pub(super) const TEMPORARY: &str = "errflow-tmp";

/// A folder that is laid out like `/`. Under overlays it holds what changed, and otherwise a whole copy.
pub struct Layer {
    /// Copies of it that no run is using, if there are no overlays.
    pub(super) spare: Mutex<Vec<Workspace>>,
    pub(super) folder: Folder,
    /// What a build calls the subject's folder.
    tree: PathBuf,
    is_copy: bool,
    pub(super) created: SystemTime,
    /// The folder of the build's layer, if this one only covers some of its files.
    pub(super) beneath: Option<PathBuf>,
}

/// All have names of one length, and the same names in each run of errflow, for the cache's sake.
pub(super) fn new_folder(scratch: &Scratch, kind: &str) -> Result<Folder> {
    static COUNTS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    let number = COUNTS[usize::from(kind == "layer")].fetch_add(1, Ordering::Relaxed);
    Ok(scratch.adopt(scratch.folder(format!("{kind}-{number:07}"))?))
}

impl Layer {
    pub(super) fn empty(scratch: &Scratch, root: &Path) -> Result<Self> {
        let folder = new_folder(scratch, "layer")?;
        let created =
            folder.path.metadata().and_then(|folder| folder.modified()).or_cannot("read", &folder.path)?;
        Ok(Self {
            spare: Mutex::default(),
            folder,
            tree: root.into(),
            is_copy: false,
            created,
            beneath: None,
        })
    }

    /// The layer for a new build.
    pub fn new(sandbox: &Sandbox) -> Result<Self> {
        let mut layer = Self::empty(&sandbox.scratch, sandbox.root())?;
        if !sandbox.has_overlays() {
            copy::relocate_all(&sandbox.base.folder.path, &layer.folder.path)?;
            (layer.tree, layer.is_copy) = (below(&layer.folder.path, sandbox.root()), true);
        }
        Ok(layer)
    }

    /// A layer for runs that shows this one with some files replaced: each one's place, and its content.
    /// Only overlays can have it.
    pub fn covered(&self, sandbox: &Sandbox, files: &[[PathBuf; 2]]) -> Result<Self> {
        let cover = Self {
            beneath: Some(self.folder.path.clone()),
            ..Self::empty(&sandbox.scratch, sandbox.root())?
        };
        for [place, content] in files {
            let file = cover.make_room(place)?;
            fs::create_dir_all(file.with_file_name(""))
                .and_then(|()| fs::hard_link(content, &file).or_else(|_| fs::copy(content, &file).map(drop)))
                .or_cannot("create", &file)?;
        }
        Ok(cover)
    }

    pub(super) fn copy_of_subject(sandbox: &Sandbox, rebuild: Option<&Rebuild>) -> Result<Self> {
        let layer = Self::empty(&sandbox.scratch, sandbox.root())?;
        let tree = below(&layer.folder.path, sandbox.root());
        sandbox.scratch.folder(layer.folder.path.join(TEMPORARY))?;
        copy::subject(sandbox.root(), &tree)?;
        if let Some(mut rebuild) = rebuild.cloned() {
            rebuild.paths.extend(sandbox.roots.iter().map(|name| [name.clone(), tree.clone()]));
            Survey::of(&tree, Some(&rebuild), false)?.apply(|path| Ok(path.into()))?;
        }
        // Without protection, a build could write through them.
        if sandbox.protection != Protection::None {
            copy::link_neighbours(sandbox.root(), &tree);
        }
        Ok(Self { is_copy: true, ..layer })
    }

    /// Fills the lowest layer with what the overlays need.
    pub(super) fn furnish(&self, plan: &Plan, survey: &Survey, scene: &Scene) -> Result<()> {
        // An overlay cannot write below a folder of another owner, unless a layer has one of ours.
        for folder in plan.disposable.iter().chain(plan.covers.keys()) {
            self.make_room(folder)?;
        }
        for (place, cover) in &plan.covers {
            match cover {
                Cover::Copy => copy::subject(scene.root, &self.make_room(place)?)?,
                Cover::Hollow(names) => names.iter().for_each(|name| self.stand_in(&place.join(name))),
                _ => {}
            }
        }
        survey.apply(|path| self.make_room(path))
    }

    /// Makes something for a real file or folder to be mounted on. It may have gone meanwhile.
    fn stand_in(&self, real: &Path) {
        let place = below(&self.folder.path, real);
        let _ = match fs::read_link(real) {
            Ok(target) => symlink(target, place),
            Err(_) if real.is_dir() => fs::create_dir(place),
            Err(_) => File::create(place).map(drop),
        };
    }

    /// Makes the real folders on the way to a path, and that itself if it is one. Returns its place here.
    pub fn make_room(&self, path: &Path) -> Result<PathBuf> {
        let missing = path.ancestors().filter(|folder| folder.is_dir());
        let missing: Vec<_> =
            missing.take_while(|folder| !below(&self.folder.path, folder).exists()).collect();
        for real in missing.into_iter().rev() {
            let (folder, mode) =
                (below(&self.folder.path, real), real.metadata().map_or(0, |real| real.permissions().mode()));
            fs::create_dir(&folder)
                .and_then(|()| {
                    fs::set_permissions(&folder, fs::Permissions::from_mode(mode & 0o1777 | 0o700))
                })
                .or_cannot("create", &folder)?;
        }
        Ok(below(&self.folder.path, path))
    }

    /// What a build calls the subject's folder.
    pub fn tree(&self) -> &Path {
        &self.tree
    }

    /// The user's name for a file that a task named.
    pub fn original(&self, path: &Path) -> PathBuf {
        let path = normalise(path);
        path.strip_prefix(&self.folder.path).map_or(path.clone(), |inner| Path::new("/").join(inner))
    }

    /// The layer's own file for one in a run's copy of it.
    pub fn pristine(&self, path: &Path) -> PathBuf {
        let spare = crate::run::lock(&self.spare);
        let inner = spare.iter().find_map(|workspace| path.strip_prefix(&workspace.folder.path).ok());
        inner.map_or(path.into(), |inner| self.folder.path.join(inner))
    }

    /// Where errflow can read an object, a library or a program that the build made, if this is one.
    /// It is named as a task did, without links.
    pub fn product(&self, path: &Path) -> Option<PathBuf> {
        let is_product = |file: &PathBuf| {
            let is_new =
                |file: fs::Metadata| file.is_file() && file.modified().is_ok_and(|time| time >= self.created);
            let mut start = [0; 8];
            file.symlink_metadata().is_ok_and(is_new)
                && File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && is_compiled(&start)
        };
        [below(&self.folder.path, path), path.into()].into_iter().find(is_product)
    }

    /// Each file that it holds: its name for tasks, and where errflow can read it.
    pub fn files(&self) -> impl Iterator<Item = [PathBuf; 2]> {
        let entries = walkdir::WalkDir::new(&self.folder.path).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| {
            [if self.is_copy { entry.path().into() } else { self.original(entry.path()) }, entry.into_path()]
        })
    }
}
