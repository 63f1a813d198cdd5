//! Whether the subject is slower than the baseline of `--against`, by more than is allowed. No I/O.
//!
//! The two run side by side in each round, so the ratio within a round is free of slow changes in the
//! machine's load. CPU time leaves out the wait for a core, and the median leaves out bursts.

use super::Run;
use crate::statistics::{self, Interval};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The chance that an interval misses the truth. It is looked at again after every few rounds.
const RISK: f64 = 0.01;
/// Elapsed time overrules CPU time only when it leaves no doubt, since a busy machine distorts it.
const RISK_OF_ELAPSED: f64 = 0.001;

/// What a verdict rests on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "BenchMeasure")]
pub enum Measure {
    CpuTime,
    /// The change waits more, or uses another number of cores.
    ElapsedTime,
    /// CPU time was too unsteady to tell.
    Instructions,
}

/// How the subject's cost compares with that of the same variant of the baseline.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchChange")]
pub struct Change {
    pub measure: Measure,
    /// Above 1 if the subject is slower.
    pub ratio: f64,
    pub interval: Interval,
    /// Whether it fails `--fail-slower`.
    pub too_slow: bool,
    /// Whether more runs could hardly change that.
    pub settled: bool,
}

/// Compares runs that were made in the same rounds. `percent` is the slowdown that is allowed.
pub fn compare(baseline: &[Run], subject: &[Run], percent: Option<f64>) -> Option<Change> {
    let ratios = |cost: fn(&Run) -> Option<f64>| {
        let ratio = |(before, after)| Some(cost(after)?.max(1e-9) / cost(before)?.max(1e-9));
        baseline.iter().zip(subject).map(ratio).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    };
    let limit = percent.map_or(f64::INFINITY, |percent| 1.0 + percent / 100.0);
    let change = |measure, ratio: f64, interval: Interval| Change {
        measure,
        ratio,
        interval,
        // However low the limit, noise alone must not fail a change.
        too_slow: ratio > limit && interval.low > 1.0,
        settled: !(interval.low..interval.high).contains(&limit),
    };
    let by_median = |measure, ratios: Vec<f64>| {
        change(
            measure,
            statistics::median(ratios.iter().copied()),
            statistics::median_interval(&ratios, RISK),
        )
    };
    let mut cpu = by_median(Measure::CpuTime, ratios(|run| Some(run.cpu().as_secs_f64()))?);
    let elapsed =
        statistics::geometric_mean(&ratios(|run| Some(run.elapsed.as_secs_f64()))?, RISK_OF_ELAPSED);
    if let Some((ratio, interval)) = elapsed {
        // Without a limit, it is shown only where it tells another story than CPU time.
        let bar = if percent.is_some() { limit } else { 2.0 * cpu.interval.high.max(1.0) };
        if interval.low > bar && !cpu.too_slow
            || interval.high < 1.0 && cpu.ratio > 1.0 && cpu.interval.low > 1.0
        {
            return Some(change(Measure::ElapsedTime, ratio, interval));
        }
        if cpu.settled && !cpu.too_slow && ratio > limit {
            cpu.settled = false;
            return Some(cpu);
        }
    }
    let counted = ratios(|run| Some(run.usage.instructions? as f64)).filter(|_| !cpu.settled);
    Some(counted.map_or(cpu, |ratios| Change { settled: false, ..by_median(Measure::Instructions, ratios) }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Usage;
    use std::time::Duration;

    /// Runs that take `cpu` and wait for `idle`, on a machine that slows each by up to `noise`, and
    /// keeps it from a core for up to its own time.
    fn runs(seed: u64, [cpu, idle]: [f64; 2], noise: f64) -> Vec<Run> {
        let mut random = fastrand::Rng::with_seed(seed);
        let run = |_| {
            let user = Duration::from_secs_f64(cpu * (1.0 + noise * random.f64()));
            let elapsed = user.mul_f64(1.0 + random.f64()) + Duration::from_secs_f64(idle);
            Run { elapsed, usage: Usage { user, ..Usage::default() }, ..Run::default() }
        };
        (0..32).map(run).collect()
    }

    fn verdict(baseline: &[Run], subject: &[Run]) -> (Measure, bool) {
        compare(baseline, subject, Some(10.0)).map(|change| (change.measure, change.too_slow)).unwrap()
    }

    #[test]
    fn more_work_fails_and_the_same_passes_on_a_busy_machine() {
        for seed in 0..200 {
            let baseline = runs(seed, [1.0, 0.0], 0.2);
            assert!(verdict(&baseline, &runs(seed + 1000, [1.2, 0.0], 0.2)).1, "{seed}");
            assert!(!verdict(&baseline, &runs(seed + 1000, [1.0, 0.0], 0.2)).1, "{seed}");
        }
    }

    #[test]
    fn waiting_longer_fails_and_finishing_sooner_on_more_cores_passes() {
        let baseline = runs(1, [1.0, 0.0], 0.05);
        assert_eq!(verdict(&baseline, &runs(2, [1.0, 1.0], 0.05)), (Measure::ElapsedTime, true));
        let mut parallel = runs(2, [1.3, 0.0], 0.05);
        parallel.iter_mut().for_each(|run| run.elapsed /= 4);
        assert_eq!(verdict(&baseline, &parallel), (Measure::ElapsedTime, false));
    }

    #[test]
    fn instructions_decide_only_what_time_leaves_open() {
        let counted = |seed, cpu, noise, instructions| {
            let mut runs = runs(seed, [cpu, 0.0], noise);
            runs.iter_mut().for_each(|run| run.usage.instructions = Some(instructions));
            runs
        };
        let unsteady = counted(1, 1.0, 4.0, 100);
        assert_eq!(verdict(&unsteady, &counted(2, 1.1, 4.0, 120)), (Measure::Instructions, true));
        assert_eq!(verdict(&unsteady, &counted(2, 1.1, 4.0, 100)), (Measure::Instructions, false));
        assert_eq!(
            verdict(&counted(1, 1.0, 0.05, 100), &counted(2, 2.0, 0.05, 100)),
            (Measure::CpuTime, true)
        );
    }

    #[test]
    fn noise_fails_no_limit_however_low() {
        let failures = (0..100).filter(|&seed| {
            compare(&runs(seed, [1.0, 0.0], 0.2), &runs(seed + 1000, [1.0, 0.0], 0.2), Some(0.0))
                .unwrap()
                .too_slow
        });
        assert!(failures.count() <= 2);
        assert!(compare(&[], &[], Some(10.0)).is_none());
    }
}
