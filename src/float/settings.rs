//! The flags of `errflow float`, and the `[float]` table of `errflow.toml`.

use super::choices::{Bits, Engine, Threshold, Tricks};
use super::findings::finding::{Finding, Kind, Place};
use super::findings::paper;
use super::function;
use crate::config::ConfigFile;
use crate::failure::Result;
use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::Deserialize;
use std::num::{NonZeroU8, NonZeroU16, NonZeroU32};

/// These are the flags of `errflow float`.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct Options {
    /// The relative error from which a value is wrong [default: half of its type's digits]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub threshold: Option<Threshold>,
    /// How to find the error [default: fast]
    #[arg(long, value_enum)]
    pub engine: Option<Engine>,
    /// The precision of the MPFR engine, which this also chooses [default: 120]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub bits: Option<Bits>,
    /// How many disturbed runs to make, where any are [default: 8]
    #[arg(long, value_name = "N")]
    pub runs: Option<NonZeroU16>,
    /// Exit with 1 if an output has fewer correct digits; it also sets the threshold
    #[arg(long, value_name = "N")]
    pub min_digits: Option<NonZeroU8>,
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

/// This is a line of a source file, as `--no-fix` takes it.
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

/// These are the keys of the `[float]` table.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "FloatSettings", description = "")]
pub struct Settings {
    pub threshold: Option<Threshold>,
    pub engine: Option<Engine>,
    pub bits: Option<Bits>,
    pub runs: Option<NonZeroU16>,
    pub min_digits: Option<NonZeroU8>,
    pub tricks: Option<Tricks>,
    pub suppress: Vec<Suppression>,
}

impl Settings {
    pub fn read(config: &ConfigFile) -> Result<Self> {
        config.table(super::NAME)
    }
}

/// A suppression sets aside the findings at some places, as known.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "FloatSuppression", description = "")]
pub struct Suppression {
    file: Pattern,
    line: Option<u32>,
    function: Option<String>,
    kind: Option<Kind>,
    /// Which of the values that one call prints, from 1.
    value: Option<NonZeroU32>,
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
    pub fn covers(&self, finding: &Finding, place: &Place) -> bool {
        (self.file.0.is_match(&place.file) || self.file.0.glob().glob() == place.file)
            && self.line.is_none_or(|line| line == place.line)
            && self.function.as_ref().is_none_or(|function| *function == place.function)
            && self.kind.is_none_or(|suppressed| suppressed == finding.kind)
            && self.value.is_none_or(|value| finding.key().argument == Some(u64::from(value.get()) - 1))
    }
}
