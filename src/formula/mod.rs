//! Finds a more accurate form of a formula. It knows no analysis and no source file, and its only
//! I/O is to load MPFR.
//!
//! `algebra` proposes forms that are equal on paper, `numeric` measures them, `search` chooses among
//! them, and `text` reads and writes them.

mod algebra;
mod expr;
mod numeric;
mod operation;
mod piecewise;
mod search;
pub mod text;

pub use algebra::polynomial::are_equal;
pub use expr::{Expr, Term};
pub use numeric::mpfr::Mpfr;
pub use numeric::native::Precision;
pub use operation::Op;
pub use piecewise::{Piecewise, Relation, Test};
pub use search::{Improvement, Input, Miss, Problem, hint, improve};
