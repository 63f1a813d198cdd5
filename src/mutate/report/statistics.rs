//! The score, the rate of failed propagation, and what depth has to do with it. No I/O.

use crate::mutate::mutant::Mutant;
use crate::mutate::outcome::{Mechanism, Outcome};
use schemars::JsonSchema;
use serde::Serialize;
use statrs::distribution::{Binomial, DiscreteCDF};
use std::{collections::BTreeMap, ops::Range};

/// The depth beyond which the published study found most faults masked.
const PUBLISHED_DEPTH: u32 = 30;

/// A share of the mutants, with its 95% Wilson interval.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateRate")]
pub struct Rate {
    pub count: usize,
    pub of: usize,
    pub rate: f64,
    pub interval: [f64; 2],
}

impl Rate {
    pub fn new(count: usize, of: usize) -> Option<Self> {
        let (z, n) = (1.959_964_f64, of as f64);
        let rate = count as f64 / n;
        let spread = z * (rate * (1.0 - rate) / n + (z / n / 2.0).powi(2)).sqrt();
        let bound =
            |sign: f64| ((rate + z * z / n / 2.0 + sign * spread) / (1.0 + z * z / n)).clamp(0.0, 1.0);
        (of > 0).then(|| Self { count, of, rate, interval: [bound(-1.0), bound(1.0)] })
    }
}

/// The share of masked mutants, over three denominators.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateFailedPropagation")]
pub struct FailedPropagation {
    pub of_all: Option<Rate>,
    /// Without those that are identical or never run, but with those that do not compile.
    pub of_non_equivalent: Option<Rate>,
    pub of_infected: Option<Rate>,
}

/// The call depths at which a group of mutants infects.
#[derive(Default, Serialize, JsonSchema)]
#[schemars(rename = "MutateDistribution")]
pub struct Distribution {
    /// By depth: the mutants, each spread over its depths, and their infections.
    pub histogram: BTreeMap<u32, (f64, u64)>,
    /// Of the mutants' mean depths: the least, the three quartiles and the greatest.
    pub quartiles: Option<[f64; 5]>,
}

/// A test of whether the mutants that infect beyond a depth are masked more often than the others.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateSignTest")]
pub struct SignTest {
    pub deeper_than: u32,
    pub masked: u64,
    pub propagated: u64,
    /// One-sided.
    pub p: f64,
}

/// The figures that sum up a campaign.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "MutateStatistics")]
pub struct Statistics {
    pub mutants: usize,
    pub killed: usize,
    pub survived: usize,
    /// The percentage killed, of the mutants that compile to something else.
    pub score: Option<f64>,
    pub outcomes: BTreeMap<Outcome, usize>,
    pub mechanisms: BTreeMap<Mechanism, usize>,
    pub failed_propagation: FailedPropagation,
    pub masked_depths: Distribution,
    pub propagated_depths: Distribution,
    pub sign_tests: Vec<SignTest>,
}

fn mean_depth(mutant: &Mutant) -> f64 {
    let weighted = |weight: fn(u32) -> f64| {
        mutant.infections_by_depth.iter().map(|&(depth, count)| weight(depth) * count as f64).sum::<f64>()
    };
    weighted(f64::from) / weighted(|_| 1.0)
}

fn distribution(mutants: &[&Mutant]) -> Distribution {
    let mut histogram: BTreeMap<u32, (f64, u64)> = BTreeMap::new();
    for mutant in mutants {
        let total: u64 = mutant.infections_by_depth.iter().map(|(_, count)| count).sum();
        for &(depth, count) in &mutant.infections_by_depth {
            let bar = histogram.entry(depth).or_default();
            *bar = (bar.0 + count as f64 / total as f64, bar.1 + count);
        }
    }
    let mut means: Vec<_> = mutants.iter().map(|mutant| mean_depth(mutant)).collect();
    means.sort_by(f64::total_cmp);
    let quartile = |number: usize| {
        let place = (means.len() - 1) as f64 * number as f64 / 4.0;
        means[place as usize] + place.fract() * (means[place.ceil() as usize] - means[place as usize])
    };
    Distribution { histogram, quartiles: (!means.is_empty()).then(|| std::array::from_fn(quartile)) }
}

/// `share` is that of the masked among all, which is a half in the published test's equal samples.
fn sign_test(masked: u64, propagated: u64, share: f64) -> f64 {
    let chance = Binomial::new(share, masked + propagated).ok();
    chance.zip(masked.checked_sub(1)).map_or(1.0, |(chance, fewer)| chance.sf(fewer))
}

pub fn score(killed: usize, survived: usize) -> Option<f64> {
    (killed + survived > 0).then(|| 100.0 * killed as f64 / (killed + survived) as f64)
}

/// The rows of a histogram, with their names. Deep stacks are rare, so if there are many depths each
/// row is wider than the last.
pub fn depth_bands(deepest: u32) -> Vec<(String, Range<u32>)> {
    let band = |start: u32| {
        let end = start.saturating_add(if deepest <= 12 { 1 } else { start.div_ceil(2) });
        let name = if end - start == 1 { start.to_string() } else { format!("{start}-{}", end - 1) };
        (start <= deepest && start < end).then_some((name, start..end))
    };
    std::iter::successors(band(1), |(_, last)| band(last.end)).collect()
}

fn tally<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    keys.fold(BTreeMap::new(), |mut counts, key| {
        *counts.entry(key).or_default() += 1;
        counts
    })
}

impl Statistics {
    /// Gives each band of depths its name, and its weight of masked mutants and of those that reach the output.
    pub fn infections_by_band(&self) -> Vec<(String, [f64; 2])> {
        let histograms = [&self.masked_depths.histogram, &self.propagated_depths.histogram];
        let deepest = histograms.iter().flat_map(|histogram| histogram.keys()).copied().max().unwrap_or(0);
        let weigh = |(name, band): (String, Range<u32>)| {
            (name, histograms.map(|bars| bars.range(band.clone()).map(|(_, (weight, _))| weight).sum()))
        };
        depth_bands(deepest).into_iter().map(weigh).collect()
    }

    pub fn of(mutants: &[Mutant]) -> Self {
        let number =
            |test: &dyn Fn(Outcome) -> bool| mutants.iter().filter(|mutant| test(mutant.outcome)).count();
        let (killed, survived) = (number(&Outcome::is_killed), number(&Outcome::survives));
        let masked = number(&|outcome| outcome == Outcome::Masked);
        let non_equivalent =
            number(&|outcome| !matches!(outcome, Outcome::IdenticalObject | Outcome::NotExecuted));
        let measured = |test: fn(Outcome) -> bool| -> Vec<_> {
            let infecting = mutants.iter().filter(|mutant| !mutant.infections_by_depth.is_empty());
            infecting.filter(|mutant| test(mutant.outcome)).collect()
        };
        let groups = [measured(|outcome| outcome == Outcome::Masked), measured(Outcome::is_propagated)];
        let median = distribution(&groups.concat()).quartiles.map(|quartiles| quartiles[2] as u32);
        let thresholds =
            median.filter(|&median| median != PUBLISHED_DEPTH).into_iter().chain([PUBLISHED_DEPTH]);
        let test = |deeper_than: u32| {
            let is_deep =
                |mutant: &&&Mutant| mutant.infections_by_depth.iter().any(|&(depth, _)| depth > deeper_than);
            let [masked, propagated] =
                groups.each_ref().map(|group| group.iter().filter(is_deep).count() as u64);
            let share = groups[0].len() as f64 / (groups[0].len() + groups[1].len()) as f64;
            let p = sign_test(masked, propagated, share);
            (masked + propagated > 0).then_some(SignTest { deeper_than, masked, propagated, p })
        };
        Self {
            mutants: mutants.len(),
            killed,
            survived,
            score: score(killed, survived),
            outcomes: tally(mutants.iter().map(|mutant| mutant.outcome)),
            mechanisms: tally(mutants.iter().filter_map(|mutant| Some(mutant.masked_by.as_ref()?.mechanism))),
            failed_propagation: FailedPropagation {
                of_all: Rate::new(masked, mutants.len()),
                of_non_equivalent: Rate::new(masked, non_equivalent),
                of_infected: Rate::new(masked, masked + killed),
            },
            masked_depths: distribution(&groups[0]),
            propagated_depths: distribution(&groups[1]),
            sign_tests: thresholds.filter_map(test).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sign_test_gives_the_published_values() {
        assert!((sign_test(7, 1, 0.5) - 9.0 / 256.0).abs() < 1e-9);
        assert!((sign_test(11, 2, 0.5) - 0.011_23).abs() < 1e-5);
        assert!((sign_test(13, 0, 0.5) - 0.000_122).abs() < 1e-6);
        assert_eq!(sign_test(0, 5, 0.5), 1.0);
    }

    #[test]
    fn a_rate_has_wilsons_interval() {
        let [low, high] = Rate::new(25, 91).unwrap().interval;
        assert!((low - 0.1936).abs() < 1e-4 && (high - 0.3741).abs() < 1e-4, "{low} {high}");
        assert!(Rate::new(0, 0).is_none());
    }
}
