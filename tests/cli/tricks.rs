//! Precision-specific operations are listed and raise no alarm, and bugs that look like them still do.

use crate::harness::{Sandbox, check};
use serde_json::Value;

const FIXTURES: [&str; 3] = ["tricks/rounding.c", "tricks/apart", "tricks/pieces.c"];

#[test]
fn tricks_are_told_from_their_look_alikes() {
    FIXTURES.iter().for_each(|fixture| check(fixture, ""));
}

#[test]
fn the_mpfr_engine_tells_them_apart_too() {
    for fixture in FIXTURES {
        let sandbox = Sandbox::with(&[fixture]);
        sandbox.float(&format!("{} --engine mpfr", sandbox.sources())).matches_markers(&sandbox);
    }
}

#[test]
fn without_its_fix_a_trick_is_a_finding() {
    let sandbox = Sandbox::with(&["truth/magic_round.c"]);
    let naive = sandbox.float("magic_round.c --tricks off").exits(1).json();
    assert_eq!(naive["tricks"], serde_json::json!([]));
    let unfixed = sandbox.float("magic_round.c --no-fix magic_round.c:8").exits(1).json();
    assert_eq!(unfixed["tricks"][0]["line"], 8);
    sandbox
        .float("magic_round.c --no-fix magic_round.c:9")
        .finds_nothing()
        .summarises("notices", &["no trick ran"]);
}

#[test]
fn a_trick_is_still_told_from_a_cancellation_among_hundreds_of_sums() {
    let sandbox = Sandbox::with(&[]);
    let source = format!(
        "#include <stdio.h>\nvolatile double BIG = CONSTANT, kept[1];\nint main(int n, char **v) {{\n\
         double a = n, b = n * 0.5, x = n * 2.7;\n{}kept[n - 1] = x + BIG;\nprintf(\"%g %g\\n\", a, kept[0] - BIG);\n}}\n",
        "a = a + b;\n".repeat(250)
    );
    sandbox.write("long.c", &source);
    let tricks =
        sandbox.float("long.c --cflags -DCONSTANT=0x1.8p52").finds_nothing().json()["tricks"].clone();
    assert_eq!(tricks[0]["pattern"], "rounding");
    sandbox.float("long.c --cflags -DCONSTANT=7e15").exits(1);
}

#[test]
fn a_drop_in_build_handles_tricks_in_its_one_run() {
    let sandbox = Sandbox::with(&["tricks/rounding.c"]);
    sandbox
        .run("errflow cc -O2 rounding.c; ./a.out >&2; errflow report --format json")
        .matches_markers(&sandbox);
}

#[test]
fn the_papers_detector_fixes_and_repeats_and_each_of_its_parameters_counts() {
    let sandbox = Sandbox::with(&["functions/shapes.c"]);
    let lines = |flags: &str| {
        let report = sandbox
            .float(&format!("shapes.c --function twice_rounded --range 10:1000 --tricks paper {flags}"))
            .json();
        let tricks = report["tricks"].as_array().unwrap();
        assert!(tricks.iter().all(|trick| trick["pattern"] == "statistical"), "{report}");
        tricks.iter().map(|trick| trick["line"].clone()).collect::<Vec<Value>>()
    };
    assert_eq!(lines(""), [42, 43]);
    assert_eq!(lines("--paper-rounds 2"), [42]);
    assert_eq!(lines("--paper-rounds 1 --paper-keep-data"), [42, 43]);
    assert_eq!(lines("--paper-rounds 1"), [0; 0]);
    assert_eq!(lines("--paper-no-filter")[0], 41);
    assert_eq!(lines("--paper-tiny-native 1e-30")[0], 41);
    assert_eq!(lines("--paper-inflation 1e15"), [0; 0]);
    assert_eq!(lines("--paper-share 99"), [42]);
}
