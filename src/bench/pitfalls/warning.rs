//! The pitfalls of measuring, each with what was measured. Times are seconds, and shares are of 1.

use crate::run::Traffic;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Longer lines are generated, and are not shown.
const LONGEST_LINE: usize = 400;

/// Something that makes a benchmark's times misleading, with what was measured of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[schemars(rename = "BenchPitfall")]
pub enum Pitfall {
    TooShort {
        fastest: f64,
    },
    NoOutput,
    OptimisedAway {
        removal: Removal,
    },
    IoTime {
        elapsed: f64,
        cpu: f64,
        spent: Spent,
    },
    NetworkFileSystem {
        path: String,
        file_system: String,
        is_scratch: bool,
    },
    SmallIo {
        reads: Option<Traffic>,
        writes: Option<Traffic>,
        system: f64,
        cpu: f64,
    },
    EnvironmentBias(Bias),
    LinkOrderBias(Bias),
    /// The sizes are bytes.
    KernelState {
        function: String,
        calls: u64,
        input: u64,
        state: u64,
        changed_output: u64,
    },
    KernelTime {
        function: String,
        calls: u64,
        drift: Drift,
    },
    NeverExecuted {
        lines: usize,
        all_lines: usize,
        parts: Vec<String>,
    },
    /// The share is of the lines executed on the platform that does the work.
    PlatformWork {
        share: f64,
        target: String,
        is_here: bool,
        functions: Vec<String>,
        basis: Basis,
    },
}

/// How it is known that the optimiser removed work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "BenchRemoval")]
pub enum Removal {
    /// A loop has no instructions. Without optimisation it executes this share of the lines.
    NoCode { share: f64 },
    /// The source executes more lines than the CPU time allows.
    TooFast { lines: u64, cpu: f64 },
}

/// Where the time for I/O goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "BenchSpent")]
pub enum Spent {
    /// No thread could run for this share of the time.
    Waiting {
        share: f64,
    },
    Copying {
        system: f64,
        bytes: u64,
    },
}

/// How much the time depends on the memory layout.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchBias")]
pub struct Bias {
    /// The medians of two layouts.
    pub fastest: f64,
    pub slowest: f64,
    pub is_cpu_time: bool,
    /// Of the variance.
    pub share: f64,
    pub p_value: f64,
}

/// What two iterations of a kernel cost: loads and stores, or else seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchDrift")]
pub struct Drift {
    pub iterations: [u64; 2],
    pub costs: [f64; 2],
    pub is_time: bool,
}

/// How it is known that a platform lacks some work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "BenchBasis")]
pub enum Basis {
    Executed,
    Compiled,
}

/// A line of the user's source that shows a pitfall.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchPlace")]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub source: Option<String>,
    pub label: String,
}

impl Place {
    pub fn new(file: String, line: u32, source: Option<&str>, label: String) -> Self {
        let source = source.filter(|source| (1..=LONGEST_LINE).contains(&source.len())).map(String::from);
        Self { file, line, source, label }
    }
}

/// A pitfall, with the runs and the lines that show it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BenchWarning")]
pub struct Warning {
    #[serde(flatten)]
    pub pitfall: Pitfall,
    /// The runs that show it, unless it is about all of them.
    pub variant: Option<String>,
    pub dataset: Option<String>,
    /// The most telling first.
    pub places: Vec<Place>,
}

impl Pitfall {
    pub fn at(self, places: Vec<Place>) -> Warning {
        Warning { pitfall: self, variant: None, dataset: None, places }
    }
}
