//! The table of experiments. Each remedy takes one thing out of the platform's hands.

use super::cell::Kind;
use super::plan::Variable;
use super::platform::Platform;
use super::rewrite::Rewrite;
use super::stubs::{self, Stub};
use crate::syntax::Width;
use std::collections::BTreeSet;

/// The more particular come first: they are tried first, and a broad one could hide them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remedy {
    CLocale,
    NoVariable,
    BinaryFiles,
    SignedChar,
    NoFastMath,
    Sse,
    NoFusing,
    OneRand,
    Wrapping,
    NoAliasing,
    ZeroFill,
    OneLibm,
    LeftToRight,
    NarrowLong,
    NarrowPointers,
    SwapBytes,
    Pinned,
    /// These four cure nothing, but show something.
    PatternFill,
    MemorySanitizer,
    TypeSanitizer,
    AddressSanitizer,
}

pub type Remedies = BTreeSet<Remedy>;

/// Those that flags, stubs and variables bring about.
#[rustfmt::skip]
pub const OF_BUILD: [Remedy; 12] = {
    use Remedy::*;
    [CLocale, NoVariable, BinaryFiles, SignedChar, NoFastMath, Sse, NoFusing, OneRand, Wrapping, NoAliasing, ZeroFill, OneLibm]
};
/// Those that need the source rewritten, which costs more and may break a program.
pub const OF_SOURCE: [Remedy; 4] =
    [Remedy::LeftToRight, Remedy::NarrowLong, Remedy::NarrowPointers, Remedy::SwapBytes];

/// One of the two cells that an experiment compares.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub platform: &'a Platform,
    pub variable: Option<&'a Variable>,
}

impl Side<'_> {
    fn calls(&self, names: &[&str]) -> bool {
        let imports = &self.platform.imports;
        names.iter().any(|name| imports.contains(*name) || imports.contains(&format!("{name}f")))
    }

    fn calls_libm(&self) -> bool {
        self.calls(&stubs::UNARY) || self.calls(&stubs::BINARY) || self.calls(&["sincos"])
    }
}

pub struct Entry {
    pub kind: Kind,
    /// Completes "with ...".
    pub action: &'static str,
    pub flags: &'static [&'static str],
    pub stub: Option<Stub>,
    /// It is the remedy itself where there is no other means, and else finds the line.
    pub rewrite: Option<Rewrite>,
    /// Whether the first side needs it, to be like the second.
    pub is_needed: fn(Side, Side) -> bool,
}

#[rustfmt::skip]
const FOLLOWS_LOCALE: [&str; 38] = [
    "strtod", "strtof", "strtold", "atof", "stod", "stof", "to_string", "strcoll", "strxfrm", "strftime", "strfmon",
    "strcasecmp", "strncasecmp", "strerror", "perror", "localeconv", "nl_langinfo", "isalpha", "isalnum", "isupper",
    "islower", "isprint", "ispunct", "isspace", "toupper", "tolower", "towupper", "towlower", "iswalpha", "mblen",
    "mbtowc", "mbrtowc", "mbstowcs", "wcstombs", "sprintf", "snprintf", "vsnprintf", "sscanf",
];
const FORMATS: [&str; 6] = ["printf", "fprintf", "vprintf", "vfprintf", "scanf", "fscanf"];
#[rustfmt::skip]
const USES_FILES: [&str; 17] = [
    "fopen", "freopen", "open", "creat", "read", "write", "fread", "fwrite", "fgets", "fputs", "puts", "getc", "fgetc",
    "getchar", "putc", "fputc", "putchar",
];

impl Remedy {
    pub fn entry(self) -> Entry {
        let entry = |kind, action, is_needed| Entry {
            kind,
            action,
            flags: &[],
            stub: None,
            rewrite: None,
            is_needed,
        };
        let by_flags = |kind, action, flags, rewrite, is_needed| Entry {
            flags,
            rewrite,
            ..entry(kind, action, is_needed)
        };
        let by_stub = |kind, action, stub, calls, is_needed| Entry {
            stub: Some(stub),
            rewrite: Some(Rewrite::Calls(calls)),
            ..entry(kind, action, is_needed)
        };
        let by_rewrite = |kind, action, rewrite, is_needed| Entry {
            rewrite: Some(rewrite),
            ..entry(kind, action, is_needed)
        };
        let (always, rounding): (fn(Side, Side) -> bool, _) = (|_, _| true, Some(Rewrite::Rounding));
        match self {
            Self::CLocale => by_stub(
                Kind::Locale,
                "the C locale",
                Stub::CLocale,
                &[&FOLLOWS_LOCALE, &FORMATS],
                |own, _| own.variable.is_some_and(Variable::sets_locale),
            ),
            Self::NoVariable => entry(Kind::Unknown, "its variable unset", |own, _| {
                own.variable.is_some_and(|variable| !variable.sets_locale())
            }),
            Self::BinaryFiles => by_stub(
                Kind::LineEndings,
                "files and standard streams in binary mode",
                Stub::BinaryFiles,
                &[&USES_FILES, &FORMATS],
                |own, other| own.platform.is_windows && !other.platform.is_windows,
            ),
            Self::SignedChar => by_flags(
                Kind::CharSign,
                "`-fsigned-char`",
                &["-fsigned-char"],
                Some(Rewrite::SignedChar),
                |own, other| own.platform.has_unsigned_char && !other.platform.has_unsigned_char,
            ),
            Self::NoFastMath => {
                by_flags(Kind::FastMath, "`-fno-fast-math`", &["-fno-fast-math"], rounding, |own, _| {
                    own.platform.has_fast_math
                })
            }
            Self::Sse => by_flags(
                Kind::X87,
                "`-msse2 -mfpmath=sse`",
                &["-msse2", "-mfpmath=sse"],
                rounding,
                |own, _| own.platform.has_x87,
            ),
            Self::NoFusing => {
                by_flags(Kind::Fma, "`-ffp-contract=off`", &["-ffp-contract=off"], rounding, |own, _| {
                    own.platform.may_fuse
                })
            }
            Self::OneRand => by_stub(
                Kind::LibcRand,
                "one generator in place of `rand`",
                Stub::OneRand,
                &[&["rand"]],
                |own, other| own.calls(&["rand"]) && !(own.platform.is_glibc && other.platform.is_glibc),
            ),
            Self::Wrapping => {
                by_flags(Kind::SignedOverflow, "`-fwrapv`", &["-fwrapv"], Some(Rewrite::Wrapping), always)
            }
            Self::NoAliasing => {
                by_flags(Kind::Aliasing, "`-fno-strict-aliasing`", &["-fno-strict-aliasing"], None, always)
            }
            Self::ZeroFill => Entry {
                stub: Some(Stub::ZeroFill),
                ..by_flags(
                    Kind::Uninitialised,
                    "new variables and blocks zeroed",
                    &["-ftrivial-auto-var-init=zero"],
                    None,
                    always,
                )
            },
            Self::PatternFill => Entry {
                stub: Some(Stub::PatternFill),
                ..by_flags(
                    Kind::Uninitialised,
                    "a pattern",
                    &["-ftrivial-auto-var-init=pattern"],
                    None,
                    always,
                )
            },
            Self::OneLibm => by_stub(
                Kind::Libm,
                "the reference's results for each libm call",
                Stub::OneLibm,
                &[&stubs::UNARY, &stubs::BINARY],
                |own, other| own.calls_libm() || other.calls_libm(),
            ),
            Self::Pinned => by_stub(
                Kind::Nondeterminism,
                "clocks, the process id and the system's random bytes pinned",
                Stub::Pinned,
                &[&stubs::CLOCKS, &["now", "operator()"]],
                |own, _| !own.platform.is_windows,
            ),
            Self::LeftToRight => by_rewrite(
                Kind::EvaluationOrder,
                "operands evaluated from left to right",
                Rewrite::LeftToRight,
                always,
            ),
            Self::NarrowLong => by_rewrite(
                Kind::LongWidth,
                "`long` cut to 32 bits",
                Rewrite::Narrow(Width::Long),
                |own, other| own.platform.long == 8 && other.platform.long == 4,
            ),
            Self::NarrowPointers => by_rewrite(
                Kind::PointerWidth,
                "pointers and `size_t` counted as 32 bits",
                Rewrite::Narrow(Width::Pointer),
                |own, other| own.platform.pointer == 8 && other.platform.pointer == 4,
            ),
            Self::SwapBytes => by_rewrite(
                Kind::ByteOrder,
                "the bytes of words in memory swapped",
                Rewrite::SwapBytes,
                |own, other| own.platform.is_big_endian && !other.platform.is_big_endian,
            ),
            Self::MemorySanitizer => by_flags(
                Kind::Uninitialised,
                "MemorySanitizer",
                &["-g", "-fsanitize=memory", "-fsanitize-memory-track-origins"],
                None,
                always,
            ),
            Self::AddressSanitizer => by_flags(
                Kind::Unknown,
                "AddressSanitizer",
                &["-g", "-fsanitize=address,undefined"],
                None,
                always,
            ),
            Self::TypeSanitizer => {
                by_flags(Kind::Aliasing, "TypeSanitizer", &["-g", "-fsanitize=type"], None, always)
            }
        }
    }

    /// The sanitizer that can name the line, where no rewrite can.
    pub fn sanitizer(self) -> Option<Self> {
        match self {
            Self::ZeroFill => Some(Self::MemorySanitizer),
            Self::NoAliasing => Some(Self::TypeSanitizer),
            _ => None,
        }
    }
}

impl Kind {
    /// What is the matter, and what to do about it.
    pub fn advice(self) -> (&'static str, &'static str) {
        match self {
            Self::ByteOrder => (
                "the output depends on the order of bytes in a word",
                "build words from bytes with shifts, or convert them with le16toh and its kin",
            ),
            Self::LongWidth => (
                "the output depends on the width of `long`",
                "use a type of fixed width, such as uint32_t or int64_t",
            ),
            Self::PointerWidth => (
                "the output depends on the width of pointers and `size_t`",
                "keep sizes and addresses out of results, or use a type of fixed width",
            ),
            Self::CharSign => (
                "the output depends on whether plain `char` is signed",
                "say `unsigned char` or `signed char`, or build with -fsigned-char",
            ),
            Self::X87 => (
                "x87 registers keep more precision than the type has",
                "build with -msse2 -mfpmath=sse, or allow for rounding here",
            ),
            Self::Fma => (
                "a multiplication and an addition are fused, and round only once",
                "build with -ffp-contract=off, or allow for rounding here",
            ),
            Self::FastMath => (
                "fast-math lets the compiler change the arithmetic",
                "build this file without -ffast-math or -Ofast",
            ),
            Self::LineEndings => (
                "Windows translates line endings in text mode",
                "open files with \"b\", call _setmode on stdin and stdout, and accept \\r in input",
            ),
            Self::Locale => (
                "the output depends on the locale",
                "call setlocale(LC_NUMERIC, \"C\") for data, or use strtod_l or std::from_chars",
            ),
            Self::Uninitialised => ("memory is read before it is written", "initialise it"),
            Self::SignedOverflow => (
                "a signed integer overflows, which the optimiser assumes it cannot",
                "use an unsigned or a wider type, or __builtin_add_overflow; or build with -fwrapv",
            ),
            Self::Aliasing => (
                "an object is reached through a pointer to another type",
                "copy the bytes with memcpy, or build with -fno-strict-aliasing",
            ),
            Self::EvaluationOrder => (
                "the compiler may evaluate these operands in any order",
                "evaluate them in statements of their own",
            ),
            Self::LibcRand => {
                ("each C library has its own `rand`", "use a generator of your own, or std::mt19937")
            }
            Self::Libm => (
                "math libraries round their results differently",
                "allow for it with --ulps or --rel, or ship the function with the program",
            ),
            Self::Nondeterminism => (
                "the output changes from run to run",
                "use a fixed seed and order the threads' results; --ignore REGEX skips a printed time",
            ),
            Self::Unknown => (
                "no experiment found the cause",
                "compare the stored outputs with `errflow diff`, and mend what a sanitizer reports",
            ),
        }
    }
}
