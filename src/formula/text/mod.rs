//! Formulas as source text.

mod function;
mod reading;
mod writing;

pub use function::{Layout, function_body};
pub use reading::{formulas_in, template};
pub use writing::{Language, Notation, Operand};
