//! Test frameworks, whose findings name their tests and assertions.

use super::findings;
use crate::harness::Sandbox;

#[test]
fn googletests_assertions_that_rounding_decides_are_findings() {
    let sandbox = Sandbox::with(&["suites/google.cpp"]);
    for level in ["-O0", "-O2"] {
        let outcome = sandbox.float(&format!("google.cpp --cflags {level} --ldflags '-lgtest -lgtest_main'"));
        let expected =
            [11, 12, 13].map(|line| format!("google.cpp:{line} branch [Sums.StayAsTheyWere] lossy.h:16"));
        assert_eq!(
            findings(outcome.exits(1).prints("this assertion passes or fails only by rounding")),
            expected
        );
    }
}

#[test]
fn so_are_those_of_doctest_and_catch2() {
    let sandbox = Sandbox::with(&["suites/macros.cpp"]).variable("ERRFLOW_TRACE", "1");
    for header in ["doctest/doctest.h", "catch2/catch.hpp"] {
        sandbox.run(&format!("errflow c++ '-DHEADER=<{header}>' macros.cpp && ./a.out")).exits(0);
        let outcome = sandbox.run("errflow report --format json");
        assert_eq!(
            findings(&outcome),
            ["macros.cpp:14 branch [sums stay as they were] lossy.h:16"],
            "{header}"
        );
    }
}

#[test]
fn only_verdicts_that_rounding_can_turn_are_findings() {
    let sandbox = Sandbox::with(&["suites/verdicts.rs"]);
    let outcome = sandbox.float("--build 'rustc --test verdicts.rs' --run ./verdicts --expect-exit 101");
    let mut found = findings(outcome.exits(1).prints("passes_by_luck ... FAILED"));
    found.retain(|finding| finding.contains(" branch "));
    let expected = [(10, "fails_though_precisely_it_is_a_tenth"), (20, "passes_by_luck")];
    assert_eq!(
        found,
        expected.map(|(line, test)| format!("verdicts.rs:{line} branch [{test}] verdicts.rs:5"))
    );
}
