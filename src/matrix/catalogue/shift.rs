//! A shift by the whole width or more is undefined, and each CPU looks at other bits of the count.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "a shift's count is negative, or not less than the width of its type",
    fix: "test or mask the count, or shift a wider type such as uint64_t",
};

pub const FULL_SHIFTS: Entry = Entry::rewrite("counts out of range shifting all bits out", Rewrite::Shifts);
