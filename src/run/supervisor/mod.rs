//! The process inside a sandbox that starts tasks, holds them to their limits, and ends all that they leave.
//!
//! It stays for many tasks, since a sandbox takes longer to start than a small run does. Its stdin is a
//! socket to errflow. When that closes, however errflow ended, it kills every task and exits.

mod calls;
mod filter;
mod landlock;
mod mounts;
mod spawn;
mod watch;

pub use landlock::is_available as has_landlock;

use super::protocol::{Finished, Request, Setup, Task};
use super::{interrupt, scratch};
use crate::failure::{OrCannot, Result};
use calls::Referee;
use mounts::Mounts;
use rustix::thread::{self, CapabilitySet};
use serde::Serialize;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// What `ps` calls it. `pkill errflow` must spare it, so that it can end the tasks.
pub const PROCESS_NAME: &std::ffi::CStr = c"supervisor";

struct Supervisor {
    /// Holds the variables of the current task, for a process that has lost its environment.
    variables_file: PathBuf,
    mounts: Mounts,
    rules: Option<landlock::Rules>,
    referee: Arc<Referee>,
    /// The processes that outlast their task.
    services: HashSet<i32>,
}

/// Serves errflow until it hangs up.
pub fn serve(variables_file: &OsStr) -> Result<u8> {
    interrupt::watch();
    let _ = thread::set_name(PROCESS_NAME);
    // Orphans then become our children, whatever session they are in.
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let mut lines = io::stdin().lock().lines().map_while(io::Result::ok);
    let Some(setup) = lines.next().and_then(|line| serde_json::from_str(&line).ok()) else { return Ok(2) };
    let started = Supervisor::new(setup, variables_file.into());
    reply(&started.as_ref().map(drop));
    let Ok(mut supervisor) = started else { return Ok(2) };
    for request in lines.map_while(|line| serde_json::from_str(&line).ok()) {
        match request {
            Request::Enter(view) => reply(&supervisor.mounts.enter(&view)),
            Request::Run(task) => reply(&supervisor.run(&task)),
        }
    }
    watch::kill_all_but(&HashSet::new());
    Ok(0)
}

/// If errflow has gone, the next read says so.
fn reply(answer: &impl Serialize) {
    let line = serde_json::to_string(answer).unwrap_or_default() + "\n";
    let socket = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    let _ = socket.and_then(|socket| fs::File::from(socket).write_all(line.as_bytes()));
}

/// Root's tasks keep what lets them use any file, and lose what would let them out. The supervisor
/// keeps its own capabilities, since these sets only count when a program starts.
fn limit_capabilities() {
    use CapabilitySet as Set;
    let files = Set::CHOWN | Set::DAC_OVERRIDE | Set::FOWNER | Set::FSETID;
    let kept =
        files | Set::SETUID | Set::SETGID | Set::KILL | Set::NET_BIND_SERVICE | Set::SYS_NICE | Set::IPC_LOCK;
    for (_, capability) in Set::all().iter_names().filter(|(_, capability)| !kept.contains(*capability)) {
        let _ = thread::remove_capability_from_bounding_set(capability);
    }
    if let Ok(sets) = thread::capabilities(None) {
        let _ = thread::set_capabilities(None, thread::CapabilitySets { inheritable: Set::empty(), ..sets });
    }
}

/// Changes when a file is written or replaced, even by a program that sets its time back.
fn stamp(path: &Path) -> Option<[i64; 4]> {
    let file = path.metadata().ok()?;
    Some([file.ctime(), file.ctime_nsec(), file.mtime_nsec(), file.len() as i64])
}

impl Supervisor {
    fn new(setup: Setup, variables_file: PathBuf) -> Result<Self> {
        let mounts = Mounts::new(&setup, variables_file.with_file_name(""))?;
        if setup.writable.is_some() || !setup.mounts.is_empty() {
            limit_capabilities();
        }
        let writable: Option<Vec<PathBuf>> =
            setup.writable.map(|folders| folders.into_iter().map(Into::into).collect());
        let rules = writable.as_deref().filter(|_| setup.uses_landlock).map(landlock::Rules::new);
        let referee = Arc::new(Referee::new(writable, setup.scratch[0].clone().into()));
        Ok(Self { variables_file, mounts, rules: rules.transpose()?, referee, services: HashSet::new() })
    }

    fn run(&mut self, task: &Task) -> Result<Finished> {
        for [place, content] in &task.replacements {
            let _ = fs::create_dir_all(Path::new(place).with_file_name(""));
            let _ = fs::remove_file(place);
            fs::copy(content, place).or_cannot("create", place)?;
        }
        let mut stamps = Vec::new();
        for place in task.outputs.iter().map(|[place, _]| Path::new(place)) {
            let _ = fs::create_dir_all(place.with_file_name(""));
            stamps.push(stamp(place).filter(|_| !place.is_dir()));
        }
        self.publish_variables(task)?;
        let started = SystemTime::now();
        let mut finished = self.supervise(task)?;
        for (index, ([place, copy], before)) in task.outputs.iter().zip(stamps).enumerate() {
            // An output that an earlier run left must not pass for this run's.
            if stamp(place.as_ref()).is_some_and(|after| Some(after) != before) {
                let place = Path::new(place).canonicalize().or_cannot("read", place)?;
                scratch::copy_files(&place, copy.as_ref())?;
            } else {
                finished.missing_output = Some(index);
            }
        }
        if let Some(folder) = &task.written_to {
            scratch::copy_newer(task.folder.as_ref(), started, folder.as_ref(), self.mounts.shows_through())?;
        }
        Ok(finished)
    }

    /// `runtime/variables.rs` reads these: `NAME=VALUE` and a zero for each, and then one more.
    fn publish_variables(&self, task: &Task) -> Result<()> {
        let ours =
            task.variables.iter().rev().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"ERRFLOW_"));
        let mut text = Vec::new();
        for (name, value) in ours {
            text.extend([name.as_encoded_bytes(), b"=", value.as_encoded_bytes(), b"\0"].concat());
        }
        text.push(0);
        // A file that is truncated and written again makes ext4 wait for the disk.
        let _ = fs::remove_file(&self.variables_file);
        fs::write(&self.variables_file, text).or_cannot("write", &self.variables_file)
    }
}
