//! Clocks, process ids, random devices and threads make two runs of one build differ.

use super::{Advice, Entry, Rewrite, Stage, Stub, stubs};

pub const ADVICE: Advice = Advice {
    problem: "the output changes from run to run",
    fix: "use a fixed seed and order the threads' results; --ignore REGEX skips a printed time",
};

pub const PINNED: Entry = Entry {
    stage: Stage::OnRequest,
    stub: Some(Stub::Pinned),
    rewrite: Some(Rewrite::Calls(&[&stubs::CLOCKS, &["now", "operator()"]])),
    is_needed: |side, _| !side.platform.is_windows,
    ..Entry::new("clocks, the process id and the system's random bytes pinned")
};
