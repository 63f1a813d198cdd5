//! The compiler that errflow stands in for: clang with an analysis's instrumenter in the middle, or
//! a target's own compiler.

mod arguments;
pub mod cache;
mod clang;
pub mod context;
pub mod cross;
mod headers;
pub mod journal;
mod link;
mod notice;
pub mod pipeline;
mod powerpc;
mod response;
pub mod shim;
pub mod spec;
pub mod support;
pub mod target;
mod toolset;
mod unit;
mod variants;
pub mod wine;

pub use arguments::{Language, sets_optimisation};
pub use clang::Clang;
pub use headers::is_system;
pub use link::{Link, Mention};
pub use notice::Notice;
pub use spec::BuildSpec;
pub use toolset::{Compiler, RUNNER, Toolset, install_help};
pub use unit::Unit;
pub use variants::{Level, Variants, given_or};

use crate::llvm::Module;

/// What an analysis adds to a build.
pub trait Instrumenter {
    /// Rewrites unoptimised code. `optimised` says whether clang will then optimise it. An error is our own.
    fn instrument(&self, module: &Module, optimised: bool) -> Result<Vec<Notice>, String>;

    /// What clang is told, after the user's flags, when it writes the bitcode.
    fn flags(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The linker flags that the runtime needs.
    fn libraries(&self) -> &'static [&'static str];
}
