//! What the store keeps of a run. Fields may be added, with a default, but never renamed.

use super::choices::{Arithmetic, Engine, Tricks};
use super::findings::finding::{Finding, Trick};
use super::function::{Sample, Survey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What holds for a run as a whole.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "FloatSummary")]
pub struct Summary {
    pub engine: Engine,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<u32>,
    pub trick_mode: Tricks,
    /// `None` for each type's default.
    pub threshold: Option<f64>,
    pub datasets: Vec<String>,
    /// Runs that crashed, met a limit or exited with the wrong status.
    pub failures: Vec<String>,
    /// What limits the results.
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<Survey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<crate::campaign::Shard>,
}

impl Summary {
    pub fn arithmetic(&self) -> Arithmetic {
        self.bits.map_or(Arithmetic::Fast, Arithmetic::Mpfr)
    }
}

/// A part is the result of one data set, or of one block of a function's samples.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// A hash of all that it depends on.
    pub id: String,
    /// Not yet merged by site.
    pub findings: Vec<Finding>,
    pub tricks: Vec<Trick>,
    pub failure: Option<String>,
    pub notices: Vec<String>,
    /// The driver's file, in base 64.
    pub samples: String,
}

impl Part {
    pub fn samples(parts: &[Self]) -> impl Iterator<Item = &str> {
        parts.iter().map(|part| &*part.samples)
    }
}

/// An entry is one line of the stored results.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Finding(Box<Finding>),
    Trick(Box<Trick>),
    Sample(Sample),
    /// Only a shard, or a campaign that has not ended, has these.
    Part(Box<Part>),
}
