//! What is kept of a benchmark's runs: times, speed-ups and the summary. Times are seconds. No I/O.

use super::pitfalls::warning::Warning;
use super::timing::statistics::{self, Interval, Ratio, SIGNIFICANCE};
use super::timing::{Mistake, Run, Series, median_of};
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
    /// The first run that failed or gave a wrong output, and how.
    pub wrong: Option<String>,
    /// Absent if the program failed before it was timed.
    #[serde(flatten)]
    pub times: Option<Times>,
    pub speedup: Option<Speedup>,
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
    };
    Some(Times {
        min: all.iter().copied().reduce(f64::min)?,
        max: all.iter().copied().reduce(f64::max)?,
        runs: runs.len(),
        median: median_of(runs, |run| run.elapsed),
        interval: statistics::median_interval(&all),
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
pub fn measurements(groups: &[&[Series]]) -> Vec<Measurement> {
    let measure = |baseline, series: &Series| Measurement {
        variant: series.variant.name(),
        compiler: series.variant.compiler.to_string(),
        flags: series.variant.flags.join(" "),
        dataset: series.dataset.name.clone(),
        link_orders: series.variant.programs.len(),
        wrong: series.mistake.as_ref().map(wrong),
        times: times(&series.runs),
        speedup: speedup(baseline, series),
    };
    let mut all: Vec<_> =
        groups.iter().flat_map(|group| group.iter().map(|series| measure(&group[0], series))).collect();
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
