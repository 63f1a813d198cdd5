//! What the instrumenter says about a place in the source. It travels as JSON inside the program
//! and its record files, so a field may be added but never renamed.

use crate::toolchain::{Language, is_system};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A site is an instrumented operation, with its position in the source.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Site {
    /// Absolute, as the compiler saw it. Code inlined from a system header is placed at its caller.
    pub file: String,
    /// From 1; 0 if the compiler gave none.
    pub line: u32,
    /// In bytes, from 1; 0 if the compiler gave none.
    pub column: u32,
    pub function: String,
    pub kind: Kind,
    /// `add`, `subtract`, `multiply`, `divide`, `multiply-add`, `narrow`, `convert`, a comparison
    /// operator such as `<=`, `<<` for a stream, or the name of the function called.
    pub operation: String,
    /// The precision of the MPFR engine, if that is the one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bits: Option<u32>,
    /// Whether its build has no shadows, and so knows no errors.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_disturbed: bool,
    /// For an output that takes its numbers as arguments, how each is computed. It may list none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forms: Option<Vec<Form>>,
}

/// A form is what the code shows of how an output is computed. Of several parts, the last here prevails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    /// It is a literal or a whole number.
    Exact,
    #[default]
    Unknown,
    /// It is the size of a difference, or a norm or a maximum of such sizes.
    Distance,
    /// It takes a formula's leading term away again, as in `exp(x) - 1`.
    Cancellation,
}

impl Site {
    pub fn form(&self, index: u64) -> Form {
        self.forms.as_ref().and_then(|forms| forms.get(index as usize)).copied().unwrap_or_default()
    }
}

/// The kind of a site says why the runtime watches it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// It can be a cause, or the birth of a NaN or infinity.
    #[default]
    Arithmetic,
    Output,
    Branch,
    Conversion,
    /// A precision-specific operation; `operation` is its pattern.
    Trick,
    /// A source file's call of code in a header.
    Call,
    /// Error cannot be followed here; `operation` says through what.
    Blind,
    /// A test begins; `operation` is its name.
    Test,
}

/// Debug information places Rust's standard library in this folder.
pub const RUST_LIBRARY: &str = "/rustc/";

/// A finding in a header, such as a template library's, means little without the line that called it.
pub fn is_header(file: &Path) -> bool {
    match Language::of_file(file) {
        Language::C | Language::Cxx | Language::Fortran => false,
        Language::Rust => is_system(file),
        Language::Header | Language::Other => true,
    }
}

/// What `--no-fix FILE:LINE` and a site have in common, wherever the build took place.
pub fn place(file: &str, line: u32) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(file.rsplit('/').next().unwrap_or(file).as_bytes(), line.into())
}
