//! On 32-bit targets `off_t` has 32 bits, unless the build asks for more.

use super::{Advice, Entry, Topic};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of `off_t`, which with 32 bits ends at 2 GiB",
    fix: "build with -D_FILE_OFFSET_BITS=64",
};

pub const LARGE_FILES: Entry = Entry {
    flags: &["-D_FILE_OFFSET_BITS=64"],
    topic: Some(Topic::FileOffset),
    is_needed: |side, other| side.platform.has_short_offsets && !other.platform.has_short_offsets,
    ..Entry::new("`-D_FILE_OFFSET_BITS=64`")
};
