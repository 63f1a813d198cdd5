//! Notes the files that tasks read and, where there are no overlays, closes the gaps that Landlock leaves.

use super::filter::{self, Answer, Call, Links, Meaning, Naming};
use crate::paths::normalise;
use crate::run::{lock, processes};
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::{ffi::OsStrExt, fs::FileExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

pub struct Referee {
    /// The folders that tasks may change, if it is for us to see to that.
    writable: Option<Vec<PathBuf>>,
    scratch: PathBuf,
    opened: Mutex<HashSet<PathBuf>>,
}

impl Referee {
    pub fn new(writable: Option<Vec<PathBuf>>, scratch: PathBuf) -> Self {
        Self { writable, scratch, opened: Mutex::default() }
    }

    pub fn is_guarding(&self) -> bool {
        self.writable.is_some()
    }

    /// Starts a thread that answers the calls of the filter that it is sent. A thread that the filtered
    /// one started would have the filter too.
    pub fn listen(self: &Arc<Self>) -> mpsc::Sender<OwnedFd> {
        let ((sender, receiver), referee) = (mpsc::channel(), Arc::clone(self));
        std::thread::spawn(move || {
            receiver.recv().map(|listener| filter::answer(&listener, |call| referee.decide(call)))
        });
        sender
    }

    /// The files that were read since the last call, both as they were named and without links.
    pub fn take_opened(&self) -> Vec<OsString> {
        let mut files = HashSet::new();
        for path in std::mem::take(&mut *lock(&self.opened)) {
            files.extend(path.canonicalize());
            files.insert(normalise(&path));
        }
        files.into_iter().map(Into::into).collect()
    }

    fn decide(&self, call: &Call) -> Answer {
        match call.meaning {
            Meaning::Reads(naming, flags) => {
                self.open(call, naming, flags.map_or(0, |index| call.arguments[index] as i32))
            }
            Meaning::Changes(naming, links) => {
                let follows = match links {
                    Links::Followed => true,
                    Links::Kept => false,
                    Links::Flagged(index) => call.arguments[index] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0,
                };
                self.change(file_named(call, naming), follows)
            }
            Meaning::Signals if may_signal(call.arguments[0] as i32) => Answer::Proceed,
            Meaning::Signals => Answer::Refuse(libc::EPERM),
        }
    }

    fn open(&self, call: &Call, naming: Naming, flags: i32) -> Answer {
        // glibc's `tmpfile` asks for a file without a name in /tmp, whatever TMPDIR says.
        if self.is_guarding() && flags & libc::O_TMPFILE == libc::O_TMPFILE && flags & libc::O_EXCL != 0 {
            return tempfile::tempfile_in(&self.scratch)
                .map_or(Answer::Proceed, |file| Answer::Give(file.into()));
        }
        let not_for_content = libc::O_WRONLY | libc::O_TRUNC | libc::O_DIRECTORY | libc::O_PATH;
        if flags & not_for_content == 0
            && let Some(path) = file_named(call, naming)
            && !lock(&self.opened).contains(&path)
            && path.is_file()
        {
            lock(&self.opened).insert(path);
        }
        Answer::Proceed
    }

    fn change(&self, file: Option<PathBuf>, follows_links: bool) -> Answer {
        // What does not exist, or is a pipe or a socket, is for the kernel to judge.
        let Some(file) = file.filter(|file| file.symlink_metadata().is_ok()) else { return Answer::Proceed };
        let is_writable =
            |real: PathBuf| self.writable.iter().flatten().any(|folder| real.starts_with(folder));
        let is_about_link = file.is_symlink() && !(follows_links && file.exists());
        let real = if is_about_link { file.with_file_name("") } else { file }.canonicalize();
        if real.is_ok_and(is_writable) { Answer::Proceed } else { Answer::Refuse(libc::EROFS) }
    }
}

/// Zero is the caller's group, and a negative number another group.
fn may_signal(target: i32) -> bool {
    let supervisor = std::process::id() as i32;
    match target {
        0 => true,
        1.. => processes::is_below(target, supervisor).unwrap_or(true),
        _ if rustix::process::Pid::from_raw(target.saturating_neg()).is_some_and(|group| {
            target != -1 && rustix::process::test_kill_process_group(group).is_err()
        }) =>
        {
            true
        }
        _ => processes::descendants(supervisor, |_| false).iter().any(|process| -process.pgrp == target),
    }
}

/// Absolute.
fn file_named(call: &Call, naming: Naming) -> Option<PathBuf> {
    let process = PathBuf::from(format!("/proc/{}", call.thread));
    let (folder, address) = match naming {
        Naming::Path => (libc::AT_FDCWD, call.arguments[0]),
        Naming::PathAt => (call.arguments[0] as i32, call.arguments[1]),
        Naming::Descriptor => (call.arguments[0] as i32, 0),
    };
    let mut bytes = [0; libc::PATH_MAX as usize];
    if address != 0 {
        File::open(process.join("mem")).ok()?.read_at(&mut bytes, address).ok()?;
    }
    let name = Path::new(OsStr::from_bytes(bytes.split(|&byte| byte == 0).next()?));
    if name.is_absolute() {
        return Some(name.strip_prefix("/proc/self").map_or(name.into(), |rest| process.join(rest)));
    }
    let start = fs::read_link(process.join(if folder == libc::AT_FDCWD {
        "cwd".into()
    } else {
        format!("fd/{folder}")
    }))
    .ok()?;
    start.is_absolute().then(|| if name.as_os_str().is_empty() { start } else { start.join(name) })
}
