//! What is kept of a benchmark's runs: times, speed-ups and the summary. Times are seconds.

use super::pitfalls::warning::Warning;
use super::timing::gate::Change;
use super::timing::{Mistake, Run, Series, median_of, size};
use crate::statistics::{self, Interval, Ratio, SIGNIFICANCE};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The settings of a benchmark, and what limits its results.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchSummary")]
pub struct Summary {
    pub seed: u64,
    pub warmup: usize,
    /// Bytes. No run's peak memory can be seen to be less.
    pub memory_floor: u64,
    /// What limits the results.
    pub notices: Vec<String>,
    #[serde(default)]
    pub against: Option<Against>,
}

/// The baseline that `--against` named.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchAgainst")]
pub struct Against {
    pub name: String,
    /// A folder has none.
    pub commit: Option<String>,
    /// The slowdown that is allowed, in percent.
    pub fail_slower: Option<f64>,
}

/// One line of the stored results.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    Result(Box<Measurement>),
    Warning(Box<Warning>),
}

/// What was measured of one variant on one data set.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchMeasurement")]
pub struct Measurement {
    pub variant: String,
    pub compiler: String,
    pub flags: String,
    pub dataset: String,
    pub link_orders: usize,
    /// The revision or folder of `--against`, if this is a build of that.
    #[serde(default)]
    pub origin: Option<String>,
    /// Bytes of code and constants, in what the build made and the runs use.
    #[serde(default)]
    pub code_size: Option<u64>,
    /// The first run that failed or gave a wrong output, and how.
    pub wrong: Option<String>,
    /// Absent if the program failed before it was timed.
    #[serde(flatten)]
    pub times: Option<Times>,
    pub speedup: Option<Speedup>,
    /// From the result before it, which is the same variant of the baseline of `--against`.
    #[serde(default)]
    pub change: Option<Change>,
}

/// The statistics of a series of timed runs, in seconds.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchTimes")]
pub struct Times {
    pub runs: usize,
    pub median: f64,
    pub interval: Interval,
    pub min: f64,
    pub max: f64,
    /// These two are medians.
    pub user: f64,
    pub system: f64,
    /// Bytes.
    pub peak_memory: u64,
    pub samples: Vec<Sample>,
}

/// One timed run, with the memory layout that it had.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchSample")]
pub struct Sample {
    pub elapsed: f64,
    user: f64,
    system: f64,
    padding: usize,
    link_order: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instructions: Option<u64>,
}

/// How a variant's time compares with the baseline's.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchSpeedup")]
pub struct Speedup {
    pub baseline: String,
    /// Above 1 if the variant is faster than the baseline.
    pub ratio: f64,
    pub interval: Interval,
    /// Corrected for the number of speed-ups.
    pub p_value: f64,
    pub significant: bool,
}

fn elapsed(runs: &[Run]) -> Vec<f64> {
    runs.iter().map(|run| run.elapsed.as_secs_f64()).collect()
}

fn times(runs: &[Run]) -> Option<Times> {
    let all = elapsed(runs);
    let sample = |run: &Run| Sample {
        elapsed: run.elapsed.as_secs_f64(),
        user: run.usage.user.as_secs_f64(),
        system: run.usage.system.as_secs_f64(),
        padding: run.layout.padding,
        link_order: run.layout.link_order,
        instructions: run.usage.instructions,
    };
    Some(Times {
        min: all.iter().copied().reduce(f64::min)?,
        max: all.iter().copied().reduce(f64::max)?,
        runs: runs.len(),
        median: median_of(runs, |run| run.elapsed),
        interval: statistics::median_interval(&all, SIGNIFICANCE),
        user: median_of(runs, |run| run.usage.user),
        system: median_of(runs, |run| run.usage.system),
        peak_memory: runs.iter().map(|run| run.usage.peak_memory).max()?,
        samples: runs.iter().map(sample).collect(),
    })
}

fn wrong(Mistake { run, what, is_fatal }: &Mistake) -> String {
    const HELP: &str = "\nhelp: if the program prints its own timings, leave them out with --ignore PATTERN; \
                        --rel and --abs allow for rounding";
    format!("{run}: {what}{}", if *is_fatal { "" } else { HELP })
}

/// Compares a series with the baseline. The p-value has yet to be corrected for many comparisons.
fn speedup(baseline: &Series, series: &Series) -> Option<Speedup> {
    if std::ptr::eq(baseline, series) || baseline.mistake.is_some() || series.mistake.is_some() {
        return None;
    }
    let Ratio { estimate, interval, p_value } =
        statistics::ratio(&elapsed(&baseline.runs), &elapsed(&series.runs));
    Some(Speedup {
        baseline: baseline.variant.name(),
        ratio: estimate,
        interval,
        p_value,
        significant: false,
    })
}

/// Each group is a data set's series, with the baseline first.
pub fn measurements(groups: &[&[Series]], fail_slower: Option<f64>) -> Vec<Measurement> {
    let measure = |baseline, series: &Series| Measurement {
        origin: series.variant.origin.map(String::from),
        code_size: size::of_code(&series.variant.programs[0]),
        change: series.variant.origin.is_none().then(|| series.change_from(baseline, fail_slower)).flatten(),
        variant: series.variant.name(),
        compiler: series.variant.compiler.to_string(),
        flags: series.variant.flags.join(" "),
        dataset: series.dataset.name.clone(),
        link_orders: series.variant.programs.len(),
        wrong: series.mistake.as_ref().map(wrong),
        times: times(&series.runs),
        speedup: speedup(baseline, series),
    };
    // With `--against`, each variant has a baseline of its own.
    let sets = groups.iter().flat_map(|group| group.chunk_by(|_, next| next.variant.origin.is_none()));
    let mut all: Vec<_> = sets.flat_map(|set| set.iter().map(|series| measure(&set[0], series))).collect();
    let speedups: Vec<_> = all.iter_mut().flat_map(|measurement| &mut measurement.speedup).collect();
    let p_values: Vec<_> = speedups.iter().map(|speedup| speedup.p_value).collect();
    for (speedup, p_value) in speedups.into_iter().zip(statistics::corrected(&p_values)) {
        (speedup.p_value, speedup.significant) = (p_value, p_value < SIGNIFICANCE);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn times_sum_up_the_runs_and_keep_them_in_order() {
        let runs = [3, 1, 8].map(|seconds| Run { elapsed: Duration::from_secs(seconds), ..Run::default() });
        let found = times(&runs).unwrap();
        assert_eq!([found.min, found.median, found.max, found.samples[0].elapsed], [1.0, 3.0, 8.0, 3.0]);
        assert!(times(&[]).is_none());
    }

    #[test]
    fn a_wrong_output_gets_help_and_a_crash_does_not() {
        let text = |is_fatal| wrong(&Mistake { run: "run 3".into(), what: "failed".into(), is_fatal });
        assert_eq!(text(true), "run 3: failed");
        assert!(text(false).contains("--ignore"));
    }
}
