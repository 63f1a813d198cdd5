//! What `approx` stores, and prints as JSON.

use super::options::{Ranking, Regression};
use super::recording::table::qualified;
use crate::judge::Comparison;
use crate::patch::timing::Speedup;
use crate::report::Real;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The name of the stored file with the changes that `--tune` proposes.
pub const PATCH: &str = "floats.patch";

/// Whether something may be computed approximately.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ApproxVerdict")]
pub enum Verdict {
    Approximable,
    Critical,
}

impl From<bool> for Verdict {
    fn from(is_approximable: bool) -> Self {
        if is_approximable { Self::Approximable } else { Self::Critical }
    }
}

/// A position in the user's source, with the text of its line.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxSpot")]
pub struct Spot {
    pub file: String,
    pub line: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub column: u32,
    pub source: Option<String>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

/// The verdict on a variable, a function or a block, with its reason.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxAdvice")]
pub struct Advice {
    pub verdict: Verdict,
    /// The reason in one word, for scripts.
    pub ground: String,
    pub reason: String,
    pub gain: Option<Real>,
    /// Where it decides an address, a size, a loop's end or a case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used_at: Option<Spot>,
}

/// A variable of the program, with the advice on it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxVariable")]
pub struct Variable {
    /// Empty for a global.
    pub function: String,
    pub name: String,
    #[serde(flatten)]
    pub spot: Spot,
    /// `real`, `integer`, `pointer` or `struct`.
    pub holds: String,
    #[serde(flatten)]
    pub advice: Advice,
    #[serde(flatten)]
    pub share: Share,
    /// For a pointer, what it has pointed to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Data>,
    /// Set if injection has gone against the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refuted: Option<String>,
}

/// The numbers that a pointer leads to, with the advice on the worst of them.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxData")]
pub struct Data {
    #[serde(flatten)]
    pub advice: Advice,
    /// The worst comes first.
    pub variables: Vec<String>,
}

/// Code that has no verdicts.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxUnanalysed")]
pub struct Unanalysed {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub reason: String,
}

impl Variable {
    pub fn is_approximable(&self) -> bool {
        self.advice.verdict == Verdict::Approximable
    }

    pub fn full_name(&self) -> String {
        qualified(&self.function, &self.name)
    }
}

/// The part of the output's tolerance that falls to one variable.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ApproxShare")]
pub struct Share {
    /// Its relative error, if it alone has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_error: Option<Real>,
    /// The bits of a real's mantissa, if all have just theirs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<u32>,
    /// The low bits of an integer that may be wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spare_bits: Option<u32>,
    /// The bits with which runs kept to the tolerance, if it alone is shortened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fewest_bits: Option<u32>,
}

/// One sequence of the branches that inputs decide, with what errors do on it.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxPath")]
pub struct Path {
    pub probability: f64,
    pub depth: u64,
    pub most_likely: bool,
    /// Those that take it.
    pub datasets: Vec<String>,
    pub tolerant: bool,
    /// What went wrong on it, as the rest of a sentence.
    pub problem: Option<String>,
    pub condition: String,
    pub condition_with_error: String,
    pub witness: serde_json::Map<String, serde_json::Value>,
    pub inputs: Vec<Input>,
    pub variables: Vec<PathVariable>,
    /// The branches at which it parts from the other paths.
    #[serde(default)]
    pub turns: Vec<Turn>,
}

/// The way that a path goes at one branch.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxTurn")]
pub struct Turn {
    #[serde(flatten)]
    pub spot: Spot,
    pub way: String,
}

/// A variable's relative error against an input's, for the errors that keep the path.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxCurve")]
pub struct Curve {
    pub variable: String,
    pub points: Vec<[Real; 2]>,
}

/// An input, with how well a path holds when it has errors.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxInput")]
pub struct Input {
    pub name: String,
    pub path_kept: f64,
    pub tolerant: bool,
    /// The steepest few, on the likeliest path and those of the data sets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Curve>,
}

/// A variable as it behaves on one path.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxPathVariable")]
pub struct PathVariable {
    pub function: String,
    pub name: String,
    pub line: u32,
    pub verdict: Verdict,
    pub gain: Option<Real>,
    pub paper_verdict: Verdict,
    pub slope: Option<Real>,
    pub error_expression: String,
}

/// A function or a marked block, with the advice on it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxRegion")]
pub struct Region {
    pub name: String,
    #[serde(flatten)]
    pub spot: Spot,
    pub has_source: bool,
    #[serde(flatten)]
    pub advice: Advice,
    /// Those that run it, counted from 1, and whether all of them are tolerant.
    pub paths: Vec<usize>,
    pub tolerant: bool,
}

/// One way of a branch that an input decides.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxBranch")]
pub struct Branch {
    #[serde(flatten)]
    pub spot: Spot,
    pub way: String,
    pub paths: Vec<usize>,
    pub kept: f64,
    pub tolerant: bool,
}

/// Runs with errors in some variables, or in some inputs.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxTrials")]
pub struct Trials {
    pub runs: u64,
    pub crashes: u64,
    /// How many runs were beyond the user's tolerance, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub beyond_budget: Option<u64>,
    /// Of the runs that did not crash.
    pub mean_error: Real,
    pub median_error: Real,
    pub max_error: Real,
    /// What the worst run did, if it did more than change numbers.
    pub problem: Option<String>,
    /// The judge's word on the worst run that did not crash.
    pub comparison: Option<Comparison>,
}

/// The runs with errors in one input, on the tolerant paths and on all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxPathInjection")]
pub struct PathInjection {
    pub input: String,
    pub tolerant_paths: Vec<usize>,
    pub on_tolerant_paths: Trials,
    pub on_every_path: Trials,
}

/// What the runs of `--inject` showed.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxInjection")]
pub struct Injection {
    pub level: String,
    pub approximable: Option<Trials>,
    pub critical: Option<Trials>,
    /// For `--inject-into`.
    pub chosen: Option<Trials>,
    pub paths: Vec<PathInjection>,
}

/// Declarations that can only change together, since pointers, calls or typedefs tie them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxCandidate")]
pub struct Candidate {
    pub variables: Vec<String>,
    pub declarations: Vec<Declared>,
    pub lowered: bool,
    /// The output's error by its variables' gains, if it alone is lowered.
    pub estimated_error: Real,
    /// Why it stays a `double`.
    #[serde(default)]
    pub reason: Option<String>,
}

/// The declaration of a variable that `--tune` could change.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxDeclared")]
pub struct Declared {
    pub file: String,
    pub line: u32,
    pub name: String,
}

/// Which doubles `--tune` found can be floats, and the patch that makes them so.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxTuning")]
pub struct Tuning {
    /// How many builds were made and run on the data sets, the first included.
    pub runs: usize,
    /// Of the patched program.
    pub error: Real,
    /// About the relative error that the budget allows.
    #[serde(default)]
    pub tolerance: Option<f64>,
    /// There is none without a patch, or for a function.
    #[serde(default)]
    pub speedup: Option<Speedup>,
    /// Whether the program runs long enough for its times to mean anything.
    #[serde(default)]
    pub is_measurable: bool,
    pub candidates: Vec<Candidate>,
    /// Each choice of floats that was built and gave numbers to compare, the least error first.
    #[serde(default)]
    pub tradeoffs: Vec<Tradeoff>,
    pub patch: String,
}

impl Tuning {
    /// How many variables a choice lowers.
    pub fn floats_in(&self, tradeoff: &Tradeoff) -> usize {
        tradeoff
            .lowered
            .iter()
            .filter_map(|&index| self.candidates.get(index))
            .map(|candidate| candidate.variables.len())
            .sum()
    }
}

/// What one choice of floats costs and gains.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxTradeoff")]
pub struct Tradeoff {
    /// The indices of the candidates that it lowers.
    pub lowered: Vec<usize>,
    pub error: Real,
    pub within_tolerance: bool,
    pub speedup: Option<Speedup>,
    pub chosen: bool,
}

/// The totals of an analysis, with its settings and what limits it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxSummary")]
pub struct Summary {
    pub complete: bool,
    pub paths: usize,
    pub approximable: usize,
    pub critical: usize,
    pub operations: u64,
    pub runs: usize,
    pub datasets: Vec<String>,
    pub function: Option<String>,
    pub max_gain: f64,
    pub rank: Ranking,
    pub regression: Regression,
    pub tolerance: Option<f64>,
    /// The output's error when each real has its `bits`.
    pub error_with_bits: Option<Real>,
    pub notices: Vec<String>,
    pub failures: Vec<String>,
}

/// Everything that an analysis found but the variables, which are stored one on each line.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ApproxResults")]
pub struct Results {
    pub summary: Summary,
    pub paths: Vec<Path>,
    pub functions: Vec<Region>,
    pub blocks: Vec<Region>,
    pub branches: Vec<Branch>,
    /// The functions that have no verdicts.
    #[serde(default)]
    pub unanalysed: Vec<Unanalysed>,
    pub injection: Option<Injection>,
    pub tuning: Option<Tuning>,
}
