//! Turns findings and samples into sentences, tables and figures.

pub mod figures;
pub mod presentation;
pub mod wording;
