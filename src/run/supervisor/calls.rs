//! Notes the files that tasks read and, where there are no overlays, closes the gaps that Landlock leaves.

use super::filter::{self, Answer, Call, Links, Meaning, Naming};
use crate::paths::normalise;
use crate::run::{UNIT_VARIABLE, lock, processes};
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

/// The part of a supervisor that decides on the system calls of its tasks.
pub struct Referee {
    /// The folders that tasks may change, if it is for us to see to that.
    writable: Option<Vec<PathBuf>>,
    scratch: PathBuf,
    opened: Mutex<HashSet<PathBuf>>,
    consulted: Mutex<HashSet<PathBuf>>,
    /// The real path of each installed file that was asked for. Every compiler asks for the same.
    installed: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

impl Referee {
    pub fn new(writable: Option<Vec<PathBuf>>, scratch: PathBuf) -> Self {
        let (opened, consulted, installed) = Default::default();
        Self { writable, scratch, opened, consulted, installed }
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
        self.take(&self.opened)
    }

    /// The same for those that were read for more than to compile a unit.
    pub fn take_consulted(&self) -> Vec<OsString> {
        self.take(&self.consulted)
    }

    fn take(&self, list: &Mutex<HashSet<PathBuf>>) -> Vec<OsString> {
        let mut files = HashSet::new();
        for path in std::mem::take(&mut *lock(list)) {
            files.extend(self.remembered(&path).unwrap_or_else(|| real_file(&path)));
            files.insert(normalise(&path));
        }
        files.into_iter().map(Into::into).collect()
    }

    /// What [`real_file`] gave for a path that cannot change. `None` for any other path.
    fn remembered(&self, path: &Path) -> Option<Option<PathBuf>> {
        is_installed(path)
            .then(|| lock(&self.installed).entry(path.into()).or_insert_with(|| real_file(path)).clone())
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
            && !lock(&self.consulted).contains(&path)
            && self.remembered(&path).map_or_else(|| path.is_file(), |real| real.is_some())
        {
            if !is_installed(&path) && !compiles_unit(call.thread) {
                lock(&self.consulted).insert(path.clone());
            }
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

/// Whether a thread is a shim's, or that of a compiler which a shim has started for a unit.
fn compiles_unit(thread: u32) -> bool {
    // Mounts give one program several paths and inodes.
    let program = |process: &str| {
        let file = fs::metadata(format!("/proc/{process}/exe")).ok()?;
        Some((file.len(), file.modified().ok()?))
    };
    let is_marked = |variables: Vec<u8>| {
        variables.split(|&byte| byte == 0).any(|variable| variable.starts_with(UNIT_VARIABLE.as_bytes()))
    };
    program(&thread.to_string()).is_some_and(|theirs| program("self") == Some(theirs))
        || fs::read(format!("/proc/{thread}/environ")).is_ok_and(is_marked)
}

/// The path without links, if it is that of a file.
fn real_file(path: &Path) -> Option<PathBuf> {
    path.is_file().then(|| path.canonicalize().ok()).flatten()
}

/// Whether no task can change the file, since it is among the machine's programs, libraries or headers.
fn is_installed(path: &Path) -> bool {
    ["/usr/bin/", "/usr/lib/", "/usr/include/", "/lib/"]
        .iter()
        .any(|start| path.as_os_str().as_bytes().starts_with(start.as_bytes()))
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

/// A string in another process's memory. It is read in pieces that never cross the end of a page.
fn read_text(thread: u32, mut address: usize) -> Option<Vec<u8>> {
    let (mut text, mut piece) = (Vec::new(), [0u8; 256]);
    while text.len() < libc::PATH_MAX as usize {
        let iov_len = piece.len() - address % piece.len();
        let [here, there] =
            [piece.as_mut_ptr(), address as _].map(|base| libc::iovec { iov_base: base.cast(), iov_len });
        // SAFETY: the kernel writes at most `iov_len` bytes to `piece`, which has that many.
        if unsafe { libc::process_vm_readv(thread as _, &here, 1, &there, 1, 0) } != iov_len as isize {
            return None;
        }
        let end = memchr::memchr(0, &piece[..iov_len]);
        text.extend(&piece[..end.unwrap_or(iov_len)]);
        if end.is_some() {
            return Some(text);
        }
        address += iov_len;
    }
    None
}

/// The absolute path of the file that a call is about.
fn file_named(call: &Call, naming: Naming) -> Option<PathBuf> {
    let process = PathBuf::from(format!("/proc/{}", call.thread));
    let (folder, address) = match naming {
        Naming::Path => (libc::AT_FDCWD, call.arguments[0]),
        Naming::PathAt => (call.arguments[0] as i32, call.arguments[1]),
        Naming::Descriptor => (call.arguments[0] as i32, 0),
    };
    let bytes = if address == 0 { Vec::new() } else { read_text(call.thread, address as usize)? };
    let name = Path::new(OsStr::from_bytes(&bytes));
    if name.is_absolute() {
        return Some(name.strip_prefix("/proc/self").map_or(name.into(), |rest| process.join(rest)));
    }
    let link = if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
    let start = fs::read_link(process.join(link)).ok()?;
    start.is_absolute().then(|| if name.as_os_str().is_empty() { start } else { start.join(name) })
}
