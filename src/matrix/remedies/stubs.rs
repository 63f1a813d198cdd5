//! What it takes to build and link each part of `runtime/matrix/stubs.c`.

use crate::failure::{OrCannot, Result};
use std::{fs, path::Path};

#[rustfmt::skip]
pub const UNARY: [&str; 25] = [
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "exp", "exp2",
    "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc", "tgamma", "lgamma", "sqrt",
];
pub const BINARY: [&str; 3] = ["pow", "atan2", "hypot"];
#[rustfmt::skip]
pub const CLOCKS: [&str; 11] = [
    "time", "clock", "gettimeofday", "clock_gettime", "timespec_get", "getpid", "getrandom", "getentropy",
    "_ZNSt6chrono3_V212system_clock3nowEv", "_ZNSt6chrono3_V212steady_clock3nowEv", "_ZNSt13random_device9_M_getvalEv",
];
pub const FORMATS: [&str; 6] = ["printf", "fprintf", "vprintf", "vfprintf", "scanf", "fscanf"];
const ALLOCATORS: [&str; 7] = ["malloc", "_Znwm", "_Znam", "_Znwj", "_Znaj", "_Znwy", "_Znay"];
#[rustfmt::skip]
const WIDE_STRINGS: [&str; 15] = [
    "wcslen", "wcscpy", "wcsncpy", "wcscat", "wcscmp", "wcsncmp", "wcschr", "wcsrchr", "wmemcpy", "wmemmove", "wmemset",
    "wmemcmp", "wmemchr", "mbstowcs", "wcstombs",
];

/// These name the file of libm's results.
pub const RECORD_VARIABLE: &str = "ERRFLOW_RECORD";
pub const REPLAY_VARIABLE: &str = "ERRFLOW_REPLAY";

pub const FILES: [(&str, &str); 3] = [
    ("stubs.c", include_str!("../../../runtime/matrix/stubs.c")),
    ("libm.h", include_str!("../../../runtime/matrix/libm.h")),
    ("wide.h", include_str!("../../../runtime/matrix/wide.h")),
];

/// A part of `stubs.c`, which stands in for some library calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stub {
    CLocale,
    BinaryFiles,
    OneRand,
    ZeroFill,
    PatternFill,
    OneLibm,
    Pinned,
    StableSort,
    ShortWchar,
}

/// Fills the folder that [`Stub::program_flags`] expects.
pub fn provide(folder: &Path) -> Result<()> {
    ["stdlib.h", "cstdlib"].into_iter().try_for_each(|header| {
        let text = format!(
            "#pragma GCC system_header\n#include_next <{header}>\n#undef RAND_MAX\n#define RAND_MAX 32767\n"
        );
        fs::write(folder.join(header), text).or_cannot("write to", folder)
    })
}

fn libm() -> impl Iterator<Item = String> {
    UNARY.iter().chain(&BINARY).flat_map(|name| [name.to_string(), format!("{name}f")])
}

impl Stub {
    /// The flags that compile it. `by_site` makes it act only in rewritten calls.
    pub fn definitions(self, by_site: bool) -> Vec<String> {
        let name = match self {
            Self::CLocale => "C_LOCALE",
            Self::BinaryFiles => "BINARY_FILES",
            Self::OneRand => "ONE_RAND",
            Self::ZeroFill => "ZERO_FILL",
            Self::PatternFill => "PATTERN_FILL",
            Self::OneLibm => "ONE_LIBM",
            Self::Pinned => "PINNED",
            Self::StableSort => "STABLE_SORT",
            Self::ShortWchar => "SHORT_WCHAR",
        };
        let list = |names: &[&str]| names.iter().map(|name| format!("F({name})")).collect::<String>();
        let lists = [format!("-DUNARY={}", list(&UNARY)), format!("-DBINARY={}", list(&BINARY))];
        let lists = lists.into_iter().filter(|_| self == Self::OneLibm);
        lists.chain([format!("-D{name}={}", 1 + u8::from(by_site))]).collect()
    }

    /// What the program's own files need.
    pub fn program_flags(self, folder: &Path) -> Vec<String> {
        match self {
            // musl's own `-isystem` comes before any other.
            Self::OneRand => vec![format!("-I{}", folder.display())],
            // Else the compiler folds, merges and replaces calls, and each does it differently.
            Self::OneLibm => libm().map(|name| format!("-fno-builtin-{name}")).collect(),
            _ => Vec::new(),
        }
    }

    pub fn link_flags(self) -> Vec<String> {
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let wrapped: Vec<String> = match self {
            Self::CLocale | Self::BinaryFiles => Vec::new(),
            Self::OneRand => owned(&["rand", "srand", "random", "srandom"]),
            Self::ZeroFill | Self::PatternFill => owned(&ALLOCATORS),
            Self::OneLibm => libm().collect(),
            Self::Pinned => owned(&CLOCKS),
            Self::StableSort => owned(&["qsort"]),
            Self::ShortWchar => owned(&WIDE_STRINGS),
        };
        let wraps = wrapped.into_iter().map(|name| format!("-Wl,--wrap={name}"));
        wraps.chain((self == Self::OneLibm).then(|| "-lm".into())).collect()
    }
}
