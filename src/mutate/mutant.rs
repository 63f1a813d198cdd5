//! Mutants and their results, as they are stored and as JSON shows them.

use super::options::{Criterion, Engine};
use super::survey::entropy::Flow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MutateOperator")]
pub enum Operator {
    #[value(alias = "StmtReplacement", alias = "replacement")]
    StatementReplacement,
    #[value(alias = "StmtInsertion", alias = "insertion")]
    StatementInsertion,
    #[value(alias = "StmtDeletion", alias = "deletion")]
    StatementDeletion,
    #[value(alias = "ComparisonOperatorSetting")]
    Comparison,
    #[value(alias = "ArithmeticOperatorSetting")]
    Arithmetic,
    #[value(alias = "NumericSetting")]
    Numeric,
    #[value(alias = "RelativeNumericSetting")]
    RelativeNumeric,
    /// The user's own.
    #[value(skip)]
    Edit,
}

/// Bytes of one of the [`super::source::sources::Sources`], and what they become.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Edit {
    pub file: usize,
    pub range: Range<usize>,
    pub replacement: String,
}

impl Edit {
    /// The text of `within`, which holds the edit, with the edit made.
    pub fn applied(&self, text: &[u8], within: Range<usize>) -> Vec<u8> {
        [
            &text[within.start..self.range.start],
            self.replacement.as_bytes(),
            &text[self.range.end..within.end],
        ]
        .concat()
    }
}

#[derive(Clone)]
pub struct Candidate {
    pub edit: Edit,
    pub operator: Operator,
    /// Whether its replacement is known to declare nothing, and to name only what its file knows.
    pub is_tame: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MutateOutcome")]
pub enum Outcome {
    CompileError,
    IdenticalObject,
    NotExecuted,
    NotInfected,
    Masked,
    OutputChanged,
    NoOutput,
    ErrorExit,
    Abort,
    Segfault,
    ArithmeticFault,
    OtherSignal,
    OutOfMemory,
    Timeout,
}

impl Outcome {
    pub fn survives(self) -> bool {
        matches!(self, Self::NotExecuted | Self::NotInfected | Self::Masked)
    }

    pub fn is_killed(self) -> bool {
        self > Self::Masked
    }

    /// The fault reached the output, and nothing stopped the program on the way.
    pub fn is_propagated(self) -> bool {
        matches!(self, Self::OutputChanged | Self::NoOutput)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "MutateMechanism")]
pub enum Mechanism {
    Overwritten,
    BoundedUse,
    Rounding,
    Logic,
    MultipliedByZero,
    OutOfScope,
    RedundantStatement,
    UnusedData,
    UnusedVariable,
    EmptyLoop,
    Unknown,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateMasking")]
pub struct Masking {
    pub mechanism: Mechanism,
    pub file: String,
    pub line: u32,
    /// The text of the line.
    pub source: Option<String>,
}

/// Both are `None` for a mutant that never ran.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MutateDepth")]
pub struct Depth {
    pub min: Option<u32>,
    pub max: Option<u32>,
}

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
