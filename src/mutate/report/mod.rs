//! Turns the results into a score, tables, figures and patches.

mod excerpts;
pub mod figures;
mod flame;
mod sheets;
pub mod patch;
pub mod presentation;
mod scores;
pub mod statistics;
pub mod stryker;
mod tables;
mod wording;
