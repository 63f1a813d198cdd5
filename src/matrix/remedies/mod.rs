//! The means by which remedies change a program, beyond flags: stubs for library calls, and rewrites.

pub mod rewrite;
pub mod stubs;
