//! No analysis passes unless it saw the program, and no stored result passes for more than it is.

use crate::harness::{Outcome, Sandbox};
use serde_json::json;

const LIBRARY: &str = "int scale(int n) { return n * 3; }\nint unused(int n) { return n + 1; }\n";
const TEST: &str = "int scale(int);\nint main(void) { return scale(20) != 60; }\n";

fn library() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("scale.c", LIBRARY);
    sandbox.write("test.c", TEST);
    sandbox
}

fn mutate(sandbox: &Sandbox, build: &str, run: &str, more: &str) -> Outcome {
    sandbox.run(&format!("errflow mutate --build '{build}' --run '{run}' --files scale.c --operators arithmetic --judge exit --json {more}"))
}

#[track_caller]
fn kills_what_runs(outcome: &Outcome) {
    assert_eq!(
        outcome.json()["summary"]["outcomes"],
        json!({"not-executed": 4, "error-exit": 4}),
        "{outcome}"
    );
}

#[test]
fn a_run_that_starts_an_installed_program_fails_every_analysis() {
    let sandbox = library();
    sandbox.run("mkdir ../installed; gcc scale.c test.c -o ../installed/tool").exits(0);
    for analysis in
        ["float", "approx", "matrix --target native", "bench --no-diagnostics", "bench --warmup 0", "mutate"]
    {
        let outcome = sandbox.run(&format!("PATH=$PWD/../installed:$PATH errflow {analysis} --build 'cc scale.c test.c -o tool' --run tool 2>&1"));
        assert!(
            ["never started", "started no program", "must start a program"]
                .iter()
                .any(|words| outcome.exits(3).stdout().contains(words)),
            "{outcome}"
        );
    }
}

#[test]
fn a_process_without_an_environment_still_reports() {
    let sandbox = Sandbox::with(&["../../examples/roots.c", "../../examples/gauge/gauge.c"]);
    let outcome =
        sandbox.float("--build 'env -i PATH=\"$PATH\" cc roots.c -lm' --run 'env -i sh -c ./a.out'");
    assert_eq!(outcome.exits(1).findings()[0]["causes"][0]["line"], 9);
    sandbox
        .run("errflow approx --build 'cc gauge.c -lm' --run 'env -i ./a.out'")
        .exits(0)
        .prints("approximable");
    kills_what_runs(&mutate(&library(), "cc scale.c test.c", "env -i ./a.out", ""));
}

#[test]
fn a_mutant_gets_into_the_test_however_that_is_linked() {
    let sandbox = library();
    for link in [
        "cc test.c -L. -l:libs.a",
        "cc test.c -Wl,--whole-archive,libs.a,--no-whole-archive",
        "echo \"INPUT(libs.a)\" > script && cc test.c script",
        "ld -r scale.o -o all.o && cc test.c all.o",
        "cc test.c libs.a -o full && strip full -o a.out",
    ] {
        let build = format!("cc -c scale.c && ar cr libs.a scale.o && cc test.c scale.o -o other && {link}");
        kills_what_runs(&mutate(&sandbox, &build, "./a.out", "--engine rebuild --no-explain"));
    }
}

#[test]
fn files_and_folders_that_the_build_removes_spoil_nothing() {
    let sandbox = library();
    for build in [
        "mkdir p && (cd p && echo \"int g;\" > x.c && cc -c x.c) && rm -r p && cc scale.c test.c",
        "mkdir b && (cd b && cc ../scale.c ../test.c -o ../a.out) && rm -r b",
    ] {
        kills_what_runs(&mutate(&sandbox, build, "./a.out", ""));
    }
}

#[test]
fn mutants_that_cannot_get_into_the_test_give_no_score() {
    let sandbox = library();
    sandbox.run("mkdir ../lib; gcc -shared -fPIC scale.c -o ../lib/libs.so").exits(0);
    let installed = "cc -shared -fPIC scale.c -o libs.so && cc test.c -L../lib -ls -Wl,-rpath,$PWD/../lib";
    mutate(&sandbox, installed, "./a.out", "")
        .exits(3)
        .complains("nothing that the run uses was linked with scale.c");
    mutate(&sandbox, "cc -DSTAMP=$(date +%N) scale.c test.c && strip a.out", "./a.out", "")
        .exits(3)
        .complains("differently each time");
    mutate(&sandbox, "cc -c scale.c", "cc -DTESTING scale.c test.c && ./a.out", "")
        .exits(3)
        .complains("executed none of the code");
}

#[test]
fn the_name_of_the_folder_changes_no_outcome() {
    let sandbox = library();
    for name in ["'draft;2'", "\"$(printf 'caf\\351')\"", "'a,b:c'"] {
        for subject in ["scale.c test.c", "--build 'cc scale.c test.c' --run ./a.out"] {
            let flags = "--files scale.c --operators arithmetic --judge exit --json";
            kills_what_runs(&sandbox.run(&format!(
                "mkdir -p {name}; cp *.c {name}; cd {name}; errflow mutate {subject} {flags}"
            )));
        }
    }
}

#[test]
fn a_gate_with_nothing_to_judge_fails() {
    let sandbox = library();
    let gate = |replacement: &str| {
        sandbox
            .write("edits.csv", &format!("file,line,original,replacement\nscale.c,1,n * 3,{replacement}\n"));
        sandbox.run("errflow mutate scale.c test.c --edits edits.csv --fail-under 80")
    };
    gate("m * 3").exits(3).prints("no score to judge");
    gate("n + 3").exits(0);
    sandbox.write("f.c", "double f(double x) { return x / 0.0; }\n");
    let outcome = sandbox.run("errflow float f.c --function f --range 1:2 --max-ulps 1");
    assert_ne!(outcome.output.status.code(), Some(0), "{outcome}");
}

#[test]
fn a_store_that_lost_lines_is_refused() {
    let sandbox = library();
    sandbox
        .run("errflow mutate scale.c test.c --mutants 5; sed -i '$d' errflow-out/mutate/worker-0.jsonl")
        .exits(0);
    sandbox.run("errflow report").exits(2).complains("it has 4 of the run's 5 results");
    sandbox.run("errflow mutate scale.c test.c --mutants 5").exits(0);
    sandbox
        .run(r#"cp -r "$REPOSITORY/tests/fixtures/stores/1-joined" old; : > old/float/worker-0.jsonl"#)
        .exits(0);
    sandbox.run("errflow report old --analysis float").exits(2).complains("it is empty");
}

#[test]
fn results_never_replace_a_file_that_errflow_did_not_write() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    sandbox
        .run("mkdir bench; echo '{\"size\": 100}' > bench/run.json; errflow float roots.c --out .")
        .exits(1);
    sandbox.run("errflow bench roots.c --out .").exits(2).complains("did not write");
    assert!(sandbox.text("bench/run.json").contains("size"));
    for notes in ["float/notes", "float/outputs/default/notes"] {
        sandbox.run(&format!("touch {notes}; errflow float roots.c --out .")).exits(2).complains(notes);
        sandbox.run(&format!("rm {notes}; errflow float roots.c --out .")).exits(1);
    }
}

#[test]
fn results_from_before_a_failed_run_are_stale_until_one_works() {
    let sandbox = library();
    sandbox.run("errflow float scale.c test.c; errflow report").exits(0);
    sandbox.run("errflow float test.c").exits(3);
    sandbox
        .run("errflow report")
        .exits(3)
        .prints("these results are stale")
        .prints("stale: float: no findings");
    assert!(
        sandbox.run("errflow report --format json").json()["stale"].as_str().unwrap().contains("linking")
    );
    assert!(sandbox.text("errflow-out/errflow-report.html").contains("these results are stale"));
    sandbox.run("errflow report --format sarif").exits(3);
    sandbox.run("errflow float scale.c test.c; errflow report").exits(0);
}

#[test]
fn code_that_was_instrumented_for_another_runtime_is_refused() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    let other = "void __errflow_start(unsigned);\n__attribute__((constructor)) static void start(void) { __errflow_start(1); }\n";
    sandbox.write("other.c", other);
    sandbox
        .run("gcc -c other.c; errflow cc roots.c other.o -lm; ./a.out || true")
        .complains("built by different versions of errflow");
}
