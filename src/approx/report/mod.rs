//! Turns the results into sentences, tables and figures.

pub mod expressions;
mod figures;
pub mod notices;
pub mod presentation;
pub mod wording;
