//! Runs processes in a sandbox and under limits, and leaves none behind.
//!
//! errflow never starts a build or a run itself. It sends a [`Task`] to a [`supervisor`], which is
//! another errflow process inside the [`sandbox`].

pub mod bundle;
mod instructions;
pub mod interrupt;
mod limits;
mod memo;
pub mod pool;
pub mod processes;
pub mod progress;
mod protocol;
pub mod sandbox;
pub mod scratch;
pub mod supervisor;
mod usage;

pub use limits::{Ending, Limits, seconds};
pub use memo::{Memo, lock};
pub use protocol::{Finished, SUPERVISE, Task, UNIT_VARIABLE};
pub use usage::{Traffic, Usage};
