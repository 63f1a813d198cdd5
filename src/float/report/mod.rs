//! Turns findings and samples into sentences, tables and figures.

pub mod advice;
mod coverage;
mod figures;
pub mod presentation;
pub mod wording;
