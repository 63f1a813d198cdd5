//! Mutants and their results, as they are stored and as JSON shows them.

use super::generation::operators::Operator;
use super::options::{Criterion, Engine};
use super::outcome::{Mechanism, Outcome};
use super::survey::entropy::Flow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The place where a masked mutant's last difference vanishes, and the way in which it does.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateMasking")]
pub struct Masking {
    pub mechanism: Mechanism,
    pub file: String,
    pub line: u32,
    /// The text of the line.
    pub source: Option<String>,
}

/// The range of call depths at which a mutant runs. Both ends are absent if it never ran.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateDepth")]
pub struct Depth {
    pub min: Option<u32>,
    pub max: Option<u32>,
}

/// One edit of the source, with what became of it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateMutant")]
pub struct Mutant {
    pub id: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: Option<String>,
    pub operator: Operator,
    pub start: usize,
    pub end: usize,
    pub original: String,
    pub replacement: String,
    /// The text of its first line.
    pub source: String,
    pub outcome: Outcome,
    /// These count along the unmutated run.
    pub executions: u64,
    pub infections: u64,
    pub depth: Depth,
    /// Each depth, with the infections there.
    pub infections_by_depth: Vec<(u32, u64)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked_by: Option<Masking>,
    /// The data set that killed it, and how far off it was or why it does not compile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// "time" or "memory", for a survivor that needs much more of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<String>,
    /// A hash of the settings that gave this result.
    pub campaign: String,
}

/// The settings of a campaign, and what it found beyond its mutants.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateSummary")]
pub struct Summary {
    pub engine: Engine,
    pub judge: Criterion,
    pub seed: u64,
    pub paper: bool,
    pub datasets: Vec<String>,
    pub notices: Vec<String>,
    pub fail_under: Option<f64>,
    pub resumed: usize,
    /// How many mutants were compiled by themselves.
    pub rebuilt: usize,
    /// How many of the variables in the mutated files are "continuous", and how many "discrete".
    pub variables: BTreeMap<String, usize>,
    /// JSON has this beside the summary.
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entropy: Vec<Flow>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<crate::campaign::Shard>,
    /// The revision given to `--diff`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}
