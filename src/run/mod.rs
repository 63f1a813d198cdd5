//! Runs processes under limits, and leaves none behind.

pub mod interrupt;
mod limits;
mod memo;
pub mod pool;
mod process;
pub mod progress;
pub mod resident;
pub mod sandbox;
pub mod slurm;
mod spawn;
mod usage;

pub use limits::{Ending, Limits, seconds};
pub use memo::{Memo, lock};
pub use process::{Finished, execute, execute_quickly, processes, stop_strays};
pub use usage::{Traffic, Usage};
