//! Runs processes under limits, and leaves none behind.

pub mod interrupt;
