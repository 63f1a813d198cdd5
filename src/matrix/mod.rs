//! The `matrix` analysis: finds where a program's output depends on its platform, and names the cause.

mod advice;
mod analysis;
mod assessment;
mod cell;
mod diagnosis;
mod figures;
mod grid;
mod lab;
mod locale;
mod location;
mod plan;
mod platform;
mod presentation;
mod remedy;
mod rewrite;
mod sanitizer;
mod stubs;
mod treatment;
mod trial;
mod twins;

pub use analysis::{analyse, latest};
pub use plan::{Options, Settings};
pub use presentation::schema;

pub const NAME: &str = "matrix";
