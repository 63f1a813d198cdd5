//! The sequence that `rand` gives for a seed is up to the C library.

use super::{Advice, Entry, Rewrite, Stub};

const GENERATORS: [&str; 2] = ["rand", "random"];

pub const ADVICE: Advice = Advice {
    problem: "each C library has its own `rand`",
    fix: "use a generator of your own, or std::mt19937",
};

pub const ONE_RAND: Entry = Entry {
    stub: Some(Stub::OneRand),
    rewrite: Some(Rewrite::Calls(&[&GENERATORS])),
    is_needed: |side, other| side.calls(&GENERATORS) && !(side.platform.is_glibc && other.platform.is_glibc),
    ..Entry::new("one generator in place of `rand`")
};
