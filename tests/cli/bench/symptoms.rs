//! The warnings that come from the timed runs, each beside a twin that has none.

use super::{assert_no, bench, warning};
use crate::harness::{Outcome, Sandbox};
use serde_json::json;

fn time(sandbox: &Sandbox, arguments: &str) -> Outcome {
    bench(sandbox, &format!("--no-diagnostics {arguments}"))
}

#[test]
fn a_run_that_does_next_to_nothing_is_too_short() {
    let sandbox = Sandbox::with(&["bench/clean.c", "bench/waits.c"]);
    warning(&time(&sandbox, "clean.c --runs 40 -- 10"), "too-short");
    assert_no("too-short", &time(&sandbox, "waits.c --runs 2"));
}

#[test]
fn a_benchmark_that_prints_nothing_or_only_what_is_ignored_has_no_output() {
    let sandbox = Sandbox::with(&["bench/answer.c"]);
    warning(&time(&sandbox, "answer.c --runs 1 --ignore done"), "no-output");
    assert_no("no-output", &time(&sandbox, "answer.c --runs 1 --ignore done --output answer.txt"));
    sandbox.write("mute.c", "int main(void) { return 0; }\n");
    sandbox
        .run("errflow bench mute.c --runs 1 --no-diagnostics")
        .exits(0)
        .prints("bench: no output to check");
}

#[test]
fn waiting_for_input_is_io_time_and_waiting_for_a_cpu_is_not() {
    let sandbox = Sandbox::with(&["bench/waits.c"]);
    let found = warning(&time(&sandbox, "waits.c --runs 2 -- pipe"), "io-time");
    assert!(found["elapsed"].as_f64() > Some(0.2), "{found}");
    let crowded = sandbox.run(
        "cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
         taskset -c $cpu sh -c 'while :; do :; done' >/dev/null 2>&1 &
         trap \"kill $!\" EXIT
         taskset -c $cpu errflow bench --json --no-diagnostics --runs 3 --build 'cc -pthread waits.c' --run './a.out; true'",
    );
    assert_no("io-time", crowded.summarises("notices", &["this machine was busy"]));
}

#[test]
fn single_bytes_are_small_io_and_blocks_are_not() {
    let sandbox = Sandbox::with(&["bench/transfer.c"]);
    sandbox.write("input", &"x".repeat(5000));
    let found = warning(&bench(&sandbox, "transfer.c --runs 3 --stdin input -- 1"), "small-io");
    assert_eq!([&found["writes"], &found["line"]], [&json!({"calls": 5000, "bytes": 5000}), &json!(9)]);
    sandbox.write("input", &"x".repeat(5000 * 1024));
    assert_no("small-io", &time(&sandbox, "transfer.c --runs 1 --stdin input -- 4096"));
}

#[test]
fn a_bias_is_blamed_on_the_factor_that_causes_it() {
    let sandbox = Sandbox::with(&["bench/layout"]);
    let outcome = time(&sandbox, "main.c other.c --runs 16 -- environment");
    warning(&outcome, "environment-bias");
    assert_no("link-order-bias", &outcome);
    let outcome = time(&sandbox, "--build make --run ./layout --runs 16 -- link");
    warning(&outcome, "link-order-bias");
    assert_no("environment-bias", &outcome);
}

/// A network mount takes a server and privileges, so errflow is shown a mount table that has one.
#[test]
fn an_input_on_a_network_file_system_is_named() {
    let sandbox = Sandbox::with(&["bench/transfer.c"]);
    if !sandbox.run("unshare -rm true").output.status.success() {
        return eprintln!("skipped: this user may not make a mount namespace");
    }
    sandbox.run("mkdir remote; echo far > remote/input; echo near > input");
    let table = format!(
        "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:9 / {}/remote rw - nfs4 filer:/ rw\n",
        sandbox.project.display()
    );
    sandbox.write("mounts", &table);
    let reading = |input: &str| {
        sandbox.run(&format!(
            "unshare -rm sh -ec 'mount --bind mounts /proc/$$/mountinfo
             exec errflow bench --json --no-diagnostics --runs 1 transfer.c --stdin {input} -- 4096'"
        ))
    };
    let found = warning(&reading("remote/input"), "network-file-system");
    assert!(found["evidence"].as_str().unwrap().ends_with("remote/input, which is on nfs4"), "{found}");
    assert_no("network-file-system", &reading("input"));
}
