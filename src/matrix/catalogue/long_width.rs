//! `long` has 32 bits on some targets and 64 on others.

use super::{Advice, Entry, Rewrite, Stage};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of `long`",
    fix: "use a type of fixed width, such as uint32_t or int64_t",
};

pub const NARROW_LONG: Entry = Entry {
    stage: Stage::Source,
    rewrite: Some(Rewrite::Narrow(Width::Long)),
    is_needed: |side, other| side.platform.long == 8 && other.platform.long == 4,
    ..Entry::new("`long` cut to 32 bits")
};
