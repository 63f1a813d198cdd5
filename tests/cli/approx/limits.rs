//! What gets in the way, bad usage, and stored results.

use super::{approx, assert_grounds, list};
use crate::harness::{Outcome, Sandbox};

fn run(arguments: &str) -> Outcome {
    approx(&Sandbox::with(&["approx/limits.c"]), &format!("limits.c {arguments}"))
}

/// It says why it is incomplete, and still has verdicts.
#[track_caller]
fn assert_incomplete(outcome: &Outcome, why: &str, paths: usize) {
    let report = outcome.exits(0).summarises("notices", &[why]).json();
    assert_eq!(
        (list(&report["paths"]).len(), &report["summary"]["complete"]),
        (paths, &false.into()),
        "{outcome}"
    );
    assert_grounds(&report, "scale=small-gain");
}

#[test]
fn each_limit_is_named_and_leaves_the_results_so_far() {
    assert_incomplete(&run("-- unmarked"), "no input is marked", 1);
    assert_incomplete(
        &run("--solver-time 0.001 -- factors"),
        "the solver timed out on 1 way, at limits.c:23",
        1,
    );
    assert_incomplete(&run("-- sometimes"), "the program did not end", 2);
    assert_incomplete(&run("--max-paths 1 -- crash"), "raise --max-paths", 1);
    run("-- varying").exits(0).summarises("notices", &["fix its seed"]);
    run("-- silent").exits(0).summarises("notices", &["errflow_output"]);
}

#[test]
fn a_crash_on_another_path_is_that_paths_result() {
    let report = run("-- crash").exits(0).json();
    assert_eq!(
        (&report["paths"][0]["problem"], &report["paths"][1]["problem"]),
        (&().into(), &"was killed by SIGSEGV".into())
    );
    assert_eq!(list(&run("--range x=0:9 -- crash").json()["paths"]).len(), 1);
}

#[test]
fn an_endless_run_fails_and_keeps_what_it_showed() {
    let outcome = run("--timeout 1 -- endless");
    assert_grounds(&outcome.exits(3).complains("--timeout").json(), "scale=untried nowhere=pointer");
}

#[test]
fn without_z3_paths_are_still_sampled() {
    let sandbox = Sandbox::with(&["approx/limits.c"]).variable("ERRFLOW_Z3", "no-such-solver");
    assert_incomplete(&approx(&sandbox, "limits.c -- factors"), "apt-get install z3", 1);
    assert_eq!(approx(&sandbox, "limits.c -- crash").json()["summary"]["complete"], true);
}

#[test]
fn bad_usage_names_the_way_out() {
    let sandbox = Sandbox::with(&["approx/library"]);
    for (arguments, complaint) in [
        ("--function blned", "did you mean `blend`?"),
        ("--function length_of", "`const char *`"),
        ("--function blend --precise shar", "did you mean `share`?"),
        ("--function blend --range 1:2 --range 1:2 --range 1:2 --range 1:2", "only 3 parameters"),
        ("--range 1:2", "NAME=LO:HI"),
        ("--inject gentle", "mild, medium, aggressive"),
        ("--pieces 6", "raise --samples"),
        ("--tolerance 0", "a positive number"),
    ] {
        sandbox
            .run(&format!("errflow approx filter.c --out ../out {arguments}"))
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn the_drop_in_compiler_sends_the_user_to_the_analysis() {
    let sandbox = Sandbox::with(&["approx/qurt.c"]).variable("ERRFLOW_ANALYSIS", "approx");
    sandbox.run("errflow cc qurt.c -lm").exits(2).complains("errflow approx --build");
    sandbox.float("qurt.c").finds_nothing();
}

#[test]
fn a_marks_name_stays_text() {
    let sandbox = Sandbox::with(&["approx/qurt.c"]);
    sandbox.write(
        "qurt.c",
        &sandbox.text("qurt.c").replace(r#"1, "b")"#, r#"1, "b|) (exit) \\\033[2J\n\xff")"#),
    );
    let text = sandbox
        .run("errflow approx qurt.c --out ../out --explore-time 600")
        .exits(0)
        .prints("3 paths")
        .stdout();
    assert!(text.contains("(exit)") && !text.contains('\u{1b}'), "{text}");
    assert_eq!(sandbox.run("z3 ../out/approx/outputs/paths/path-1.smt2").stdout(), "sat\n");
}

#[test]
fn stored_results_are_shown_again_also_from_format_1() {
    let sandbox = Sandbox::with(&["approx/qurt.c"]);
    let first = approx(&sandbox, "qurt.c --inject mild --tune").exits(0).json();
    assert_eq!(sandbox.run("errflow report ../out --format json").exits(0).json(), first);
    let stored = r#"errflow report "$REPOSITORY/tests/fixtures/stores/1-approx""#;
    sandbox
        .run(stored)
        .exits(0)
        .prints("3 paths explored, and there are no others")
        .prints("Injection: mild")
        .prints("can be float");
}

#[test]
fn the_marks_do_nothing_in_other_builds() {
    let sandbox = Sandbox::with(&["approx/qurt.c", "approx/shapes.c"]);
    sandbox.float("qurt.c").finds_nothing();
    sandbox.assert_same_output_as_clang("-std=c99 -Wall -Wextra -pedantic -Werror qurt.c", "");
    sandbox.float("shapes.c").finds_nothing();
}

#[test]
fn a_program_that_varies_by_itself_convicts_no_variable() {
    let sandbox = Sandbox::with(&[]);
    let text = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <time.h>
        int main(void) {
            double level = 2.5;
            struct timespec now;
            clock_gettime(CLOCK_REALTIME, &now);
            srand(now.tv_nsec);
            for (int i = 0; i < 100; i++)
                printf("%d %d\n", level > 1, rand());
        }"#;
    sandbox.write("noisy.c", text);
    let outcome = sandbox.run("errflow approx noisy.c");
    assert!(
        !outcome.prints("run again without any error").stdout().contains("must stay precise"),
        "{outcome}"
    );
}
