//! Evaluates formulas: as a program would, and exactly.

pub mod condition;
pub mod mpfr;
pub mod native;
pub mod oracle;
