//! Big-endian and little-endian targets store the bytes of a word in opposite orders.

use super::{Advice, Entry, Rewrite, Stage};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the order of bytes in a word",
    fix: "build words from bytes with shifts, or convert them with le16toh and its kin",
};

pub const SWAP_BYTES: Entry = Entry {
    stage: Stage::Source,
    rewrite: Some(Rewrite::SwapBytes),
    is_needed: |side, other| side.platform.is_big_endian && !other.platform.is_big_endian,
    ..Entry::new("the bytes of words in memory swapped")
};
