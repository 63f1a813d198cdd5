//! Outcomes, mechanisms and depths, and their agreement with editing the text.

use super::{column, fate, mutants, mutate, text};
use crate::harness::Sandbox;

#[test]
fn both_engines_give_each_known_outcome_mechanism_and_depth() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let table = sandbox.text("masking.csv");
    let last_three = |row: &str| row[row.rmatch_indices(',').nth(2).unwrap().0 + 1..].to_owned();
    let expected: Vec<_> = table.lines().skip(1).map(last_three).collect();
    for engine in ["schemata", "rebuild"] {
        let found = mutants(&mutate(
            &sandbox,
            &format!("masking.c --cflags -O0 --edits masking.csv --engine {engine}"),
        ));
        assert_eq!(found.iter().map(fate).collect::<Vec<_>>(), expected, "{engine}");
        let lines: Vec<_> = [0, 4, 6, 12].map(|row| found[row]["masked_by"]["line"].clone()).into();
        assert_eq!(lines, [17, 38, 49, 71]);
    }
}

#[test]
fn faults_vanish_in_tables_empty_loops_and_ignored_results() {
    let sandbox = Sandbox::with(&["mutate/fates.c"]);
    let edits =
        "5,10,11\n5,20,21\n10,3,4\n21,for (int at = 1; at < count; at++) total += words[at][0];,;\n25,5,6\n";
    sandbox.write("edits.csv", &format!("\u{feff}line,original,replacement\r\n{edits}"));
    let fates: Vec<_> = mutants(&mutate(&sandbox, "fates.c --edits edits.csv")).iter().map(fate).collect();
    let expected = [
        "masked,unused-data,",
        "output-changed,,",
        "masked,out-of-scope,2",
        "masked,empty-loop,1",
        "output-changed,,1",
    ];
    assert_eq!(fates, expected);
}

/// Each mutant's mechanism, and the line at which it acts.
fn maskings(mutants: &[serde_json::Value]) -> Vec<String> {
    let masking = |own: &serde_json::Value| format!("{} {}", text(&own["mechanism"]), own["line"]);
    mutants.iter().map(|mutant| masking(&mutant["masked_by"])).collect()
}

#[test]
fn a_fault_is_followed_in_its_thread_and_into_others() {
    let sandbox = Sandbox::with(&["mutate/threads.c"]);
    sandbox.write("edits.csv", "line,original,replacement\n18,3,5\n19,900,800\n20,4,5\n21,7,8\n");
    for engine in ["schemata", "rebuild"] {
        let found = mutants(&mutate(&sandbox, &format!("threads.c --edits edits.csv --engine {engine}")));
        assert_eq!(
            maskings(&found),
            ["unused-variable 18", "bounded-use 20", "rounding 40", "unused-data 21"]
        );
    }
}

#[test]
fn a_fault_is_followed_past_values_that_vary_between_runs() {
    let sandbox = Sandbox::with(&[]);
    let source = "#include <unistd.h>\nint main(void) {\nint own = getpid();\nint level = 900;\nreturn level / 1000;\n}\n";
    sandbox.write("a.c", source);
    sandbox.write("edits.csv", "line,original,replacement\n4,900,800\n");
    assert_eq!(maskings(&mutants(&mutate(&sandbox, "a.c --edits edits.csv"))), ["rounding 5"]);
}

#[test]
fn a_fault_is_followed_from_a_shared_library_into_its_program() {
    let sandbox = Sandbox::with(&["mutate/project"]);
    let work = "for (int at = 0; at < 999; at++) result = at; pthread_create(";
    let test =
        sandbox.text("test.c").replace("pthread_create(", work).replace("result != 20", "result / 4 != 5");
    sandbox.write("test.c", &test);
    sandbox.write("edits.csv", "file,line,original,replacement\nsum.c,7,0,1\n");
    let found = mutants(&mutate(&sandbox, "--build 'make test' --run ./test --edits edits.csv"));
    assert_eq!(maskings(&found), ["rounding 16"]);
    assert_eq!(found[0]["masked_by"]["file"], "test.c");
}

#[test]
fn a_number_of_the_same_value_is_not_identical_where_a_macro_quotes_it() {
    let sandbox = Sandbox::with(&[]);
    let source = "#include <stdio.h>\n#define NAMED(n) { n, #n }\n#define PLAIN(n) { n, \"plain\" }\n\
                  struct { int value; const char *name; } table[] = {\nNAMED(1),\nPLAIN(1),\n};\n\
                  int main(void) { return printf(\"%s %s\\n\", table[0].name, table[1].name) < 0; }\n";
    sandbox.write("a.c", source);
    sandbox.write("edits.csv", "line,original,replacement\n5,1,(1*3/2)\n6,1,(1*3/2)\n");
    assert_eq!(
        column(&mutate(&sandbox, "a.c --edits edits.csv"), "outcome"),
        ["output-changed", "identical-object"]
    );
}

#[test]
fn only_a_table_that_nothing_can_reach_spares_its_mutants_a_run() {
    let source = r#"#include <stdio.h>
        static const int idle[] = {10, 2};
        static const int indexed[] = {10, 2};
        static const int stored[] = {10, 2};
        const int *alias = stored;
        int unused(int at) { return idle[at]; }
        int main(int count, char **words) {
            FILE *log = fopen(words[1], "a");
            if (log) fputs("run\n", log);
            return printf("%d %d", indexed[count - 2], *alias) < 0;
        }"#;
    for file in ["a.c", "a.cpp"] {
        let sandbox = Sandbox::with(&[]);
        sandbox.write(file, source);
        sandbox.run("mkdir ../log").exits(0);
        let runs = |edits: &str, expected: &[&str]| {
            sandbox.write("edits.csv", &format!("line,original,replacement\n{edits}3,10,11\n4,10,11\n"));
            let log = "--writable ../log -- $PWD/../log/runs";
            assert_eq!(
                column(
                    &mutate(&sandbox, &format!("{file} --edits edits.csv --no-explain --no-cache {log}")),
                    "outcome"
                ),
                expected
            );
            let count = sandbox.text("../log/runs").lines().count();
            sandbox.write("../log/runs", "");
            count
        };
        let changed = "output-changed";
        let idle = "2,10,11\n2,10,12\n2,10,13\n2,10,14\n2,10,15\n2,10,16\n";
        let with_idle = runs(idle, &[&["masked"; 6][..], &[changed; 2]].concat());
        // A slow first run is repeated twice less.
        assert!(with_idle <= runs("", &[changed; 2]) + 2);
    }
}

#[test]
fn a_header_counts_wherever_it_is_included() {
    let sandbox = Sandbox::with(&[]);
    for name in ["plain", "linked", "nested", "member"] {
        sandbox.write(
            &format!("{name}.h"),
            &format!("static inline int {name}(int a, int b) {{ return a + b; }}\n"),
        );
    }
    sandbox.write(
        "test.cpp",
        "#include \"plain.h\"\nextern \"C\" {\n#include \"linked.h\"\n}\nnamespace a { namespace b {\n#include \"nested.h\"\n} }\n\
         struct s {\n#include \"member.h\"\n};\n\
         int main() { return plain(2, 3) != 5 || linked(2, 3) != 5 || a::b::nested(2, 3) != 5 || s::member(2, 3) != 5; }\n",
    );
    let outcome = mutate(&sandbox, "test.cpp --files '*.h' --operators arithmetic --mutants all");
    assert_eq!(column(&outcome, "outcome"), ["error-exit"; 16]);
}

#[test]
fn a_build_with_coloured_errors_still_needs_no_rebuild() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.c", "int main(int count, char **words) { return count * 0.5; }\n");
    let subject =
        "a.c --cflags='-fdiagnostics-color=always -Wfatal-errors' --operators arithmetic --mutants all";
    let outcome = mutate(&sandbox, &format!("{subject} --no-explain"));
    assert_eq!(column(&outcome, "outcome"), ["compile-error", "error-exit", "not-infected", "error-exit"]);
    assert_eq!(outcome.json()["summary"]["rebuilt"], 0);
}

/// Makes each edit in the text, builds it plainly and runs it.
fn check_against_the_text(file: &str, compiler: &str, options: &str) {
    let sandbox = Sandbox::with(&["mutate/syntax"]);
    let found = mutants(&mutate(&sandbox, &format!("{file} --cflags -O0 --no-explain {options}")));
    let source = sandbox.text(file);
    let run = |text: &str| {
        sandbox.write(file, text);
        let build = format!(
            "{compiler} -w -Wno-int-conversion -Wno-c++11-narrowing -Wno-implicit-function-declaration {file}"
        );
        let outcome = sandbox
            .run(&format!("{build} || exit 99; ulimit -f 9999; timeout 1 ./a.out > printed; cat printed"));
        (outcome.output.status.code(), outcome.output.stdout)
    };
    let right = run(&source).1;
    for mutant in &found {
        let [start, end] = ["start", "end"].map(|field| mutant[field].as_u64().unwrap() as usize);
        let allowed: &[&str] =
            match run(&[&source[..start], text(&mutant["replacement"]), &source[end..]].concat()) {
                (Some(99), _) => &["compile-error"],
                (Some(0), printed) if printed == right => {
                    &["identical-object", "not-executed", "not-infected", "masked"]
                }
                (Some(0), _) => &["output-changed", "no-output"],
                _ => &["error-exit", "abort", "segfault", "arithmetic-fault", "other-signal", "timeout"],
            };
        assert!(allowed.contains(&text(&mutant["outcome"])), "{mutant} is none of {allowed:?}");
    }
}

#[test]
fn switches_do_what_the_edited_text_does_in_c() {
    let defined =
        "--function macros,effects,grouping,literals,jumps --operators comparison,arithmetic,numeric";
    check_against_the_text("syntax.c", "clang-22", &format!("--mutants 60 {defined}"));
}

#[test]
fn switches_of_the_usual_operators_do_too() {
    check_against_the_text(
        "syntax.c",
        "clang-22",
        "--mutants 40 --function macros,effects,grouping,literals",
    );
}

#[test]
fn switches_do_what_the_edited_text_does_in_cxx() {
    check_against_the_text(
        "syntax.cpp",
        "clang++-22",
        "--mutants 12 --operators comparison,arithmetic,numeric",
    );
}

#[test]
fn a_mutant_that_runs_wild_is_contained_and_classified() {
    let sandbox = Sandbox::with(&["mutate/wild.c"]);
    sandbox.write("precious", "keep");
    let edits = [1, 2, 3, 5, 6].map(|mood| format!("9,0,{mood}\n")).concat();
    sandbox.write("hog.csv", "line,original,replacement\n9,0,4\n");
    sandbox.write("edits.csv", &format!("line,original,replacement\n{edits}"));
    let before = sandbox.snapshot();
    let outcome = mutate(&sandbox, "wild.c --edits edits.csv -- \"$PWD/precious\"");
    assert_eq!(column(&outcome, "outcome"), ["timeout", "timeout", "other-signal", "masked", "timeout"]);
    // Where fresh pages are slow to get, the usual time ends before the growth shows.
    let hog = mutate(&sandbox, "wild.c --edits hog.csv --timeout 5 -- \"$PWD/precious\"");
    assert_eq!(column(&hog, "outcome"), ["out-of-memory"]);
    assert!(sandbox.snapshot() == before);
}

#[test]
fn a_masked_mutant_that_only_costs_time_or_memory_is_flagged() {
    let sandbox = Sandbox::with(&["mutate/wild.c"]);
    sandbox.write("wild.c", &sandbox.text("wild.c").replace("40000000", "600000000"));
    let edit = |mood| format!(r#"{{"file": "wild.c", "line": 9, "original": "0", "replacement": "{mood}"}}"#);
    sandbox.write("edits.json", &format!("[{}, {}]", edit(7), edit(8)));
    let found = mutants(&mutate(&sandbox, "wild.c --edits edits.json --timeout 60 --no-explain"));
    let has = |mutant: usize, cost: &str| found[mutant]["costs"].as_array().unwrap().contains(&cost.into());
    assert!(found.iter().all(|mutant| mutant["outcome"] == "masked"));
    assert!(has(0, "time") && !has(0, "memory") && has(1, "memory"), "{found:?}");
}

#[test]
fn ctest_runs_the_tests_and_writes_into_the_build_folder() {
    let sandbox = Sandbox::with(&["mutate/project"]);
    sandbox.write("edits.csv", "file,line,original,replacement\nsum.h,5,*,+\nsum.c,8,<=,<\nsum.c,15,7,0\n");
    let subject = "--build 'cmake -G Ninja -B b && ninja -C b' --run 'ctest --test-dir b' --judge exit --edits edits.csv";
    for engine in ["schemata", "rebuild"] {
        let outcomes = column(&mutate(&sandbox, &format!("{subject} --engine {engine}")), "outcome");
        assert_eq!(outcomes, ["error-exit", "error-exit", "not-executed"], "{engine}");
    }
}

#[test]
fn a_test_suite_with_threads_and_a_shared_library_is_judged_by_its_status() {
    let sandbox = Sandbox::with(&["mutate/project"]);
    let subject =
        "--build 'make test' --run 'make check' --files 'sum.*' --operators numeric,arithmetic --mutants all";
    mutate(&sandbox, subject).exits(3).complains("varies between runs").complains("--judge exit");
    let [fast, slow] = ["schemata", "rebuild"]
        .map(|engine| mutants(&mutate(&sandbox, &format!("{subject} --judge exit --engine {engine}"))));
    assert_eq!(fast.iter().map(fate).collect::<Vec<_>>(), slow.iter().map(fate).collect::<Vec<_>>());
    let fate_of = |file: &str, line: u32, replacement: &str| {
        fate(
            fast.iter()
                .find(|own| own["file"] == file && own["line"] == line && own["replacement"] == replacement)
                .unwrap(),
        )
    };
    assert_eq!(fate_of("sum.h", 5, "+"), "error-exit,,3");
    assert_eq!(fate_of("sum.c", 3, "-1"), "error-exit,,");
    assert_eq!(fate_of("sum.c", 15, "0"), "not-executed,,");
}

#[test]
fn an_edit_reaches_a_header_of_macros_and_tests_that_are_linked_only_when_run() {
    let sandbox = Sandbox::with(&["mutate/project"]);
    sandbox.write("start.h", "#define START 0\n");
    sandbox.write(
        "sum.c",
        &format!("#include \"start.h\"\n{}", sandbox.text("sum.c").replace("sum = 0", "sum = START")),
    );
    sandbox.write("edits.csv", "file,line,original,replacement\nstart.h,1,0,1\nstart.h,1,0,(0)\n");
    let subject =
        "--build 'make libsum.so' --run 'cc test.c sum.o -o t && ./t' --edits edits.csv --no-explain";
    assert_eq!(column(&mutate(&sandbox, subject), "outcome"), ["error-exit", "identical-object"]);
}

#[test]
fn a_baseline_that_fails_stops_the_campaign() {
    let sandbox = Sandbox::with(&["mutate/project"]);
    mutate(&sandbox, "--build 'make test' --run './test; exit 4'")
        .exits(3)
        .complains("without any mutant")
        .complains("status 4");
}
