//! `errflow cc` and `errflow c++` as compilers in a build that the user drives.

use crate::harness::{Outcome, Sandbox};

fn report(sandbox: &Sandbox) -> Outcome {
    sandbox.run("errflow report --format json")
}

#[test]
fn a_program_built_in_steps_runs_by_itself_and_names_causes_only_if_traced() {
    let build = "errflow cc -O2 -c main.c part.c; errflow cc main.o part.o -o program; ./program";
    let sandbox = Sandbox::with(&["projects/library"]);
    assert_eq!(sandbox.run(build).exits(0).stdout(), "3\n3\n");
    let findings = report(&sandbox).exits(1).findings();
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert_eq!(findings[0]["file"], "main.c");
    assert_eq!(findings[0]["causes"], serde_json::json!([]));

    let traced = Sandbox::with(&["projects/library"]).variable("ERRFLOW_TRACE", "1");
    traced.run(build).exits(0);
    report(&traced).matches_markers(&traced);
}

#[test]
fn the_cxx_driver_links_the_standard_library() {
    let sandbox = Sandbox::with(&["sinks/streams.cpp"]);
    sandbox.run("errflow c++ streams.cpp; ./a.out").exits(0);
    report(&sandbox).matches_markers(&sandbox);
}

#[test]
fn dependency_files_name_the_object_and_its_headers() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.run("mkdir objects").exits(0);
    for (flags, file, target) in [
        ("-MD", "echo.d", "echo.o:"),
        ("-MMD -o objects/other.o", "objects/other.d", "objects/other.o:"),
        ("-MD -MP -MT chosen -MF chosen.dep", "chosen.dep", "chosen:"),
    ] {
        sandbox.run(&format!("errflow cc -c echo.c {flags}")).exits(0);
        let rule = sandbox.text(file);
        assert!(rule.starts_with(target) && rule.contains("lossy.h"), "{flags}: {rule}");
    }
}

#[test]
fn commands_that_make_no_object_pass_through_to_clang() {
    let sandbox = Sandbox::with(&["echo.c"]);
    for (arguments, expected) in [
        ("-E echo.c", "printf(\"%.17g\\n\""),
        ("-MM echo.c", "echo.o: echo.c"),
        ("-S -o - echo.c", "main:"),
        ("--version", "clang version 22"),
    ] {
        sandbox.run(&format!("errflow cc {arguments}")).exits(0).prints(expected);
    }
}

#[test]
fn sources_in_a_response_file_are_instrumented() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.write("arguments", "-O2 echo.c\n-o \"my program\"\n");
    sandbox.run("errflow cc @arguments; './my program'").exits(0);
    report(&sandbox).matches_markers(&sandbox);
}

#[test]
fn a_compile_error_is_clangs_and_leaves_no_object() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("broken.c", "int main(void) { return missing; }\n");
    let outcome = sandbox.run("errflow cc -c broken.c");
    assert!(!outcome.complains("broken.c:1:").output.status.success(), "{outcome}");
    assert!(!sandbox.project.join("broken.o").exists());
}

#[test]
fn a_report_shows_only_the_latest_run() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.run("errflow cc echo.c; ./a.out 2.7; ./a.out 2.7").exits(0);
    assert_eq!(report(&sandbox).matches_markers(&sandbox).findings()[0]["count"], 1);
    sandbox.run("./a.out 3").exits(0);
    report(&sandbox).finds_nothing();
}

#[test]
fn processes_that_share_a_run_name_are_reported_together_from_the_chosen_folder() {
    let sandbox = Sandbox::with(&["echo.c"]).variable("ERRFLOW_RUN", "nightly");
    sandbox
        .run("errflow cc echo.c; for x in 2.7 2.7 3; do ERRFLOW_OUT=../elsewhere ./a.out $x; done")
        .exits(0);
    let outcome = sandbox.run("errflow report ../elsewhere --format json");
    assert_eq!(outcome.matches_markers(&sandbox).findings()[0]["count"], 2);
}
