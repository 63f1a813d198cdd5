//! One job array's place in Slurm's queue. The only calls to Slurm.

use super::options;
use crate::failure::{Failure, Result};
use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// What Slurm's commands say when the controller is too busy to answer. They have no other sign of it.
const BUSY: [&str; 3] = ["timed out", "temporarily unavailable", "Zero Bytes were transmitted"];

/// How far a task has come, according to Slurm.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Waiting,
    /// Running, suspended or being cleaned up.
    Started,
    /// Its script ran to its end.
    Completed,
    /// Killed, out of time or memory, or on a node that failed.
    Lost,
}

/// A task of one submission.
#[derive(Clone)]
pub struct Entry {
    pub job: String,
    pub task: usize,
    pub state: State,
}

impl Entry {
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Waiting | State::Started)
    }
}

/// Slurm's queue, as far as it holds this campaign's tasks.
pub struct Queue {
    /// The same for every run with one folder, so that what a killed errflow left can be found.
    name: String,
    /// The user's, for `sbatch`.
    options: Vec<String>,
}

/// `None` if the controller did not answer in time. It may have done what was asked all the same.
fn call(program: &str, arguments: impl IntoIterator<Item = OsString>) -> Result<Option<String>> {
    let (mut command, arguments) = (Command::new(program), Vec::from_iter(arguments));
    log::info!("{program} {}", crate::logging::command(&arguments));
    // These would change what `squeue` lists and `scancel` stops.
    let filters = env::vars_os().map(|(name, _)| name).filter(|name| {
        ["SQUEUE_", "SCANCEL_"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    filters.for_each(|name| _ = command.env_remove(name));
    // In a group of its own, Ctrl-C cannot cut a submission short.
    command.args(arguments).stdin(Stdio::null()).process_group(0);
    let output = command.output().map_err(|error| {
        Failure::subject(format!("cannot start {program}: {error}"))
            .help("run this on a cluster's login node; --shard serves any other scheduler")
    })?;
    match String::from_utf8_lossy(&output.stderr) {
        _ if output.status.success() => Ok(Some(String::from_utf8_lossy(&output.stdout).into())),
        complaint if BUSY.iter().any(|sign| complaint.contains(sign)) => Ok(None),
        complaint => Err(Failure::subject(format!("{program} failed: {}", complaint.trim()))
            .help("check that `sinfo` works here; --sbatch gives a partition, an account or limits")),
    }
}

impl Queue {
    pub fn new(name: String, options: Vec<String>) -> Self {
        // `sbatch` takes these from the environment too, and lets its command line win.
        let inherited = [("SBATCH_CLUSTERS", "--clusters"), ("SBATCH_ARRAY_INX", "--array")].into_iter();
        let inherited =
            inherited.filter_map(|(variable, option)| Some(format!("{option}={}", env::var(variable).ok()?)));
        Self { name, options: inherited.chain(options).collect() }
    }

    fn selection(&self) -> impl Iterator<Item = OsString> {
        let clusters = options::clusters(&self.options).map(|clusters| format!("--clusters={clusters}"));
        let ours =
            [format!("--name={}", self.name), format!("--user={}", rustix::process::getuid().as_raw())];
        ours.into_iter().chain(clusters).map(Into::into)
    }

    /// The tasks that Slurm still knows, as it does for some minutes after they end. `None` if it is busy.
    pub fn list(&self) -> Result<Option<Vec<Entry>>> {
        let flags =
            ["--noheader", "--array", "--all", "--states=all", "--format=%F %K %T"].map(OsString::from);
        let entry = |line: &str| {
            let [job, task, state] = line.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
            let state = match state {
                "PENDING" => State::Waiting,
                "COMPLETED" => State::Completed,
                "CANCELLED" | "FAILED" | "TIMEOUT" | "NODE_FAIL" | "PREEMPTED" | "BOOT_FAIL" | "DEADLINE"
                | "OUT_OF_MEMORY" | "REVOKED" => State::Lost,
                _ => State::Started,
            };
            Some(Entry { job: job.into(), task: task.parse().ok()?, state })
        };
        Ok(call("squeue", flags.into_iter().chain(self.selection()))?
            .map(|text| text.lines().filter_map(entry).collect()))
    }

    pub fn cancel(&self) {
        let _ = call("scancel", self.selection());
    }

    /// `command` is the script and its arguments. Returns whether the controller answered.
    pub fn submit(&self, tasks: &[usize], command: &[OsString]) -> Result<bool> {
        let runs = tasks
            .chunk_by(|one, next| one + 1 == *next)
            .map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
        let array =
            format!("--array={}{}", runs.collect::<Vec<_>>().join(","), options::throttle(&self.options));
        // The last of an option counts, so the user's win over the first and lose to the others.
        let options = ["--output=/dev/null".into()].into_iter().chain(self.options.clone());
        let options = options.chain([format!("--job-name={}", self.name), array]).map(OsString::from);
        Ok(call("sbatch", options.chain(command.iter().cloned()))?.is_some())
    }
}
