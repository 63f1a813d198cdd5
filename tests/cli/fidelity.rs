//! Analysing a program, or marking it up, does not change what it computes.

use crate::harness::{Outcome, Sandbox, cpu_has_fma};

/// The fixture prints NaNs on purpose, so there are findings.
fn check_bits(flags: &str, plain_flags: &str) -> Outcome {
    let sandbox = Sandbox::with(&["sinks/fidelity.c"]);
    let outcome = sandbox.float(&format!("fidelity.c --cflags '{flags}'"));
    outcome.exits(1);
    sandbox.assert_same_output_as_clang(&format!("{plain_flags} fidelity.c"), "");
    outcome
}

#[test]
fn constants_errno_and_special_values_are_those_of_plain_clang() {
    for flags in ["-O0", "-O1", "-O2", "-O3", "-O2 -fno-math-errno", "-O2 -ffp-contract=off"] {
        check_bits(flags, flags);
    }
}

#[test]
fn fused_arithmetic_is_fused_where_plain_clang_fuses_it() {
    if cpu_has_fma() {
        for flags in ["-O0 -mfma", "-O2 -mfma", "-O2 -mfma -ffp-contract=off"] {
            check_bits(flags, flags);
        }
    }
}

#[test]
fn fast_math_is_dropped_with_a_notice_and_the_output_is_the_strict_builds() {
    for (flags, dropped, strict) in [("-O2 -ffast-math", "-ffast-math", "-O2"), ("-Ofast", "-Ofast", "-O3")] {
        check_bits(flags, strict).summarises("notices", &[dropped]);
    }
}

#[test]
fn the_header_is_clean_c99_and_cxx11_and_evaluates_nothing_in_a_plain_build() {
    let sandbox = Sandbox::with(&["marks.c"]);
    for compiler in ["clang-22", "gcc"] {
        for language in ["-x c -std=c99", "-x c++ -std=c++11"] {
            let flags = r#"-Wall -Wextra -pedantic -Werror -I "$REPOSITORY/include""#;
            sandbox.run(&format!("{compiler} {language} {flags} marks.c; ./a.out")).exits(0);
        }
    }
}
