//! A conversion of `printf` or `scanf` that does not fit its argument works by luck on some targets.
//!
//! Where it would fit with another width of `long` or of pointers, that width is the cause.

use super::{Advice, Entry, Rewrite};
use crate::syntax::Width;

pub const ADVICE: Advice = Advice {
    problem: "a format does not fit its argument",
    fix: "give it the length that its argument has, such as %zu, %lld or PRIu64; -Wformat names these",
};

pub const FIT: Entry = fit(Width::Fixed);

pub const fn fit(width: Width) -> Entry {
    Entry {
        fix: Some(ADVICE.fix),
        ..Entry::rewrite("formats made to fit their arguments", Rewrite::FitFormats(width))
    }
}
