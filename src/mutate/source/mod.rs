//! Reads the subject's source, and finds what in it can be mutated.

pub mod changes;
pub mod omission;
pub mod outline;
pub mod selection;
pub mod sources;
pub mod walk;
