//! Each kind of cause in words.

use crate::matrix::cell::Kind;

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
                "registers keep more precision than the type has",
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
            Self::StackSize => (
                "the program needs more stack than Windows gives it",
                "make large arrays static or allocate them, or link with -Wl,--stack,BYTES",
            ),
            Self::Unknown => (
                "no experiment found the cause",
                "compare the stored outputs with `errflow diff`, and mend what a sanitizer reports",
            ),
        }
    }
}
