//! The distribution of a function's error over its samples. This file is pure.

use super::batch::{Batch, Fate};
use super::call::{Call, Role};
use crate::failure::{Failure, Result};
use crate::report::figure::{self, Drawing, Figure, Tone};
use crate::report::{Real, Table, count};
use crate::run::{Ending, Limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The upper ends of the histogram's bars, in ulps.
const BARS: [f64; 8] = [0.5, 1.0, 2.0, 4.0, 16.0, 1e3, 1e6, f64::INFINITY];
const HISTOGRAM: &str = "Samples by error in ulps";
const LONGEST_BAR: f64 = 40.0;
const FAILURES_KEPT: usize = 100;

/// The function's result for one input.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatSample")]
pub struct Sample {
    /// One for each range; an array's is a list.
    pub args: Vec<Value>,
    pub native: Real,
    /// The precise result, in decimal.
    pub shadow: String,
    /// `None` where a value is not finite.
    pub relative_error: Option<f64>,
    pub ulps: Option<f64>,
    /// Which of several results this is: the one with the largest error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<usize>,
    /// Something underflowed or overflowed in the call, so its error may be larger than the shadow saw.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub out_of_range: bool,
}

/// How the samples' errors are distributed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatSpread")]
pub struct Spread {
    mean: f64,
    median: f64,
    p99: f64,
    max: f64,
}

/// One bar of the histogram of errors.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatBar")]
pub struct Bar {
    up_to_ulps: Real,
    count: usize,
}

/// An input on which the function gave no result.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatFailed")]
pub struct Failed {
    args: Vec<Value>,
    reason: String,
}

/// The summary of all of a function's samples.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "FloatSurvey")]
pub struct Survey {
    name: String,
    /// The calls that returned.
    samples: usize,
    /// Of those, how many gave a NaN or an infinity, and how many lost their shadow.
    not_finite: usize,
    unreliable: usize,
    relative_error: Spread,
    ulps: Spread,
    histogram: Vec<Bar>,
    pub worst: Option<Sample>,
    /// The calls that did not return, and the first of them.
    failures: usize,
    failed: Vec<Failed>,
    pub max_ulps: Option<f64>,
    /// How many more inputs a search tried.
    pub searched: Option<u64>,
}

impl Spread {
    fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let at = |share: f64| {
            values
                .get((values.len().saturating_sub(1) as f64 * share).round() as usize)
                .copied()
                .unwrap_or(0.0)
        };
        let mean =
            values.iter().fold(0.0, |mean: f64, value| mean + value / values.len() as f64).min(f64::MAX);
        Self { mean, median: at(0.5), p99: at(0.99), max: at(1.0) }
    }
}

fn arguments(call: &Call, mut values: impl Iterator<Item = f64>) -> Vec<Value> {
    let number = |value: f64, is_integer| {
        if is_integer { (value as i64).into() } else { serde_json::json!(Real(value)) }
    };
    let argument = |&role: &Role| match role {
        Role::Number(domain) => Some(number(values.next()?, domain.is_integer)),
        Role::Array { elements, .. } => {
            Some(values.by_ref().take(call.length).map(|value| number(value, elements.is_integer)).collect())
        }
        Role::Length | Role::Room { .. } => None,
    };
    call.roles.iter().filter_map(argument).collect()
}

pub fn survey(name: &str, call: &Call, batch: &Batch) -> Result<(Survey, Vec<Sample>)> {
    let (mut survey, mut samples) = (Survey { name: name.into(), ..Survey::default() }, Vec::new());
    let limits = Limits::default();
    for (inputs, fate) in batch.samples() {
        let args = arguments(call, inputs);
        match fate {
            Fate::Done(value) => {
                survey.not_finite += usize::from(!value.native().is_finite());
                survey.unreliable += usize::from(value.is_spoilt());
                let (native, result) = (Real(value.native()), (call.results > 1).then_some(value.index));
                samples.push(Sample {
                    args,
                    native,
                    shadow: value.shadow(),
                    relative_error: value.relative_error(),
                    ulps: value.ulps(),
                    result,
                    out_of_range: value.is_out_of_range,
                });
            }
            Fate::Failed(ending) => {
                let reason = if ending == Ending::TimedOut {
                    "did not return in time".into()
                } else {
                    ending.describe(&limits)
                };
                survey.failures += 1;
                survey.failed.extend((survey.failures <= FAILURES_KEPT).then_some(Failed { args, reason }));
            }
            Fate::NoNumber => {
                return Err(Failure::usage(format!("the signature of `{name}` is not supported: its result does not begin with a floating-point number"))
                    .help("write a small function that calls it and returns the number to check"));
            }
            Fate::NotRun => {}
        }
    }
    let ulps: Vec<f64> = samples.iter().filter_map(|sample| sample.ulps).collect();
    let bar = |(index, &end): (usize, &f64)| {
        let is_in = |&&ulps: &&f64| ulps <= end && (index == 0 || ulps > BARS[index - 1]);
        Bar { up_to_ulps: Real(end), count: ulps.iter().filter(is_in).count() }
    };
    survey.histogram = BARS.iter().enumerate().map(bar).collect();
    survey.ulps = Spread::of(ulps);
    survey.relative_error = Spread::of(samples.iter().filter_map(|sample| sample.relative_error).collect());
    survey.worst =
        samples.iter().find(|sample| sample.relative_error == Some(survey.relative_error.max)).cloned();
    survey.samples = samples.len();
    Ok((survey, samples))
}

impl Bar {
    fn name(&self) -> String {
        if self.up_to_ulps.0.is_finite() {
            format!("up to {}", self.up_to_ulps.to_digits(3))
        } else {
            "more".into()
        }
    }
}

impl Survey {
    fn used_bars(&self) -> &[Bar] {
        &self.histogram[..self.histogram.iter().rposition(|bar| bar.count > 0).map_or(0, |last| last + 1)]
    }

    pub fn figure(&self) -> Option<Figure> {
        let row = |bar: &Bar| figure::Bar { label: bar.name(), values: vec![bar.count as f64], place: None };
        let (legend, rows) =
            (vec![figure::Key("samples".into(), Tone::Neutral)], self.used_bars().iter().map(row).collect());
        self.worst
            .is_some()
            .then(|| Figure::new(HISTOGRAM, "", Drawing::Bars { legend, rows, is_stacked: true }))
    }

    fn call(&self, args: &[Value]) -> String {
        let shown = |argument: &Value| match argument.as_array() {
            Some(elements) if elements.len() > 4 => {
                format!("[{}, {}, … {} in all]", elements[0], elements[1], elements.len())
            }
            _ => argument.to_string(),
        };
        let list = args.iter().map(shown).collect::<Vec<_>>().join(", ");
        if self.name.contains(|c: char| "( +-*/".contains(c)) {
            format!("{} at ({list})", self.name)
        } else {
            format!("{}({list})", self.name)
        }
    }

    pub fn failure(&self) -> Option<String> {
        let first = self.failed.first()?;
        Some(format!(
            "the function crashed or hung on {} of {}, and the others are kept; {} {}",
            self.failures,
            count((self.failures + self.samples) as u64, "input"),
            self.call(&first.args),
            first.reason
        ))
    }

    pub fn doubt(&self, is_mpfr: bool) -> Option<String> {
        let way_out = if is_mpfr { "" } else { "; `--engine mpfr` has a wider range" };
        (self.unreliable > 0).then(|| {
            format!(
                "the shadow of {} is not finite, so their error is unknown{way_out}",
                count(self.unreliable as u64, "sample")
            )
        })
    }

    /// Whether the gate is passed, and a sentence that says so.
    pub fn gate(&self) -> Option<(bool, String)> {
        let (limit, worst) = (self.max_ulps?, Real(self.ulps.max).to_digits(3));
        Some(match self.ulps.max <= limit {
            _ if self.worst.is_none() => (false, "no result is finite, so --max-ulps is not met".into()),
            true => (true, format!("at most {worst} ulps, within --max-ulps {limit}")),
            false => (false, format!("up to {worst} ulps, beyond --max-ulps {limit}")),
        })
    }

    pub fn tables(&self) -> Vec<Table> {
        let Some(worst) = &self.worst else {
            return vec![Table {
                title: format!("{}: no sample has a finite result", self.name),
                rows: Vec::new(),
            }];
        };
        let row = |name: &str, spread: &Spread| {
            [name.into()]
                .into_iter()
                .chain(
                    [spread.mean, spread.median, spread.p99, spread.max]
                        .map(|value| Real(value).to_digits(3)),
                )
                .collect()
        };
        let mut title = format!("{}: {}", self.name, count(self.samples as u64, "sample"));
        title.extend((self.not_finite > 0).then(|| format!(", {} of them NaN or infinite", self.not_finite)));
        title.extend(self.searched.map(|tried| format!(", the last found by a search of {tried} inputs")));
        let header = ["", "mean", "median", "99%", "max"].map(String::from).to_vec();
        let tallest = self.histogram.iter().map(|bar| bar.count).max().unwrap_or(1) as f64;
        let bar = |bar: &Bar| {
            let length = (bar.count as f64 / tallest * LONGEST_BAR).ceil() as usize;
            vec![bar.name(), bar.count.to_string(), "#".repeat(length)]
        };
        let results = [("native", worst.native.to_digits(17)), ("precise", worst.shadow.clone())];
        vec![
            Table {
                title,
                rows: vec![header, row("relative error", &self.relative_error), row("ulps", &self.ulps)],
            },
            Table { title: HISTOGRAM.into(), rows: self.used_bars().iter().map(bar).collect() },
            Table {
                title: format!("Worst input: {}", self.call(&worst.args)),
                rows: results.map(|(name, value)| vec![name.into(), value]).into(),
            },
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spread_of_huge_errors_stays_finite() {
        let Spread { mean, median, max, .. } = Spread::of(vec![9.0, 1.0, 2.0]);
        assert_eq!([mean, median, max], [4.0, 2.0, 9.0]);
        assert!(Spread::of(vec![f64::MAX; 3]).mean.is_finite());
    }

    #[test]
    fn a_gate_without_a_finite_result_is_missed() {
        let survey = Survey { max_ulps: Some(1.0), ..Survey::default() };
        assert!(survey.gate().is_some_and(|(is_passed, _)| !is_passed));
    }
}
