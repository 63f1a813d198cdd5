//! How to compare: each option is both a flag and a key under `[judge]`. This file is pure.

use super::{Comparator, audio::Layout, column::Rule};
use clap::ValueEnum;
use globset::{Glob, GlobMatcher};
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use std::{fmt, path::Path, str::FromStr};

/// The tolerances and other choices by which two outputs are compared.
#[derive(Clone, Debug, Default, clap::Args, Deserialize, JsonSchema)]
#[group(id = "comparing")]
#[command(next_help_heading = "Comparing")]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "JudgeOptions")]
pub struct Options {
    /// Accept numbers within this fraction of the reference; for images and audio, of its peak
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub(super) rel: Option<Bound>,
    /// Accept numbers within this distance; for images and audio, in the reference's levels
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub(super) abs: Option<Bound>,
    /// Accept numbers in text that are at most this many doubles apart
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub(super) ulps: Option<u64>,
    /// Allow no tolerance between two numbers that are both printed as integers
    #[arg(long)]
    pub(super) exact_integers: bool,
    /// A tolerance of its own for some columns, such as 1:exact, 2-4:rel=1e-6,abs=1e-9 or seconds:ignore
    #[arg(long = "column", value_name = "COLUMNS:RULE")]
    pub(super) columns: Vec<Rule>,
    /// Accept images and audio whose relative L1 error is at most this
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    pub(super) l1: Option<Bound>,
    /// Accept images and audio whose peak signal-to-noise ratio is at least this
    #[arg(long, value_name = "DB", allow_hyphen_values = true)]
    pub(super) psnr: Option<Bound>,
    /// Leave out the text that this regular expression matches within a line
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub(super) ignore: Vec<Pattern>,
    /// Read 1,5 as one number even where the other file has a comma too
    #[arg(long)]
    pub(super) decimal_comma: bool,
    /// How to read the files [default: by their content]
    #[arg(long = "as", value_name = "KIND")]
    #[serde(rename = "as", deserialize_with = "kind_of_file")]
    #[schemars(with = "Option<Comparator>")]
    pub(super) read_as: Option<Comparator>,
    /// The samples and channels of audio without a header, such as s16le or f32be,2
    #[arg(long, value_name = "LAYOUT")]
    pub(super) raw: Option<Layout>,
    /// Shell command that exits with 0 if {reference} and {candidate} agree, and with 1 if not
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) compare: Option<String>,
    /// Only in `[[judge.file]]`: which files these options are for.
    #[arg(skip)]
    pub(super) name: Option<Names>,
    /// Only in `[judge]`.
    #[arg(skip)]
    pub(super) file: Vec<Options>,
}

impl Options {
    /// These options, with those that `other` sets in their place. Ignored patterns and columns add up.
    pub(super) fn overridden_by(self, other: &Self) -> Self {
        // Both choose the comparator, so the later choice must win whichever it is.
        let inherited_command = self.compare.filter(|_| other.read_as.is_none());
        Self {
            rel: other.rel.or(self.rel),
            abs: other.abs.or(self.abs),
            ulps: other.ulps.or(self.ulps),
            exact_integers: other.exact_integers || self.exact_integers,
            columns: [self.columns, other.columns.clone()].concat(),
            l1: other.l1.or(self.l1),
            psnr: other.psnr.or(self.psnr),
            ignore: [self.ignore, other.ignore.clone()].concat(),
            decimal_comma: other.decimal_comma || self.decimal_comma,
            read_as: other.read_as.or(self.read_as),
            raw: other.raw.or(self.raw),
            compare: other.compare.clone().or(inherited_command),
            ..self
        }
    }

    pub(super) fn limits(&self) -> Limits {
        Limits { abs: self.abs, rel: self.rel, ulps: self.ulps }
    }
}

/// The bounds on a number in a text, of which one is enough. With none it must be equal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    pub abs: Option<Bound>,
    pub rel: Option<Bound>,
    pub ulps: Option<u64>,
}

fn kind_of_file<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Comparator>, D::Error> {
    let kind = Comparator::from_str(&String::deserialize(deserializer)?, true);
    let mut names: Vec<_> = Comparator::value_variants().iter().map(crate::report::name_of).collect();
    let last = names.pop().unwrap_or_default();
    kind.map(Some).map_err(|_| D::Error::custom(format!("expected {} or {last}", names.join(", "))))
}

/// A tolerance: a finite number that is not negative.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline)]
pub struct Bound(pub f64);

impl Bound {
    /// A measure that equals the bound must not miss it because computing it rounded.
    pub fn admits(self, measure: f64) -> bool {
        measure <= self.0 * (1.0 + 1e-14)
    }
}

impl TryFrom<f64> for Bound {
    type Error = &'static str;

    fn try_from(bound: f64) -> Result<Self, Self::Error> {
        let is_usable = bound.is_finite() && bound >= 0.0;
        is_usable.then_some(Self(bound)).ok_or("expected a number that is not negative, such as 0.5 or 1e-6")
    }
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// A regular expression for text that is left out of a comparison.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Pattern(pub Regex);

impl FromStr for Pattern {
    type Err = regex::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Regex::new(text).map(Self)
    }
}

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// A glob, for a file's whole name or for any part that follows a slash.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Names(GlobMatcher);

impl Names {
    pub fn include(&self, name: &Path) -> bool {
        self.0.is_match(name)
    }
}

impl TryFrom<String> for Names {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let glob = Glob::new(&format!("**/{}", text.trim_start_matches("./")));
        glob.map(|glob| Self(glob.compile_matcher())).map_err(|error| error.kind().to_string())
    }
}

/// The matcher's own text would show its caches, which change as it is used.
impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.glob().glob().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(text: &str) -> Options {
        toml::from_str(text).unwrap()
    }

    #[test]
    fn later_options_win_and_patterns_add_up() {
        let merged = options("rel = 1.0\nabs = 2.0\nignore = ['a']")
            .overridden_by(&options("rel = 3.0\nignore = ['b']"));
        assert_eq!((merged.rel.unwrap().0, merged.abs.unwrap().0, merged.ignore.len()), (3.0, 2.0, 2));
        assert_eq!(options("compare = 'cmp'").overridden_by(&options("as = 'text'")).compare, None);
    }

    #[test]
    fn a_wrong_kind_of_file_gets_a_list_of_the_right_ones() {
        let error = toml::from_str::<Options>("as = 'folder'").unwrap_err();
        assert!(error.message().starts_with("expected bytes, ") && !error.message().contains("folder"));
    }

    #[test]
    fn a_bound_is_finite_and_not_negative() {
        assert!(["-1", "inf", "nan", "tiny"].iter().all(|text| text.parse::<Bound>().is_err()));
        assert!(Bound(0.3).admits(0.1 + 0.2) && !Bound(0.3).admits(0.3001));
    }
}
