//! A real that does not fit its integer type is undefined: x86 gives the least value, and others the nearest.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "a real is converted to an integer type that cannot hold it",
    fix: "test for the range and for NaN first; take a negative value to an unsigned type through a signed one",
};

pub const ONE_CONVERSION: Entry =
    Entry::rewrite("one rule for reals that are out of range", Rewrite::Conversions);
