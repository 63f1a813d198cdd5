//! Pointers, convergence tests, threads' variables, forked children and KLEE's marks.

use super::{approx, assert_grounds, list, named, report, with_main};
use crate::harness::Sandbox;

#[test]
fn a_pointer_has_its_datas_verdict_and_an_allocators_arrays_are_told_apart() {
    let report = report("pointers.c", "pointers.c");
    assert_grounds(
        &report,
        "levels[]=small-gain order[]=address values=pointer scale=small-gain start=address",
    );
    let data = |name| {
        let data = &named(&report["variables"], name)["data"];
        format!("{} {}", data["verdict"], data["variables"]).replace('"', "")
    };
    assert_eq!(
        ["values", "positions"].map(data),
        ["approximable [main:levels[]]", "critical [main:order[]]"]
    );
    let unanalysed: Vec<_> = list(&report["unanalysed"]).iter().map(|code| &code["name"]).collect();
    assert_eq!(unanalysed, ["never_called"]);
}

#[test]
fn arrays_that_an_arena_cuts_from_one_block_are_told_apart() {
    let report = report("arenas.c", "arenas.c");
    assert_grounds(
        &report,
        "levels[]=small-gain order[]=address near[]=large-gain mild[]=small-gain top[]=address \
         below[]=small-gain again[]=address table=small-gain",
    );
    assert_eq!(named(&report["variables"], "row")["data"]["variables"][0], "main:table");
}

#[test]
fn data_that_only_feeds_a_convergence_test_is_tried() {
    let ground = |limit: &str| {
        let sandbox = with_main(&format!(
            r#"double root = 3; int left = 3;
            for (;;) {{ double next = (root + 2 / root) / 2, change = fabs(next - root); root = next; if (change < {limit}) break; }}
            while (left--) printf("%.9g\n", root);"#
        ));
        let report = approx(&sandbox, "main.c").exits(0).json();
        assert_grounds(&report, "left=loop-exit");
        named(&report["variables"], "root")["ground"].clone()
    };
    // With errors of 0.1%, the change never gets below the second.
    assert_eq!(["1e-2", "1e-14"].map(ground), ["small-gain", "breaks"]);
}

#[test]
fn what_a_forked_child_reads_is_not_called_approximable() {
    let sandbox = with_main(
        r#"double theirs = 1.5, ours = 2.5;
        if (fork() == 0) { printf("%.9g\n", theirs); exit(0); }
        wait(0);
        printf("%.9g\n", ours);"#,
    );
    let outcome = approx(&sandbox, "main.c");
    assert_grounds(
        &outcome.summarises("notices", &["the program forks"]).json(),
        "theirs=unseen ours=small-gain",
    );
}

#[test]
fn what_leaves_as_text_is_not_called_unread() {
    let sandbox = with_main(
        r#"char word[3]; word[0] = 'o'; word[1] = 'k'; word[2] = 0; double spare = argc; printf("%d %s\n", argc, word);"#,
    );
    assert_grounds(&approx(&sandbox, "main.c").exits(0).json(), "word=breaks spare=unread");
}

#[test]
fn klees_marks_work_unchanged() {
    let report = report("klee.c", "klee.c");
    let verdict = |name| named(&report["variables"], name)["verdict"] == "approximable";
    assert_eq!(["data", "sum", "clipped", "twice", "i"].map(verdict), [true, true, true, false, false]);
    let path = &report["paths"][0];
    assert!(path["problem"].is_null() && path["witness"]["limit"].as_i64().unwrap() > 100, "{path}");
    assert_eq!(named(&path["variables"], "sum")["error_expression"], "e_data");
}

#[test]
fn a_struct_keeps_its_fields_behind_a_pointer_to_its_first_part() {
    let sandbox = Sandbox::with(&[]);
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        struct shape { double scale; };
        struct ring { struct shape base; double outer; };
        static struct shape *make(void) {
            struct ring *ring = malloc(sizeof *ring);
            return &ring->base;
        }
        int main(void) {
            struct shape *shape = make();
            shape->scale = 2, ((struct ring *)shape)->outer = 1e4 + 0.1;
            printf("%g\n", shape->scale * (((struct ring *)shape)->outer - 1e4));
        }"#;
    sandbox.write("main.c", source);
    let report = approx(&sandbox, "main.c").exits(0).json();
    assert_grounds(&report, "ring->base.scale=small-gain ring->outer=large-gain");
}
