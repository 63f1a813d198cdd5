//! The `float` analysis: finds rounding error that reaches an output, a branch or a conversion.

#[path = "../../runtime/abi.rs"]
#[macro_use]
pub mod abi;
pub mod instrument;
mod site;

/// Set to 1 while building, it makes the program track where each error comes from.
pub const TRACE_VARIABLE: &str = "ERRFLOW_TRACE";
