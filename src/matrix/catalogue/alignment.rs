//! Some CPUs, and some instructions, trap on an address that is no multiple of the size.

use super::{Advice, Entry, Remedy, Rewrite, Stage};

pub const ADVICE: Advice = Advice {
    problem: "a pointer is not aligned for its type",
    fix: "copy the bytes with memcpy instead of casting the pointer, or align the buffer with alignas",
};

pub const UNALIGNED: Entry = Entry {
    placebo: Some(Remedy::StillAligned),
    is_needed: |side, _| side.has_failed,
    ..Entry::rewrite("accesses that allow for any address", Rewrite::Unaligned { acts: true })
};

pub const STILL_ALIGNED: Entry = Entry {
    stage: Stage::OnRequest,
    is_needed: UNALIGNED.is_needed,
    ..Entry::rewrite("the same accesses, but aligned", Rewrite::Unaligned { acts: false })
};
