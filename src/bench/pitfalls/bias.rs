//! Whether the environment's size or the link order decides the time. No I/O.

use super::warning::{Bias, Pitfall};
use crate::bench::timing::Run;
use crate::bench::timing::schedule::Layout;
use crate::statistics::{self, Effect, median};
use std::collections::BTreeMap;

/// Stricter than for a speed-up, since nobody asked this question and each series is asked four times.
const SIGNIFICANCE: f64 = 0.001;
/// Of the variance.
const LEAST_SHARE: f64 = 0.3;
/// Between the medians of the slowest and the fastest layout.
const LEAST_RATIO: f64 = 1.05;

pub fn environment(runs: &[Run]) -> Option<Pitfall> {
    bias(runs, |layout| layout.padding).map(Pitfall::EnvironmentBias)
}

pub fn link_order(runs: &[Run]) -> Option<Pitfall> {
    bias(runs, |layout| layout.link_order).map(Pitfall::LinkOrderBias)
}

/// CPU time shows a bias that a busy machine hides in the elapsed time.
fn bias(runs: &[Run], level: fn(Layout) -> usize) -> Option<Bias> {
    [false, true].into_iter().find_map(|is_cpu_time| {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for run in runs {
            let time = if is_cpu_time { run.cpu() } else { run.elapsed };
            groups.entry(level(run.layout)).or_default().push(time.as_secs_f64().ln());
        }
        let groups: Vec<_> = groups.into_values().collect();
        let Effect { share, p_value } = statistics::effect(&groups)?;
        let medians = || groups.iter().map(|group| median(group.iter().copied()).exp());
        let (fastest, slowest) = (medians().reduce(f64::min)?, medians().reduce(f64::max)?);
        let is_bias = p_value < SIGNIFICANCE && share >= LEAST_SHARE && slowest >= LEAST_RATIO * fastest;
        is_bias.then_some(Bias { fastest, slowest, is_cpu_time, share, p_value })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::timing::schedule::layouts;
    use std::time::Duration;

    fn runs(time: impl Fn(usize, Layout) -> f64) -> Vec<Run> {
        let run = |(round, layout)| Run {
            elapsed: Duration::from_secs_f64(time(round, layout)),
            layout,
            ..Run::default()
        };
        layouts(0).take(16).enumerate().map(run).collect()
    }

    #[test]
    fn one_slow_link_order_is_not_blamed_on_the_environment() {
        let runs = runs(|round, layout| if layout.link_order == 2 { 1.2 } else { 1.0 } + round as f64 / 1e3);
        assert!(link_order(&runs).is_some());
        assert_eq!(environment(&runs), None);
    }

    #[test]
    fn a_sure_but_tiny_effect_and_a_large_drift_are_no_bias() {
        assert_eq!(environment(&runs(|_, layout| 1.0 + layout.padding as f64 / 1e6)), None);
        assert_eq!(environment(&runs(|round, _| 1.0 + round as f64)), None);
    }
}
