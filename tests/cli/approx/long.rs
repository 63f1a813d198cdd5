//! Runs that are too long for a tape.

use super::{approx, assert_grounds, list, named, number};
use crate::harness::Sandbox;

#[test]
fn loops_are_summarised_and_what_follows_them_is_still_seen() {
    let outcome = approx(&Sandbox::with(&["approx/long"]), "heat.c --trial-time 600");
    let report = outcome.exits(0).summarises("notices", &["too long for a tape"]).json();
    assert_grounds(
        &report,
        "front[]=small-gain back[]=small-gain large=large-gain late=address rounds=loop-exit",
    );
    assert_eq!(named(&report["variables"], "smooth:to")["data"]["verdict"], "approximable");
    assert!(number(&named(&report["functions"], "smooth")["gain"]) > 0.0);
    assert!(number(&report["summary"]["operations"]) < 1e6);
}

/// Whether the patch is offered depends on the machine's load, so this looks only at what was tried.
#[test]
fn a_long_program_is_tuned_and_timed_without_a_tape() {
    let sandbox = Sandbox::with(&["approx/long"]);
    let report = approx(&sandbox, "heat.c --tune --rel 1e-4 --trial-time 1e-9 -- 600").exits(0).json();
    let ground = |name| &named(&report["variables"], name)["ground"];
    assert_eq!(["front[]", "large"].map(ground), ["as-float", "untried"]);
    let tuning = &report["tuning"];
    let position = |name: &str| {
        list(&tuning["candidates"])
            .iter()
            .position(|candidate| list(&candidate["variables"]).contains(&name.into()))
    };
    let [front, large] = ["main:front", "main:large"].map(|name| position(name).unwrap());
    let is_good = |tradeoff: &&serde_json::Value| {
        tradeoff["within_tolerance"] == true && list(&tradeoff["lowered"]).contains(&front.into())
    };
    let good = list(&tuning["tradeoffs"]).iter().find(is_good).unwrap_or_else(|| panic!("{tuning}"));
    assert!(number(&good["error"]) <= 1e-4 && number(&good["speedup"]["ratio"]) > 0.0, "{good}");
    assert!(tuning["candidates"][large]["reason"].is_string(), "{tuning}");
    assert!(tuning["patch"] == "" || number(&tuning["speedup"]["interval"]["low"]) > 1.0, "{tuning}");
}

#[test]
fn a_branch_that_is_first_taken_late_in_a_long_run_is_seen() {
    let sandbox = Sandbox::with(&[]);
    let source = r#"#include <stdio.h>
        static double shade(int i) {
            double base = 0;
            for (int k = 0; k < 20; k++) base += k;
            if (i < 150000) return base;
            double late = i * 0.5;
            return late;
        }
        int main(void) {
            double total = 0;
            for (int i = 0; i < 300000; i++) total += shade(i);
            printf("%g\n", total);
        }"#;
    sandbox.write("main.c", source);
    let report = approx(&sandbox, "main.c").exits(0).json();
    assert!(report["summary"]["notices"].to_string().contains("too long for a tape"));
    assert_eq!(named(&report["variables"], "shade:late")["verdict"], "approximable");
}
