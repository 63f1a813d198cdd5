//! Tests that run one by one: who kills, what is reused, and what to write next.

use super::{mutants, mutate, text};
use crate::harness::{Outcome, Sandbox};
use serde_json::{Value, json};

const CTEST: &str = "--build 'cmake -G Ninja -B b && ninja -C b' --run 'ctest --test-dir b' --judge exit";
/// It makes one mutant in `area`, which a test kills, and one in `perimeter`, which none does.
const EDITS: &str = "file,line,original,replacement\nshapes.c,5,*,+\nshapes.c,10,+ height;,- height;\n";
const TWO: &str = "--edits edits.csv --no-explain";

fn shapes() -> Sandbox {
    let sandbox = Sandbox::with(&["mutate/suite"]);
    sandbox.write("edits.csv", EDITS);
    sandbox
}

fn append(sandbox: &Sandbox, file: &str, more: &str) {
    sandbox.write(file, &(sandbox.text(file) + more));
}

fn summary(outcome: &Outcome, field: &str) -> Value {
    outcome.json()["summary"][field].clone()
}

#[track_caller]
fn assert_tests(outcome: &Outcome, [killer, other]: [&str; 2]) {
    let found = mutants(outcome);
    assert_eq!([&found[0]["killed_by"], &found[1]["killed_by"]], [&json!([killer]), &json!([])], "{outcome}");
    assert_eq!(found[1]["reached_by"], json!([other]), "{outcome}");
    let tests = outcome.json()["tests"].as_array().unwrap().clone();
    let kills: Vec<_> =
        tests.iter().map(|test| (text(&test["name"]), test["kills"].as_u64().unwrap())).collect();
    assert_eq!(kills, [(killer, 1), (other, 0)]);
}

#[test]
fn each_runner_names_the_killer_and_the_tests_that_reach_a_survivor() {
    for subject in [
        "--build 'meson setup b && ninja -C b' --run 'meson test -C b >&2'",
        "--build 'autoreconf -i && ./configure && make' --run 'make check'",
    ] {
        assert_tests(&mutate(&shapes(), &format!("{subject} --judge exit {TWO}")), ["areas", "edges"]);
    }
}

#[test]
fn the_cases_of_a_framework_run_one_by_one() {
    if !std::path::Path::new("/usr/include/gtest/gtest.h").exists() {
        return eprintln!("skipped: GoogleTest is not installed");
    }
    let sandbox = shapes();
    let build = "--build 'cc -c shapes.c && c++ cases.cpp shapes.o -lgtest_main -lgtest' --run ./a.out";
    assert_tests(&mutate(&sandbox, &format!("{build} --judge exit {TWO}")), ["Shapes.Area", "Shapes.Edges"]);

    // A new case in the same program leaves the other cases' verdicts.
    append(&sandbox, "cases.cpp", "TEST(Shapes, Exact) { EXPECT_EQ(perimeter(3, 5), 16); }\n");
    let again = mutate(&sandbox, &format!("{build} --judge exit {TWO}"));
    assert_eq!(mutants(&again)[1]["killed_by"], json!(["Shapes.Exact"]));
    assert_eq!([summary(&again, "reused"), summary(&again, "runs")], [1, 1]);
}

#[test]
fn a_killer_is_in_strykers_format_and_a_replay_shows_its_output() {
    let sandbox = shapes();
    let outcome = mutate(&sandbox, &format!("{CTEST} {TWO}"));
    assert_tests(&outcome, ["areas", "edges"]);
    let stryker = sandbox.run("errflow report ../out --format stryker").json();
    assert_eq!(stryker["files"]["shapes.c"]["mutants"][0]["killedBy"], json!(["areas"]));
    assert_eq!(stryker["testFiles"][""]["tests"][0], json!({"id": "areas", "name": "areas"}));
    let replay = format!("errflow mutate --out ../out {CTEST} --replay {}", mutants(&outcome)[0]["id"]);
    sandbox.run(&replay).exits(0).prints("killed by `areas`").prints("the area is 8");
}

#[test]
fn a_test_that_needs_another_and_one_with_a_pattern_still_kill() {
    let sandbox = shapes();
    sandbox.write("areas.c", &sandbox.text("areas.c").replace("!= 15", "== 0"));
    sandbox.write("edges.c", "#include \"shapes.h\"\n#include <stdio.h>\nint main(void) { fprintf(fopen(\"kept\", \"w\"), \"%d\", perimeter(3, 5)); }\n");
    let more = "set_tests_properties(areas PROPERTIES PASS_REGULAR_EXPRESSION \"is 15\")\n\
                add_test(NAME reads COMMAND sh -c \"! test -e kept || grep -q 16 kept\")\n";
    append(&sandbox, "CMakeLists.txt", more);
    let found = mutants(&mutate(&sandbox, &format!("{CTEST} {TWO}")));
    assert_eq!([&found[0]["killed_by"], &found[1]["killed_by"]], [&json!(["areas"]), &json!(["reads"])]);
}

#[test]
fn a_flaky_test_kills_nothing_and_is_named() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write(
        "a.c",
        "#include <stdio.h>\nint unchecked(int a) { return a * 30 + 11 - a * 24; }\nint main(int count, char **words) {\n\
         FILE *log = fopen(words[1], \"a\"); volatile int ignored = unchecked(count); fputc('x', log);\n\
         return ftell(log) % PERIOD == 0; }\n",
    );
    let campaign = |period: u32| {
        let subject = format!(
            "a.c --cflags -DPERIOD={period} --function unchecked --operators relative-numeric --judge exit"
        );
        mutate(&sandbox, &format!("{subject} -j1 --no-explain --writable ../log -- $PWD/../log/{period}"))
            .json()
    };
    let [steady, flaky] = [9999, 11].map(campaign);
    assert_eq!([&steady["summary"]["killed"], &flaky["summary"]["killed"]], [0, 0]);
    assert_eq!([&steady["tests"][0]["flaky"], &flaky["tests"][0]["flaky"]], [false, true]);
    assert_eq!(steady["summary"]["notices"], json!([]));
    assert!(text(&flaky["summary"]["notices"][0]).contains("`default` is flaky"), "{flaky}");
}

#[test]
fn only_what_a_change_can_affect_runs_again_and_the_results_are_those_from_cold() {
    let sandbox = shapes();
    let subject = "--build 'cc -c shapes.c && cc areas.c shapes.o -o areas && cc edges.c shapes.o -o edges' --run ctest --judge exit";
    sandbox.write("CTestTestfile.cmake", "add_test(areas ./areas)\nadd_test(edges ./edges)\n");
    let campaign = |more: &str| mutate(&sandbox, &format!("{subject} --no-explain {more}"));
    let runs = |outcome: &Outcome| summary(outcome, "runs").as_u64().unwrap();
    let cold = campaign("");
    assert!(mutants(&cold).iter().all(|mutant| mutant["file"] == "shapes.c"), "{cold}");
    assert_eq!(
        summary(&cold, "left_out"),
        json!([{"reason": "tests", "files": ["areas.c", "edges.c"], "mutants": 0}])
    );
    let same = campaign("");
    assert_eq!((runs(&cold), runs(&same), mutants(&same)), (6, 0, mutants(&cold)));

    sandbox.write(
        "shapes.c",
        &format!(
            "/* All moves. */\n{}",
            sandbox.text("shapes.c").replace("width * height", "height * width")
        ),
    );
    assert_eq!(runs(&campaign("")), 2);
    sandbox.write("edges.c", &sandbox.text("edges.c").replace("== 0", "!= 16"));
    let warm = campaign("");
    assert_eq!((runs(&warm), summary(&warm, "survived")), (4, 0.into()));
    assert_eq!(mutants(&warm), mutants(&campaign("--no-cache")));
}

#[test]
fn a_change_of_a_tests_input_or_variable_is_not_missed() {
    let sandbox = shapes();
    sandbox.write(
        "edges.c",
        "#include \"shapes.h\"\n#include <stdio.h>\n#include <stdlib.h>\nint main(void) { int least = 0; fscanf(fopen(\"least\", \"r\"), \"%d\", &least);\n\
         return perimeter(3, 5) < least + atoi(getenv(\"MORE\")); }\n",
    );
    let killed = |least: u32, more: u32| {
        let command = format!(
            "echo {least} > least; MORE={more} errflow mutate --json shapes.c edges.c --judge exit {TWO}"
        );
        summary(&sandbox.run(&command), "killed")
    };
    assert_eq!([killed(1, 0), killed(16, 0), killed(1, 0), killed(1, 15)], [0, 1, 0, 1]);
}

#[test]
fn a_masked_mutant_gets_an_assertion_that_kills_it() {
    let sandbox = shapes();
    let subject = "shapes.c edges.c --judge exit --edits edits.csv";
    let found = mutants(&mutate(&sandbox, subject));
    let suggestion = &found[1]["suggestion"];
    assert_eq!(
        ["test", "function", "original", "mutant", "assertion"].map(|field| text(&suggestion[field])),
        ["default", "perimeter", "16", "6", "assert(perimeter(3, 5) == 16);"]
    );
    assert!(found[0]["suggestion"].is_null());
    let report = sandbox.run("errflow report ../out");
    report
        .prints("  - return width + width + height + height;\n  + return width + width + height - height;\n");
    report
        .prints("`perimeter` returns 6 in place of 16")
        .prints("Lines where most faults vanish:\n  edges.c:6");
    sandbox
        .run("errflow report ../out --format markdown")
        .prints("```diff\n- return width + width + height + height;");
    sandbox.run(&format!("errflow mutate --out ../out --suggestion {} | patch -p1", found[1]["id"])).exits(0);
    assert_eq!(mutants(&mutate(&sandbox, subject))[1]["outcome"], "abort");
}
