//! Subjects and machines that misbehave. The sandbox checks each time that nothing is left behind.

use crate::harness::{Sandbox, wait_until};
use rustix::process::{Pid, Signal, kill_process};

const TIMED_OUT: &[&str] = &["time limit", "timed out", "timeout"];

fn misbehaving() -> Sandbox {
    Sandbox::with(&["failures/misbehave.c"])
}

#[test]
fn a_failed_run_is_explained_and_keeps_its_earlier_findings() {
    let sandbox = misbehaving();
    let ways: [(&str, &[&str]); 6] = [
        ("-- crash", &["SIGSEGV", "egmentation"]),
        ("-- abort", &["SIGABRT", "bort"]),
        ("-- kill", &["SIGKILL", "illed"]),
        ("-- exit", &["42"]),
        ("--timeout 2 -- hang", TIMED_OUT),
        ("-- flood", &["output", "printed"]),
    ];
    for (arguments, wordings) in ways {
        let outcome = sandbox.float(&format!("misbehave.c {arguments}"));
        outcome.exits(3).summarises("failures", wordings).reports_markers(&sandbox);
    }
}

#[test]
fn the_time_limit_can_come_from_the_configuration() {
    let sandbox = misbehaving();
    let settings =
        "sources = ['misbehave.c']\n[limits]\ntimeout = 1\n[[dataset]]\nname = 'a'\nargs = ['hang']\n";
    sandbox.write("errflow.toml", settings);
    sandbox.float("").exits(3).summarises("failures", TIMED_OUT);
}

#[test]
fn an_expected_exit_code_or_an_abandoned_child_is_no_failure() {
    let sandbox = misbehaving();
    for arguments in ["--expect-exit 42 -- exit", "-- orphan"] {
        sandbox.float(&format!("misbehave.c {arguments}")).matches_markers(&sandbox);
    }
}

#[test]
fn ctrl_c_stops_a_run_or_a_build_that_ignores_it() {
    for subject in ["misbehave.c -- hang", "--build '$CC misbehave.c && ./a.out hang' --run ./a.out"] {
        let sandbox = misbehaving();
        let script = format!("exec errflow float {subject}");
        let mut child = sandbox.start(&script);
        let hung = wait_until(|| {
            child.try_wait().unwrap().is_some() || sandbox.processes().iter().any(|name| name == "hanging")
        });
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        }
        sandbox.finish(&script, child).exits(130);
        assert!(hung, "the program never started");
    }
}

#[test]
fn a_subject_that_cannot_be_built_says_why() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.write("broken.c", "int main(void) { return missing; }\n");
    sandbox.write("unlinked.c", "int absent(void);\nint main(void) { return absent(); }\n");
    for (subject, expected) in [
        ("broken.c", "broken.c:1:"),
        ("unlinked.c", "absent"),
        ("--build 'expr 6000 + 789; false' --run true", "6789"),
        ("--build true --run true", "by name"),
        ("--build \"$(command -v clang-22) echo.c\" --run ./a.out", "compiler"),
    ] {
        sandbox.run(&format!("errflow float {subject}")).exits(3).complains(expected);
    }
}

#[test]
fn a_report_that_meets_a_full_disk_says_so() {
    Sandbox::with(&["echo.c"]).float("echo.c > /dev/full").exits(2).complains("No space left");
}

#[test]
fn a_build_that_cannot_write_its_files_says_so() {
    let outcome = Sandbox::with(&["echo.c"]).run("ulimit -f 2; exec errflow float echo.c");
    assert!(matches!(outcome.output.status.code(), Some(2 | 3)), "{outcome}");
    let message = outcome.stderr().to_lowercase();
    assert!(message.contains("too large") || message.contains("size limit"), "{outcome}");
}

#[test]
fn an_unlimited_stack_works() {
    // The hard limit is `unlimited` unless an administrator has lowered it.
    let raise = r#"ulimit -s "$(ulimit -H -s)""#;
    let sandbox = Sandbox::with(&["echo.c"]);
    for script in
        ["errflow float --json echo.c", "errflow cc echo.c; ./a.out >&2; errflow report --format json"]
    {
        sandbox.run(&format!("{raise}; {script}")).matches_markers(&sandbox);
    }
}

#[test]
fn a_limit_on_address_space_is_explained() {
    let outcome = Sandbox::with(&["echo.c"]).run("ulimit -v 16000000; errflow float echo.c 2>&1");
    outcome.exits(3).prints("ulimit -v");
}
