//! Searches for the input with the largest error. This file is pure.
//!
//! Error peaks at a function's zeros and cancellations, which are narrow, and is noise in between.
//! So the search keeps the best input of each region, and steps from the best of those by every
//! distance from one ulp to the whole range. A share of each round goes on exploring.

use super::sampling::{Domain, rank};
use fastrand::Rng;
use std::collections::HashMap;

const MOST_REGIONS: usize = 512;
const EXPLORING_SHARE: f64 = 0.3;

/// The state of a search for the input with the largest error.
pub struct Search {
    domains: Vec<Domain>,
    random: Rng,
    /// The worst first, with one for each region.
    leaders: Vec<(f64, Vec<f64>)>,
}

impl Search {
    pub fn new(domains: Vec<Domain>, random: Rng) -> Self {
        Self { domains, random, leaders: Vec::new() }
    }

    pub fn best(&self) -> Option<&[f64]> {
        self.leaders.first().map(|(_, input)| &input[..])
    }

    /// Regions are small both in a linear and in a logarithmic view of the first few arguments.
    fn region(&self, input: impl Iterator<Item = f64>) -> u64 {
        let steps = if self.domains.len() == 1 { 1024.0 } else { 32.0 };
        self.domains.iter().zip(input).take(3).fold(0, |hash, (domain, value)| {
            let linear =
                ((value / 2.0 - domain.low / 2.0) / (domain.high / 2.0 - domain.low / 2.0) * steps) as u64;
            (hash ^ linear ^ ((rank(value) >> 52) as u64) << 16).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
    }

    pub fn learn(&mut self, results: impl Iterator<Item = (impl Iterator<Item = f64> + Clone, f64)>) {
        let least = self.leaders.get(MOST_REGIONS - 1).map_or(-1.0, |leader| leader.0);
        let leaders = std::mem::take(&mut self.leaders).into_iter();
        let mut regions: HashMap<u64, _> =
            leaders.map(|leader| (self.region(leader.1.iter().copied()), leader)).collect();
        for (input, error) in results.filter(|result| result.1 > least) {
            let leader = regions.entry(self.region(input.clone())).or_insert((-1.0, Vec::new()));
            if error > leader.0 {
                *leader = (error, input.collect());
            }
        }
        self.leaders = regions.into_values().collect();
        self.leaders.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1[0].total_cmp(&b.1[0])));
        self.leaders.truncate(MOST_REGIONS);
    }

    /// `count` inputs, one after the other.
    pub fn propose(&mut self, count: usize) -> Vec<f64> {
        let (random, width) = (&mut self.random, self.domains.len());
        let mut inputs = Vec::with_capacity(count * width);
        for _ in 0..count {
            if self.leaders.is_empty() || random.f64() < EXPLORING_SHARE {
                let is_linear = random.u8(..3) > 0;
                inputs.extend(self.domains.iter().map(|domain| {
                    if is_linear || random.bool() && width > 1 {
                        domain.uniform(random)
                    } else {
                        domain.by_exponent(random)
                    }
                }));
                continue;
            }
            // Each doubling of the rank is as likely as the next.
            let leader = ((self.leaders.len() + 1) as f64).powf(random.f64()) as usize - 1;
            let start = inputs.len();
            inputs.extend(&self.leaders[leader.min(self.leaders.len() - 1)].1);
            for _ in 0..random.usize(1..=width.min(3)) {
                let index = random.usize(..width);
                inputs[start + index] = step(self.domains[index], inputs[start + index], random);
            }
        }
        inputs
    }
}

fn step(domain: Domain, from: f64, random: &mut Rng) -> f64 {
    if domain.is_integer || random.u8(..4) == 0 {
        let reach = (domain.high / 2.0 - domain.low / 2.0) * (-12.0 * random.f64()).exp2();
        return domain.nearest(from + reach.max(domain.is_integer.into()) * (2.0 * random.f64() - 1.0));
    }
    let reach = 1i64 << random.u8(..55);
    domain.at_rank(rank(from).saturating_add(random.i64(-reach..=reach)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peak_one_ulp_wide_is_found_beside_a_broad_hill() {
        let peak = 7.123456789;
        let error = |x: f64| (1e-6 / ((x - peak).abs() + 1e-30)).max(1e-3 / (1.0 + x * x));
        let mut search =
            Search::new(vec![Domain { low: -100.0, high: 100.0, is_integer: false }], Rng::with_seed(1));
        for _ in 0..40 {
            let inputs = search.propose(5000);
            search.learn(inputs.iter().map(|&x| ([x].into_iter(), error(x))));
        }
        assert_eq!(search.best(), Some(&[peak][..]));
    }
}
