//! `errflow init` and `errflow check`.

use crate::harness::Sandbox;
use serde_json::{Value, json};

fn check(sandbox: &Sandbox) -> Value {
    sandbox.run("sed -i 's/^mutants = .*/mutants = 4/; s/^opt = .*/opt = [0]/' errflow.toml; errflow check --json --out ../out").json()
}

#[test]
fn each_build_system_gets_a_file_with_which_check_works() {
    for (folder, name, run) in [
        ("make", "Make", "./probe"),
        ("autotools", "autotools", "./program"),
        ("cmake", "CMake", "./errflow-build/program"),
        ("meson", "Meson", "./errflow-build/program"),
    ] {
        let sandbox = Sandbox::with(&["projects/library", &format!("projects/{folder}")]);
        let before = sandbox.snapshot();
        sandbox
            .run("errflow init")
            .exits(0)
            .prints(&format!("{name} builds"))
            .prints(&format!("runs with `{run}`"));
        assert_eq!(sandbox.snapshot().len(), before.len() + 1);
        let found = sandbox.run("errflow check float --json --out ../out").json();
        assert_eq!(found["analyses"][0]["summary"]["failures"], json!([]), "{found}");
    }
}

#[test]
fn a_test_suite_is_preferred_and_only_the_code_that_it_tests_is_mutated() {
    for (unused, command) in [("CMakeLists.txt", "make check >&2"), ("Makefile", "ctest")] {
        let sandbox = Sandbox::with(&["mutate/project"]);
        sandbox.run(&format!("rm {unused}; errflow init")).exits(0).prints(command);
        let found = check(&sandbox);
        assert_eq!(found["summary"]["exit_codes"], json!({"matrix": 0, "mutate": 0}), "{found}");
        let mutate = &found["analyses"][1];
        assert_eq!(mutate["summary"]["judge"], "exit");
        assert!(mutate["mutants"].as_array().unwrap().iter().all(|own| own["file"] != "test.c"), "{mutate}");
    }
}

#[test]
fn loose_files_with_marks_get_every_analysis_and_a_baseline_makes_them_pass() {
    let sandbox = Sandbox::with(&["../../examples/gauge"]);
    sandbox.run("errflow init").exits(2).complains("--force");
    sandbox
        .run("errflow init --force; grep -q aarch64 errflow.toml.old")
        .exits(0)
        .prints("it compiles gauge.c");
    // As an editor on Windows saves it.
    sandbox.write("errflow.toml", &format!("\u{feff}{}", sandbox.text("errflow.toml").replace('\n', "\r\n")));
    assert_eq!(
        check(&sandbox)["summary"]["exit_codes"],
        json!({"approx": 0, "float": 1, "matrix": 0, "mutate": 0})
    );
    sandbox
        .run("errflow baseline ../out; errflow check float")
        .exits(0)
        .prints("ok     float")
        .prints("errflow-report.html");
}

#[test]
fn a_project_that_needs_help_still_gets_its_file_and_is_told_what_to_do() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("errflow init").exits(2).complains("no build system");
    sandbox.run("errflow check").exits(2).complains("`errflow init` writes one");
    sandbox.write("tool.c", "int main(int count, char **words) { return count < 2; }\n");
    sandbox.write("Makefile", "tool:\ncheck:\n");
    sandbox.run("errflow init").exits(3).complains("`./tool` exited with status 1").complains("`args`");
    assert!(sandbox.text("errflow.toml").contains("run = \"./tool\"\n"));
    sandbox.run("errflow init --force --run \"./tool 'a \\\"b'\"; errflow check float").exits(0);
}

#[test]
fn failing_tests_are_the_cause_and_output_that_varies_turns_comparisons_off() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("Makefile", "sum_test:\ncheck: sum_test\n\t./sum_test\n");
    sandbox.write("sum_test.c", "#include <stdio.h>\nint main(void) { return puts(\"2 + 2 is 5\") > 0; }\n");
    sandbox.run("errflow init").exits(3).complains("its tests fail: `make check`").complains("| 2 + 2 is 5");

    let clock =
        "#include <stdio.h>\n#include <time.h>\nint main(void) { printf(\"%g\", 0.5 * (time(0) % 1000)); }\n";
    sandbox.write("sum_test.c", clock);
    sandbox.run("rm Makefile; errflow init --force").exits(0).prints("two runs print different things");
    let tables: toml::Table = sandbox.text("errflow.toml").parse().unwrap();
    assert_eq!(["float", "matrix", "mutate"].map(|name| tables.contains_key(name)), [true, false, false]);
}

#[test]
fn an_analysis_that_fails_does_not_stop_the_others() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.write("errflow.toml", "sources = ['echo.c']\n");
    sandbox.run("errflow check").exits(2).complains("configures no analysis");
    sandbox.write("errflow.toml", "sources = ['echo.c']\n[float]\nengin = 1\n[mutate]\nmutants = 2\n");
    sandbox
        .run("errflow check")
        .exits(2)
        .prints("did you mean `engine`?")
        .prints("ERROR  float")
        .prints("ok     mutate");
    assert!(sandbox.text("errflow-out/errflow-report.html").contains("did you mean `engine`?"));
}

#[test]
fn tests_that_are_off_by_default_are_turned_on_and_their_code_is_not_mutated() {
    let sandbox = Sandbox::with(&["mutate/suite"]);
    let script = sandbox.text("CMakeLists.txt").replace(
        "foreach(name",
        "option(NO_TESTS \"\" OFF)\noption(SHAPES_TESTS \"Test it\" OFF)\nif(SHAPES_TESTS)\nforeach(name",
    );
    sandbox.write("CMakeLists.txt", &(script + "endif()\n"));
    sandbox.run("rm meson.build; errflow init").exits(0).prints("-DSHAPES_TESTS=ON").prints("ctest");
    let found = sandbox.run("errflow mutate --no-explain --json").json();
    assert_eq!(
        found["files"],
        json!([{"file": "shapes.c", "mutants": 6, "killed": 3, "survived": 3, "score": 50.0}])
    );
}
