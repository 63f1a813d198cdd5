//! Finds why a cell differs, and at which line.

mod controls;
mod cure;
pub mod diagnosis;
pub mod location;
pub mod pair;
mod sanitizer;
