//! Runs errflow as a Slurm job array, and sees every task to its end. The only calls to Slurm.
//!
//! A task is done when its script has written its exit status. One that has left the queue without
//! that, or was killed, is lost and is submitted again. Accounting is not needed.

use super::{interrupt, progress::Progress};
use crate::failure::{Failure, OrCannot, Result};
use rustix::fs::{FlockOperation, flock};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// How often one task is submitted.
const ATTEMPTS: usize = 3;
/// The controller may be out of reach for this long.
const PATIENCE: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_millis(50);

pub struct Array {
    /// For the script, and each task's log and status. The nodes must see it.
    folder: PathBuf,
    /// The same for every run with this folder, so that what a killed errflow left can be found.
    name: String,
    tasks: usize,
    options: Vec<String>,
    _lock: fs::File,
}

fn call(program: &str, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Result<String> {
    let mut command = Command::new(program);
    // These would change what `squeue` lists and `scancel` stops.
    let filters = env::vars_os().map(|(name, _)| name).filter(|name| {
        ["SQUEUE_", "SCANCEL_"].iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    });
    filters.for_each(|name| _ = command.env_remove(name));
    // In a group of its own, Ctrl-C cannot cut a submission short.
    command.args(arguments.into_iter().map(Into::into)).stdin(Stdio::null()).process_group(0);
    let output = command.output().map_err(|error| {
        Failure::subject(format!("cannot start {program}: {error}"))
            .help("run this on a cluster's login node; --shard serves any other scheduler")
    })?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(Failure::subject(format!(
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))
        .help("check that `sinfo` works here; --sbatch gives a partition, an account or limits")),
    }
}

impl Array {
    /// `options` are for `sbatch`. It first ends what an earlier errflow left running for this folder.
    pub fn new(folder: &Path, tasks: usize, options: Vec<String>) -> Result<Self> {
        interrupt::watch();
        fs::create_dir_all(folder).or_cannot("create", folder)?;
        let folder = folder.canonicalize().or_cannot("open", folder)?;
        let lock = fs::File::create(folder.join("lock")).or_cannot("write to", &folder)?;
        if flock(&lock, FlockOperation::NonBlockingLockExclusive) == Err(rustix::io::Errno::WOULDBLOCK) {
            return Err(Failure::usage(format!(
                "another errflow is running a job array for {}",
                folder.display()
            ))
            .help("wait for it, or choose another folder with --out"));
        }
        let name = format!(
            "errflow-{:08x}",
            xxhash_rust::xxh3::xxh3_64(folder.as_os_str().as_encoded_bytes()) as u32
        );
        let array = Self { folder, name, tasks, options, _lock: lock };
        while !array.queue()?.is_empty() {
            array.cancel();
            array.pause(Duration::from_millis(500))?;
        }
        Ok(array)
    }

    fn selection(&self) -> [String; 2] {
        [format!("--name={}", self.name), format!("--user={}", rustix::process::getuid().as_raw())]
    }

    /// Each task that Slurm still has, and whether it waits.
    fn queue(&self) -> Result<Vec<(usize, bool)>> {
        let flags = ["--noheader", "--array", "--all", "--format=%K %T"].map(String::from);
        let entry = |line: &str| {
            let (task, state) = line.trim().split_once(' ')?;
            Some((task.parse().ok()?, state == "PENDING"))
        };
        Ok(call("squeue", flags.into_iter().chain(self.selection()))?.lines().filter_map(entry).collect())
    }

    fn cancel(&self) {
        let _ = call("scancel", self.selection());
    }

    fn file(&self, task: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("task-{task}.{extension}"))
    }

    fn status(&self, task: usize) -> Option<u8> {
        fs::read_to_string(self.file(task, "status")).ok()?.trim().parse().ok()
    }

    fn submit(&self, tasks: &[usize], arguments: &[OsString]) -> Result<()> {
        let script = self.folder.join("task.sh");
        fs::write(&script, include_str!("task.sh")).or_cannot("write", &script)?;
        tasks.iter().for_each(|&task| _ = fs::remove_file(self.file(task, "status")));
        let runs = tasks
            .chunk_by(|one, next| one + 1 == *next)
            .map(|run| format!("{}-{}", run[0], run[run.len() - 1]));
        let own =
            [format!("--job-name={}", self.name), format!("--array={}", runs.collect::<Vec<_>>().join(","))];
        // The last of an option counts, so the user's win over the first and lose to the others.
        let options = ["--output=/dev/null".into()].into_iter().chain(self.options.clone()).chain(own);
        let program = env::current_exe().or_cannot("find", "the errflow program")?;
        let words =
            [script.into(), self.folder.clone().into(), self.tasks.to_string().into(), program.into()];
        call("sbatch", options.map(OsString::from).chain(words).chain(arguments.iter().cloned())).map(drop)
    }

    fn pause(&self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while Instant::now() < end && !interrupt::requested() {
            thread::sleep(TICK);
        }
        interrupt::check()
            .map_err(|failure| failure.help("the job array is cancelled; --resume keeps what it did"))
    }

    /// What to do about a task that has left the queue without success.
    fn give_up(&self, task: usize, attempts: usize) -> Option<Failure> {
        let path = self.file(task, "log");
        let log =
            String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).replace("errflow: error: ", "");
        let message = format!("task {task} of the job array failed: {}", log.trim_end());
        match self.status(task) {
            Some(2) => Some(Failure::usage(message)),
            Some(..128) => Some(Failure::subject(message)),
            _ if attempts < ATTEMPTS => None,
            _ if path.exists() => Some(
                Failure::subject(format!("task {task} of the job array was lost {ATTEMPTS} times")).help(
                    "give more --tasks, or more time and memory with --sbatch; --resume keeps what is done",
                ),
            ),
            _ => Some(
                Failure::subject(format!(
                    "task {task} of the job array never wrote to {}",
                    self.folder.display()
                ))
                .help("the nodes must see errflow, the subject and --out at the same paths as here"),
            ),
        }
    }

    /// Each task runs errflow with `arguments`, and with `--task I/N` after the first of them.
    pub fn run(&self, arguments: &[OsString], mut on_loss: impl FnMut(usize)) -> Result<()> {
        let (began, progress) = (Instant::now(), Progress::start("submitting to Slurm", self.tasks));
        let (mut open, mut attempts): (Vec<_>, _) = ((1..=self.tasks).collect(), vec![1; self.tasks + 1]);
        open.iter().for_each(|&task| _ = fs::remove_file(self.file(task, "log")));
        self.submit(&open, arguments)?;
        let mut heard = Instant::now();
        while !open.is_empty() {
            self.pause((began.elapsed() / 20).clamp(Duration::from_millis(500), Duration::from_secs(30)))?;
            let queue = match self.queue() {
                Err(_) if heard.elapsed() < PATIENCE => continue,
                other => other?,
            };
            heard = Instant::now();
            open.retain(|&task| self.status(task) != Some(0));
            let lost: Vec<_> =
                open.iter().copied().filter(|&task| queue.iter().all(|own| own.0 != task)).collect();
            for &task in &lost {
                self.give_up(task, attempts[task]).map_or(Ok(()), Err)?;
                attempts[task] += 1;
                on_loss(task);
            }
            if !lost.is_empty() {
                self.submit(&lost, arguments)?;
            }
            let waiting = queue.iter().filter(|own| own.1).count();
            progress.show(
                self.tasks - open.len(),
                format!("Slurm: {} running, {waiting} waiting", queue.len() - waiting),
            );
        }
        Ok(())
    }
}

impl Drop for Array {
    /// No task outlives errflow's interest in it.
    fn drop(&mut self) {
        if (1..=self.tasks).any(|task| self.status(task) != Some(0)) {
            self.cancel();
        }
    }
}
