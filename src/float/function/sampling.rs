//! The ways to spread samples over the ranges of arguments. This file is pure.

use crate::failure::{Failure, Result};
use crate::subject::Range;
use fastrand::Rng;

/// Integers travel as doubles.
const LARGEST_INTEGER: f64 = (1u64 << 53) as f64;

/// The values that one argument may take.
#[derive(Clone, Copy, PartialEq)]
pub struct Domain {
    pub low: f64,
    pub high: f64,
    pub is_integer: bool,
}

/// A double's position among all doubles.
pub fn rank(value: f64) -> i64 {
    let magnitude = value.abs().to_bits() as i64;
    if value < 0.0 { -magnitude } else { magnitude }
}

impl Domain {
    pub fn new(Range { low, high }: Range, is_integer: bool) -> Result<Self> {
        let domain = if is_integer {
            Self { low: low.ceil(), high: high.floor(), is_integer }
        } else {
            Self { low, high, is_integer }
        };
        if domain.low > domain.high || is_integer && low.abs().max(high.abs()) > LARGEST_INTEGER {
            return Err(Failure::usage(format!(
                "the range {low}:{high} is empty or too wide for an integer argument"
            ))
            .help("give whole numbers of up to 2^53"));
        }
        Ok(domain)
    }

    pub fn nearest(self, value: f64) -> f64 {
        (if self.is_integer { value.round() } else { value }).clamp(self.low, self.high) + 0.0
    }

    pub fn at_rank(self, position: i64) -> f64 {
        let position = position.clamp(rank(self.low), rank(self.high));
        self.nearest(f64::from_bits(position.unsigned_abs()).copysign(position as f64))
    }

    /// `share` runs from 0 to 1.
    pub fn at(self, share: f64) -> f64 {
        let margin = if self.is_integer { 0.5 } else { 0.0 };
        let (low, high) = (self.low - margin, self.high + margin);
        let is_simple = (high - low).is_finite() && share < 1.0;
        self.nearest(if is_simple { low + (high - low) * share } else { low * (1.0 - share) + high * share })
    }

    pub fn uniform(self, random: &mut Rng) -> f64 {
        self.at(random.f64())
    }

    /// Each representable value is as likely as any other, and so is each binade.
    pub fn by_exponent(self, random: &mut Rng) -> f64 {
        if self.is_integer {
            self.uniform(random)
        } else {
            self.at_rank(random.i64(rank(self.low)..=rank(self.high)))
        }
    }
}

/// A way to spread samples over the ranges.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Sampling {
    /// At fixed intervals, with both ends
    Grid,
    /// Uniformly at random
    Random,
    /// At random, with each power of two as likely as any other
    Exponent,
}

impl Sampling {
    /// `count` samples, one after the other.
    pub fn choose(self, domains: &[Domain], count: usize, random: &mut Rng) -> Vec<f64> {
        let cycle = domains.iter().cycle().take(count * domains.len());
        match self {
            Self::Grid => grid(domains, count),
            Self::Random => cycle.map(|domain| domain.uniform(random)).collect(),
            Self::Exponent => cycle.map(|domain| domain.by_exponent(random)).collect(),
        }
    }
}

/// The smallest grid with `count` points or more, thinned evenly.
fn grid(domains: &[Domain], count: usize) -> Vec<f64> {
    let most = |domain: &Domain| {
        if domain.is_integer || domain.low == domain.high {
            domain.high - domain.low + 1.0
        } else {
            f64::INFINITY
        }
    };
    let sides = |side: usize| domains.iter().map(move |domain| most(domain).min(side as f64) as u128);
    let points = |side: usize| {
        sides(side).fold(1u128, |product, side| product.saturating_mul(side)).min(u64::MAX.into())
    };
    let side = (1..count).find(|&side| points(side) >= count as u128).unwrap_or(count);
    let count = (count as u128).min(points(side));
    let point = |sample: u128| {
        let mut rest = sample * (points(side) - 1) / (count - 1).max(1);
        domains.iter().zip(sides(side)).map(move |(domain, side)| {
            let step = rest % side;
            rest /= side;
            domain.at(if side > 1 { step as f64 / (side - 1) as f64 } else { 0.5 })
        })
    };
    (0..count).flat_map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn domain(text: &str, is_integer: bool) -> Domain {
        Domain::new(text.parse().unwrap(), is_integer).unwrap()
    }

    #[test]
    fn a_grid_has_both_ends_and_repeats_no_point() {
        assert_eq!(grid(&[domain("-1:1", false)], 5), [-1.0, -0.5, 0.0, 0.5, 1.0]);
        assert_eq!(grid(&[domain("-0x1p-2:0x1.8p0", false)], 2), [-0.25, 1.5]);
        assert_eq!(grid(&[domain("2:4", true)], 100), [2.0, 3.0, 4.0]);
        assert_eq!(
            grid(&[domain("1:2", true), domain("7", false), domain("0:1", false)], 4),
            [1., 7., 0., 2., 7., 0., 1., 7., 1., 2., 7., 1.]
        );
        assert_eq!(grid(&[domain("-1e308:1e308", false)], 3), [-1e308, 0.0, 1e308]);
    }

    #[test]
    fn sampling_by_exponent_reaches_the_small_values() {
        let samples = Sampling::Exponent.choose(&[domain("1e-20:1", false)], 1000, &mut Rng::with_seed(1));
        assert!(samples.iter().all(|value| (1e-20..=1.0).contains(value)));
        assert!((400..600).contains(&samples.iter().filter(|&&value| value < 1e-10).count()));
    }
}
