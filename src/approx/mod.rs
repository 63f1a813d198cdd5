//! The `approx` analysis: which variables, inputs and paths tolerate error.

#[path = "../../runtime/approx/abi.rs"]
mod abi;
mod analysis;
mod budget;
mod driver;
mod expressions;
mod figures;
mod gain;
mod injection;
mod inputs;
mod instrument;
mod lab;
mod lanes;
mod notices;
mod operation;
mod options;
mod outputs;
mod paths;
mod presentation;
mod regions;
mod replay;
mod results;
mod sensitivity;
mod study;
mod symbolic;
mod table;
mod tape;
mod tuning;
mod verdict;
mod wording;

pub use analysis::{analyse, latest};
pub use instrument::Taping;
pub use options::Options;
pub use paths::solver::find as find_solver;
pub use presentation::schema;

pub const NAME: &str = "approx";
