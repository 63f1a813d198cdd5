//! One task, with all that it starts, from its beginning to its end.

use super::spawn::spawn;
use super::{Supervisor, filter};
use crate::failure::{FULL_DISK_HELP, Failure, OrCannot, Result};
use crate::run::instructions::Counter;
use crate::run::processes::descendants;
use crate::run::protocol::{Finished, Task};
use crate::run::usage::Meter;
use crate::run::{Ending, Usage};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self as sys, Pid, Resource, Rlimit, Signal, WaitOptions};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, path::Path, thread};

const TICK: Duration = Duration::from_millis(20);
/// A tick that takes longer than this shows that the whole job was suspended, as Slurm does.
const LONGEST_TICK: Duration = Duration::from_millis(400);
/// Memory is measured once in this many ticks, since that reads all of `/proc`.
const MEMORY_TICKS: u32 = 5;
/// Instrumented functions have larger frames.
const LEAST_STACK: u64 = 64 << 20;

/// How a task's first process ended, before limits are considered.
struct Exit {
    status: ExitStatus,
    elapsed: Duration,
    usage: Usage,
    /// Whether its system calls could be followed.
    is_filtered: bool,
}

/// Tells the time for which a task was able to run.
struct Clock {
    running: Duration,
    suspended: Duration,
    last_tick: Instant,
}

impl Clock {
    fn tick(&mut self) {
        let gap = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed();
        *(if gap > LONGEST_TICK { &mut self.suspended } else { &mut self.running }) += gap;
    }
}

impl Supervisor {
    pub(super) fn supervise(&mut self, task: &Task) -> Result<Finished> {
        let streams = streams(task)?;
        let mut clock =
            Clock { running: Duration::ZERO, suspended: Duration::ZERO, last_tick: Instant::now() };
        let (alive, gone) = mpsc::channel::<()>();
        let listener = (task.is_watched || self.referee.is_guarding()).then(|| self.referee.listen());
        let (exit, exceeded) = thread::scope(|scope| {
            let supervisor = &*self;
            // Checking the limits takes time, so a thread that does nothing else reads the clock.
            let starter = scope.spawn(move || {
                let _alive = alive;
                let guards = supervisor.referee.is_guarding();
                let is_filtered =
                    listener.is_some_and(|to| filter::install(guards).is_ok_and(|fd| to.send(fd).is_ok()));
                supervisor.start_and_wait(task, streams, is_filtered)
            });
            let (mut exceeded, mut ticks) = (None, (1..=MEMORY_TICKS).cycle());
            while gone.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                clock.tick();
                exceeded =
                    exceeded.or_else(|| self.exceeded(task, &clock, ticks.next() == Some(MEMORY_TICKS)));
                if exceeded.is_some() || has_hung_up() {
                    signal_all_but(&self.services);
                }
            }
            clock.tick();
            (starter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), exceeded)
        });
        if task.starts_service {
            self.services
                .extend(descendants(sys::getpid().as_raw_pid(), |_| false).iter().map(|process| process.pid));
        }
        kill_all_but(&self.services);
        let (opened, consulted) = (self.referee.take_opened(), self.referee.take_consulted());
        let Exit { status, elapsed, usage, is_filtered } = exit.map_err(|error| {
            let failure = Failure::subject(format!("cannot start {}: {error}", task.words[0].display()));
            match error.kind() {
                io::ErrorKind::PermissionDenied => {
                    failure.help("if TMPDIR is mounted noexec, set it to another folder")
                }
                _ => failure,
            }
        })?;
        // Programs rarely check their writes, so a full disk would pass for a short output.
        if rustix::fs::statvfs(&task.logs[0]).is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail == 0) {
            let message = format!("the disk that holds {} is full", std::env::temp_dir().display());
            return Err(Failure::usage(message).help(FULL_DISK_HELP));
        }
        let ending = status.signal().map_or(Ending::Exited(status.code().unwrap_or(0)), Ending::Signalled);
        Ok(Finished {
            ending: exceeded.unwrap_or(ending),
            elapsed: elapsed.saturating_sub(clock.suspended),
            usage,
            opened: (task.is_watched && is_filtered).then_some(opened),
            consulted,
            written: task.is_watched.then(|| self.mounts.written()).flatten(),
            missing_output: None,
        })
    }

    fn start_and_wait(&self, task: &Task, streams: [File; 3], is_filtered: bool) -> io::Result<Exit> {
        let confine = || {
            confine(task);
            self.rules.as_ref().map_or(Ok(()), |rules| rules.enter())
        };
        let counter = task.counts_instructions.then(Counter::open).flatten();
        let started = Instant::now();
        // SAFETY: `confine` and `enter` only make system calls.
        let process = unsafe { spawn(task, streams.each_ref(), &confine) }?;
        drop(streams);
        let meter = Meter::attach(process);
        // An orphan that stayed a zombie would seem alive to a script that waits for it.
        while let Some(orphan) = next_to_end()?.filter(|&ended| ended != process) {
            sys::waitpid(Some(orphan), WaitOptions::empty())?;
        }
        let elapsed = started.elapsed();
        let (status, usage) = meter.reap()?;
        let usage = Usage { instructions: counter.and_then(Counter::read), ..usage };
        Ok(Exit { status, elapsed, usage, is_filtered })
    }

    fn exceeded(&self, task: &Task, clock: &Clock, measures_memory: bool) -> Option<Ending> {
        let size = |path: &OsString| Path::new(path).metadata().map_or(0, |file| file.len());
        let [stdout, stderr] = &task.logs;
        let resident = || {
            let processes =
                descendants(sys::getpid().as_raw_pid(), |process| self.services.contains(&process.pid));
            processes.iter().map(|process| process.rss).sum::<u64>() * procfs::page_size()
        };
        if clock.running > task.limits.time {
            Some(Ending::TimedOut)
        } else if size(stdout) + if stderr == stdout { 0 } else { size(stderr) } > task.limits.output {
            Some(Ending::TooMuchOutput)
        } else {
            (measures_memory && resident() > task.limits.memory).then_some(Ending::OutOfMemory)
        }
    }
}

/// They are opened in the sandbox, since a descriptor from outside could be opened again for writing.
fn streams(task: &Task) -> Result<[File; 3]> {
    let append =
        |path: &OsString| File::options().create(true).append(true).open(path).or_cannot("create", path);
    if task.is_resident {
        let line = || io::stdout().as_fd().try_clone_to_owned().map(File::from).or_cannot("open", "a socket");
        let streams = [line()?, line()?, append(&task.logs[1])?];
        // errflow then sees the line close when the task ends.
        let _ = rustix::stdio::dup2_stdout(&streams[2]);
        return Ok(streams);
    }
    let stdin = task.stdin.clone().unwrap_or("/dev/null".into());
    Ok([File::open(&stdin).or_cannot("read", &stdin)?, append(&task.logs[0])?, append(&task.logs[1])?])
}

/// Runs in the child. A limit that cannot be set is no reason not to run.
fn confine(task: &Task) {
    let adjust = |resource, change: &dyn Fn(u64) -> u64| {
        let Rlimit { current, maximum } = sys::getrlimit(resource);
        let current = change(current.unwrap_or(u64::MAX)).min(maximum.unwrap_or(u64::MAX));
        let _ =
            sys::setrlimit(resource, Rlimit { current: (current != u64::MAX).then_some(current), maximum });
    };
    adjust(Resource::Fsize, &|current| current.min(task.limits.file_size));
    adjust(Resource::Core, &|_| 0);
    adjust(Resource::Stack, &|current| current.max(LEAST_STACK));
    let _ = sys::set_parent_process_death_signal(Some(Signal::KILL));
    if task.has_fixed_addresses {
        // SAFETY: it is a system call without pointers.
        unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as _) };
    }
}

/// Waits for any child to end, and leaves it a zombie.
fn next_to_end() -> io::Result<Option<Pid>> {
    // SAFETY: zero is a valid `siginfo_t`, which `waitid` fills in for a child that has ended.
    unsafe {
        let mut info = std::mem::zeroed::<libc::siginfo_t>();
        match libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOWAIT) {
            0 => Ok(Pid::from_raw(info.si_pid())),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// errflow says nothing while a task runs, so anything to read is the end of the line.
fn has_hung_up() -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

/// Returns whether there was a process to kill.
fn signal_all_but(services: &HashSet<i32>) -> bool {
    let processes = descendants(sys::getpid().as_raw_pid(), |process| services.contains(&process.pid));
    // SAFETY: it takes nothing. In a PID namespace it gives 0, which rustix cannot hold.
    let our_group = unsafe { libc::getpgrp() };
    // A whole group at once leaves a process that keeps forking no time to escape.
    let groups = processes.iter().filter_map(|process| Pid::from_raw(process.pgrp));
    let groups: HashSet<_> = groups.filter(|&group| group.as_raw_pid() != our_group).collect();
    groups.into_iter().for_each(|group| _ = sys::kill_process_group(group, Signal::KILL));
    let pids = processes.iter().filter_map(|process| Pid::from_raw(process.pid));
    pids.filter(|&pid| sys::kill_process(pid, Signal::KILL).is_ok()).count() > 0
}

pub(super) fn kill_all_but(services: &HashSet<i32>) {
    loop {
        match sys::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) if signal_all_but(services) => thread::sleep(Duration::from_micros(200)),
            // There is no child, or only services.
            _ => return,
        }
    }
}
