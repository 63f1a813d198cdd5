//! `--function`: analyses one function over ranges of its arguments, through a driver that errflow writes.

mod batch;
mod call;
mod decimal;
mod glue;
mod sampling;
mod search;
mod survey;

pub use batch::Launch;
pub use glue::RESULT_NAME;
pub use survey::{Sample, Survey};

use super::choices::Threshold;
use super::findings::records::Records;
use crate::failure::{Failure, Result};
use crate::run::progress::Progress;
use crate::subject::{Driver, InputRange, Outcome, Program, function};
use batch::Batch;
use call::Call;
use sampling::Sampling;
use std::time::{Duration, Instant};
use std::{num::NonZeroU32, ops};

/// Samples times their arguments; more would not fit in memory.
const MOST_VALUES: usize = 50_000_000;

/// The flags that choose a function and its samples.
#[derive(clap::Args)]
#[group(id = "one function")]
#[command(next_help_heading = "One function")]
pub struct Options {
    /// Analyse this function, or an expression in x, y, z and w such as 'ns::f<float>(x, 2)'
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    function: Option<String>,
    /// The values of an argument, or of an array's elements; once for each, by name or in order
    #[arg(long = "range", value_name = "[NAME=]LO:HI", allow_hyphen_values = true, requires = "function")]
    ranges: Vec<InputRange>,
    /// How many inputs to try
    #[arg(long, value_name = "N", default_value_t = Options::default().samples, requires = "function")]
    samples: NonZeroU32,
    /// How to choose them [default: grid; with arrays, random]
    #[arg(long, value_enum, requires = "function")]
    sampling: Option<Sampling>,
    /// How many elements each array has [default: the most that its length can be, or 16]
    #[arg(long, value_name = "N", requires = "function")]
    length: Option<NonZeroU32>,
    /// Also search for the input with the largest relative error
    #[arg(long, requires = "function")]
    search: bool,
    /// How long to search
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().search_time, requires = "search")]
    search_time: Threshold,
    /// Exit with 1 if any result is further off than this, and with 0 if none is
    #[arg(long, value_name = "N", requires = "function", allow_hyphen_values = true, value_parser = ulps)]
    max_ulps: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        let (function, ranges, sampling, length, search, max_ulps) = Default::default();
        let samples = const { NonZeroU32::new(1000).unwrap() };
        Self { function, ranges, samples, sampling, length, search, search_time: Threshold(6.0), max_ulps }
    }
}

fn ulps(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|ulps| (0.0..f64::INFINITY).contains(ulps)).ok_or("expected a number from 0 up")
}

impl Options {
    pub fn is_requested(&self) -> bool {
        self.function.is_some()
    }
}

/// The part that chooses a function's inputs, and runs it on them.
pub struct Sampler<'a> {
    options: &'a Options,
    name: &'a str,
    bits: Option<u32>,
    random: fastrand::Rng,
    /// Known once there is a build to look the function up in.
    call: Call,
    inputs: Vec<f64>,
    searched: Option<u64>,
}

impl<'a> Sampler<'a> {
    pub fn new(options: &'a Options, bits: Option<u32>, seed: u64) -> Option<Self> {
        Some(Self {
            options,
            name: options.function.as_deref()?.trim(),
            bits,
            random: fastrand::Rng::with_seed(seed),
            call: Call::default(),
            inputs: Vec::new(),
            searched: None,
        })
    }

    /// `bits` is the precision of the build's MPFR engine, which may be another than that of the samples.
    pub fn driver(&mut self, build: &Program, bits: Option<u32>) -> Result<Driver> {
        let target = function::find(build, self.name)?;
        self.call = Call::plan(self.name, &target, &self.options.ranges, self.options.length)?;
        if self.inputs.is_empty() {
            let count = self.options.samples.get() as usize;
            if count.saturating_mul(self.call.width() + self.call.results) > MOST_VALUES {
                return Err(Failure::usage(format!(
                    "{count} samples of this function would not fit in memory"
                ))
                .help("lower --samples, or the length of its arrays"));
            }
            let usual = if self.call.has_arrays() { Sampling::Random } else { Sampling::Grid };
            self.inputs =
                self.options.sampling.unwrap_or(usual).choose(&self.call.domains(), count, &mut self.random);
        }
        Ok(glue::write(self.name, &target, &self.call, batch::result_bytes(bits)))
    }

    /// They depend on nothing but the number of samples, so that every way to run them gives the same findings.
    pub fn blocks(&self, must_be_one: bool) -> Vec<ops::Range<usize>> {
        let count = self.inputs.len() / self.call.width();
        let size = if must_be_one { count } else { 8 * count.isqrt() };
        (0..count).step_by(size).map(|start| start..count.min(start + size)).collect()
    }

    fn inputs(&self, samples: ops::Range<usize>) -> &[f64] {
        &self.inputs[samples.start * self.call.width()..samples.end * self.call.width()]
    }

    /// Stands for the call, its inputs and the layout of its results.
    pub fn digest(&self, samples: ops::Range<usize>) -> String {
        let inputs = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(self.inputs(samples)));
        let layout = [self.call.width(), self.call.length, self.call.results, batch::result_bytes(self.bits)];
        format!("{} {} {layout:?} {inputs}", env!("CARGO_PKG_VERSION"), self.name)
    }

    /// Also gives the results, encoded as text.
    pub fn run(&self, launch: &Launch, samples: ops::Range<usize>) -> Result<(String, Outcome)> {
        let (batch, outcome) = launch.run(&self.call, self.inputs(samples), None)?;
        Ok((batch.encode(), outcome))
    }

    /// Gives the fast engine's samples the shadows of a run with `bits`. MPFR's samples keep the precision asked for.
    pub fn widen(&self, encoded: &mut String, wide: &str, bits: Option<u32>) -> Result<()> {
        if self.bits.is_none() {
            let mut batch = self.batch([&**encoded].into_iter())?;
            batch.adopt_shadows(&self.batch_with([wide].into_iter(), bits)?);
            *encoded = batch.encode();
        }
        Ok(())
    }

    fn batch<'t>(&self, encoded: impl Iterator<Item = &'t str>) -> Result<Batch> {
        self.batch_with(encoded, self.bits)
    }

    fn batch_with<'t>(&self, encoded: impl Iterator<Item = &'t str>, bits: Option<u32>) -> Result<Batch> {
        Batch::decode(encoded, self.call.width(), self.call.results, bits)
    }

    /// Reads what [`Self::run`] gave for a build without digits, such as one that is not instrumented.
    pub fn natives(&self, encoded: &str) -> Result<Vec<f64>> {
        Ok(self.batch_with([encoded].into_iter(), None)?.natives())
    }

    /// Adds the worst input that a search finds, and says where.
    pub fn search<'t>(
        &mut self,
        launch: &Launch,
        earlier: impl Iterator<Item = &'t str>,
    ) -> Result<Option<ops::Range<usize>>> {
        if !self.options.search {
            return Ok(None);
        }
        let _progress = Progress::start("searching for the worst input", 1);
        let deadline = Instant::now() + Duration::from_secs_f64(self.options.search_time.0.min(1e9));
        let mut search = search::Search::new(self.call.domains(), self.random.fork());
        search.learn(self.batch(earlier)?.errors());
        let (mut size, mut tried) = (1024, 0);
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let (batch, outcome) = launch.run(&self.call, &search.propose(size), Some(left))?;
            outcome.discard();
            tried += batch.errors().count() as u64;
            search.learn(batch.errors());
            // Rounds stay short, so that there are many, but longer than it takes to start one.
            let most = MOST_VALUES / 50 / (self.call.width() + self.call.results);
            size = if outcome.elapsed < Duration::from_millis(25) { size * 2 } else { size * 3 / 4 }
                .min(most)
                .max(64);
        }
        self.searched = Some(tried);
        let count = self.inputs.len() / self.call.width();
        Ok(search.best().inspect(|worst| self.inputs.extend(*worst)).map(|_| count..count + 1))
    }

    /// Gives the sites in the driver's own code the function's name.
    pub fn adopt(&self, records: &mut Records) {
        for site in records.sites.values_mut().filter(|site| site.function == "errflow_call") {
            site.function = self.name.into();
            if site.operation == "errflow_output" {
                site.operation = "return".into();
            }
        }
    }

    /// Sums up what [`Self::run`] gave. `--max-ulps` holds only if that `is_whole`, and no mere shard.
    pub fn conclude<'t>(
        &self,
        encoded: impl Iterator<Item = &'t str>,
        is_whole: bool,
    ) -> Result<(Survey, Vec<Sample>)> {
        let (mut survey, samples) = survey::survey(self.name, &self.call, &self.batch(encoded)?)?;
        (survey.max_ulps, survey.searched) = (self.options.max_ulps.filter(|_| is_whole), self.searched);
        Ok((survey, samples))
    }
}
