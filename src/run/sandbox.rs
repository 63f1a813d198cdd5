//! Keeps a program that may do anything from writing outside its own folders, and from signalling others.

use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::{io, path::Path, process::Command};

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

/// Also gives it the same addresses in every run, so that a wild pointer does the same each time.
pub fn confine(command: &mut Command, writable: &[&Path]) {
    let rules = rules(writable);
    // SAFETY: the closure only makes system calls, on a descriptor that it owns.
    unsafe {
        command.pre_exec(move || {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            if let Some(rules) = &rules {
                libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                if libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) != 0 {
                    return Err(io::Error::last_os_error());
                }
            }
            Ok(())
        })
    };
}
