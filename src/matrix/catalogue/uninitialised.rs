//! Memory that was never written holds whatever the platform left there.

use super::{Advice, Entry, Remedy, Stage, Stub};

pub const ADVICE: Advice = Advice { problem: "memory is read before it is written", fix: "initialise it" };

pub const ZERO_FILL: Entry = Entry {
    flags: &["-ftrivial-auto-var-init=zero"],
    stub: Some(Stub::ZeroFill),
    sanitizer: Some(Remedy::MemorySanitizer),
    ..Entry::new("new variables and blocks zeroed")
};

pub const PATTERN_FILL: Entry = Entry {
    stage: Stage::OnRequest,
    flags: &["-ftrivial-auto-var-init=pattern"],
    stub: Some(Stub::PatternFill),
    ..Entry::new("a pattern")
};

pub const MEMORY_SANITIZER: Entry =
    Entry::sanitizer("MemorySanitizer", &["-g", "-fsanitize=memory", "-fsanitize-memory-track-origins"]);
