//! Finds why a cell differs, and at which line.

pub mod diagnosis;
pub mod location;
pub mod sanitizer;
pub mod twins;
