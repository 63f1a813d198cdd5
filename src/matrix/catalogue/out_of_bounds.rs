//! What lies after an array depends on the compiler, the target and the allocator.

use super::{Advice, Entry, Remedy, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "memory is used beyond the end of an array or a block",
    fix: "keep the index within it, or make it larger; -fsanitize=address shows the whole story",
};

pub const PADDING: Entry = Entry {
    sanitizer: Some(Remedy::BoundsSanitizer),
    // Padding moves everything in memory, and so could hide other faults.
    needs_report: true,
    ..Entry::rewrite("room after each array and block", Rewrite::Padding)
};

pub const BOUNDS_SANITIZER: Entry = Entry::sanitizer("AddressSanitizer", &["-g", "-fsanitize=address"]);
