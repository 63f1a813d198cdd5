//! Runs independent jobs on this machine's cores.

use super::progress::Progress;
use crate::failure::Result;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// The results are in the order of `items`. After a failure no more jobs start.
pub fn map<T: Sync, R: Send>(
    label: &str,
    workers: usize,
    items: &[T],
    job: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (next, progress) = (AtomicUsize::new(0), Progress::start(label, items.len()));
    let work = || {
        let claim = || Some(next.fetch_add(1, Relaxed)).filter(|&index| index < items.len());
        let run = |index: usize| {
            let result = job(&items[index]).inspect_err(|_| next.store(items.len(), Relaxed));
            progress.advance();
            (index, result)
        };
        std::iter::from_fn(claim).map(run).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..workers.min(items.len())).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(finish).collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does two things at once, unless there is only one worker.
pub fn both<A: Send, B>(workers: usize, one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    if workers < 2 {
        return (one(), other());
    }
    thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (finish(one), other)
    })
}

fn finish<T>(worker: thread::ScopedJoinHandle<'_, T>) -> T {
    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
