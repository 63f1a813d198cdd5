//! Plain `char` is signed on some targets and unsigned on others.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on whether plain `char` is signed",
    fix: "say `unsigned char` or `signed char`, or build with -fsigned-char",
};

pub const SIGNED_CHAR: Entry = Entry {
    flags: &["-fsigned-char"],
    rewrite: Some(Rewrite::SignedChar),
    is_needed: |side, other| side.platform.has_unsigned_char && !other.platform.has_unsigned_char,
    ..Entry::new("`-fsigned-char`")
};
