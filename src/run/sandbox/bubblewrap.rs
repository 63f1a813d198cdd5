//! The command that starts a supervisor in namespaces of its own. The only use of bubblewrap.

use super::plan::{Cover, Plan};
use crate::failure::{Failure, Result};
use crate::run::protocol::{EMPTY_FOLDER, Mount, MountKind};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// With overlays, every supervisor's own folder also has this name, so that a program's path is the
/// same in all of them.
pub const STAGE: &str = "/dev/errflow/run";

/// Starts the names in `/dev` of accelerators and fast networks, which hold nothing of the user's.
const DEVICES: [&str; 4] = ["nvidia", "dri", "kfd", "infiniband"];

/// Whether namespaces are made as root, or within a user namespace.
#[derive(Clone, Copy, PartialEq)]
pub enum Namespaces {
    /// Root needs no user namespace, and without one can write over files of any owner.
    AsRoot,
    AsUser,
}

impl Namespaces {
    pub fn to_try() -> Vec<Self> {
        if rustix::process::geteuid().is_root() {
            vec![Self::AsRoot, Self::AsUser]
        } else {
            vec![Self::AsUser]
        }
    }
}

/// Whether errflow may mount as the machine's root does, and not just within a user namespace.
pub fn is_privileged() -> bool {
    let may_mount = rustix::thread::capabilities(None)
        .is_ok_and(|sets| sets.effective.contains(rustix::thread::CapabilitySet::SYS_ADMIN));
    let map = fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
    may_mount && map.split_whitespace().eq(["0", "0", "4294967295"])
}

fn bind(flag: &str, source: &Path, place: &Path) -> [OsString; 3] {
    [flag.into(), source.into(), place.into()]
}

pub fn launcher(namespaces: Namespaces, arguments: &[OsString]) -> Result<Vec<OsString>> {
    let program = which::which("bwrap").map_err(|_| Failure::subject("bubblewrap is not installed"))?;
    let usual = "--unshare-pid --unshare-ipc --as-pid-1 --cap-add ALL --chdir / --ro-bind / / --dev /dev --proc /proc";
    let mut words = vec![program.into_os_string()];
    words.extend((namespaces == Namespaces::AsUser).then(|| "--unshare-user".into()));
    words.extend(usual.split(' ').map(Into::into));
    for device in fs::read_dir("/dev").into_iter().flatten().flatten() {
        if DEVICES.iter().any(|start| device.file_name().to_string_lossy().starts_with(start)) {
            words.extend(bind("--dev-bind-try", &device.path(), &device.path()));
        }
    }
    Ok([&words, arguments].concat())
}

/// The end of the command, for the supervisor whose folder is `home`.
pub fn conclusion(home: Option<&Path>) -> Vec<OsString> {
    let stage = home.into_iter().flat_map(|home| bind("--bind", home, STAGE.as_ref()));
    stage.chain(["--remount-ro", "/dev", "--"].map(Into::into)).collect()
}

/// bubblewrap puts each real folder aside, from where the supervisor mounts it. Gives its arguments,
/// the supervisor's table, and where the scratch folder is put.
pub fn for_overlays(plan: &Plan) -> (Vec<OsString>, Vec<Mount>, OsString) {
    let (mut arguments, mut mounts, mut scratch) =
        (vec!["--dir".into(), EMPTY_FOLDER.into()], Vec::new(), OsString::new());
    for (index, (place, cover)) in plan.covers.iter().enumerate() {
        let aside = PathBuf::from(format!("/dev/errflow/real/{index}"));
        arguments.extend(bind(if *cover == Cover::Writable { "--bind" } else { "--ro-bind" }, place, &aside));
        let is_optional = *cover != Cover::Writable && !plan.root.starts_with(place);
        let mount = |place: &Path, source: Option<&Path>, kind| Mount {
            place: place.into(),
            source: source.map(Into::into),
            kind,
            is_optional,
        };
        mounts.push(match cover {
            Cover::Writable | Cover::ReadOnly => mount(place, Some(&aside), MountKind::Bind),
            Cover::Overlay => mount(place, Some(&aside), MountKind::Overlay),
            Cover::Copy | Cover::Hollow(_) => mount(place, None, MountKind::Overlay),
        });
        if let Cover::Hollow(names) = cover {
            let entry = |name| Mount {
                is_optional: true,
                ..mount(&place.join(name), Some(&aside.join(name)), MountKind::Bind)
            };
            mounts
                .extend(names.iter().filter(|name| !plan.covers.contains_key(&place.join(name))).map(entry));
        }
        if *place == plan.scratch {
            scratch = aside.into();
        }
    }
    mounts.sort_by(|one, other| Path::new(&one.place).cmp(other.place.as_ref()));
    arguments.extend(private_sockets(plan.covers.keys()));
    (arguments, mounts, scratch)
}

/// Where Wine and others keep their sockets.
pub fn socket_folder() -> PathBuf {
    format!("/run/user/{}", rustix::process::getuid().as_raw()).into()
}

/// The user's own sockets lead to services outside. The folder stays if it holds any of the `shown`.
fn private_sockets<'a>(mut shown: impl Iterator<Item = &'a PathBuf>) -> Vec<OsString> {
    let folder = socket_folder();
    if folder.is_dir() && !shown.any(|place| place.starts_with(&folder)) {
        vec!["--perms".into(), "0700".into(), "--tmpfs".into(), folder.into()]
    } else {
        Vec::new()
    }
}

pub fn for_copies(writable: &[PathBuf]) -> Vec<OsString> {
    let shared_memory = bind("--ro-bind-try", "/dev/shm".as_ref(), "/dev/shm".as_ref());
    shared_memory
        .into_iter()
        .chain(writable.iter().flat_map(|folder| bind("--bind", folder, folder)))
        .chain(private_sockets(writable.iter()))
        .collect()
}
