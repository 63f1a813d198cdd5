//! Which folders get an overlay, and which are shown as they are.

use super::Rebuild;
use crate::failure::{Failure, Result};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What a sandbox is for. All paths are absolute and have no links.
pub struct Scene<'a> {
    /// The subject's folder.
    pub root: &'a Path,
    /// Real folders that tasks may change, besides the scratch folder.
    pub writable: Vec<PathBuf>,
    /// Folders that errflow changes while tasks read them, which an overlay would not show.
    pub live: Vec<PathBuf>,
    /// For a subject with a build of its own.
    pub rebuild: Option<Rebuild>,
    /// Whether to go on where the kernel offers no protection.
    pub may_lack_protection: bool,
}

/// What a folder is in the sandbox. An overlay cannot show a folder that has mounts within it.
#[derive(Clone, Debug, PartialEq)]
pub enum Cover {
    Overlay,
    /// An overlay on a copy, for a subject's folder with mounts within it.
    Copy,
    /// An overlay on nothing, in which these entries of the real folder are shown read-only.
    Hollow(Vec<OsString>),
    Writable,
    ReadOnly,
}

/// The mounts of a sandbox with overlays.
pub struct Plan {
    pub root: PathBuf,
    pub scratch: PathBuf,
    pub covers: BTreeMap<PathBuf, Cover>,
    /// The folders in which tasks can write and leave no trace.
    pub disposable: Vec<PathBuf>,
}

impl Plan {
    /// `linked` are the folders that the subject's links lead to.
    pub fn for_this_machine(scene: &Scene, scratch: &Path, linked: &[PathBuf]) -> Result<Self> {
        let mounts = procfs::process::Process::myself().and_then(|process| process.mountinfo());
        let mounts = mounts.map_err(|error| Failure::subject(format!("cannot list the mounts: {error}")))?;
        let mounts: Vec<_> = mounts.into_iter().map(|mount| mount.mount_point).collect();
        let named =
            ["HOME", "TMPDIR", "XDG_CACHE_HOME"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let usual = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into_iter().chain(named);
        let others = usual.filter_map(|folder| folder.canonicalize().ok()).filter(|folder| folder.is_dir());
        let entries = |folder: &Path| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
        };
        Ok(Self::new(scene, scratch, others.chain(linked.iter().cloned()).collect(), &mounts, entries))
    }

    fn new(
        scene: &Scene,
        scratch: &Path,
        mut others: Vec<PathBuf>,
        mounts: &[PathBuf],
        entries: impl Fn(&Path) -> Vec<OsString>,
    ) -> Self {
        let mut plan = Self {
            root: scene.root.into(),
            scratch: scratch.into(),
            covers: BTreeMap::new(),
            disposable: Vec::new(),
        };
        let writable = scene.writable.iter().map(PathBuf::as_path).chain([scratch]);
        plan.covers.extend(writable.map(|folder| (folder.into(), Cover::Writable)));
        for folder in &scene.live {
            if plan.cover_of(folder).is_none() && !scene.root.starts_with(folder) {
                plan.covers.insert(folder.clone(), Cover::ReadOnly);
            }
        }
        let has_mounts =
            |folder: &Path| mounts.iter().any(|mount| mount != folder && mount.starts_with(folder));
        // The higher the overlay, the more of `..` is under it.
        let fits = |folder: &&Path| {
            folder.parent().is_some() && !has_mounts(folder) && !plan.covers.contains_key(*folder)
        };
        let highest = scene.root.ancestors().take_while(fits).last();
        if scene.root.parent().is_some() {
            let cover = if has_mounts(scene.root) { Cover::Copy } else { Cover::Overlay };
            plan.covers.insert(highest.unwrap_or(scene.root).into(), cover);
            plan.disposable.push(scene.root.into());
        }
        others.sort();
        for folder in others.into_iter().filter(|folder| folder.parent().is_some()) {
            match plan.cover_of(&folder) {
                Some(Cover::Writable | Cover::ReadOnly) => continue,
                Some(Cover::Overlay | Cover::Copy) => {}
                _ if has_mounts(&folder) => {
                    _ = plan.covers.insert(folder.clone(), Cover::Hollow(entries(&folder)))
                }
                _ => _ = plan.covers.insert(folder.clone(), Cover::Overlay),
            }
            plan.disposable.push(folder);
        }
        plan
    }

    /// That of the nearest folder above it, or its own.
    fn cover_of(&self, path: &Path) -> Option<&Cover> {
        path.ancestors().find_map(|folder| self.covers.get(folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(root: &str, writable: &[&str], mounts: &[&str]) -> String {
        let paths = |names: &[&str]| names.iter().map(PathBuf::from).collect::<Vec<_>>();
        let scene = Scene {
            root: root.as_ref(),
            writable: paths(writable),
            live: Vec::new(),
            rebuild: None,
            may_lack_protection: false,
        };
        let plan =
            Plan::new(&scene, "/tmp/s".as_ref(), paths(&["/tmp", "/home/ann"]), &paths(mounts), |_| {
                vec!["x".into()]
            });
        plan.covers
            .iter()
            .map(|(place, cover)| format!("{} {cover:?}", place.display()))
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn one_overlay_takes_the_subject_and_all_above_it() {
        assert_eq!(
            covers("/home/ann/p", &[], &["/", "/home"]),
            "/home Overlay, /tmp Overlay, /tmp/s Writable"
        );
    }

    #[test]
    fn an_overlay_stops_below_a_folder_with_mounts() {
        assert_eq!(
            covers("/home/ann/src/p", &[], &["/", "/home/ann/remote"]),
            r#"/home/ann Hollow(["x"]), /home/ann/src Overlay, /tmp Overlay, /tmp/s Writable"#
        );
        assert!(covers("/p", &[], &["/", "/p/data"]).contains("/p Copy"));
    }

    #[test]
    fn the_subject_is_never_writable() {
        assert_eq!(
            covers("/home/ann/p", &["/home"], &["/"]),
            "/home Writable, /home/ann Overlay, /tmp Overlay, /tmp/s Writable"
        );
        assert!(covers("/p", &["/p"], &["/"]).contains("/p Overlay"));
    }
}
