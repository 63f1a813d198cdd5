//! Turns the results into sentences, tables and figures.

pub mod figures;
pub mod notices;
pub mod presentation;
pub mod wording;
