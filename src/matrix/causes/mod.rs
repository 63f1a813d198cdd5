//! Finds why a cell differs, and at which line.

mod controls;
pub mod diagnosis;
pub mod location;
pub mod pair;
mod sanitizer;
