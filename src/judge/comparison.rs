//! What a comparison found.

use crate::report::{Real, printable};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Identical,
    Equivalent,
    Different,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Comparator {
    Bytes,
    Text,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    pub verdict: Verdict,
    pub comparator: Comparator,
    pub metrics: Map<String, Value>,
    pub first_difference: Option<Real>,
    tolerated: bool,
    description: String,
}

impl Comparison {
    pub(super) fn new(verdict: Verdict, comparator: Comparator, description: &str) -> Self {
        let (metrics, description) = (Map::new(), description.into());
        Self { verdict, comparator, metrics, first_difference: None, tolerated: false, description }
    }

    /// One line: what differs and how much, or why it is equivalent.
    pub fn sentence(&self) -> String {
        printable(&self.description)
    }

    /// Equivalent only thanks to a tolerance, an ignored pattern or the user's command.
    #[allow(dead_code, reason = "for the analyses")]
    pub fn is_tolerated(&self) -> bool {
        self.tolerated
    }
}
