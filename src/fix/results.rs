//! The repairs, as they are stored and as JSON shows them. Fields may be added, with a default, but never renamed.

use crate::float::document;
use crate::patch::Patch;
use crate::report::Replacement;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a repair works.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FixMethod")]
pub enum Method {
    Rewrite,
    Series,
    CompensatedSum,
    CountedSteps,
    ShiftedData,
    Clamp,
    WiderType,
    CharSign,
    FixedWidth,
    Initialise,
    Sequence,
    CopyBytes,
    BinaryMode,
    Wrap,
}

/// A line of the user's source.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FixPlace")]
pub struct Place {
    /// Empty if the place is not known.
    pub file: String,
    pub line: u32,
    #[serde(default)]
    pub column: u32,
    /// The text of the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl From<&document::Place> for Place {
    fn from(place: &document::Place) -> Self {
        let document::Place { file, line, column, source, .. } = place.clone();
        Self { file, line, column, source }
    }
}

/// A change that has been built, run and analysed again.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FixRepair")]
pub struct Repair {
    /// The analysis whose finding it cures.
    pub analysis: String,
    #[serde(flatten)]
    pub place: Place,
    pub method: Method,
    /// What it does, in words.
    pub description: String,
    /// What was found, in words.
    pub finding: String,
    /// A unified diff of this repair alone.
    pub patch: String,
    /// The same as replacements of lines.
    pub replacements: Vec<Replacement>,
    /// The fewest correct digits of the result. They are null where it is no real number.
    pub digits_before: Option<u32>,
    pub digits_after: Option<u32>,
    /// How many times as long the repaired code takes; null if nothing could be timed.
    pub time_ratio: Option<f64>,
    /// What else was shown, or should be known.
    pub evidence: Vec<String>,
}

/// A finding that is left.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FixUnrepaired")]
pub struct Unrepaired {
    #[serde(flatten)]
    pub place: Place,
    pub finding: String,
    pub reason: String,
    /// The analysis's own advice.
    pub help: Option<String>,
}

/// What holds for a run as a whole.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FixSummary")]
pub struct Summary {
    pub analysis: String,
    /// How many findings the original has.
    pub findings: usize,
    /// How many patches were tried.
    pub trials: usize,
    /// What limits the results.
    pub notices: Vec<String>,
}

/// An entry is one line of the stored results.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Repair(Box<Repair>),
    Unrepaired(Unrepaired),
    Patch(String),
}

/// What came of repairing one analysis's findings.
pub struct Outcome {
    pub summary: Summary,
    pub entries: Vec<Entry>,
    pub patch: Patch,
}

impl Outcome {
    pub fn new(summary: Summary, repairs: Vec<Repair>, left: Vec<Unrepaired>, patch: Patch) -> Self {
        let whole = (!patch.is_empty()).then(|| Entry::Patch(String::from_utf8_lossy(&patch.diff()).into()));
        let entries = repairs.into_iter().map(|repair| Entry::Repair(repair.into()));
        Self {
            summary,
            entries: entries.chain(left.into_iter().map(Entry::Unrepaired)).chain(whole).collect(),
            patch,
        }
    }
}

/// The results of one run, sorted into the lists that reports show.
#[derive(Default)]
pub struct Results {
    pub summary: Summary,
    pub repairs: Vec<Repair>,
    pub unrepaired: Vec<Unrepaired>,
    pub patch: Option<String>,
}

impl Results {
    pub fn gather(summary: Summary, entries: Vec<Entry>) -> Self {
        let mut all = Self { summary, ..Self::default() };
        for entry in entries {
            match entry {
                Entry::Repair(repair) => all.repairs.push(*repair),
                Entry::Unrepaired(left) => all.unrepaired.push(left),
                Entry::Patch(patch) => all.patch = Some(patch),
            }
        }
        all
    }
}
