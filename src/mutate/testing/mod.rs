//! Runs each mutant, and decides its outcome.

pub mod engine;
pub mod equivalence;
pub mod evidence;
pub mod strictness;
pub mod suite;
pub mod tester;
