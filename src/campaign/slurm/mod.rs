//! Runs errflow as a Slurm job array, and sees every task to its end.
//!
//! A task is done when its exit status and its results can be read here. One that Slurm ended, or whose
//! files never appear, is lost and is submitted again. Accounting is not needed.

mod options;
mod queue;

use crate::failure::{Failure, OrCannot, Result};
use crate::run::{interrupt, progress::Progress};
use queue::{Entry, Queue, State};
use rustix::fs::{FlockOperation, flock};
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

/// How often one task is submitted.
const ATTEMPTS: usize = 3;
/// The controller may be out of reach for this long.
const PATIENCE: Duration = Duration::from_secs(600);
/// NFS may hide a new file for a minute, and one in a new folder for two.
const FILE_DELAY: Duration = Duration::from_secs(150);
/// A controller that did not answer gets this long to show the job, before it is submitted again.
const SUBMISSION_DELAY: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(50);

/// A Slurm job array that runs one shard in each task.
pub struct Array {
    /// For the script, and each task's log and status. The nodes must see it.
    folder: PathBuf,
    queue: Queue,
    tasks: usize,
    _lock: fs::File,
}

/// A task that is not done.
#[derive(Default)]
struct Watch {
    attempts: usize,
    /// The jobs of its earlier attempts, which Slurm goes on listing.
    retired: HashSet<String>,
    /// When it was first seen to have ended.
    ended: Option<Instant>,
}

fn pause(time: Duration) -> Result<()> {
    let end = Instant::now() + time;
    while Instant::now() < end && !interrupt::requested() {
        thread::sleep(TICK);
    }
    interrupt::check()
        .map_err(|failure| failure.help("the job array is cancelled; --resume keeps what it did"))
}

fn no_answer() -> Failure {
    Failure::subject(format!("Slurm's controller has not answered for {} s", PATIENCE.as_secs()))
        .help("try again later, with --resume")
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
        let array = Self { folder, queue: Queue::new(name, options), tasks, _lock: lock };
        while array.list(false)?.iter().any(Entry::is_live) {
            array.queue.cancel();
            pause(Duration::from_millis(500))?;
        }
        Ok(array)
    }

    /// Waits for a busy controller, and for one that is down if it `was_up`.
    fn list(&self, was_up: bool) -> Result<Vec<Entry>> {
        let began = Instant::now();
        loop {
            match self.queue.list() {
                Ok(Some(entries)) => return Ok(entries),
                Err(failure) if !was_up || began.elapsed() > PATIENCE => return Err(failure),
                Ok(None) if began.elapsed() > PATIENCE => return Err(no_answer()),
                _ => pause(SUBMISSION_DELAY)?,
            }
        }
    }

    fn file(&self, task: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("task-{task}.{extension}"))
    }

    fn status(&self, task: usize) -> Option<u8> {
        fs::read_to_string(self.file(task, "status")).ok()?.trim().parse().ok()
    }

    fn submit(&self, tasks: &[usize], open: &mut BTreeMap<usize, Watch>, command: &[OsString]) -> Result<()> {
        let (began, known) = (Instant::now(), self.list(true)?);
        for (&task, watch) in open.iter_mut().filter(|(task, _)| tasks.contains(task)) {
            let _ = fs::remove_file(self.file(task, "status"));
            (watch.attempts, watch.ended) = (watch.attempts + 1, None);
            watch.retired.extend(known.iter().map(|entry| entry.job.clone()));
        }
        // A controller that does not answer may still have taken the job, which must not run twice.
        while !self.queue.submit(tasks, command)? {
            pause(SUBMISSION_DELAY)?;
            if self.list(true)?.iter().any(|entry| known.iter().all(|old| old.job != entry.job)) {
                break;
            } else if began.elapsed() > PATIENCE {
                return Err(no_answer());
            }
        }
        Ok(())
    }

    /// What to do about a task that has ended without success.
    fn give_up(&self, task: usize, attempts: usize) -> Option<Failure> {
        let path = self.file(task, "log");
        let log =
            String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).replace("errflow: error: ", "");
        let message = format!("task {task} of the job array failed: {}", log.trim_end());
        match self.status(task) {
            Some(2) => Some(Failure::usage(message)),
            Some(1..128) => Some(Failure::subject(message)),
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

    /// Whether a task that is not done never will be.
    fn is_over(&self, task: usize, watch: &mut Watch, entries: &[Entry]) -> bool {
        let entry = entries.iter().find(|entry| entry.task == task && !watch.retired.contains(&entry.job));
        if entry.is_some_and(Entry::is_live) {
            watch.ended = None;
            return false;
        }
        let has_failed =
            self.status(task).is_some_and(|status| status != 0) && self.file(task, "log").exists();
        has_failed
            || entry.is_some_and(|entry| entry.state == State::Lost) && self.status(task) != Some(0)
            || watch.ended.get_or_insert_with(Instant::now).elapsed() > FILE_DELAY
    }

    /// Each task runs errflow with `arguments`, and with `--task I/N` after the first of them.
    /// `has_arrived` says whether a task's results can be read.
    pub fn run(&self, arguments: &[OsString], has_arrived: impl Fn(usize) -> bool) -> Result<()> {
        let (began, progress) = (Instant::now(), Progress::start("submitting to Slurm", self.tasks));
        let (script, program) =
            (self.folder.join("task.sh"), env::current_exe().or_cannot("find", "the errflow program")?);
        fs::write(&script, include_str!("task.sh")).or_cannot("write", &script)?;
        let command = [
            &[script.into(), self.folder.clone().into(), self.tasks.to_string().into(), program.into()],
            arguments,
        ]
        .concat();
        let mut open: BTreeMap<_, _> = (1..=self.tasks).map(|task| (task, Watch::default())).collect();
        open.keys().for_each(|&task| _ = fs::remove_file(self.file(task, "log")));
        self.submit(&Vec::from_iter(1..=self.tasks), &mut open, &command)?;
        while !open.is_empty() {
            pause((began.elapsed() / 20).clamp(Duration::from_millis(500), Duration::from_secs(30)))?;
            let (entries, mut lost) = (self.list(true)?, Vec::new());
            open.retain(|&task, _| self.status(task) != Some(0) || !has_arrived(task));
            for (&task, watch) in &mut open {
                if self.is_over(task, watch, &entries) {
                    self.give_up(task, watch.attempts).map_or(Ok(()), Err)?;
                    log::warn!("task {task} was lost, and is submitted again");
                    lost.push(task);
                }
            }
            if !lost.is_empty() {
                self.submit(&lost, &mut open, &command)?;
            }
            let [running, waiting] = [State::Started, State::Waiting]
                .map(|state| entries.iter().filter(|entry| entry.state == state).count());
            progress.show(self.tasks - open.len(), format!("Slurm: {running} running, {waiting} waiting"));
        }
        Ok(())
    }
}

impl Drop for Array {
    /// No task outlives errflow's interest in it.
    fn drop(&mut self) {
        if (1..=self.tasks).any(|task| self.status(task) != Some(0)) {
            self.queue.cancel();
        }
    }
}
