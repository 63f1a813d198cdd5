//! The `float` analysis: finds rounding error that reaches an output, a branch or a conversion.

#[path = "../../runtime/abi.rs"]
#[macro_use]
pub mod abi;
mod analysis;
mod figures;
mod finding;
mod function;
mod grouping;
pub mod instrument;
mod paper;
mod presentation;
mod records;
mod rounds;
mod settings;
mod site;
mod sources;
mod tricks;
mod wording;

pub use analysis::{analyse, check_campaign, latest};
pub use presentation::schema;
pub use settings::{Options, Settings};

pub const NAME: &str = "float";

/// Set to 1 while building, it makes the program track where each error comes from.
pub const TRACE_VARIABLE: &str = "ERRFLOW_TRACE";
/// These stand for `--engine`, `--bits` and `--tricks` while building.
const ENGINE_VARIABLE: &str = "ERRFLOW_ENGINE";
const BITS_VARIABLE: &str = "ERRFLOW_BITS";
const TRICKS_VARIABLE: &str = "ERRFLOW_TRICKS";
