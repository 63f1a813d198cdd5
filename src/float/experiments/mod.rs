//! Confirms what the shadow suggests against what the program really outputs, and looks where it is blind.
//!
//! | The shadow saw | File | Experiment |
//! |---|---|---|
//! | A flipped decision, and wrong outputs after one | `steering` | Runs that decide the precise way |
//! | Foreign code, a loss of its own accuracy, a zero or an underflow | `doubts`, `accusation` | Disturbed runs |
//! | An overflow, or no error in a number that those move | `widening` | A shadow with many more bits |
//! | Fast-math flags | `shipping` | A run of the build that has them |
//!
//! Each compares `trials` with a plain run. A `reading` is the result of one, and a `change` a difference.

mod accusation;
mod binary;
mod bisection;
mod change;
mod disturbance;
mod doubts;
mod inquiry;
mod method;
mod reading;
mod shipping;
mod steering;
mod suite;
mod text;
mod trials;
mod unseen;
mod widening;

pub use inquiry::Inquiry;
pub use method::Method;
