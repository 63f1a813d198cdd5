//! A difference that has no name here may still be traced to a variable, or to a sanitizer's report.

use super::{Advice, Entry};

pub const ADVICE: Advice = Advice {
    problem: "no experiment found the cause",
    fix: "compare the stored outputs with `errflow diff`, and mend what a sanitizer reports",
};

pub const NO_VARIABLE: Entry = Entry {
    is_needed: |side, _| side.variable.is_some_and(|variable| !variable.sets_locale()),
    ..Entry::new("its variable unset")
};

pub const ADDRESS_SANITIZER: Entry =
    Entry::sanitizer("AddressSanitizer", &["-g", "-fsanitize=address,undefined"]);
