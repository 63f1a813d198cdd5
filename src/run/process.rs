//! One process, with all that it starts, from its beginning to its end.

use super::sandbox::Sandbox;
use super::spawn::spawn;
use super::usage::{Meter, Usage};
use super::{Ending, Limits, interrupt};
use crate::failure::{FULL_DISK_HELP, Failure, OrCannot, Result};
use rustix::process::{self as sys, Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, WaitOptions};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{ffi::OsStr, fs::File, io, path::Path, process::Command, thread};

const TICK: Duration = Duration::from_millis(20);
/// Memory is measured once in this many ticks, since that reads all of `/proc`.
const MEMORY_TICKS: u32 = 10;
/// Instrumented functions have larger frames.
const LEAST_STACK: u64 = 64 << 20;

pub struct Finished {
    pub ending: Ending,
    pub elapsed: Duration,
    pub usage: Usage,
}

/// Runs `command` in a process group of its own. `stdout` and `stderr` may be the same file.
pub fn execute(mut command: Command, limits: &Limits, stdout: &Path, stderr: &Path) -> Result<Finished> {
    let (program, file_size) = (command.get_program().to_owned(), limits.file_size);
    // SAFETY: `confine` only makes system calls.
    unsafe {
        command.pre_exec(move || {
            confine(file_size);
            Ok(())
        })
    };
    supervise(&program, limits, [stdout, stderr], |[stdout, stderr]| {
        Ok(Pid::from_child(&command.stdout(stdout).stderr(stderr).process_group(0).spawn()?))
    })
}

/// Like [`execute`], but the start costs the same however large errflow is. In return, the peak of
/// memory is never below errflow's own. It reads `stdin` or nothing, whatever `command` was told.
pub fn execute_quickly(
    command: &Command,
    stdin: Option<File>,
    sandbox: Option<&Sandbox>,
    limits: &Limits,
    [stdout, stderr]: [&Path; 2],
) -> Result<Finished> {
    let confine = || {
        confine(limits.file_size);
        sandbox.map_or(Ok(()), Sandbox::enter)
    };
    supervise(command.get_program(), limits, [stdout, stderr], |[stdout, stderr]| {
        let stdin = stdin.map_or_else(|| File::open("/dev/null"), Ok)?;
        // SAFETY: `confine` and `enter` only make system calls.
        unsafe { spawn(command, [&stdin, &stdout, &stderr], &confine) }
    })
}

fn supervise(
    program: &OsStr,
    limits: &Limits,
    [stdout, stderr]: [&Path; 2],
    start: impl FnOnce([File; 2]) -> io::Result<Pid>,
) -> Result<Finished> {
    interrupt::check()?;
    let open = |path: &Path| File::options().create(true).append(true).open(path).or_cannot("create", path);
    let streams = [open(stdout)?, open(stderr)?];
    // Orphans then become our children, which `stop_strays` can find.
    let _ = sys::set_child_subreaper(Some(sys::getpid()));
    let started = Instant::now();
    let group = start(streams).map_err(|error| {
        Failure::subject(format!("cannot start {}: {error}", program.display()))
            .help("if TMPDIR is mounted noexec, set it to another folder")
    })?;
    let meter = Meter::attach(group);
    let printed = || {
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
        size(stdout) + if stderr == stdout { 0 } else { size(stderr) }
    };
    let (ended, exceeded) = watch(group, |tick| match () {
        () if started.elapsed() > limits.time => Some(Ending::TimedOut),
        () if printed() > limits.output => Some(Ending::TooMuchOutput),
        () if tick % MEMORY_TICKS == 0 && resident_bytes(group) > limits.memory => Some(Ending::OutOfMemory),
        () => None,
    });
    let (status, usage) = meter.reap().or_cannot("wait for", program)?;
    while let Ok(Some(_)) = sys::waitpgid(group, WaitOptions::empty()) {}
    interrupt::check()?;
    // Programs rarely check their writes, so a full disk would pass for a short output.
    if rustix::fs::statvfs(stdout).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0) {
        let folder = std::env::temp_dir();
        return Err(
            Failure::usage(format!("the disk that holds {} is full", folder.display())).help(FULL_DISK_HELP)
        );
    }
    let own = status.signal().map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled);
    Ok(Finished { ending: exceeded.unwrap_or(own), elapsed: ended - started, usage })
}

/// Runs in the child. A limit that cannot be set is no reason not to run.
fn confine(file_size: u64) {
    let adjust = |resource, change: &dyn Fn(u64) -> u64| {
        let Rlimit { current, maximum } = sys::getrlimit(resource);
        let current = change(current.unwrap_or(u64::MAX)).min(maximum.unwrap_or(u64::MAX));
        let _ =
            sys::setrlimit(resource, Rlimit { current: (current != u64::MAX).then_some(current), maximum });
    };
    adjust(Resource::Fsize, &|current| current.min(file_size));
    adjust(Resource::Core, &|_| 0);
    adjust(Resource::Stack, &|current| current.max(LEAST_STACK));
    let _ = sys::set_parent_process_death_signal(Some(Signal::KILL));
}

/// Waits until the process ends, errflow is interrupted or a limit is `exceeded`, kills what is left
/// and returns when the process ended. It is not reaped, so that its number still names its group.
fn watch(process: Pid, exceeded: impl Fn(u32) -> Option<Ending>) -> (Instant, Option<Ending>) {
    let (alive, gone) = mpsc::channel::<()>();
    // Checking the limits takes time, so a thread that does nothing else reads the clock.
    let timekeeper = thread::spawn(move || {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = rustix::io::retry_on_intr(|| sys::waitid(WaitId::Pid(process), options));
        let ended = Instant::now();
        drop(alive);
        ended
    });
    let goes_on =
        |_: &u32| gone.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) && !interrupt::requested();
    let ending = (1..=MEMORY_TICKS).cycle().take_while(goes_on).find_map(exceeded);
    let _ = sys::kill_process_group(process, Signal::KILL);
    let _ = sys::kill_process(process, Signal::KILL);
    (timekeeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), ending)
}

pub fn processes() -> impl Iterator<Item = procfs::process::Stat> {
    procfs::process::all_processes().into_iter().flatten().filter_map(|process| process.ok()?.stat().ok())
}

fn resident_bytes(group: Pid) -> u64 {
    let pages: u64 =
        processes().filter(|process| process.pgrp == group.as_raw_pid()).map(|process| process.rss).sum();
    pages * procfs::page_size()
}

/// Kills what left its process group, as daemons do. Call it only while no [`execute`] is running.
pub fn stop_strays() {
    loop {
        let children = processes().filter(|process| process.ppid == sys::getpid().as_raw_pid());
        let children = children.filter_map(|child| Pid::from_raw(child.pid));
        let killed: Vec<_> =
            children.filter(|&child| sys::kill_process(child, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        killed.into_iter().for_each(|child| _ = sys::waitpid(Some(child), WaitOptions::empty()));
    }
}
