//! What the store keeps of a run. Fields may be added, with a default, but never renamed.

use super::choices::{Engine, Tricks};
use super::findings::coverage::{self, BlindSpot, Output};
use super::findings::events::Events;
use super::findings::finding::{Finding, Trick, Verdict};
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
    /// How many disturbed runs to make where any are needed, if the user has chosen that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_digits: Option<u32>,
    pub datasets: Vec<String>,
    /// Each value of an output, and one for each comparison and conversion that ran. Old results lack it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<u64>,
    pub blind_spots: Vec<BlindSpot>,
    /// Whether disturbed runs were needed and could not be made, so that nothing has judged the blind spots.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_disturbed_runs: bool,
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
    pub fn runs(&self) -> u32 {
        self.runs.unwrap_or(8)
    }
}

/// A part is the result of one data set, or of one block of a function's samples.
#[derive(Clone, Default, Serialize, Deserialize)]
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
    #[serde(default)]
    pub outputs: Vec<Output>,
    #[serde(default)]
    pub checked: u64,
    #[serde(default)]
    pub blind_spots: Vec<BlindSpot>,
    #[serde(default)]
    pub lacks_disturbed_runs: bool,
}

impl Part {
    /// Takes what a run has found and covered, once it is known what is suppressed.
    pub fn of(mut events: Events) -> Self {
        let checked =
            events.outputs.values().fold(events.decisions, |sum, output| sum.saturating_add(output.count));
        let is_excuse = |finding: &Finding| {
            finding.suppressed.is_some()
                || matches!(finding.verdict, Verdict::NoiseAroundZero | Verdict::SelfCheck)
        };
        for (key, output) in &mut events.outputs {
            let mut its_own = events
                .findings
                .iter()
                .filter(|finding| finding.place.line == key.place.line && finding.key() == *key)
                .peekable();
            output.excused = its_own.peek().is_some() && its_own.all(is_excuse);
        }
        let Events { findings, tricks, blind_spots, outputs, .. } = events;
        Self {
            findings,
            tricks,
            checked,
            blind_spots,
            outputs: coverage::merge(outputs.into_values()),
            ..Self::default()
        }
    }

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
    Output(Output),
    /// Only a shard, or a campaign that has not ended, has these.
    Part(Box<Part>),
}
