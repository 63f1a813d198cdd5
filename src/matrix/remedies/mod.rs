//! The table of experiments. Each remedy takes one thing out of the platform's hands.

pub mod rewrite;
pub mod stubs;
pub mod treatment;

use super::cell::Kind;
use super::experiments::platform::Platform;
use super::plan::Variable;
use crate::syntax::Width;
use rewrite::Rewrite;
use std::collections::BTreeSet;
use stubs::Stub;

/// The more particular come first: they are tried first, and a broad one could hide them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Remedy {
    CLocale,
    NoVariable,
    BinaryFiles,
    LargeStack,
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
pub const OF_BUILD: [Remedy; 13] = {
    use Remedy::*;
    [CLocale, NoVariable, BinaryFiles, LargeStack, SignedChar, NoFastMath, Sse, NoFusing, OneRand, Wrapping, NoAliasing,
     ZeroFill, OneLibm]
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
    pub link_flags: &'static [&'static str],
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
            link_flags: &[],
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
            Self::LargeStack => Entry {
                link_flags: &["-Wl,--stack,0x4000000"],
                ..entry(Kind::StackSize, "a stack of 64 MiB", |own, _| own.platform.is_windows)
            },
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
