//! Builds and runs the program on request, and compares the runs.

pub mod lab;
pub mod locale;
mod sources;
pub mod treatment;
pub mod trial;
