//! Every way by which a number leaves the program is an output, and error follows it through whatever moves it.

use crate::harness::{Sandbox, check, check_in, cpu_has_fma};
use std::path::Path;

#[test]
fn each_function_that_spells_a_number_is_held_to_the_digits_it_shows() {
    check("ways/text.c", "");
    check_in(&Sandbox::with(&["ways/streams.cpp"]), "-O2");
}

#[test]
fn bytes_are_checked_when_gathered_sent_swapped_or_mapped() {
    check("ways/bytes.c", "");
}

#[test]
fn fmt_is_an_output_at_the_users_line() {
    if !Path::new("/usr/include/fmt/format.h").exists() {
        return eprintln!("skipped: libfmt-dev is not installed");
    }
    let sandbox = Sandbox::with(&["ways/fmt.cpp"]);
    for flags in ["-O0 -DFMT_HEADER_ONLY", "-O1 -lfmt"] {
        sandbox.float(&format!("--build '$CXX fmt.cpp {flags}' --run ./a.out")).matches_markers(&sandbox);
    }
}

#[test]
fn a_number_that_is_handed_to_foreign_code_is_an_output() {
    let sandbox = Sandbox::with(&["ways/library"]);
    sandbox.run("clang-22 -O2 -c foreign.c").exits(0);
    for level in ["-O0", "-O2"] {
        let build = format!("--no-trace --build '$CC {level} main.c own.c foreign.o' --run ./a.out");
        sandbox.float(&build).matches_markers(&sandbox);
    }
}

#[test]
fn a_wrong_significand_that_is_taken_apart_is_a_blind_spot() {
    let sandbox = Sandbox::with(&["ways/serialised.c"]);
    let is_blind = |flags: &str| {
        sandbox
            .float(&format!("serialised.c --no-trace --cflags '{flags}'"))
            .stdout()
            .contains("bits as an integer")
    };
    assert!(is_blind("-O2 -DVALUE=lossy"));
    assert!(!is_blind("-O2 -DVALUE=exact") && !is_blind("-O2 -DVALUE=lossy -DONLY_EXPONENT"));
}

#[test]
fn error_survives_bit_operations_on_vectors() {
    check("ways/bitwise.c", "");
}

#[test]
fn error_survives_masks_gathers_and_permutations() {
    if cpu_has_fma() {
        check("ways/lanes.c", "-mavx2 -mfma");
    }
    if is_x86_feature_detected!("avx512f") {
        check_in(&Sandbox::with(&["ways/wide.c"]), "-O2 -mavx512f");
    } else {
        eprintln!("skipped: this CPU lacks AVX-512");
    }
}

#[test]
fn error_survives_sorting_pointers_to_libm_and_jumps_between_objects() {
    check("ways/moved.c", "");
    let sandbox = Sandbox::with(&["ways/moved.c"]);
    sandbox.float("moved.c --engine mpfr --no-trace").matches_markers(&sandbox);
}

#[test]
fn a_constant_that_was_rounded_to_a_float_is_an_error_among_doubles() {
    check("ways/constants.c", "");
}

#[test]
fn the_program_does_not_see_the_exception_flags_of_shadows() {
    check("ways/flags.c", "");
}

#[test]
fn approx_counts_the_same_ways_out() {
    let report = Sandbox::with(&["ways/shared.cpp"])
        .run("errflow approx --json --out ../out shared.cpp")
        .exits(0)
        .json();
    for (name, ground) in
        [("spelt", "small-gain"), ("paired", "small-gain"), ("gathered", "small-gain"), ("unused", "unread")]
    {
        let variable =
            report["variables"].as_array().unwrap().iter().find(|variable| variable["name"] == name);
        assert_eq!(variable.unwrap()["ground"], ground, "{report}");
    }
}

#[test]
fn an_overflow_that_later_makes_a_nan_is_reported_as_an_infinity() {
    let sandbox = Sandbox::with(&["ways/overflow.c"]);
    assert_eq!(sandbox.float("overflow.c").matches_markers(&sandbox).findings()[0]["native"], "-inf");
}

#[test]
fn error_survives_the_functions_of_c23() {
    let sandbox = Sandbox::with(&["ways/newest.c"]);
    sandbox.write(
        "libm.c",
        "#include <math.h>
        double sinpi(double x) { return sin(M_PI * x); }
        double atanpi(double x) { return atan(x) / M_PI; }
        double exp2m1(double x) { return exp2(x) - 1; }
        double rsqrt(double x) { return 1 / sqrt(x); }
        float log2p1f(float x) { return log2(1.0 + x); }",
    );
    sandbox.run("clang-22 -c libm.c").exits(0);
    sandbox.float("--build '$CC -O2 newest.c libm.o -lm' --run ./a.out").matches_markers(&sandbox);
}

#[test]
fn a_wrong_number_that_is_read_byte_by_byte_is_a_blind_spot() {
    let sandbox = Sandbox::with(&["ways/bytewise.c"]);
    let is_blind = |value: &str| {
        let outcome = sandbox.float(&format!("bytewise.c --no-trace --cflags '-O2 -DVALUE={value}'"));
        outcome.stdout().contains("single bytes")
    };
    assert!(is_blind("lossy") && !is_blind("exact"));
}

#[test]
fn shadows_in_another_file_raise_no_flags_either() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("sum.c", "double sum(double x, double y) { return x + y; }");
    sandbox.write(
        "main.c",
        r#"#include <fenv.h>
        #include <math.h>
        #include <stdio.h>
        double sum(double, double);
        int main(void) {
            double total = sum(INFINITY, 1);
            printf("%x %d\n", fetestexcept(FE_ALL_EXCEPT), total > 0);
        }"#,
    );
    sandbox.float("main.c sum.c").finds_nothing();
    sandbox.assert_same_output_as_clang("-O2 main.c sum.c", "");
}
