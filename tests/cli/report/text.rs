//! What the reports say, shown on the examples that ship with errflow.

use crate::harness::Sandbox;
use serde_json::json;

const ROOTS: &str = "../../examples/roots.c";

#[test]
fn the_text_report_shows_the_wrong_line_and_its_cause_and_can_be_shown_again() {
    let sandbox = Sandbox::with(&[ROOTS]);
    for command in ["errflow float roots.c", "errflow report"] {
        let outcome = sandbox.run(command);
        outcome.exits(1).prints("roots.c:14:5").prints("roots.c:9:").prints("(-b + sqrt(d)) / (2 * a)");
        assert!(!outcome.to_string().contains('\x1b'), "colour or progress without a terminal\n{outcome}");
    }
}

#[test]
fn the_json_report_has_the_documented_fields_and_can_be_shown_again() {
    let sandbox = Sandbox::with(&[ROOTS]);
    let report = sandbox.float("roots.c").exits(1).json();
    assert!(report["format"].is_u64() && report["summary"].is_object(), "{report}");
    for (pointer, expected) in [
        ("/analysis", json!("float")),
        ("/notes", json!([])),
        ("/findings/0/kind", json!("output")),
        ("/findings/0/file", json!("roots.c")),
        ("/findings/0/line", json!(14)),
        ("/findings/0/column", json!(5)),
        ("/findings/0/count", json!(1)),
        ("/findings/0/causes/0/line", json!(9)),
    ] {
        assert_eq!(report.pointer(pointer), Some(&expected), "{pointer} in {report}");
    }
    assert_eq!(report["findings"].as_array().unwrap().len(), 1, "{report}");
    for (field, expected) in [("native", 0.0), ("precise", -1e-9), ("max_relative_error", 1.0)] {
        let got = report["findings"][0][field].as_f64().unwrap();
        assert!((got - expected).abs() <= expected.abs() * 1e-9, "{field} is {got}");
    }
    assert_eq!(sandbox.run("errflow report ../out --format json").exits(1).json(), report);
}

#[test]
fn the_example_project_is_wrong_only_in_one_pass_over_timestamps() {
    let sandbox = Sandbox::with(&["../../examples/variance"]);
    sandbox.float("--dataset temperatures").finds_nothing();
    let findings = sandbox.float("").exits(1).findings();
    assert_eq!(findings.len(), 1, "{findings:?}");
    assert_eq!(findings[0]["line"], 13);
    assert_eq!(findings[0]["causes"][0]["file"], "statistics.c");
}

#[test]
fn control_characters_in_the_users_text_do_not_reach_the_terminal() {
    let sandbox = Sandbox::with(&["echo.c"]);
    let script = r#"name=$(printf 'a\033[2J.c'); sed 's/ wrong:/\x1b[2J/' echo.c > "$name"; CLICOLOR_FORCE=1 errflow float "$name""#;
    let outcome = sandbox.run(script);
    assert!(!outcome.exits(1).prints("\x1b[1m").stdout().contains("\x1b[2J"), "{outcome}");
}

#[test]
fn a_folder_without_results_is_bad_usage() {
    Sandbox::with(&[]).run("errflow report absent").exits(2).complains("absent");
}
