//! The `bench` analysis: times a benchmark, checks its output, and warns of what distorts the times.

mod analysis;
mod bias;
mod checker;
mod coverage;
mod inspection;
mod kernel;
mod network;
mod presentation;
mod results;
mod schedule;
mod settings;
mod statistics;
mod symptoms;
mod timing;
mod variant;
mod waiting;
mod warning;
mod wording;

pub use analysis::{analyse, latest};
pub use presentation::schema;
pub use settings::{Options, Settings, Table};

pub const NAME: &str = "bench";
