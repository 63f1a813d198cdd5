//! The traits of one build that can change a program's output.

use crate::failure::Result;
use crate::subject::Program;
use crate::toolchain::Unit;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// What a target, a compiler and its flags make of C's implementation-defined behaviour.
pub struct Platform {
    pub is_big_endian: bool,
    pub has_unsigned_char: bool,
    /// The sizes of `long` and of pointers are in bytes.
    pub long: u32,
    pub pointer: u32,
    /// This counts the bits of the significand.
    pub long_double: u32,
    /// Whether a struct aligns 8-byte members to 4.
    pub packs_doubles: bool,
    pub has_x87: bool,
    pub may_fuse: bool,
    pub has_fast_math: bool,
    pub is_windows: bool,
    pub is_glibc: bool,
    /// The library functions that the program calls.
    pub imports: BTreeSet<String>,
}

impl Platform {
    /// Asks the compiler, with the flags that the build gave it.
    pub fn of(program: &Program, imports: BTreeSet<String>) -> Result<Self> {
        let (units, mut listing) = (program.units(), Vec::new());
        if let Some(unit) = units.first() {
            let language = if unit.is_cxx { "c++" } else { "c" };
            let question = ["-include", "limits.h", "-dM", "-E", "-x", language, "/dev/null"];
            let words = [&unit.words[..], &question.map(Into::into)].concat();
            listing = program.tool(&words, Path::new(&unit.folder))?;
        }
        let listing = String::from_utf8_lossy(&listing);
        let macros: HashMap<_, _> =
            listing.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')).collect();
        let any = |names: &[&str]| names.iter().any(|name| macros.contains_key(name));
        let size = |name| macros.get(name).and_then(|value| value.parse().ok()).unwrap_or(8);
        let is_x86 = any(&["__i386__", "__x86_64__"]);
        Ok(Self {
            is_big_endian: macros.get("__BYTE_ORDER__") == Some(&"__ORDER_BIG_ENDIAN__"),
            has_unsigned_char: any(&["__CHAR_UNSIGNED__"]),
            long: size("__SIZEOF_LONG__"),
            pointer: size("__SIZEOF_POINTER__"),
            long_double: size("__LDBL_MANT_DIG__"),
            packs_doubles: any(&["__i386__"]) && !any(&["_WIN32"]),
            has_x87: is_x86 && !any(&["__SSE2_MATH__"]),
            may_fuse: !is_x86 || any(&["__FMA__", "__FMA4__"]),
            has_fast_math: units.iter().any(Unit::has_fast_math),
            is_windows: any(&["_WIN32"]),
            is_glibc: any(&["__GLIBC__"]),
            imports,
        })
    }

    /// The ways in which two platforms differ that no experiment covers.
    pub fn untested_differences(&self, other: &Self) -> Vec<&'static str> {
        let differences = [
            (self.long_double != other.long_double, "the precision of `long double`"),
            (self.packs_doubles != other.packs_doubles, "the alignment of 8-byte members"),
            (self.is_glibc != other.is_glibc, "the C library"),
        ];
        differences.into_iter().filter_map(|(differs, what)| differs.then_some(what)).collect()
    }
}
