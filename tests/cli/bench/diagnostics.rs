//! The warnings that come from diagnostic builds, each beside a twin that has none.

use super::{bench, warning, warnings};
use crate::harness::{Outcome, Sandbox};
use serde_json::{Value, json};

fn diagnose(sandbox: &Sandbox, arguments: &str) -> Outcome {
    bench(sandbox, &format!("--runs 1 --warmup 0 {arguments}"))
}

/// Every check ran, and found just these. The fixtures are too short to time, which is beside the point.
#[track_caller]
fn assert_finds(kinds: &[&str], outcome: &Outcome) {
    let found: Vec<_> = warnings(outcome).iter().map(|warning| warning["kind"].clone()).collect();
    assert_eq!(found.iter().filter(|kind| *kind != "too-short").collect::<Vec<_>>(), kinds, "{outcome}");
    let notices = outcome.json()["summary"]["notices"].to_string();
    assert!(!notices.contains("not checked") && !notices.contains("only"), "{outcome}");
}

fn lines(warning: &Value) -> Vec<Value> {
    warning["places"].as_array().unwrap().iter().map(|place| place["line"].clone()).collect()
}

#[test]
fn a_clean_benchmark_gets_no_warning_for_its_error_handling() {
    assert_finds(&[], &diagnose(&Sandbox::with(&["bench/clean.c"]), "clean.c -- 50000"));
}

#[test]
fn a_looped_kernel_that_keeps_state_is_found_unless_the_loop_resets_it() {
    let sandbox = Sandbox::with(&["bench/codec.c"]);
    let outcome = diagnose(&sandbox, "codec.c");
    assert_finds(&["kernel-state"], &outcome);
    let found = warning(&outcome, "kernel-state");
    assert_eq!(
        [&found["function"], &found["calls"], &found["file"]],
        [&json!("encode"), &json!(20), &json!("codec.c")]
    );
    assert_eq!(lines(&found), [33, 13]);
    assert_finds(&[], &diagnose(&sandbox, "codec.c -- reset"));
}

#[test]
fn a_looped_kernel_that_gets_cheaper_is_found_unless_it_gets_fresh_data() {
    let sandbox = Sandbox::with(&["bench/sort.cpp"]);
    let outcome = diagnose(&sandbox, "sort.cpp");
    assert_finds(&["kernel-time"], &outcome);
    let found = warning(&outcome, "kernel-time");
    assert_eq!([&found["function"], &found["line"]], [&json!("sort"), &json!(22)]);
    assert_finds(&[], &diagnose(&sandbox, "sort.cpp -- refill"));
}

#[test]
fn generators_loops_over_data_simulations_and_sums_are_not_looped_kernels() {
    let sandbox = Sandbox::with(&["bench/loops.c"]);
    assert_finds(&[], &diagnose(&sandbox, "loops.c"));
    assert_finds(&[], &diagnose(&sandbox, "loops.c -- mostly-probes"));
}

#[test]
fn work_that_a_missing_file_skips_is_named() {
    let sandbox = Sandbox::with(&["bench/keyed.c"]);
    let made = "--build 'cc -c keyed.c && cc keyed.o' --run ./a.out";
    let found = warning(&diagnose(&sandbox, made), "never-executed");
    assert_eq!(
        [&found["parts"], &found["file"], &found["line"]],
        [&json!(["`verify`"]), &json!("keyed.c"), &json!(6)]
    );
    sandbox.write("key", "k");
    assert_finds(&[], &diagnose(&sandbox, made));
}

#[test]
fn a_byte_swap_is_one_platforms_work_and_loading_with_shifts_is_not() {
    let sandbox = Sandbox::with(&["bench/digest.c"]);
    for way in ["IFDEF", "TEST"] {
        let outcome = diagnose(&sandbox, &format!("digest.c --cflags -D{way}"));
        assert_finds(&["platform-work"], &outcome);
        let found = warning(&outcome, "platform-work");
        assert_eq!([&found["functions"][0], &found["basis"]], ["`swap`", "executed"]);
    }
    assert_finds(&[], &diagnose(&sandbox, "digest.c --cflags -DSHIFTS"));
}

#[test]
fn a_program_that_cannot_run_on_the_other_platform_is_compared_as_compiled() {
    let sandbox = Sandbox::with(&["bench/digest.c"]);
    let outcome =
        diagnose(&sandbox, "--build 'cc -DIFDEF digest.c' --run './a.out && test {host} = x86_64-linux-gnu'");
    assert_eq!(warning(&outcome, "platform-work")["basis"], "compiled");
    outcome.summarises("notices", &["only compiled code was compared with sparc64"]);
}

#[test]
fn a_loop_that_the_optimiser_removed_is_named_unless_its_result_is_used() {
    let sandbox = Sandbox::with(&["bench/removed.c"]);
    for compiler in ["gcc", "clang"] {
        let outcome = diagnose(&sandbox, &format!("removed.c --compiler {compiler} --opt 0,2"));
        let found = warning(&outcome, "optimised-away");
        assert_eq!([&found["variant"], &found["line"]], [&json!(format!("{compiler} -O2")), &json!(5)]);
    }
    assert_finds(&[], &diagnose(&sandbox, "removed.c --cflags -DUSED --compiler gcc,clang"));
}

#[test]
fn a_diagnostic_build_that_fails_is_a_notice() {
    let sandbox = Sandbox::with(&[]);
    sandbox
        .write("picky.c", "#ifndef __OPTIMIZE__\n#error optimise me\n#endif\nint puts(const char *);\nint main(void) { return !puts(\"a\"); }\n");
    let outcome = diagnose(&sandbox, "picky.c");
    outcome
        .exits(0)
        .summarises("notices", &["not checked for looped kernels"])
        .summarises("notices", &["optimise me"]);
    assert_finds(&[], &diagnose(&sandbox, "picky.c --no-diagnostics"));
}
