//! `wchar_t` has 16 bits on Windows, where wide strings are UTF-16, and 32 elsewhere.

use super::{Advice, Entry, Remedy, Rewrite, Side, Stub, Topic};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the width of `wchar_t`",
    fix: "use char32_t or char16_t, or keep text as UTF-8",
};

fn is_wider(side: Side, other: Side) -> bool {
    side.platform.wide_char > other.platform.wide_char && side.platform.topics.contains(&Topic::WideChar)
}

pub const SHORT_WCHAR: Entry = Entry {
    // With its assertions, libstdc++ compiles `std::wstring` into the program.
    flags: &["-fshort-wchar", "-D_GLIBCXX_ASSERTIONS"],
    stub: Some(Stub::ShortWchar),
    locator: Some(Remedy::NarrowWchar),
    topic: Some(Topic::WideChar),
    is_needed: is_wider,
    ..Entry::new("`-fshort-wchar`")
};

pub const NARROW_WCHAR: Entry = Entry {
    topic: Some(Topic::WideChar),
    is_needed: is_wider,
    ..Entry::rewrite("`wchar_t` counted as 16 bits", Rewrite::Narrow(Width::WideChar))
};
