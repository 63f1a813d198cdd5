//! Fast-math lets the compiler reassociate, and assume that values are finite.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "fast-math lets the compiler change the arithmetic",
    fix: "build this file without -ffast-math or -Ofast",
};

pub const NO_FAST_MATH: Entry = Entry {
    flags: &["-fno-fast-math"],
    rewrite: Some(Rewrite::Rounding),
    is_needed: |side, _| side.platform.has_fast_math,
    ..Entry::new("`-fno-fast-math`")
};
