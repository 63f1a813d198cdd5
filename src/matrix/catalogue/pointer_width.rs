//! Pointers and `size_t` have 32 bits on some targets and 64 on others.

use super::{Advice, Entry, Rewrite, format};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of pointers and `size_t`",
    fix: "keep sizes and addresses out of results, or use a type of fixed width",
};

pub const FIT_FORMATS: Entry = format::fit(Width::Pointer);

pub const NARROW_POINTERS: Entry = Entry {
    is_needed: |side, other| side.platform.pointer == 8 && other.platform.pointer == 4,
    ..Entry::rewrite("pointers and `size_t` counted as 32 bits", Rewrite::Narrow(Width::Pointer))
};
