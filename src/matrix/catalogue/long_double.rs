//! `long double` has 53, 64, 106 or 113 bits of precision, and 8, 12 or 16 bytes.

use super::{Advice, Entry, Rewrite, Topic};

pub const ADVICE: Advice = Advice {
    problem: "the output depends on the precision or the size of `long double`",
    fix: "use `double`, or a type that is the same everywhere, such as _Float128; or allow for rounding here",
};

pub const AS_DOUBLE: Entry = Entry {
    flags: &[
        "-D__LDBL_MANT_DIG__=__DBL_MANT_DIG__",
        "-D__LDBL_DIG__=__DBL_DIG__",
        "-D__LDBL_MIN_EXP__=__DBL_MIN_EXP__",
        "-D__LDBL_MAX_EXP__=__DBL_MAX_EXP__",
        "-D__LDBL_MIN_10_EXP__=__DBL_MIN_10_EXP__",
        "-D__LDBL_MAX_10_EXP__=__DBL_MAX_10_EXP__",
        "-D__LDBL_EPSILON__=((long double)__DBL_EPSILON__)",
        "-D__LDBL_MIN__=((long double)__DBL_MIN__)",
        "-D__LDBL_MAX__=((long double)__DBL_MAX__)",
    ],
    topic: Some(Topic::LongDouble),
    is_needed: |side, other| {
        let (here, there) = (side.platform, other.platform);
        // x87's format has 12 bytes or 16, by the size of pointers.
        let differs = here.long_double != there.long_double || here.packs_doubles != there.packs_doubles;
        differs && here.topics.contains(&Topic::LongDouble)
    },
    ..Entry::rewrite("`long double` computed as `double`", Rewrite::AsDouble)
};
