//! A kept build: a later campaign skips the build command, and still gives the results of a cold one.

use super::{mutants, mutate};
use crate::harness::Sandbox;
use serde_json::Value;

const CTEST: &str = "--build 'cmake -G Ninja -B b && ninja -C b' --run 'ctest --test-dir b' --judge exit";
const MAKE: &str = "--build make --run './areas && ./edges' --judge exit --no-explain";
const PROGRAMS: &str = "all: areas edges\nareas edges: %: %.c shapes.o\n\t$(CC) $(FLAGS) $^ -o $@\n";
const USED: &str = "the kept build is used";

fn edit(sandbox: &Sandbox, file: &str, original: &str, replacement: &str) {
    let text = sandbox.text(file);
    assert!(text.contains(original));
    sandbox.write(file, &text.replace(original, replacement));
}

/// Runs a campaign with the cache and one without, which must agree. Gives the first one's log.
#[track_caller]
fn log_beside_cold(sandbox: &Sandbox, arguments: &str) -> String {
    let [warm, cold] =
        ["--verbose", "--no-cache"].map(|flag| mutate(sandbox, &format!("{arguments} {flag}")));
    assert!(!mutants(&cold).is_empty());
    assert_eq!(mutants(&warm), mutants(&cold));
    let [warm_tests, cold_tests] = [&warm, &cold].map(|outcome| -> Vec<[Value; 2]> {
        let tests = outcome.json()["tests"].as_array().unwrap().clone();
        tests.iter().map(|test| [test["name"].clone(), test["kills"].clone()]).collect()
    });
    assert_eq!(warm_tests, cold_tests);
    warm.stderr()
}

#[test]
fn a_change_runs_only_the_tests_that_executed_its_functions() {
    let (sandbox, diff) = (Sandbox::with(&["mutate/suite"]), format!("{CTEST} --diff HEAD"));
    sandbox.run("git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm start");
    mutants(&mutate(&sandbox, &format!("{CTEST} --mutants 3 --no-explain")));

    edit(
        &sandbox,
        "shapes.c",
        "return width + width + height + height;",
        "int half = width + height;\n    return 2 * half;",
    );
    let log = log_beside_cold(&sandbox, &diff);
    assert!(log.contains("with 1 edited files and 1 of 3 tests") && !log.contains("cmake -G"), "{log}");

    // The other test now reaches the changed lines too, by a way that no survey has seen.
    edit(&sandbox, "areas.c", "!= 15", "!= 15 || perimeter(3, 5) != 16");
    assert!(log_beside_cold(&sandbox, &diff).contains("with 2 edited files and 2 of 3 tests"));

    edit(&sandbox, "shapes.c", "width * height", "width - height");
    mutate(&sandbox, &diff).exits(3).prints("the unmutated program must pass");
}

#[test]
fn the_build_command_runs_again_unless_only_compiled_text_has_changed() {
    let sandbox = Sandbox::with(&["mutate/suite"]);
    sandbox.write("Makefile", PROGRAMS);
    let is_kept = |variables: &str| {
        let outcome =
            sandbox.run(&format!("{variables} errflow mutate --out ../out --mutants 1 --verbose {MAKE}"));
        outcome.exits(0).stderr().contains(USED)
    };
    assert!(!is_kept("") && is_kept("GITHUB_RUN_ID=2"));
    sandbox.write("NOTES.md", "More prose.\n");
    edit(&sandbox, "shapes.h", "int area", "#define SIDES 4\nint area");
    assert!(log_beside_cold(&sandbox, MAKE).contains(USED));

    assert!(!is_kept("FLAGS=-O1"));
    sandbox.write("unused.c", "");
    assert!(!is_kept("FLAGS=-O1"));
    edit(&sandbox, "shapes.c", "int area", "int more;\nint area");
    assert!(!is_kept("FLAGS=-O1") && is_kept("FLAGS=-O1"));
}

#[test]
fn an_edit_that_the_build_uses_in_its_own_way_needs_the_build_command() {
    for step in [
        "",
        "FLAGS = -DLINES=$(shell wc -l < shapes.c)\n",
        "all:\n\tstrip areas\n",
        "all:\n\t$(CC) -E shapes.c -o text\n",
    ] {
        let sandbox = Sandbox::with(&["mutate/suite"]);
        sandbox.write("Makefile", &format!("{PROGRAMS}{step}"));
        mutants(&mutate(&sandbox, &format!("{MAKE} --mutants 1")));
        edit(&sandbox, "shapes.c", "width * height", "width * height + width / 9");
        let log = mutate(&sandbox, &format!("{MAKE} --mutants 1 --verbose")).exits(0).stderr();
        assert_eq!(log.contains(USED), step.is_empty(), "{step}: {log}");
    }
}
