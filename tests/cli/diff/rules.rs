//! `[judge]` in `errflow.toml`, and the user's own command.

use super::{judged, refused};
use crate::harness::Sandbox;

fn folders() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run("mkdir a b; echo 100 | tee a/x.csv >a/y.txt; echo 105 >b/x.csv; echo 101 >b/y.txt");
    sandbox
}

#[test]
fn a_rule_for_a_file_beats_the_section_and_a_flag_beats_both() {
    let sandbox = folders();
    sandbox.write("errflow.toml", "[judge]\nabs = 1\n");
    assert_eq!(judged(&sandbox, "a b", "different")["metrics"]["equivalent"], 1);
    sandbox.write("errflow.toml", "[judge]\nabs = 1\n[[judge.file]]\nname = 'x.*'\nabs = 5\n");
    judged(&sandbox, "a b", "equivalent");
    judged(&sandbox, "\"$PWD/a/x.csv\" b/x.csv", "equivalent");
    judged(&sandbox, "a/y.txt b/x.csv", "different");
    judged(&sandbox, "a b --abs 2", "different");
}

#[test]
fn a_bad_option_is_refused_with_the_way_out() {
    let sandbox = folders();
    for flags in ["--rel -1", "--abs nan", "--rel 1%"] {
        refused(&sandbox, &format!("a b {flags}"), "not negative");
    }
    refused(&sandbox, "a b --ignore '('", "unclosed group");
    for (section, cause) in [
        ("[judge]\nulp = 1", "did you mean `ulps`?"),
        ("[judge]\nrel = -1.0", "errflow.toml:2:7"),
        ("[judge]\nas = 'folder'", "expected bytes, text, image or audio"),
        ("[[judge.file]]\nabs = 1", "needs a `name`"),
    ] {
        sandbox.write("errflow.toml", section);
        refused(&sandbox, "a b", cause);
    }
}

#[test]
fn the_users_command_gets_any_path_intact_and_decides() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("-a $(touch x) 'b'", "ABC\n");
    sandbox.write("c", "abc\n");
    for command in ["diff -i", r#"diff -i "{reference}" {candidate}"#] {
        let report = judged(&sandbox, &format!("./-a* c --compare '{command}'"), "equivalent");
        assert_eq!((&report["comparator"], &report["tolerated"]), (&"command".into(), &true.into()));
    }
    sandbox
        .run("errflow diff ./-a* c --compare 'echo too loud; false'")
        .exits(1)
        .prints("rejects it: too loud");
}

#[test]
fn a_command_that_fails_or_hangs_gives_no_verdict() {
    let sandbox = folders();
    refused(&sandbox, "a b --compare ./absent", "did not start");
    refused(&sandbox, "a b --compare 'exit 5; :'", "exited with status 5");
    refused(&sandbox, "a b --compare 'sleep 600; :' --timeout 0.1", "time limit");
}
