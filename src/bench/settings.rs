//! How to time: the command line, and the `[bench]` table of `errflow.toml` behind it.

use crate::config::{ConfigFile, Words};
use crate::failure::{Failure, Result};
use crate::toolchain::{Compiler, Level, Variants};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{ops::RangeInclusive, path::PathBuf};

/// How many environment sizes there are, and the most link orders.
pub const LAYOUTS: usize = 4;
/// A speed-up's interval takes memory for every pair of runs.
const MOST_RUNS: usize = 2000;

// The flags of `errflow bench`. A doc comment here would become help text.
#[derive(Default, clap::Args)]
#[group(id = "timing")]
#[command(next_help_heading = "Timing")]
pub struct Options {
    /// Make a git revision, or another folder, the baseline
    #[arg(long, value_name = "REVISION|DIR", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    against: Option<String>,
    /// Exit with 1 if the subject is slower than that baseline by more than this
    #[arg(long, value_name = "PERCENT", allow_hyphen_values = true)]
    fail_slower: Option<Percent>,
    /// Timed runs of each variant on each data set [default: about 3 seconds' worth, and 8 to 128]
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
    /// Runs of each that come first and are not timed [default: 1]
    #[arg(long, value_name = "N")]
    warmup: Option<usize>,
    /// How many orders to link the objects in; each is one more build [default: 4]
    #[arg(long, value_name = "N")]
    link_orders: Option<usize>,
    /// The right output: a file, or a folder of `stdout` and the output files [default: the first run's]
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Skip the builds that look for looped kernels, unexecuted code and one platform's work
    #[arg(long)]
    no_diagnostics: bool,
    #[command(flatten)]
    variants: Variants,
}

/// The `[bench]` table of `errflow.toml`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BenchTable")]
pub struct Table {
    compilers: Vec<Compiler>,
    opt: Vec<Level>,
    flags: Vec<Words>,
    against: Option<String>,
    fail_slower: Option<Percent>,
    runs: Option<usize>,
    warmup: Option<usize>,
    link_orders: Option<usize>,
    reference: Option<PathBuf>,
    diagnostics: Option<bool>,
}

/// A percentage that is not negative.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline)]
struct Percent(f64);

impl TryFrom<f64> for Percent {
    type Error = &'static str;

    fn try_from(percent: f64) -> std::result::Result<Self, Self::Error> {
        let is_usable = percent.is_finite() && percent >= 0.0;
        is_usable.then_some(Self(percent)).ok_or("expected a percentage that is not negative, such as 10")
    }
}

impl std::str::FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.strip_suffix('%').unwrap_or(text).parse().unwrap_or(f64::NAN).try_into()
    }
}

/// What the command line, the `[bench]` table and the defaults come to.
pub struct Settings {
    pub variants: Variants,
    pub against: Option<String>,
    /// In percent. It holds only with a baseline to compare against.
    pub fail_slower: Option<f64>,
    pub runs: Option<usize>,
    pub warmup: usize,
    pub link_orders: usize,
    pub reference: Option<PathBuf>,
    pub diagnoses: bool,
    pub seed: u64,
}

impl Settings {
    pub fn read(options: &Options, config: &ConfigFile, seed: u64) -> Result<Self> {
        let table: Table = config.table("bench")?;
        let written = Variants { compilers: table.compilers, levels: table.opt, flags: table.flags };
        let against = options.against.clone().or(table.against);
        if options.fail_slower.is_some() && against.is_none() {
            return Err(Failure::usage("--fail-slower needs a baseline")
                .help("add --against with a git revision, such as HEAD, or with a folder"));
        }
        Ok(Self {
            fail_slower: options
                .fail_slower
                .or(table.fail_slower)
                .and_then(|limit| against.as_ref().map(|_| limit.0)),
            against,
            variants: options.variants.or(written),
            runs: within("runs", options.runs.or(table.runs), 1..=MOST_RUNS)?,
            warmup: within("warm-up runs", options.warmup.or(table.warmup), 0..=MOST_RUNS)?.unwrap_or(1),
            link_orders: within("link orders", options.link_orders.or(table.link_orders), 1..=LAYOUTS)?
                .unwrap_or(LAYOUTS),
            reference: options.reference.clone().or(table.reference),
            diagnoses: !options.no_diagnostics && table.diagnostics.unwrap_or(true),
            seed,
        })
    }
}

fn within(what: &str, number: Option<usize>, range: RangeInclusive<usize>) -> Result<Option<usize>> {
    match number {
        Some(number) if !range.contains(&number) => Err(Failure::usage(format!(
            "cannot use {number} {what}"
        ))
        .help(format!("choose from {} to {}", range.start(), range.end()))),
        _ => Ok(number),
    }
}
