//! The values that flags, `errflow.toml` and stored results have in common.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// This names the engine that computes precise values.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatEngine", description = "")]
pub enum Engine {
    /// Keep each value's error beside it, in its own type
    #[default]
    Fast,
    /// Keep each precise value in MPFR; slower, but without limits on digits or range
    Mpfr,
    /// Keep no precise values; see how far the outputs move when roundings are disturbed
    Random,
}

/// The arithmetic of a build is an engine together with its precision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Arithmetic {
    Fast,
    Mpfr(u32),
    /// No shadows, but results that a run can disturb. Disturbing an underflow to zero costs more.
    Disturbed {
        with_underflow: bool,
    },
}

impl Arithmetic {
    pub fn is_disturbed(self) -> bool {
        matches!(self, Self::Disturbed { .. })
    }

    /// Gives the precision of the digits that each value keeps, if it keeps any.
    pub fn bits(self) -> Option<u32> {
        if let Self::Mpfr(bits) = self { Some(bits) } else { None }
    }
}

/// This says how precision-specific operations are recognised.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatTricks", description = "")]
pub enum Tricks {
    /// Recognise them by their structure and their constants, and follow their native result
    #[default]
    Auto,
    /// Detect them statistically, as Wang et al. (FSE 2016) do
    Paper,
    /// Treat them as ordinary arithmetic
    Off,
}

/// This is the precision of the MPFR engine.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(with = "i64", inline, description = "")]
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

    fn try_from(bits: i64) -> Result<Self, String> {
        (64..=4096).contains(&bits).then_some(Self(bits as u32)).ok_or(format!("expected {}", Self::EXPECTED))
    }
}

impl std::str::FromStr for Bits {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().unwrap_or(0i64).try_into()
    }
}

/// A threshold is a positive and finite number, such as a relative error.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", inline, description = "")]
pub struct Threshold(pub f64);

impl TryFrom<f64> for Threshold {
    type Error = &'static str;

    fn try_from(error: f64) -> Result<Self, Self::Error> {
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

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(0.0).try_into()
    }
}
