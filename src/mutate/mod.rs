//! The `mutate` analysis: follows faults in the source to the output, or to where they vanish.

mod analysis;
mod compiler;
mod edits;
mod engine;
mod entropy;
mod figures;
mod forge;
mod generation;
mod lexing;
mod mutant;
mod options;
mod outline;
mod patch;
mod placement;
mod presentation;
mod probes;
mod run;
mod schema;
mod selection;
mod sources;
mod statistics;
mod stryker;
mod survey;
mod table_use;
mod tester;
mod trace;
mod walk;

pub use analysis::{analyse, latest};
pub use options::Options;
pub use patch::patch;
pub use presentation::schema;
pub use stryker::stryker;

pub const NAME: &str = "mutate";
