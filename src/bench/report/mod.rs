//! Turns times and pitfalls into sentences, tables and figures.

pub mod presentation;
pub mod wording;
