//! The report, its gate and its statistics; patches, replays and resuming.

use super::{column, fate, mutants, mutate, text};
use crate::harness::Sandbox;

const KNOWN: &str = "masking.c --cflags -O0 --edits masking.csv";

#[test]
fn the_report_opens_with_the_score_and_the_survivors() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let outcome = sandbox.run(&format!("errflow mutate {KNOWN} --fail-under 45"));
    assert!(
        outcome
            .exits(1)
            .stdout()
            .starts_with("mutate: 33 mutants, 13 killed, 16 survived: score 44.8%, which is under 45%"),
        "{outcome}"
    );
    outcome.prints("bounded-use: it is bounded here").prints("return v > 255 ? 255 : v;");
    assert_eq!(sandbox.run("errflow report").exits(1).stdout(), outcome.stdout());
    assert!(outcome.prints("Score by function:").stdout().lines().all(|line| !line.contains("depth")));
    sandbox.run("errflow report --all").prints("with 95% intervals").prints("at depth 3");

    let summary = sandbox.run("errflow report --format json").json()["summary"].clone();
    assert_eq!(
        (&summary["failed_propagation"]["of_all"]["count"], &summary["masked_depths"]["quartiles"][4]),
        (&12.into(), &35.0.into())
    );
    let stacks = sandbox.text("errflow-out/mutate/outputs/profile/stacks.folded");
    let places = regex::Regex::new(r" \[\S+\.c:\d+\]").unwrap();
    assert!(
        places.is_match(&stacks) && places.replace_all(&stacks, "").contains("main;shifted;offset 1\n"),
        "{stacks}"
    );
}

#[test]
fn entropy_is_estimated_from_what_functions_are_given_and_return() {
    let sandbox = Sandbox::with(&[]);
    sandbox.write("a.c", "int low(int x) { return x & 3; }\nint main(void) { double d = 0; for (int x = 0; x < 256; x++) d += low(x); }\n");
    let report = mutate(&sandbox, "a.c --mutants 1 --no-explain").json();
    let flow = &report["entropy"][0];
    assert_eq!(
        (text(&flow["function"]), &flow["entropy_in"], &flow["entropy_out"]),
        ("low", &8.0.into(), &2.0.into())
    );
    assert_eq!(report["summary"]["variables"], serde_json::json!({"continuous": 1, "discrete": 2}));
}

#[test]
fn a_mutant_is_shown_as_a_patch_and_replayed() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let found = mutants(&mutate(&sandbox, KNOWN));
    let id = &text(&found[4]["id"])[..8];
    assert_eq!(
        fate(&mutants(&mutate(&sandbox, &format!("masking.c --replay {id}")))[0]),
        "masked,bounded-use,3"
    );
    sandbox.run(&format!("errflow mutate --out ../out --show {id} | patch -p1")).exits(0);
    assert!(sandbox.text("masking.c").contains("return x + (900/2);"));
    sandbox.run(&format!("errflow mutate --out ../out --show {id}")).exits(2).complains("has changed");
}

#[test]
fn the_patches_of_a_mutant_and_of_tuning_apply_to_latin_1_with_windows_line_ends() {
    let sandbox = Sandbox::with(&[]);
    let text = r"#include <stdio.h>\r\nint main(int n, char **words) {\r\n/* Gr\366\337e */\r\ndouble size = n / 3.0;\r\nprintf(\042%%g\042, size); }";
    sandbox.run(&format!("printf '{text}' > size.c")).exits(0);
    let found = mutants(&mutate(&sandbox, "size.c --mutants 1 --operators arithmetic"));
    let show = format!("errflow mutate --out ../out --show {}", found[0]["id"]);
    sandbox.run(&format!("{show} | patch --dry-run -F0 -p1")).exits(0);
    sandbox.run("errflow approx size.c --tune --tolerance 1e-3").exits(0);
    sandbox
        .run("patch -F0 -p1 < errflow-out/approx/outputs/floats.patch && grep -a 'float size' size.c")
        .exits(0);
}

#[test]
fn after_a_kill_resume_gives_the_results_of_an_unbroken_campaign() {
    let sandbox = Sandbox::with(&["mutate/masking"]);
    let unbroken = mutate(&sandbox, KNOWN);
    let results = "../out/.errflow-unfinished-mutate/worker-0.jsonl";
    let script = format!(
        "rm -r ../out; errflow mutate --out ../out {KNOWN} -j1 --no-cache &
         until [ \"$(cat {results} 2>/dev/null | wc -l)\" -gt 5 ]; do sleep 0.01; done
         kill -9 $!; wait; sleep 1; rm -rf \"$TMPDIR\"/*"
    );
    sandbox.run(&script).exits(0);
    let resumed = mutate(&sandbox, &format!("{KNOWN} --resume"));
    assert!(resumed.json()["summary"]["resumed"].as_u64().unwrap() > 5);
    assert_eq!(mutants(&resumed), mutants(&unbroken));
    assert_eq!(column(&resumed, "id").len(), 33);
}

#[test]
fn a_stored_campaign_of_format_1_still_opens() {
    let outcome = Sandbox::with(&[]).run("errflow report \"$REPOSITORY/tests/fixtures/stores/1-mutate\"");
    outcome.exits(0).prints("masking.c:32:").prints("score 44.8%");
}
