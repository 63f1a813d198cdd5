//! Writes mutants into the source, and compiles and links them.

pub mod compiler;
pub mod forge;
pub mod placement;
pub mod runtime;
pub mod schema;
