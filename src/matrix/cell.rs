//! The results of a matrix, as they are stored and as JSON shows them.

use super::catalogue::{Kind, Remedy};
use crate::judge::{self, Comparison};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How a cell compares with its reference: from best to worst, and then what could not be tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "MatrixVerdict")]
pub enum Verdict {
    Identical,
    Equivalent,
    Different,
    Failed,
    Unavailable,
}

impl Verdict {
    pub fn is_wrong(self) -> bool {
        matches!(self, Self::Different | Self::Failed)
    }
}

impl From<judge::Verdict> for Verdict {
    fn from(verdict: judge::Verdict) -> Self {
        match verdict {
            judge::Verdict::Identical => Self::Identical,
            judge::Verdict::Equivalent => Self::Equivalent,
            judge::Verdict::Different => Self::Different,
        }
    }
}

/// Where in the source a cause lies.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixPlace")]
pub struct Place {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The text of the line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The cell in which the place was sought.
    pub found_in: String,
}

/// One reason why a cell differs, with the evidence for it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixCause")]
pub struct Cause {
    pub kind: Kind,
    pub evidence: String,
    /// Whether an experiment made the difference vanish. If not, the cause is only a suspicion.
    pub confirmed: bool,
    /// What to do about it.
    pub fix: String,
    #[serde(flatten)]
    pub place: Option<Place>,
}

impl Cause {
    pub fn suspected(kind: Kind, evidence: impl Into<String>) -> Self {
        Self { kind, evidence: evidence.into(), confirmed: false, fix: kind.advice().fix.into(), place: None }
    }

    /// The cause that a remedy has shown, since it made the difference vanish.
    pub fn cured(remedy: Remedy, evidence: String) -> Self {
        let (kind, fix) = (remedy.kind(), remedy.fix().into());
        Self { confirmed: kind != Kind::Unknown, fix, ..Self::suspected(kind, evidence) }
    }

    pub fn unknown(evidence: impl Into<String>) -> Self {
        Self::suspected(Kind::Unknown, evidence)
    }

    pub fn is_suspicion(&self) -> bool {
        !self.confirmed && self.kind != Kind::Unknown
    }
}

/// How one of a program's outputs compares.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixOutput")]
pub struct Output {
    pub name: String,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// How a run compares with a reference.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixJudgement")]
pub struct Judgement {
    pub verdict: Verdict,
    /// In words, unless it is identical.
    pub detail: String,
    /// Other bytes, but the same content.
    pub false_negative: bool,
    /// The right bytes, from a run that went wrong.
    pub false_positive: bool,
    /// Those that are not identical.
    pub comparisons: Vec<Output>,
}

impl Judgement {
    pub fn new(verdict: Verdict, detail: String) -> Self {
        Self { verdict, detail, false_negative: false, false_positive: false, comparisons: Vec::new() }
    }
}

/// The result of one build on one data set.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixCell")]
pub struct Cell {
    /// A hash of all that its result depends on.
    pub id: String,
    pub target: String,
    pub compiler: String,
    pub flags: String,
    pub env: Option<String>,
    pub dataset: String,
    pub reference: bool,
    #[serde(flatten)]
    pub judgement: Judgement,
    /// With local references, the verdict by the absolute one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absolute_verdict: Option<Verdict>,
    /// For a cell that is unavailable, how to get what it needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    pub causes: Vec<Cause>,
    /// Whether causes remain to be sought.
    pub unexplained: bool,
    /// The folder under `outputs` that holds what it wrote.
    pub outputs: Option<String>,
    /// Wrong cells of one data set that agree with each other share a number, from 1.
    pub group: Option<usize>,
}

impl Cell {
    pub fn verdict(&self) -> Verdict {
        self.judgement.verdict
    }

    /// Such as "i686 gcc -O2".
    pub fn name(&self) -> String {
        format!("{} {}", self.row(), self.column())
    }

    pub fn row(&self) -> String {
        format!("{} {}", self.target, self.compiler)
    }

    pub fn column(&self) -> String {
        self.env.iter().fold(self.flags.clone(), |flags, variable| format!("{flags} {variable}"))
    }
}

/// What holds for a matrix as a whole.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MatrixSummary")]
pub struct Summary {
    /// In words.
    pub reference: String,
    pub datasets: Vec<String>,
    pub notices: Vec<String>,
    /// Whether a target or a compiler that was asked for by name is unavailable.
    pub incomplete: bool,
    /// How many cells came from an earlier matrix.
    pub resumed: usize,
    /// These two count experiments too.
    pub builds: usize,
    pub runs: usize,
    /// With `--reference`: for each data set, the folder under `outputs` that holds it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub given_outputs: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<crate::campaign::Shard>,
}
