//! The command line, the `[approx]` table that it overrides, and the settings that come of both.

use crate::config::ConfigFile;
use crate::failure::{Failure, Result};
use crate::subject::{InputRange, Range};
use crate::toolchain::given_or;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{num::NonZeroU16, num::NonZeroU32, str::FromStr, time::Duration};

/// How a slope is fitted to a variable's errors.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ApproxRegression")]
pub enum Regression {
    /// As ApproxSymate does
    #[default]
    LeastSquares,
    /// The mean error over the mean input error, near what its authors' code computes
    Means,
}

/// How the paths are put in order of likelihood.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ApproxRanking")]
pub enum Ranking {
    /// The deepest first, and then by LLVM's branch probabilities
    #[default]
    Paper,
    /// By the share of the data sets that take it
    Data,
}

/// A finite number above zero.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline)]
pub struct Positive(f64);

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> std::result::Result<Self, Self::Error> {
        (number > 0.0 && number.is_finite()).then_some(Self(number)).ok_or("expected a positive number")
    }
}

impl FromStr for Positive {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.parse().unwrap_or(0.0).try_into()
    }
}

/// A level of injection that the literature has given a name.
#[derive(Clone, Copy, PartialEq)]
pub struct Preset {
    pub name: &'static str,
    /// The bits that a real's mantissa keeps.
    pub bits: u64,
    /// The probability that reading an integer flips a bit.
    pub flips: f64,
}

const PRESETS: [Preset; 3] = [
    Preset { name: "mild", bits: 16, flips: 1e-4 },
    Preset { name: "medium", bits: 12, flips: 1e-3 },
    Preset { name: "aggressive", bits: 8, flips: 1e-2 },
];

/// How large the errors are that `--inject` makes.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub enum Level {
    Published(Preset),
    /// Each assignment is off by this share.
    Relative(f64),
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if let Some(&preset) = PRESETS.iter().find(|preset| preset.name == text) {
            return Ok(Self::Published(preset));
        }
        let relative = text.parse().map(|Positive(error)| Self::Relative(error));
        relative.map_err(|_| "expected mild, medium, aggressive, or a relative error such as 0.5")
    }
}

impl TryFrom<String> for Level {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        text.parse()
    }
}

// The flags of `errflow approx`, which are also its table. A doc comment here would become help text.
#[derive(Clone, Default, clap::Args, Deserialize, JsonSchema)]
#[group(id = "approximation")]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ApproxOptions")]
pub struct Options {
    /// Analyse this function, with its parameters as the inputs; it needs no marks
    #[arg(long, value_name = "NAME", help_heading = "Inputs")]
    #[serde(skip)]
    pub function: Option<String>,
    /// The values that an input may take; without names, for a function's inputs in order
    #[arg(long = "range", value_name = "[NAME=]LO:HI", allow_hyphen_values = true, help_heading = "Inputs")]
    ranges: Vec<InputRange>,
    /// How many elements each of the function's arrays has [default: 16]
    #[arg(long, value_name = "N", requires = "function", help_heading = "Inputs")]
    #[serde(skip)]
    length: Option<NonZeroU32>,
    /// Inputs that are symbolic, but carry no error
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Inputs")]
    precise: Vec<String>,
    /// Inputs whose elements each have an error of their own, and not a shared one
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Inputs")]
    each: Vec<String>,

    /// Stop at this many paths [default: 32]
    #[arg(long, value_name = "N", help_heading = "Paths")]
    max_paths: Option<NonZeroU32>,
    /// How long the paths may take in all [default: 5]
    #[arg(long, value_name = "SECONDS", help_heading = "Paths")]
    explore_time: Option<Positive>,
    /// Time limit for each query to Z3 [default: 2]
    #[arg(long, value_name = "SECONDS", help_heading = "Paths")]
    solver_time: Option<Positive>,
    /// How to tell the likeliest path [default: paper]
    #[arg(long, value_enum, help_heading = "Paths")]
    rank: Option<Ranking>,

    /// A variable is critical if the output's error is more than this many times its own [default: 30]
    #[arg(long, value_name = "GAIN", help_heading = "Verdicts")]
    max_gain: Option<Positive>,
    /// How long to try variables by running the program, on each path [default: 120, less for a long run]
    #[arg(long, value_name = "SECONDS", help_heading = "Verdicts")]
    trial_time: Option<Positive>,
    /// The relative error that each number of the output may have; the same as --rel
    #[arg(long, value_name = "E", help_heading = "Verdicts")]
    tolerance: Option<Positive>,
    /// Also find each variable's fewest mantissa bits by running the program
    #[arg(long, help_heading = "Verdicts")]
    search_bits: bool,
    /// Write a patch that makes the program faster with floats, within the tolerance [tolerance: 1e-6]
    #[arg(long, help_heading = "Verdicts")]
    tune: bool,

    /// How many errors each input is given [default: 10]
    #[arg(long, value_name = "N", help_heading = "ApproxSymate's sensitivity analysis")]
    samples: Option<NonZeroU16>,
    /// They are uniform from 0 to this [default: 1]
    #[arg(long, value_name = "E", help_heading = "ApproxSymate's sensitivity analysis")]
    max_error: Option<Positive>,
    /// Into how many pieces the regression is split [default: 1]
    #[arg(long, value_name = "N", help_heading = "ApproxSymate's sensitivity analysis")]
    pieces: Option<NonZeroU16>,
    /// How to fit a slope [default: least-squares]
    #[arg(long, value_enum, help_heading = "ApproxSymate's sensitivity analysis")]
    regression: Option<Regression>,
    /// The steepest slope of an approximable variable [default: 1]
    #[arg(long, value_name = "SLOPE", help_heading = "ApproxSymate's sensitivity analysis")]
    max_slope: Option<Positive>,
    /// An input is tolerant if this share of its errors keep the path [default: 0.5]
    #[arg(long, value_name = "SHARE", help_heading = "ApproxSymate's sensitivity analysis")]
    path_share: Option<Positive>,

    /// Test the advice by running with errors: mild, medium, aggressive, or a relative error
    #[arg(long, value_name = "LEVEL", help_heading = "Injection")]
    inject: Option<Level>,
    /// Also inject into just these: variables, as NAME or FUNCTION:NAME, or one block or function
    #[arg(long, value_name = "NAMES", value_delimiter = ',', help_heading = "Injection")]
    inject_into: Vec<String>,
    /// How many runs each injection gets on each data set [default: 10]
    #[arg(long, value_name = "N", help_heading = "Injection")]
    trials: Option<NonZeroU16>,
}

/// What the command line, the `[approx]` table and the defaults come to.
#[derive(Clone)]
pub struct Settings {
    pub function: Option<String>,
    pub ranges: Vec<InputRange>,
    pub length: Option<usize>,
    /// The parameter that counts the arrays' elements and its value, if a range has given it one.
    pub counter: Option<(String, usize)>,
    pub precise: Vec<String>,
    pub each: Vec<String>,
    pub max_paths: usize,
    pub explore_time: Duration,
    pub solver_time: Duration,
    pub rank: Ranking,
    pub max_gain: f64,
    pub trial_time: Option<Duration>,
    pub tolerance: Option<f64>,
    pub searches_bits: bool,
    pub tunes: bool,
    pub samples: usize,
    pub max_error: f64,
    pub pieces: usize,
    pub regression: Regression,
    pub max_slope: f64,
    pub path_share: f64,
    pub inject: Option<Level>,
    pub inject_into: Vec<String>,
    pub trials: u64,
    pub seed: u64,
}

impl Options {
    /// Merges these options with the configuration.
    pub fn settle(&self, config: &ConfigFile, seed: u64) -> Result<Settings> {
        self.over(config.table(super::NAME)?, seed)
    }

    pub(super) fn over(&self, written: Self, seed: u64) -> Result<Settings> {
        let number = |part: fn(&Self) -> Option<Positive>| part(self).or(part(&written)).map(|given| given.0);
        let count = |part: fn(&Self) -> Option<NonZeroU16>, usual| {
            part(self).or(part(&written)).map_or(usual, |given| given.get().into())
        };
        let seconds = |part, usual: f64| Duration::from_secs_f64(number(part).unwrap_or(usual).min(1e9));
        let (tunes, searches_bits) = (self.tune || written.tune, self.search_bits || written.search_bits);
        let settings = Settings {
            function: self.function.as_ref().map(|name| name.trim().into()),
            length: self.length.map(|length| length.get() as usize),
            counter: None,
            max_paths: self.max_paths.or(written.max_paths).map_or(32, |given| given.get() as usize),
            explore_time: seconds(|options| options.explore_time, 5.0),
            solver_time: seconds(|options| options.solver_time, 2.0),
            rank: self.rank.or(written.rank).unwrap_or_default(),
            max_gain: number(|options| options.max_gain).unwrap_or(30.0),
            trial_time: number(|options| options.trial_time)
                .map(|time| Duration::from_secs_f64(time.min(1e9))),
            tolerance: number(|options| options.tolerance),
            samples: count(|options| options.samples, 10),
            max_error: number(|options| options.max_error).unwrap_or(1.0),
            pieces: count(|options| options.pieces, 1),
            regression: self.regression.or(written.regression).unwrap_or_default(),
            max_slope: number(|options| options.max_slope).unwrap_or(1.0),
            path_share: number(|options| options.path_share).unwrap_or(0.5),
            inject: self.inject.or(written.inject),
            trials: count(|options| options.trials, 10) as u64,
            ranges: given_or(&self.ranges, written.ranges),
            precise: given_or(&self.precise, written.precise),
            each: given_or(&self.each, written.each),
            inject_into: given_or(&self.inject_into, written.inject_into),
            // Each use of the seed takes a few of the numbers after it.
            seed: seed % (1 << 40),
            searches_bits,
            tunes,
        };
        let (problem, help) = match () {
            () if 2 * settings.pieces > settings.samples => {
                ("each piece of the regression needs two samples", "raise --samples, or lower --pieces")
            }
            () if settings.path_share > 1.0 => ("--path-share is more than 1", "give a share, such as 0.5"),
            () if settings.inject.is_none() && !settings.inject_into.is_empty() => {
                ("--inject-into needs a level", "add --inject mild")
            }
            () if settings.function.is_none() && settings.ranges.iter().any(|given| given.name.is_none()) => {
                ("a range does not say which input it is for", "write it as NAME=LO:HI")
            }
            () => return Ok(settings),
        };
        Err(Failure::usage(problem).help(help))
    }
}

impl Settings {
    pub fn range_of(&self, input: &str) -> Option<Range> {
        self.ranges.iter().rfind(|given| given.name.as_deref() == Some(input)).map(|given| given.range)
    }
}
