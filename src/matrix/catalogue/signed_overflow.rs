//! Signed overflow is undefined, so its result depends on the optimiser.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "a signed integer overflows, which the optimiser assumes it cannot",
    fix: "use an unsigned or a wider type, or __builtin_add_overflow; or build with -fwrapv",
};

pub const WRAPPING: Entry =
    Entry { flags: &["-fwrapv"], rewrite: Some(Rewrite::Wrapping), ..Entry::new("`-fwrapv`") };
