//! The `float` analysis: finds rounding error that reaches an output, a branch or a conversion.

#[path = "../../runtime/abi.rs"]
#[macro_use]
pub mod abi;
mod analysis;
mod finding;
mod grouping;
pub mod instrument;
mod presentation;
mod records;
mod settings;
mod site;
mod sources;
mod wording;

pub use analysis::{analyse, latest};
pub use settings::{Options, Settings};

pub const NAME: &str = "float";

/// Set to 1 while building, it makes the program track where each error comes from.
pub const TRACE_VARIABLE: &str = "ERRFLOW_TRACE";
