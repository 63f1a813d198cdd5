//! `long` has 32 bits on some targets and 64 on others.

use super::{Advice, Entry, Rewrite, format};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of `long`",
    fix: "use a type of fixed width, such as uint32_t or int64_t",
};

pub const FIT_FORMATS: Entry = format::fit(Width::Long);

pub const NARROW_LONG: Entry = Entry {
    is_needed: |side, other| side.platform.long == 8 && other.platform.long == 4,
    ..Entry::rewrite("`long` cut to 32 bits", Rewrite::Narrow(Width::Long))
};

pub const INT_FOR_LONG: Entry = Entry {
    is_needed: NARROW_LONG.is_needed,
    ..Entry::rewrite("`int` in place of `long`", Rewrite::IntForLong)
};
