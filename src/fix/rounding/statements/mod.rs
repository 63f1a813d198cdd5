//! Repairs that reach across statements. These files are pure.

mod accumulation;
pub mod clamping;
pub mod shifting;
mod splitting;
pub mod sums;
pub mod widening;
