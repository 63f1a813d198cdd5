//! Starts a process without copying the supervisor's address space, which the standard library does for
//! any child that is to be confined. That copy is a good part of a small mutant's run.

use crate::run::Task;
use rustix::process::{Pid, WaitOptions, waitpid};
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString, c_char, c_int, c_void};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{null, null_mut};
use std::{env, fs::File, io, mem::MaybeUninit};

const STACK_BYTES: usize = 64 << 10;

/// All that the child needs. It shares our memory, so it may neither allocate nor lock.
struct Plan<'a> {
    program: CString,
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    folder: CString,
    streams: [c_int; 3],
    confine: &'a dyn Fn() -> io::Result<()>,
    error: Option<io::Error>,
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings.iter().map(|string| string.as_ptr()).chain([null()]).collect()
}

/// Starts a task in a session of its own, where it has no terminal and ignores SIGTSTP.
///
/// # Safety
///
/// `confine` runs in the child, and may only make system calls.
pub unsafe fn spawn(
    task: &Task,
    streams: [&File; 3],
    confine: &dyn Fn() -> io::Result<()>,
) -> io::Result<Pid> {
    let mut variables: BTreeMap<OsString, OsString> = env::vars_os().collect();
    variables.extend(task.variables.iter().cloned());
    let name = &task.words[0];
    let program = match name.as_bytes().contains(&b'/') {
        true => name.into(),
        false => which::which_in(name, variables.get(OsStr::new("PATH")), ".")
            .map_err(|_| io::Error::from_raw_os_error(libc::ENOENT))?,
    };
    let arguments = task.words.iter().map(c_string).collect::<io::Result<Vec<_>>>()?;
    let variables = variables.into_iter().map(|(name, value)| c_string([name, value].join("=".as_ref())));
    let variables = variables.collect::<io::Result<Vec<_>>>()?;
    let mut plan = Plan {
        program: c_string(program)?,
        arguments: pointers(&arguments),
        variables: pointers(&variables),
        folder: c_string(&task.folder)?,
        streams: streams.map(AsRawFd::as_raw_fd),
        confine,
        error: None,
    };
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK_BYTES / size_of::<u128>());
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: this thread sleeps until the child has its own memory or has ended, so the plan and the
    // stack outlive their use. No handler of ours can run in the child, which starts with signals blocked.
    let child = unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let child =
            checked(libc::clone(child, stack.as_mut_ptr_range().end.cast(), flags, (&raw mut plan).cast()));
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), null_mut());
        child
    };
    let child = Pid::from_raw(child?).ok_or(io::ErrorKind::Other)?;
    plan.error.map_or(Ok(child), |error| {
        let _ = waitpid(Some(child), WaitOptions::empty());
        Err(error)
    })
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

extern "C" fn child(plan: *mut c_void) -> c_int {
    // SAFETY: it is the plan of `spawn`, which sleeps meanwhile.
    let plan = unsafe { &mut *plan.cast::<Plan>() };
    plan.error = become_program(plan).err();
    127
}

fn become_program(plan: &Plan) -> io::Result<c_int> {
    // SAFETY: these are system calls, on strings and lists that end in a null. Zero is a valid `sigaction`.
    unsafe {
        // Rust keeps 0, 1 and 2 open, so no stream is one of them.
        for (number, stream) in (0..).zip(plan.streams) {
            checked(libc::dup2(stream, number))?;
        }
        checked(libc::chdir(plan.folder.as_ptr()))?;
        checked(libc::setsid())?;
        (plan.confine)()?;
        let mut action = std::mem::zeroed::<libc::sigaction>();
        for signal in 1..=libc::SIGSYS {
            libc::sigaction(signal, null(), &mut action);
            // Rust ignores SIGPIPE. What errflow's own parent ignored stays so.
            if action.sa_sigaction != libc::SIG_IGN || signal == libc::SIGPIPE {
                libc::signal(signal, libc::SIG_DFL);
            }
        }
        libc::sigemptyset(&mut action.sa_mask);
        libc::pthread_sigmask(libc::SIG_SETMASK, &action.sa_mask, null_mut());
        checked(libc::execve(plan.program.as_ptr(), plan.arguments.as_ptr(), plan.variables.as_ptr()))
    }
}
