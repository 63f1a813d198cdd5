//! The only calls into LLVM: thin, copyable handles over its C API.
//!
//! A handle is valid while its [`Module`] lives and its instruction has not been erased, and a
//! method must fit the kind of value (`incoming` needs a phi). Callers keep to both rules.

/// Calls LLVM's C API.
macro_rules! ffi {
    ($($call:tt)*) => {{
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        // SAFETY: the rules at the top of this file make every handle live and of the right kind.
        let result = unsafe { $($call)* };
        result
    }};
}

mod builder;
mod cloning;
mod debug;
pub mod effects;
pub mod flow;
pub mod formatting;
mod function;
mod library;
mod module;
mod types;
mod value;
mod variables;

pub use builder::Builder;
pub use debug::Location;
pub use function::{Block, Position};
pub use library::Library;
pub use llvm_sys::{
    LLVMAtomicRMWBinOp as AtomicOperation, LLVMIntPredicate as IntPredicate, LLVMLinkage as Linkage,
    LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate, LLVMTypeKind as TypeKind,
};
pub use module::{Context, Module, version};
pub use types::Type;
pub use value::Value;
pub use variables::{DebugType, Tag, Variable};

use std::ffi::c_char;

fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    String::from_utf8_lossy(ffi!(std::slice::from_raw_parts(start.cast(), length))).into_owned()
}

/// Walks one of LLVM's linked lists.
fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(present(first), move |&item| present(ffi!(next(item))))
}

/// Rust has two manglings, of which the older ends in a hash and is otherwise C++'s.
pub fn is_rust(symbol: &str) -> bool {
    let has_hash = symbol
        .len()
        .checked_sub(20)
        .and_then(|start| symbol.get(start..))
        .is_some_and(|end| end.starts_with("17h"));
    symbol.starts_with("_R") || symbol.starts_with("_ZN") && has_hash
}

/// Gives a C++ or Rust symbol's name without its parameters, and any other symbol as it is.
pub fn demangled(symbol: &str) -> String {
    if is_rust(symbol) {
        return format!("{:#}", rustc_demangle::demangle(symbol));
    }
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    parsed.and_then(|parsed| parsed.demangle_with_options(&options).ok()).unwrap_or_else(|| symbol.into())
}
