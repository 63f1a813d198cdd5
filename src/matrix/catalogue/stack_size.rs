//! Windows gives a program a smaller stack than Linux does.

use super::{Advice, Entry};

pub const ADVICE: Advice = Advice {
    problem: "the program needs more stack than Windows gives it",
    fix: "make large arrays static or allocate them, or link with -Wl,--stack,BYTES",
};

pub const LARGE_STACK: Entry = Entry {
    link_flags: &["-Wl,--stack,0x4000000"],
    is_needed: |side, _| side.platform.is_windows,
    ..Entry::new("a stack of 64 MiB")
};
