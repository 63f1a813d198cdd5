//! Where the target has a fused multiply-add, the compiler may contract `a * b + c`.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "a multiplication and an addition are fused, and round only once",
    fix: "build with -ffp-contract=off, or allow for rounding here",
};

pub const NO_FUSING: Entry = Entry {
    flags: &["-ffp-contract=off"],
    rewrite: Some(Rewrite::Rounding),
    is_needed: |side, _| side.platform.may_fuse,
    ..Entry::new("`-ffp-contract=off`")
};
