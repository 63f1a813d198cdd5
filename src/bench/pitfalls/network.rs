//! Whether runs use a network file system.

use super::warning::Pitfall;
use crate::subject::Subject;
use procfs::process::{MountInfos, Process};
use std::path::{Path, PathBuf};

/// The mount table has these names, even where `statfs` would say only FUSE.
const REMOTE: [&str; 22] = [
    "9p",
    "afs",
    "beegfs",
    "ceph",
    "ceph-fuse",
    "cifs",
    "davfs",
    "gcsfuse",
    "glusterfs",
    "gpfs",
    "juicefs",
    "lustre",
    "nfs",
    "nfs4",
    "panfs",
    "pvfs2",
    "rclone",
    "s3fs",
    "smb3",
    "sshfs",
    "virtiofs",
    "wekafs",
];

pub fn pitfall(subject: &Subject, scratch: &Path) -> Option<Pitfall> {
    decide(&Process::myself().ok()?.mountinfo().ok()?, scratch, &subject.named_inputs())
}

/// The paths are absolute and have no links.
fn decide(mounts: &MountInfos, scratch: &Path, inputs: &[PathBuf]) -> Option<Pitfall> {
    [scratch].into_iter().chain(inputs.iter().map(PathBuf::as_path)).find_map(|path| {
        let above = mounts.iter().filter(|mount| path.starts_with(&mount.mount_point));
        // Of mounts on one folder the last is on top, and `max_by_key` takes the last.
        let mount = above.max_by_key(|mount| mount.mount_point.components().count())?;
        let is_scratch = path == scratch;
        REMOTE.contains(&mount.fs_type.trim_start_matches("fuse.")).then(|| Pitfall::NetworkFileSystem {
            path: if is_scratch { &mount.mount_point } else { path }.display().to_string(),
            file_system: mount.fs_type.clone(),
            is_scratch,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use procfs::FromBufRead;

    const MOUNTS: &str = "\
        1 0 8:1 / / rw - ext4 /dev/sda1 rw\n\
        2 1 0:40 / /home rw - autofs auto.home rw\n\
        3 2 0:41 / /home rw - nfs4 filer:/home rw\n\
        4 3 0:42 / /home/ann/fast rw - tmpfs tmpfs rw\n\
        5 1 0:43 / /data rw - fuse.sshfs lab:/data rw\n";

    fn check(scratch: &str, input: &str) -> Option<(String, String)> {
        let mounts = MountInfos::from_buf_read(MOUNTS.as_bytes()).unwrap();
        match decide(&mounts, scratch.as_ref(), &[input.into()])? {
            Pitfall::NetworkFileSystem { path, file_system, .. } => Some((path, file_system)),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_scratch_folder_or_an_input_may_be_remote() {
        assert_eq!(check("/home/ann/tmp", "/etc/words"), Some(("/home".into(), "nfs4".into())));
        assert_eq!(check("/tmp", "/data/in.wav"), Some(("/data/in.wav".into(), "fuse.sshfs".into())));
    }

    #[test]
    fn a_local_mount_within_a_remote_one_is_local() {
        assert_eq!(check("/home/ann/fast/tmp", "/database/in.wav"), None);
    }
}
