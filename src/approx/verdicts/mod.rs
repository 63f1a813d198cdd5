//! Decides what tolerates error: variables, inputs, functions and branches, and how much.

pub mod assessment;
pub mod budget;
pub mod injection;
pub mod pointers;
pub mod regions;
pub mod sensitivity;
pub mod study;
pub mod verdict;
pub mod wording;
