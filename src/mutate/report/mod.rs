//! Turns the results into a score, tables, figures and patches.

mod excerpts;
pub mod figures;
mod flame;
pub mod patch;
pub mod presentation;
mod scores;
mod sheets;
pub mod statistics;
pub mod stryker;
mod tables;
mod wording;
