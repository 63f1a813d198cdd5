//! Turns times and pitfalls into sentences, tables and figures.

mod gate;
pub mod presentation;
pub mod wording;
