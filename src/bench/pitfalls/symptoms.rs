//! The pitfalls that the timed runs show by themselves. Runs are never empty. No I/O.

use super::warning::{Pitfall, Spent};
use crate::bench::timing::{Run, median_of};
use crate::run::Traffic;

/// Starting and ending a process takes about a twentieth of this. Times are seconds.
pub const SHORTEST: f64 = 0.010;
/// I/O matters from this share of the elapsed time.
const IO_SHARE: f64 = 0.2;
/// Bytes for each call; stdio's buffers hold eight times as many.
const SMALL_TRANSFER: u64 = 512;
/// In all, and for each second of CPU time.
const MANY_CALLS: f64 = 1000.0;
/// Bytes a second. If the kernel moves fewer, its time goes to something else, such as page faults.
const COPYING_RATE: f64 = 200e6;

/// A busy machine only lengthens runs, so the fastest decides.
pub fn too_short(runs: &[Run]) -> Option<Pitfall> {
    let fastest = runs.iter().map(|run| run.elapsed).min()?.as_secs_f64();
    (fastest < SHORTEST).then_some(Pitfall::TooShort { fastest })
}

fn traffic(runs: &[Run]) -> Option<[Traffic; 2]> {
    runs.iter().map(|run| [run.usage.reads, run.usage.writes]).max_by_key(|[reads, _]| reads.calls)
}

pub fn small_io(runs: &[Run]) -> Option<Pitfall> {
    let (cpu, system) = (median_of(runs, Run::cpu), median_of(runs, |run| run.usage.system));
    let is_small = |&Traffic { calls, bytes }: &Traffic| {
        calls as f64 >= MANY_CALLS * cpu.max(1.0) && bytes < SMALL_TRANSFER * calls
    };
    let [reads, writes] = traffic(runs)?.map(|traffic| Some(traffic).filter(is_small));
    reads.or(writes).map(|_| Pitfall::SmallIo { reads, writes, system, cpu })
}

fn io_time(runs: &[Run], spent: Spent) -> Pitfall {
    Pitfall::IoTime { elapsed: median_of(runs, |run| run.elapsed), cpu: median_of(runs, Run::cpu), spent }
}

/// Files in the page cache cause no waiting, but the kernel copies them.
pub fn copying(runs: &[Run]) -> Option<Pitfall> {
    let (cpu, system) = (median_of(runs, Run::cpu), median_of(runs, |run| run.usage.system));
    let bytes = traffic(runs)?.iter().map(|traffic| traffic.bytes).sum();
    let is_copying = system >= (cpu / 2.0).max(2.0 * SHORTEST) && bytes as f64 >= COPYING_RATE * system;
    is_copying.then(|| io_time(runs, Spent::Copying { system, bytes }))
}

/// The share of the time that the program was not on a CPU, if it is large enough to look into.
pub fn off_cpu(runs: &[Run]) -> Option<f64> {
    let gap = median_of(runs, |run| run.elapsed.saturating_sub(run.cpu()));
    Some(gap / median_of(runs, |run| run.elapsed)).filter(|&share| share >= IO_SHARE && gap >= SHORTEST)
}

/// `share` is the part of a watched run in which no thread could run.
pub fn waiting(runs: &[Run], share: f64) -> Option<Pitfall> {
    let is_material = share >= IO_SHARE && share * median_of(runs, |run| run.elapsed) >= SHORTEST;
    is_material.then(|| io_time(runs, Spent::Waiting { share }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Usage;
    use std::time::Duration;

    fn runs(milliseconds: [u64; 2], calls: u64, bytes: u64) -> [Run; 1] {
        let [user, system] = milliseconds.map(Duration::from_millis);
        let usage = Usage { user, system, reads: Traffic { calls, bytes }, ..Usage::default() };
        [Run { elapsed: user + system, usage, ..Run::default() }]
    }

    #[test]
    fn small_calls_matter_only_if_they_are_many_for_the_time() {
        assert!(small_io(&runs([100, 5], 5000, 5000)).is_some());
        assert!(small_io(&runs([60_000, 5], 5000, 5000)).is_none());
        assert!(small_io(&runs([100, 5], 5000, 5000 * 4096)).is_none());
    }

    #[test]
    fn system_time_is_io_only_if_data_moves() {
        assert!(copying(&runs([10, 200], 1000, 1 << 30)).is_some());
        assert!(copying(&runs([10, 200], 10, 4096)).is_none());
        assert!(copying(&runs([900, 200], 1000, 1 << 30)).is_none());
    }
}
