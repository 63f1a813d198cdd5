//! The flags of `errflow float`, and the `[float]` table of `errflow.toml`.

use super::findings::finding::{Kind, Place};
use super::findings::paper;
use super::function;
use crate::config::ConfigFile;
use crate::failure::Result;
use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Default, clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct Options {
    /// The relative error from which a value is wrong [default: half of its type's digits]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub threshold: Option<Threshold>,
    /// How to compute precise values [default: fast]
    #[arg(long, value_enum)]
    pub engine: Option<Engine>,
    /// The precision of the MPFR engine, which this also chooses [default: 120]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub bits: Option<Bits>,
    /// What to do about precision-specific operations such as (x+n)-n [default: auto]
    #[arg(long, value_enum)]
    pub tricks: Option<Tricks>,
    /// List the trick on this line, but leave its shadow naive
    #[arg(long, value_name = "FILE:LINE")]
    pub no_fix: Vec<SourceLine>,
    /// Skip the second, slower build and run that names the causes of findings
    #[arg(long)]
    pub no_trace: bool,
    #[command(flatten)]
    pub function: function::Options,
    #[command(flatten)]
    pub paper: paper::Options,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatEngine")]
pub enum Engine {
    /// Keep each value's error beside it, in its own type
    #[default]
    Fast,
    /// Keep each precise value in MPFR; slower, but without limits on digits or range
    Mpfr,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatTricks")]
pub enum Tricks {
    /// Recognise them by their structure and their constants, and follow their native result
    #[default]
    Auto,
    /// Detect them statistically, as Wang et al. (FSE 2016) do
    Paper,
    /// Treat them as ordinary arithmetic
    Off,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(with = "i64", inline)]
pub struct Bits(pub u32);

impl Bits {
    pub const EXPECTED: &str = "a number of bits from 64 to 4096";
}

impl Default for Bits {
    fn default() -> Self {
        Self(super::abi::DEFAULT_BITS)
    }
}

impl TryFrom<i64> for Bits {
    type Error = String;

    fn try_from(bits: i64) -> std::result::Result<Self, String> {
        (64..=4096).contains(&bits).then_some(Self(bits as u32)).ok_or(format!("expected {}", Self::EXPECTED))
    }
}

impl std::str::FromStr for Bits {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        text.parse().unwrap_or(0i64).try_into()
    }
}

#[derive(Clone)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl std::str::FromStr for SourceLine {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parts = text
            .rsplit_once(':')
            .and_then(|(file, line)| Some(Self { file: file.into(), line: line.parse().ok()? }));
        parts.ok_or("expected a file and a line, as in exp.c:104")
    }
}

impl SourceLine {
    pub fn place(&self) -> u64 {
        super::site::place(&self.file, self.line)
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline)]
pub struct Threshold(pub f64);

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(error: f64) -> std::result::Result<Self, Self::Error> {
        (error > 0.0 && error.is_finite())
            .then_some(Self(error))
            .ok_or("expected a positive number such as 1e-6")
    }
}

impl std::fmt::Display for Threshold {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if (1e-3..1e3).contains(&self.0) { self.0.fmt(f) } else { write!(f, "{:e}", self.0) }
    }
}

impl std::str::FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.parse().unwrap_or(0.0).try_into()
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "FloatSettings")]
pub struct Settings {
    pub threshold: Option<Threshold>,
    pub engine: Option<Engine>,
    pub bits: Option<Bits>,
    pub tricks: Option<Tricks>,
    pub suppress: Vec<Suppression>,
}

impl Settings {
    pub fn read(config: &ConfigFile) -> Result<Self> {
        config.table(super::NAME)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FloatSuppression")]
pub struct Suppression {
    file: Pattern,
    line: Option<u32>,
    function: Option<String>,
    kind: Option<Kind>,
    pub reason: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        Ok(Self(Glob::new(text.trim_start_matches("./"))?.compile_matcher()))
    }
}

impl Suppression {
    pub fn covers(&self, kind: Kind, place: &Place) -> bool {
        (self.file.0.is_match(&place.file) || self.file.0.glob().glob() == place.file)
            && self.line.is_none_or(|line| line == place.line)
            && self.function.as_ref().is_none_or(|function| *function == place.function)
            && self.kind.is_none_or(|own| own == kind)
    }
}
