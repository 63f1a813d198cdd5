//! Runs each mutant, and decides its outcome.

pub mod engine;
pub mod evidence;
pub mod tester;
