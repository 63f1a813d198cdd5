//! Which mutants are made, and the user's own.

use super::{column, mutants, mutate};
use crate::harness::Sandbox;
use std::collections::BTreeSet;

const QUICK: &str = "masking.c --cflags -O0 --no-explain";

fn set(values: Vec<String>) -> Vec<String> {
    values.into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}

#[test]
fn a_seed_gives_one_sample_without_copied_statements_and_few_are_wasted() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let [one, same, other] =
        [1, 1, 2].map(|seed| mutate(&sandbox, &format!("{QUICK} --mutants 100 --seed {seed}")));
    assert_eq!(column(&one, "id"), column(&same, "id"));
    assert_ne!(column(&one, "id"), column(&other, "id"));
    let operators = set(column(&one, "operator"));
    assert!(operators.len() > 7 && !operators.contains(&"statement-insertion".into()), "{operators:?}");
    assert!(set(column(&one, "id")).len() == 100 && one.json()["summary"]["population"].as_u64() > Some(100));
    assert!(column(&one, "outcome").iter().filter(|outcome| *outcome == "compile-error").count() < 8);
}

#[test]
fn the_papers_mode_ignores_scope_and_keeps_edits_that_change_nothing() {
    let outcome = mutate(
        &Sandbox::with(&["mutate/masking"]),
        &format!("{QUICK} --mutants 60 --paper --operators StmtInsertion,comparison"),
    );
    assert!(column(&outcome, "outcome").iter().filter(|outcome| *outcome == "compile-error").count() > 8);
    assert!(
        mutants(&outcome)
            .iter()
            .any(|own| own["original"] == own["replacement"] && own["outcome"] == "identical-object")
    );
}

#[test]
fn mutants_are_chosen_by_function_by_coverage_and_by_git() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let functions = |options: &str| {
        set(column(&mutate(&sandbox, &format!("{QUICK} --mutants all {options}")), "function"))
    };
    assert_eq!(functions("--function fare,print_idle"), ["fare", "print_idle"]);
    assert_eq!(functions("--function fare,print_idle --covered"), ["fare"]);
    let commit = "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm start";
    sandbox.run(&format!("{commit}; sed -i 's/x + 900/x + 901/' masking.c")).exits(0);
    assert_eq!(functions("--diff HEAD"), ["raw_level"]);
    mutate(&sandbox, &format!("{QUICK} --diff absent")).exits(2).complains("cannot compare with `absent`");
    mutate(&sandbox, &format!("{QUICK} --files 'other/*.c'")).exits(2).complains("nothing to mutate");
}

#[test]
fn nothing_is_inserted_between_a_macro_and_its_semicolon() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.c", "#define STEP { n++; }\nint main(void) { int n = -1; STEP; return n; }\n");
    let outcomes =
        column(&mutate(&sandbox, "a.c --mutants all --operators insertion --no-explain"), "outcome");
    assert!(outcomes.len() > 3 && !outcomes.contains(&"compile-error".into()), "{outcomes:?}");
}

#[test]
fn edits_are_read_as_spreadsheets_and_scripts_write_them() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    for edits in [
        "sep=;\nOur edits;;\n;;\nLine; Original; Replacement\n32.0;  900 ;1\n   \n;;\n",
        r#"[{"line": "32", "start": null, "original": "900", "replacement": "1"}]"#,
    ] {
        sandbox.write("edits", edits);
        let outcome = mutate(&sandbox, &format!("{QUICK} --edits edits"));
        assert_eq!(
            [column(&outcome, "original"), column(&outcome, "outcome")],
            [["900"], ["output-changed"]]
        );
    }
}

#[test]
fn an_edit_that_does_not_fit_is_named() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    for (edits, complaint) in [
        ("line,original,replacement\n38,255,1\n", "`255` is 2 times on masking.c:38"),
        ("line,original\n32,900\n", "with a column `replacement`"),
        ("line,original,replacement\n32,900,f(1, 2)\n", "line 2 has more cells than the header"),
        ("line,original,replacement\n32.5,900,1\n", "edit 1: \"32.5\" is not a whole number"),
        (r#"[{"file": "masking.c", "start": 5, "end": 99999, "replacement": ""}]"#, "has no bytes 5..99999"),
        (r#"{"file": "other.c", "start": 0, "end": 1, "replacement": ""}"#, "compiles no file other.c"),
        ("[]", "there is no edit"),
    ] {
        sandbox.write("edits", edits);
        mutate(&sandbox, &format!("{QUICK} --edits edits")).exits(2).complains(complaint);
    }
}
