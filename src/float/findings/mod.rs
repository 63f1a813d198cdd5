//! Turns the runtime's records into findings and tricks, at their places in the source.

pub mod checks;
pub mod coverage;
pub mod events;
pub mod finding;
pub mod grouping;
pub mod paper;
pub mod records;
pub mod rewrite;
pub mod sources;
pub mod tricks;
