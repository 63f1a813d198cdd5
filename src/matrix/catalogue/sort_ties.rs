//! `qsort` need not keep equal elements in their order, and each C library has its own algorithm.

use super::{Advice, Entry, Rewrite, Stub};

pub const ADVICE: Advice = Advice {
    problem: "the comparison leaves the order of some elements open, and each `qsort` settles it differently",
    fix: "break ties by a second key, and return a negative number for each pair that is in order",
};

pub const STABLE_SORT: Entry = Entry {
    stub: Some(Stub::StableSort),
    rewrite: Some(Rewrite::Calls(&[&["qsort"]])),
    is_needed: |side, other| side.calls(&["qsort"]) && !(side.platform.is_glibc && other.platform.is_glibc),
    ..Entry::new("one stable sort in place of `qsort`")
};
