//! Mutants and their results, as they are stored and as JSON shows them.

use super::generation::operators::Operator;
use super::options::{Criterion, Engine};
use super::outcome::{Mechanism, Outcome};
use super::source::omission::Omission;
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

/// What a test could check to kill a masked mutant.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateSuggestion")]
pub struct Suggestion {
    /// A test in which the mutant changes the state.
    pub test: String,
    /// The last function whose result still differs there, if one does.
    pub function: Option<String>,
    /// That result in the original.
    pub original: Option<String>,
    /// That result in the mutant.
    pub mutant: Option<String>,
    /// A check with which the test passes on the original and fails on the mutant. Both were run.
    pub assertion: Option<String>,
    /// The diff that adds that check to the test.
    pub patch: Option<String>,
}

/// One of the subject's tests.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateTest")]
pub struct TestRecord {
    pub name: String,
    /// How long it takes without any mutant. There is no time for one that runs only with others.
    pub seconds: Option<f64>,
    /// How many mutants it was the first to fail on.
    pub kills: usize,
    /// Whether it has also failed without any mutant, and so kills none.
    pub flaky: bool,
}

/// The code that has no mutants for one reason.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateLeftOut")]
pub struct LeftOut {
    pub reason: Omission,
    /// The files that are left out whole.
    pub files: Vec<String>,
    /// How many mutants are left out within other files.
    pub mutants: usize,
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
    /// The line on which that function starts, which tells it from others of its name.
    pub function_line: Option<u32>,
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
    /// The first test that failed, or all that did in a group that ran as one.
    #[serde(default)]
    pub killed_by: Vec<String>,
    /// For a survivor, the tests that run its code.
    #[serde(default)]
    pub reached_by: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
    /// In a replay, the end of what its killer printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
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
    /// For how many mutants earlier campaigns had every verdict.
    #[serde(default)]
    pub reused: usize,
    /// How many times a test ran on a mutant, without the repeats that confirm a failure.
    #[serde(default)]
    pub runs: usize,
    /// How many mutants exist in the chosen code, unless they are the user's or too many to count.
    pub population: Option<usize>,
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    /// JSON has this beside the summary.
    #[schemars(skip)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestRecord>,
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
