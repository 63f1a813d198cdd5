//! The order in which operands and arguments are evaluated is unspecified.

use super::{Advice, Entry, Rewrite};

pub const ADVICE: Advice = Advice {
    problem: "the compiler may evaluate these operands in any order",
    fix: "evaluate them in statements of their own",
};

pub const LEFT_TO_RIGHT: Entry =
    Entry::rewrite("operands evaluated from left to right", Rewrite::LeftToRight);
