//! Estimates and tests for times. Samples are never empty. No I/O.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, FisherSnedecor, Normal, StudentsT};
use statrs::statistics::{Data, Median, Statistics};

pub const SIGNIFICANCE: f64 = 0.05;
/// Up to this many runs a side, the counts behind Mann and Whitney's distribution are exact doubles.
const MOST_EXACT: usize = 25;

/// A confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchInterval")]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// At least 0.95, unless there are too few runs for that.
    pub confidence: f64,
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// The narrowest pair of order statistics that is confident enough. `tail(k)` is the chance that at
/// most `k` of the values lie below the truth.
fn trimmed(mut values: Vec<f64>, risk: f64, tail: impl Fn(usize) -> f64) -> Interval {
    values.sort_by(f64::total_cmp);
    let dropped = (1..values.len() / 2).take_while(|&k| 2.0 * tail(k) <= risk).count();
    Interval {
        low: values[dropped],
        high: values[values.len() - 1 - dropped],
        confidence: 1.0 - 2.0 * tail(dropped),
    }
}

/// Holds for any distribution. `risk` is the chance that it may miss the median.
pub fn median_interval(values: &[f64], risk: f64) -> Interval {
    let below = Binomial::new(0.5, values.len() as u64).expect("a half is a probability");
    trimmed(values.to_vec(), risk, |count| below.cdf(count as u64))
}

/// With Student's interval for the logarithms, which needs two ratios.
pub fn geometric_mean(ratios: &[f64], risk: f64) -> Option<(f64, Interval)> {
    let (logs, count): (Vec<_>, _) = (ratios.iter().map(|ratio| ratio.ln()).collect(), ratios.len() as f64);
    let quantile = StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(1.0 - risk / 2.0);
    let (mean, margin) = ((&logs).mean(), quantile * (&logs).std_dev() / count.sqrt());
    Some((
        mean.exp(),
        Interval { low: (mean - margin).exp(), high: (mean + margin).exp(), confidence: 1.0 - risk },
    ))
}

/// The cumulative distribution of Mann and Whitney's U, for samples of `m` and `n`.
fn u_distribution(m: usize, n: usize) -> Box<dyn Fn(usize) -> f64> {
    if m.max(n) > MOST_EXACT {
        let (pairs, normal) = ((m * n) as f64, Normal::standard());
        let deviation = (pairs * (m + n + 1) as f64 / 12.0).sqrt();
        return Box::new(move |u| normal.cdf((u as f64 + 0.5 - pairs / 2.0) / deviation));
    }
    // The coefficients of a Gaussian binomial count the orderings that have each U.
    let mut orderings = vec![0.0; m * n + 1];
    orderings[0] = 1.0;
    for i in 1..=m {
        (n + i..=m * n).rev().for_each(|u| orderings[u] -= orderings[u - n - i]);
        (i..=m * n).for_each(|u| orderings[u] += orderings[u - i]);
    }
    let total: f64 = orderings.iter().sum();
    Box::new(move |u| orderings[..=u].iter().sum::<f64>() / total)
}

/// An estimate of the ratio between two samples' times, with its interval and p-value.
pub struct Ratio {
    pub estimate: f64,
    pub interval: Interval,
    pub p_value: f64,
}

/// How many times larger `above` is than `below`: Hodges and Lehmann's estimate, with the interval
/// and the two-sided test of Mann and Whitney. Ties count against significance.
pub fn ratio(above: &[f64], below: &[f64]) -> Ratio {
    let ratios: Vec<_> =
        above.iter().flat_map(|above| below.iter().map(move |below| above / below)).collect();
    let tail = u_distribution(above.len(), below.len());
    let at_most = ratios.iter().filter(|&&ratio| ratio <= 1.0).count();
    let at_least = ratios.iter().filter(|&&ratio| ratio >= 1.0).count();
    Ratio {
        estimate: median(ratios.iter().copied()),
        p_value: (2.0 * tail(at_most.min(at_least))).min(1.0),
        interval: trimmed(ratios, SIGNIFICANCE, tail),
    }
}

/// Holm's correction, which bounds the chance of any false positive among the tests.
pub fn corrected(p_values: &[f64]) -> Vec<f64> {
    let scaled = |&p: &f64| p * p_values.iter().filter(|&&other| other >= p).count() as f64;
    let correct = |&p: &f64| p_values.iter().filter(|&&other| other <= p).map(scaled).fold(0.0, f64::max);
    p_values.iter().map(|p| correct(p).min(1.0)).collect()
}

/// What belonging to a group does to a value.
pub struct Effect {
    /// The share of the variance that the groups explain.
    pub share: f64,
    pub p_value: f64,
}

/// A one-way analysis of variance. It needs two groups, and a group with two values.
pub fn effect(groups: &[Vec<f64>]) -> Option<Effect> {
    let all = groups.concat();
    let (mean, freedom) =
        ((&all).mean(), [groups.len() - 1, all.len() - groups.len()].map(|count| count as f64));
    let total: f64 = all.iter().map(|value| (value - mean).powi(2)).sum();
    let between: f64 = groups.iter().map(|group| group.len() as f64 * (group.mean() - mean).powi(2)).sum();
    let share = Some(between / total).filter(|share| share.is_finite())?.min(1.0 - f64::EPSILON);
    let chance = FisherSnedecor::new(freedom[0], freedom[1]).ok()?;
    Some(Effect { share, p_value: chance.sf(share / freedom[0] / ((1.0 - share) / freedom[1])) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from(first: u32, count: u32) -> Vec<f64> {
        (first..first + count).map(f64::from).collect()
    }

    #[track_caller]
    fn assert_near(value: f64, expected: f64) {
        assert!((value / expected - 1.0).abs() < 1e-3, "{value} is not {expected}");
    }

    #[test]
    fn a_median_lies_between_the_tabulated_order_statistics() {
        for (count, low, high, confidence) in [
            (5, 1.0, 5.0, 0.9375),
            (10, 2.0, 9.0, 0.9785),
            (20, 6.0, 15.0, 0.9586),
            (100, 40.0, 61.0, 0.9648),
        ] {
            let interval = median_interval(&from(1, count), SIGNIFICANCE);
            assert_eq!((interval.low, interval.high), (low, high));
            assert_near(interval.confidence, confidence);
        }
        assert_eq!(median([4.0, 1.0, 9.0, 2.0]), 3.0);
    }

    #[test]
    fn a_geometric_mean_has_students_interval() {
        // The logarithms are 0, 1 and 2, and the tabulated quantile is 4.303.
        let (mean, interval) = geometric_mean(&[0.0, 1.0, 2.0].map(f64::exp), 0.05).unwrap();
        assert_near(mean.ln(), 1.0);
        assert_near(interval.high.ln(), 1.0 + 4.303 / 3f64.sqrt());
        assert!(geometric_mean(&[2.0], 0.05).is_none());
    }

    #[test]
    fn the_critical_values_of_u_are_the_tabulated_ones() {
        for (m, n, critical) in [(5, 5, 2), (8, 12, 22), (10, 10, 23), (20, 20, 127)] {
            let tail = u_distribution(m, n);
            assert!(tail(critical) <= 0.025 && tail(critical + 1) > 0.025, "{m} and {n}");
        }
        assert!((u_distribution(30, 30)(317) - 0.025).abs() < 5e-4, "the approximation is off");
    }

    #[test]
    fn samples_that_do_not_overlap_differ_as_surely_as_their_size_allows() {
        let Ratio { estimate, interval, p_value } = ratio(&[20.0, 22.0, 24.0, 26.0, 28.0], &from(10, 5));
        assert_eq!((estimate, interval.low, interval.high), (2.0, 22.0 / 14.0, 28.0 / 11.0));
        assert_near(p_value, 2.0 / 252.0);
    }

    #[test]
    fn equal_samples_and_single_runs_prove_nothing() {
        assert_eq!(ratio(&[3.0; 30], &[3.0; 30]).p_value, 1.0);
        assert_eq!(ratio(&[9.0], &[1.0]).p_value, 1.0);
        assert!(effect(&[vec![1.0], vec![2.0]]).is_none() && effect(&[vec![1.0, 2.0]]).is_none());
    }

    #[test]
    fn holm_scales_the_smallest_most_and_keeps_the_order() {
        assert_eq!(corrected(&[0.01, 0.04, 0.03, 0.005]), [0.03, 0.06, 0.06, 0.02]);
    }

    #[test]
    fn three_separate_groups_explain_nine_tenths() {
        // F is 27 on 2 and 6 degrees of freedom, whose tail is (1 + 27/3)^-3.
        let Effect { share, p_value } = effect(&[from(1, 3), from(4, 3), from(7, 3)]).unwrap();
        assert_near(share, 0.9);
        assert_near(p_value, 0.001);
    }
}
