//! Writes mutants into the source, and compiles and links them.

pub mod builder;
pub mod built;
pub mod compiler;
pub mod listing;
pub mod placement;
pub mod runtime;
pub mod schema;
