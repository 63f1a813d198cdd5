//! Tells a repeat loop gone wrong from a loop over data, a generator and a simulation. No I/O.

use super::watcher::{Repeat, Sample, Site};
use crate::bench::pitfalls::warning::Drift;
use std::cmp::Reverse;

/// A kernel does at least this part of the program's work, and only the largest few are followed.
const LEAST_SHARE: f64 = 0.1;
const MOST_KERNELS: usize = 4;
/// In bytes. A generator has next to no input, and a simulation has more state than input.
const LEAST_INPUT: u64 = 64;
const INPUT_FOR_STATE: u64 = 4;
/// A larger state, whose results are all used, is what an iterative method works on.
const SMALL_STATE: u64 = 64;
/// How much dearer one iteration must be than another. Time is noisier than a count.
const WORK_RATIO: f64 = 1.5;
const TIME_RATIO: f64 = 3.0;
/// Seconds. Shorter calls are disturbed by any interrupt.
const LEAST_TIME: f64 = 1e-4;

/// The sites that are worth a run of their own.
pub fn kernels(sites: &[Site], work: u64) -> Vec<&Site> {
    let is_kernel =
        |site: &&Site| site.work as f64 >= LEAST_SHARE * work as f64 && 2 * site.repeats >= site.calls;
    let mut kernels: Vec<_> = sites.iter().filter(is_kernel).collect();
    kernels.sort_by_key(|site| Reverse(site.work));
    let mut seen = std::collections::HashSet::new();
    kernels.into_iter().filter(|site| seen.insert(site.from.offset)).take(MOST_KERNELS).collect()
}

/// Whether a call got nothing new from outside.
fn is_rerun(repeat: &Repeat) -> bool {
    repeat.fed == 0 && repeat.fresh <= repeat.same + repeat.carried
}

/// A call that shows state being carried through a repeat loop.
pub fn stateful(repeats: &[Repeat]) -> Option<&Repeat> {
    // A repeat loop within a loop over data gets new data once in each pass.
    let reruns = || repeats.iter().filter(|repeat| is_rerun(repeat));
    let shows_state = |&&Repeat { same, carried, discarded, steers, .. }: &&Repeat| {
        let is_kernel = carried > 0 && same >= LEAST_INPUT.max(INPUT_FOR_STATE * carried);
        is_kernel && (discarded > 0 || steers && carried <= SMALL_STATE)
    };
    reruns().find(shows_state).filter(|_| 2 * reruns().count() + 1 >= repeats.len())
}

/// How the cost of the iterations changes, if it does although they get no new data.
pub fn drift(site: &Site, repeats: &[Repeat]) -> Option<Drift> {
    let (samples, third) = (&site.samples[..], site.samples.len() / 3);
    if third == 0 || repeats.is_empty() || !repeats.iter().all(is_rerun) {
        return None;
    }
    let (ends, first) = ((&samples[..third], &samples[samples.len() - third..]), samples.split_at(1));
    // The first call also pays for cold memory, so time needs several calls on each side.
    let by_time = || contrast(ends, true).filter(|_| third >= 2);
    contrast(first, false).or_else(|| contrast(ends, false)).or_else(by_time)
}

/// Requires every call on one side to cost more than every call on the other, and the middle ones much more.
fn contrast((early, late): (&[Sample], &[Sample]), is_time: bool) -> Option<Drift> {
    let cost = |sample: &Sample| if is_time { sample.nanoseconds as f64 / 1e9 } else { sample.work as f64 };
    let [early, late] = [early, late].map(|side| {
        let mut side = side.to_vec();
        side.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
        side
    });
    let middles = [early[(early.len() - 1) / 2], late[(late.len() - 1) / 2]];
    let costs = middles.each_ref().map(cost);
    let (cheap, dear) = if costs[0] < costs[1] { (&early, &late) } else { (&late, &early) };
    let (low, high) = (costs[0].min(costs[1]), costs[0].max(costs[1]));
    let is_large = if is_time {
        low > 0.0 && high >= LEAST_TIME.max(TIME_RATIO * low)
    } else {
        high >= WORK_RATIO * low
    };
    let is_clear = cost(cheap.last()?) < cost(dear.first()?);
    (is_large && is_clear).then(|| Drift {
        iterations: middles.map(|sample| sample.iteration),
        costs,
        is_time,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drift_of(costs: &[(u64, u64)], fed: u64) -> Option<([u64; 2], bool)> {
        let sample = |(&(work, micro), iteration): (&(u64, u64), u64)| Sample {
            iteration,
            work,
            nanoseconds: micro * 1000,
        };
        let site = Site { samples: costs.iter().zip(1..).map(sample).collect(), ..Site::default() };
        drift(&site, &[Repeat { fed, ..Repeat::default() }]).map(|drift| (drift.iterations, drift.is_time))
    }

    #[test]
    fn equal_work_that_gets_slower_is_a_drift_unless_the_data_is_new() {
        let costs = [100, 101, 102, 500, 900, 901].map(|time| (1000, time));
        assert_eq!(drift_of(&costs, 0), Some(([1, 5], true)));
        assert_eq!(drift_of(&costs, 8), None);
    }

    #[test]
    fn a_cold_first_call_and_a_disturbed_last_one_are_no_drift() {
        assert_eq!(drift_of(&[900, 100, 101, 102, 103, 104].map(|time| (1000, time)), 0), None);
        assert_eq!(drift_of(&[100, 101, 102, 103, 104, 900].map(|time| (1000, time)), 0), None);
    }

    #[test]
    fn an_iterative_method_has_a_large_state_and_uses_its_results() {
        let solver = Repeat { same: 80_000, carried: 800, steers: true, ..Repeat::default() };
        assert!(stateful(&[Repeat { discarded: 4000, ..solver.clone() }]).is_some());
        assert!(stateful(&[solver]).is_none());
    }
}
