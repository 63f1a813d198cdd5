//! The traits of one build that can change a program's output.

use super::topic::Topic;
use crate::failure::Result;
use crate::subject::Program;
use crate::toolchain::Unit;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// What these functions give or print is partly up to the C library.
#[rustfmt::skip]
const LIBRARY_DEFINED: [&str; 26] = [
    "printf", "fprintf", "sprintf", "snprintf", "vprintf", "vfprintf", "vsnprintf", "wprintf", "swprintf", "strerror",
    "perror", "strftime", "strptime", "mktime", "localtime", "getopt", "getopt_long", "setlocale", "strcmp", "memcmp",
    "strtod", "mbstowcs", "iconv", "regcomp", "basename", "bsearch",
];

/// What a target, a compiler and its flags make of C's implementation-defined behaviour.
pub struct Platform {
    pub is_big_endian: bool,
    pub has_unsigned_char: bool,
    /// The sizes of `long` and of pointers are in bytes.
    pub long: u32,
    pub pointer: u32,
    /// This counts the bits of the significand.
    pub long_double: u32,
    pub wide_char: u32,
    /// Whether `time_t` has 32 bits, and whether `off_t` has.
    pub has_short_time: bool,
    pub has_short_offsets: bool,
    /// Whether a struct aligns 8-byte members to 4.
    pub packs_doubles: bool,
    pub has_x87: bool,
    pub may_fuse: bool,
    pub has_fast_math: bool,
    pub is_arm: bool,
    pub is_windows: bool,
    pub is_glibc: bool,
    /// The library functions that the program calls.
    pub imports: BTreeSet<String>,
    /// What the program's own files speak of.
    pub topics: BTreeSet<Topic>,
}

/// The macros that a build's compiler defines, with their values.
pub struct Macros(HashMap<String, String>);

impl Macros {
    /// Asks the compiler, with the flags that the build gave it.
    pub fn of(program: &Program) -> Result<Self> {
        let Some(unit) = program.units().first() else { return Ok(Self(HashMap::new())) };
        let language = if unit.is_cxx { "c++" } else { "c" };
        let question = ["-include", "limits.h", "-dM", "-E", "-x", language, "/dev/null"];
        let words = [&unit.words[..], &question.map(Into::into)].concat();
        let listing = program.tool(&words, Path::new(&unit.folder))?;
        let listing = String::from_utf8_lossy(&listing);
        let definitions = listing.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' '));
        Ok(Self(definitions.map(|(name, value)| (name.into(), value.into())).collect()))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn size(&self, name: &str) -> u32 {
        self.get(name).and_then(|value| value.parse().ok()).unwrap_or(8)
    }
}

impl Platform {
    pub fn of(program: &Program, imports: BTreeSet<String>) -> Result<Self> {
        let (units, macros) = (program.units(), Macros::of(program)?);
        let any = |names: &[&str]| names.iter().any(|name| macros.get(name).is_some());
        let size = |name| macros.size(name);
        let is_x86 = any(&["__i386__", "__x86_64__"]);
        // Only glibc still has these by default, and only on the older 32-bit targets.
        let is_short =
            |wish| any(&["__GLIBC__"]) && size("__SIZEOF_LONG__") == 4 && macros.get(wish) != Some("64");
        Ok(Self {
            is_big_endian: macros.get("__BYTE_ORDER__") == Some("__ORDER_BIG_ENDIAN__"),
            has_unsigned_char: any(&["__CHAR_UNSIGNED__"]),
            long: size("__SIZEOF_LONG__"),
            pointer: size("__SIZEOF_POINTER__"),
            long_double: size("__LDBL_MANT_DIG__"),
            wide_char: size("__SIZEOF_WCHAR_T__"),
            has_short_time: is_short("_TIME_BITS"),
            has_short_offsets: is_short("_FILE_OFFSET_BITS"),
            packs_doubles: any(&["__i386__"]) && !any(&["_WIN32"]),
            has_x87: is_x86 && !any(&["__SSE2_MATH__"]),
            may_fuse: !is_x86 || any(&["__FMA__", "__FMA4__"]),
            has_fast_math: units.iter().any(Unit::has_fast_math),
            is_arm: any(&["__arm__", "__aarch64__"]),
            is_windows: any(&["_WIN32"]),
            is_glibc: any(&["__GLIBC__"]),
            imports,
            topics: Topic::all_in(program),
        })
    }

    /// Those of the program's calls that may go otherwise with the other platform's C library.
    pub fn calls_into_other_library(&self, other: &Self) -> Vec<&'static str> {
        let differs = (self.is_glibc, self.is_windows) != (other.is_glibc, other.is_windows);
        let is_called = |name: &&str| self.imports.contains(*name) || other.imports.contains(*name);
        LIBRARY_DEFINED.into_iter().filter(|name| differs && is_called(name)).collect()
    }
}
