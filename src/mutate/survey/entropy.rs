//! How much information goes into and comes out of a function, from a sample of its calls. No I/O.

use crate::mutate::abi::Sample;
use crate::report::Real;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::f64::consts::{E, LN_2, TAU};

/// With fewer distinct values, no distribution is fitted.
const FEWEST_TO_FIT: usize = 16;

/// The sampled calls of one function, with what is needed to read them.
pub struct Samples<'a> {
    pub pairs: &'a [Sample],
    pub has_inputs: bool,
    pub result: Number,
}

/// The type of the number that a function returns.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Number {
    pub is_float: bool,
    pub bits: u32,
}

/// The entropy, in bits, that goes into a function and comes out of it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateFlow")]
pub struct Flow {
    pub function: String,
    pub file: String,
    pub calls: u64,
    pub samples: usize,
    /// Of its arguments that are numbers, together. What it reads through pointers is not seen.
    pub entropy_in: Option<Real>,
    pub entropy_out: Real,
    /// The sample cannot show more than this.
    pub limit: Real,
    /// Whether most inputs were seen only once, so that their entropy is only a lower bound.
    pub is_saturated: bool,
    /// "continuous" or "discrete".
    pub result: String,
    pub model: Option<Model>,
}

/// A distribution that fits a function's results.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateModel")]
pub struct Model {
    /// "gaussian" or "log-normal".
    pub name: String,
    /// For a continuous result, the differential entropy.
    pub entropy: Real,
}

/// Shannon's entropy of a distribution with these weights.
pub fn shannon(weights: impl Iterator<Item = f64> + Clone) -> f64 {
    let total: f64 = weights.clone().sum();
    weights.filter(|&weight| weight > 0.0).map(|weight| weight / total * (total / weight).log2()).sum()
}

pub fn gaussian(deviation: f64) -> f64 {
    deviation.log2() + (TAU * E).log2() / 2.0
}

/// `mean` and `deviation` are those of the natural logarithms.
pub fn log_normal(mean: f64, deviation: f64) -> f64 {
    gaussian(deviation) + mean / LN_2
}

/// Gives the mean and the deviation, if skewness and kurtosis are those of a Gaussian within sampling error.
fn fit(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let moment = |power| values.iter().map(|value| (value - mean).powi(power)).sum::<f64>() / count;
    let (skewness, excess) = (moment(3) / moment(2).powf(1.5), moment(4) / moment(2).powi(2) - 3.0);
    // This is Jarque and Bera's test, at the 0.1% level.
    (count / 6.0 * (skewness.powi(2) + excess.powi(2) / 4.0) < 13.8).then(|| (mean, moment(2).sqrt()))
}

fn model(values: &[f64], Number { is_float, bits }: Number) -> Option<Model> {
    // An integer cannot hold more than its bits.
    let model = |name: &str, entropy: f64| Model {
        name: name.into(),
        entropy: Real(if is_float { entropy } else { entropy.min(bits.into()) }),
    };
    let logarithms: Vec<_> = values.iter().map(|value| value.ln()).collect();
    let normal = fit(values).map(|(_, deviation)| model("gaussian", gaussian(deviation)));
    normal.or_else(|| {
        fit(&logarithms).map(|(mean, deviation)| model("log-normal", log_normal(mean, deviation)))
    })
}

impl Flow {
    pub fn estimate(function: &str, file: &str, calls: u64, samples: &Samples) -> Self {
        let histogram = |side: fn(&Sample) -> u64| {
            let mut counts = BTreeMap::new();
            samples.pairs.iter().for_each(|pair| *counts.entry(side(pair)).or_insert(0.0) += 1.0);
            counts.into_values().collect::<Vec<f64>>()
        };
        let (inputs, outputs) = (histogram(|pair| pair.input), histogram(|pair| pair.output));
        let count = samples.pairs.len();
        let value =
            |&Sample { output: bits, .. }: &Sample| match (samples.result.is_float, samples.result.bits) {
                (true, 32) => f32::from_bits(bits as u32).into(),
                (true, _) => f64::from_bits(bits),
                (false, width) => ((bits as i64) << (64 - width.min(64)) >> (64 - width.min(64))) as f64,
            };
        let values: Vec<_> = samples.pairs.iter().map(value).collect();
        Self {
            function: function.into(),
            file: file.into(),
            calls,
            samples: count,
            entropy_in: samples.has_inputs.then(|| Real(shannon(inputs.iter().copied()))),
            entropy_out: Real(shannon(outputs.iter().copied())),
            limit: Real((count as f64).log2()),
            is_saturated: calls > count as u64
                && inputs.iter().filter(|&&seen| seen == 1.0).count() * 2 > count,
            result: if samples.result.is_float { "continuous" } else { "discrete" }.into(),
            model: model(&values, samples.result).filter(|_| outputs.len() >= FEWEST_TO_FIT && count >= 100),
        }
    }

    /// Gives the bits of its arguments that its result no longer tells.
    pub fn loss(&self) -> f64 {
        self.entropy_in.map_or(0.0, |entropy| entropy.0 - self.entropy_out.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Digits whose distribution meets the figures of the published appendix.
    const DIGITS: [f64; 10] = [2550., 2539., 1584., 576., 550., 414., 366., 394., 497., 529.];

    fn combine(one: &[f64], other: &[f64], operation: impl Fn(usize, usize) -> usize) -> Vec<f64> {
        let (mut weights, total): (Vec<f64>, f64) = (Vec::new(), other.iter().sum());
        for (x, p) in one.iter().enumerate() {
            for (y, q) in other.iter().enumerate() {
                weights.resize(weights.len().max(operation(x, y) + 1), 0.0);
                weights[operation(x, y)] += p * q / total;
            }
        }
        weights
    }

    #[track_caller]
    fn assert_near(value: f64, expected: f64, tolerance: f64) {
        assert!((value - expected).abs() < tolerance, "{value} is not {expected}");
    }

    #[test]
    fn each_level_of_the_appendixs_expression_has_its_entropy() {
        let sum = combine(&DIGITS, &DIGITS, |a, b| a + b);
        let product = combine(&sum, &DIGITS, |a, b| a * b);
        let whole = combine(&product, &product, |a, b| (a + b) % 256);
        for (weights, bits) in [(&DIGITS[..], 2.88), (&sum, 3.75), (&product, 4.46), (&whole, 6.02)] {
            assert_near(shannon(weights.iter().copied()), bits, 0.005);
        }
    }

    #[test]
    fn a_long_sum_approaches_the_gaussian_model_or_its_types_width() {
        assert_near(gaussian(1.0), 2.0471, 0.0001);
        let sum = (1..100).fold(DIGITS.to_vec(), |sum, _| combine(&sum, &DIGITS, |a, b| a + b));
        assert_near(shannon(sum.iter().copied()), gaussian(10.0 * 2.75424), 0.01);
        let wrapped = (0..6).fold(sum, |sum, _| combine(&sum, &sum, |a, b| (a + b) % 256));
        assert_near(shannon(wrapped.into_iter()), 8.0, 0.005);
    }

    #[test]
    fn sums_fit_the_gaussian_and_products_the_log_normal_and_uniform_values_neither() {
        let name = |combine: fn(&mut dyn Iterator<Item = f64>) -> f64, terms: usize| {
            let mut random = fastrand::Rng::with_seed(1);
            let mut draw = |call| {
                let result = combine(&mut std::iter::repeat_with(|| 0.5 + random.f64()).take(terms));
                Sample { input: call, output: result.to_bits() }
            };
            let pairs: Vec<_> = (0..1000).map(&mut draw).collect();
            let samples =
                Samples { pairs: &pairs, has_inputs: true, result: Number { is_float: true, bits: 64 } };
            Flow::estimate("f", "f.c", 1000, &samples).model.map(|model| model.name)
        };
        assert_eq!(name(|terms| terms.sum(), 50).unwrap(), "gaussian");
        assert_eq!(name(|terms| terms.product(), 50).unwrap(), "log-normal");
        assert_eq!(name(|terms| terms.sum(), 1), None);
    }
}
