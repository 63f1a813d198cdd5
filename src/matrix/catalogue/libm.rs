//! Few libm functions are correctly rounded, so their last bits depend on the library.

use super::{Advice, Entry, Rewrite, Stub, stubs};

pub const ADVICE: Advice = Advice {
    problem: "math libraries round their results differently",
    fix: "allow for it with --ulps or --rel, or ship the function with the program",
};

pub const ONE_LIBM: Entry = Entry {
    stub: Some(Stub::OneLibm),
    rewrite: Some(Rewrite::Calls(&[&stubs::UNARY, &stubs::BINARY])),
    is_needed: |side, other| side.calls_libm() || other.calls_libm(),
    ..Entry::new("the reference's results for each libm call")
};
