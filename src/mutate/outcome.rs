//! What can become of a mutant.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What became of a mutant. Those after `masked` kill it.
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

/// The way in which a program loses a wrong value before it reaches the output.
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
