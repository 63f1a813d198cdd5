//! Where there are no namespaces, keeps tasks from writing outside their folders and from signalling others.

use crate::failure::{Failure, Result};
use ::landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};
use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, path::PathBuf};

const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// A Landlock ruleset, which a task enters as it starts.
pub struct Rules(OwnedFd);

pub fn is_available() -> bool {
    Rules::new(&[]).is_ok()
}

impl Rules {
    pub fn new(writable: &[PathBuf]) -> Result<Self> {
        let writing = AccessFs::from_write(ABI::V3);
        let places = writable.iter().cloned().chain(DEVICES.map(Into::into));
        let make = || -> Option<OwnedFd> {
            let ruleset = Ruleset::default().handle_access(writing).ok()?.scope(Scope::Signal).ok()?;
            ruleset.create().ok()?.add_rules(path_beneath_rules(places, writing)).ok()?.into()
        };
        make().map(Self).ok_or_else(|| Failure::subject("this kernel has no Landlock"))
    }

    /// Runs in the child.
    pub fn enter(&self) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: it is a system call, on a descriptor that we own.
        match unsafe { libc::syscall(libc::SYS_landlock_restrict_self, self.0.as_raw_fd(), 0) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
