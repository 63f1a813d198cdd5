//! The compiler that errflow stands in for: clang with an analysis's instrumenter in the middle, or
//! a target's own compiler.

pub mod cache;
pub mod command_line;
pub mod journal;
pub mod pipeline;
pub mod shim;
pub mod spec;
pub mod support;
pub mod targets;

pub use command_line::headers::is_system;
pub use command_line::{Language, sets_optimisation};
pub use journal::link::{Link, Mention};
pub use journal::notice::Notice;
pub use journal::unit::Unit;
pub use spec::BuildSpec;
pub use targets::clang::{Clang, package_help};
pub use targets::toolset::{Compiler, RUNNER, Toolset, install_help};
pub use targets::variants::{Level, Variants, given_or};

use crate::llvm::Module;

/// What an analysis adds to a build.
pub trait Instrumenter {
    /// Rewrites unoptimised code. `optimised` says whether clang will then optimise it. An error is our own.
    fn instrument(&self, module: &Module, optimised: bool) -> Result<Vec<Notice>, String>;

    /// What clang is told, after the user's flags, when it writes the bitcode.
    fn flags(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// What clang is told when it compiles the rewritten code.
    fn back_end_flags(&self) -> &'static [&'static str] {
        &[]
    }

    /// What a link with Rust needs besides.
    fn flags_for_rust(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// The linker flags that the runtime needs.
    fn libraries(&self) -> &'static [&'static str];
}
