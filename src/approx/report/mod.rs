//! Turns the results into sentences, tables and figures.

pub mod expressions;
mod figures;
pub mod notices;
pub mod presentation;
mod sheets;
pub mod wording;
