//! On older 32-bit targets `time_t` has 32 bits, and ends in January 2038.

use super::{Advice, Entry, Remedy, Rewrite, Side, Topic};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of `time_t`, which with 32 bits ends in 2038",
    fix: "build with -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64, and store times as int64_t",
};

fn is_shorter(side: Side, other: Side) -> bool {
    side.platform.has_short_time && !other.platform.has_short_time
}

pub const WIDE_TIME: Entry = Entry {
    flags: &["-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64"],
    // glibc gives the one only with the other.
    placebo: Some(Remedy::LargeFiles),
    locator: Some(Remedy::NarrowTime),
    topic: Some(Topic::Time),
    is_needed: is_shorter,
    ..Entry::new("`-D_TIME_BITS=64`")
};

pub const NARROW_TIME: Entry = Entry {
    topic: Some(Topic::Time),
    is_needed: |side, other| is_shorter(other, side),
    ..Entry::rewrite("`time_t` cut to 32 bits", Rewrite::Narrow(Width::Time))
};
