//! Turns cells into a grid, sentences and figures.

pub mod figures;
pub mod grid;
pub mod presentation;
