//! Keeps a program that may do anything from writing outside its own folders, and from signalling others.

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};
use std::os::fd::{AsRawFd, OwnedFd};
use std::{io, path::Path};

/// `None` if the kernel has no Landlock.
fn rules(writable: &[&Path]) -> Option<OwnedFd> {
    let writing = AccessFs::from_write(ABI::V3);
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/shm"].map(Path::new);
    let ruleset = Ruleset::default().handle_access(writing).ok()?.scope(Scope::Signal).ok()?.create().ok()?;
    ruleset.add_rules(path_beneath_rules(writable.iter().chain(&devices), writing)).ok()?.into()
}

pub fn is_available() -> bool {
    rules(&[]).is_some()
}

pub struct Sandbox(Option<OwnedFd>);

impl Sandbox {
    pub fn new(writable: &[&Path]) -> Self {
        Self(rules(writable))
    }

    /// Runs in the child. Also gives it the same addresses in every run, so that a wild pointer does the
    /// same each time.
    pub(super) fn enter(&self) -> io::Result<()> {
        // SAFETY: these are system calls, on a descriptor that we own.
        unsafe {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            if let Some(rules) = &self.0 {
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                if libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0 {
                    return Err(io::Error::last_os_error());
                }
            }
        }
        Ok(())
    }
}
