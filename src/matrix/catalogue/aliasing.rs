//! The optimiser assumes that pointers to different types do not alias.

use super::{Advice, Entry, Remedy};

pub const ADVICE: Advice = Advice {
    problem: "an object is reached through a pointer to another type",
    fix: "copy the bytes with memcpy, or build with -fno-strict-aliasing",
};

pub const NO_ALIASING: Entry = Entry {
    flags: &["-fno-strict-aliasing"],
    sanitizer: Some(Remedy::TypeSanitizer),
    ..Entry::new("`-fno-strict-aliasing`")
};

pub const TYPE_SANITIZER: Entry = Entry::sanitizer("TypeSanitizer", &["-g", "-fsanitize=type"]);
