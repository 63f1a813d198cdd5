//! Big-endian and little-endian targets store the bytes of a word in opposite orders.

use super::{Advice, Entry, Reach, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the order of bytes in a word",
    fix: "build words from bytes with shifts, or convert them with le16toh and its kin",
};

const fn swap(action: &'static str, reach: Reach) -> Entry {
    Entry {
        is_needed: |side, other| side.platform.is_big_endian && !other.platform.is_big_endian,
        ..Entry::rewrite(action, Rewrite::SwapBytes(reach))
    }
}

pub const SWAP_BYTES: Entry = swap("the bytes of words in memory swapped", Reach::Function);
pub const SWAP_EVERYWHERE: Entry = swap(SWAP_BYTES.action, Reach::Program);
pub const SWAP_RECORDS: Entry = swap("unions and bit-fields stored little-endian", Reach::Records);
