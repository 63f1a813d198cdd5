//! Turns the results into a score, tables, figures and patches.

pub mod figures;
pub mod patch;
pub mod presentation;
pub mod statistics;
pub mod stryker;
mod wording;
