//! The x87 unit keeps intermediate results in 80 bits.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "registers keep more precision than the type has",
    fix: "build with -msse2 -mfpmath=sse, or allow for rounding here",
};

pub const SSE: Entry = Entry {
    flags: &["-msse2", "-mfpmath=sse"],
    rewrite: Some(Rewrite::Rounding),
    is_needed: |side, _| side.platform.has_x87,
    ..Entry::new("`-msse2 -mfpmath=sse`")
};
