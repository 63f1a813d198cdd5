//! The seccomp filter that hands some of a task's system calls to the supervisor. The only use of that
//! kernel interface.

use rustix::event::{PollFd, PollFlags, poll};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

const X86_64: u32 = 0xc000_003e;
/// Wakes the supervisor on the caller's core, which halves the cost of a call. It needs Linux 6.6.
const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const RECEIVE: libc::Ioctl = 0xc050_2100;
const SEND: libc::Ioctl = 0xc018_2101;
const ADD_DESCRIPTOR: libc::Ioctl = 0x4018_2103;

/// Which arguments of a call name a file.
#[derive(Clone, Copy)]
pub enum Naming {
    Path,
    /// A folder's descriptor, and a path from there.
    PathAt,
    Descriptor,
}

/// Whether a call on a symbolic link is about the file that it leads to.
#[derive(Clone, Copy)]
pub enum Links {
    Followed,
    Kept,
    /// The flags at this index say.
    Flagged(usize),
}

/// What a system call does that the supervisor must know of.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// With the index of its flags, if it has those of `open`.
    Reads(Naming, Option<usize>),
    /// It changes a file in a way that Landlock does not govern, or not in every kernel.
    Changes(Naming, Links),
    /// Its first argument is a process or a group.
    Signals,
}

#[rustfmt::skip]
const CALLS: &[(libc::c_long, Meaning)] = {
    use {Links::*, Meaning::*, Naming::*, libc::*};
    &[
        (SYS_open, Reads(Path, Some(1))), (SYS_openat, Reads(PathAt, Some(2))), (SYS_openat2, Reads(PathAt, None)),
        (SYS_execve, Reads(Path, None)), (SYS_execveat, Reads(PathAt, None)),
        (SYS_chmod, Changes(Path, Followed)), (SYS_fchmod, Changes(Descriptor, Followed)),
        (SYS_fchmodat, Changes(PathAt, Followed)), (SYS_fchmodat2, Changes(PathAt, Flagged(3))),
        (SYS_chown, Changes(Path, Followed)), (SYS_lchown, Changes(Path, Kept)),
        (SYS_fchown, Changes(Descriptor, Followed)), (SYS_fchownat, Changes(PathAt, Flagged(4))),
        (SYS_utime, Changes(Path, Followed)), (SYS_utimes, Changes(Path, Followed)),
        (SYS_futimesat, Changes(PathAt, Followed)), (SYS_utimensat, Changes(PathAt, Flagged(3))),
        (SYS_truncate, Changes(Path, Followed)), (SYS_setxattr, Changes(Path, Followed)),
        (SYS_lsetxattr, Changes(Path, Kept)), (SYS_fsetxattr, Changes(Descriptor, Followed)),
        (SYS_removexattr, Changes(Path, Followed)), (SYS_lremovexattr, Changes(Path, Kept)),
        (SYS_fremovexattr, Changes(Descriptor, Followed)),
        (SYS_kill, Signals), (SYS_tkill, Signals), (SYS_tgkill, Signals), (SYS_rt_sigqueueinfo, Signals),
        (SYS_rt_tgsigqueueinfo, Signals),
    ]
};

/// A system call that waits for the supervisor's word.
pub struct Call {
    pub meaning: Meaning,
    pub thread: u32,
    pub arguments: [u64; 6],
}

/// The supervisor's decision on a system call.
pub enum Answer {
    Proceed,
    Refuse(i32),
    /// The call returns this file.
    Give(OwnedFd),
}

/// Filters the calling thread and all that it starts. Only calls that read are handed over, unless
/// it `guards`.
pub fn install(guards: bool) -> io::Result<OwnedFd> {
    let calls: Vec<_> =
        CALLS.iter().filter(|(_, meaning)| guards || matches!(meaning, Meaning::Reads(..))).collect();
    let instruction = |code: u32, k: u32, jt: usize, jf: usize| libc::sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: jf as u8,
        k,
    };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let compare = |value, equal, other| instruction(libc::BPF_JMP | libc::BPF_JEQ, value, equal, other);
    let mut program = vec![load(4), compare(X86_64, 0, calls.len() + 1), load(0)];
    program.extend(
        calls.iter().enumerate().map(|(index, (number, _))| compare(*number as u32, calls.len() - index, 0)),
    );
    program.extend(
        [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF]
            .map(|verdict| instruction(libc::BPF_RET, verdict, 0, 0)),
    );
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr() };

    rustix::thread::set_no_new_privs(true)?;
    // Without SPEC_ALLOW, older kernels would slow the task down. Signals leave a call alone from Linux 5.19 on.
    let usual = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    for flags in [usual | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, usual] {
        // SAFETY: the program outlives the call, which returns a new descriptor.
        unsafe {
            let listener = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
            if listener >= 0 {
                libc::ioctl(listener as i32, SET_FLAGS, 1u64);
                return Ok(OwnedFd::from_raw_fd(listener as i32));
            }
        }
    }
    Err(io::Error::last_os_error())
}

/// Answers calls until no process has the filter any more.
pub fn answer(listener: &OwnedFd, decide: impl Fn(&Call) -> Answer) {
    loop {
        let mut waiting = [PollFd::new(listener, PollFlags::IN)];
        if poll(&mut waiting, None).is_ok() && !waiting[0].revents().contains(PollFlags::IN) {
            return;
        }
        // SAFETY: it holds only integers, and the kernel wants it zeroed.
        let mut notice = unsafe { std::mem::zeroed::<libc::seccomp_notif>() };
        // SAFETY: the request takes this structure. It fails if the caller has died.
        if unsafe { libc::ioctl(listener.as_raw_fd(), RECEIVE, &mut notice) } != 0 {
            continue;
        }
        let known = CALLS.iter().find(|(number, _)| *number == i64::from(notice.data.nr));
        let call =
            known.map(|&(_, meaning)| Call { meaning, thread: notice.pid, arguments: notice.data.args });
        let mut response = libc::seccomp_notif_resp { id: notice.id, val: 0, error: 0, flags: 0 };
        match call.as_ref().map_or(Answer::Proceed, &decide) {
            Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Refuse(error) => response.error = -error,
            Answer::Give(file) => {
                let srcfd = file.as_raw_fd() as u32;
                let gift =
                    libc::seccomp_notif_addfd { id: notice.id, flags: 0, srcfd, newfd: 0, newfd_flags: 0 };
                // SAFETY: the request takes this structure.
                match unsafe { libc::ioctl(listener.as_raw_fd(), ADD_DESCRIPTOR, &gift) } {
                    ..0 => response.error = -libc::EACCES,
                    number => response.val = number.into(),
                }
            }
        }
        // SAFETY: the request takes this structure.
        unsafe { libc::ioctl(listener.as_raw_fd(), SEND, &response) };
    }
}
