//! The flags of `errflow float`, and the `[float]` table of `errflow.toml`.

use super::finding::{Kind, Place};
use crate::failure::Result;
use crate::subject::ConfigFile;
use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};

#[derive(clap::Args)]
#[command(next_help_heading = "Analysis")]
pub struct Options {
    /// The relative error from which a value is wrong [default: half of its type's digits]
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub threshold: Option<Threshold>,
    /// How to compute precise values
    #[arg(long, value_enum, default_value = "fast")]
    pub engine: Engine,
    /// Skip the second, slower build and run that names the causes of findings
    #[arg(long)]
    pub no_trace: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Engine {
    /// Keep each value's error beside it, in its own type
    #[default]
    Fast,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Threshold(pub f64);

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(error: f64) -> std::result::Result<Self, Self::Error> {
        (error > 0.0 && error.is_finite())
            .then_some(Self(error))
            .ok_or("expected a positive number such as 1e-6")
    }
}

impl std::str::FromStr for Threshold {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        text.parse().unwrap_or(0.0).try_into()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub threshold: Option<Threshold>,
    pub suppress: Vec<Suppression>,
}

impl Settings {
    pub fn read(config: &ConfigFile) -> Result<Self> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            float: Settings,
        }
        Ok(config.parse::<File>()?.float)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suppression {
    file: Pattern,
    line: Option<u32>,
    function: Option<String>,
    kind: Option<Kind>,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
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
