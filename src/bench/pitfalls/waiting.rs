//! Tells a program that waits from one that a busy machine keeps waiting.
//!
//! Both leave a gap between elapsed and CPU time. The kernel's count of time in the run queue dies
//! with each thread and child, so an extra run is watched instead.

use crate::bench::timing::Series;
use crate::failure::Result;
use crate::run::processes::of_tasks;
use crate::subject::{Harness, Job};
use procfs::process::Process;
use std::time::{Duration, Instant};
use std::{sync::mpsc, thread};

const PAUSE: Duration = Duration::from_millis(1);
/// The lesser share counts, so that one hiccup of a disk decides nothing.
const WATCHED_RUNS: usize = 2;

/// The share of a run in which no thread of the program was able to run. Nothing else may be running.
pub fn blocked_share(harness: &Harness, series: &Series, matters: impl Fn(f64) -> bool) -> Result<f64> {
    let mut least: f64 = 1.0;
    for _ in 0..WATCHED_RUNS {
        if matters(least) {
            least = least.min(watch_run(harness, series)?);
        }
    }
    Ok(least)
}

fn watch_run(harness: &Harness, series: &Series) -> Result<f64> {
    let job = Job::new(series.dataset, harness.subject.limits);
    let (running, ended) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let (mut blocked, mut was_blocked, mut since) = (Duration::ZERO, false, Instant::now());
        while ended.recv_timeout(PAUSE) == Err(mpsc::RecvTimeoutError::Timeout) {
            let (is_blocked, now) = (all_are_blocked(), Instant::now());
            if was_blocked && is_blocked {
                blocked += now - since;
            }
            (was_blocked, since) = (is_blocked, now);
        }
        blocked
    });
    let outcome = series.variant.programs[0].run(&job)?;
    drop(running);
    outcome.discard();
    let blocked = watcher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    Ok(blocked.div_duration_f64(outcome.elapsed))
}

fn all_are_blocked() -> bool {
    let threads = of_tasks().into_iter().flat_map(|process| Process::new(process.pid)?.tasks()).flatten();
    let states: Vec<_> = threads.flat_map(|thread| thread?.stat()).map(|thread| thread.state).collect();
    !states.contains(&'R') && states.iter().any(|state| matches!(state, 'S' | 'D'))
}
