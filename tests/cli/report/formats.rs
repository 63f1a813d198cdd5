//! SARIF, CSV, Stryker's format and the published schemas.

use super::{assert_valid, objections, rows, sarif_schema, stored};
use crate::harness::Sandbox;
use serde_json::{Value, json};

const RESULTS: &str = "$REPOSITORY/schemas/results.json";
const CONFIG: &str = "$REPOSITORY/schemas/config.json";

#[test]
fn sarif_is_valid_and_leads_from_the_cause_to_the_output() {
    let sandbox = stored();
    let sarif = sandbox.run("errflow report out --format sarif").exits(1).json();
    let mut broken = sarif.clone();
    broken["runs"][0]["results"][0]["level"] = "fatal".into();
    let found = objections(&sandbox, &sarif_schema(), &[sarif.clone(), broken]);
    assert!(found[0].is_empty() && found[1].contains("fatal"), "{found:?}");

    assert_eq!(sarif["runs"].as_array().unwrap().len(), 5);
    let result = &sarif["runs"][0]["results"][1];
    assert_eq!([&result["ruleId"], &result["level"]], ["float/output", "error"]);
    let steps = result["codeFlows"][0]["threadFlows"][0]["locations"].as_array().unwrap().iter();
    let lines: Vec<_> =
        steps.map(|step| &step["location"]["physicalLocation"]["region"]["startLine"]).collect();
    assert_eq!(lines, [20, 21, 53]);
}

#[test]
fn sarif_names_files_from_the_repositorys_root_wherever_it_is_asked_for() {
    let sandbox = Sandbox::with(&["../../examples/roots.c"]);
    sandbox.run("git init -q; mkdir lib; mv roots.c lib; errflow float -C lib roots.c").exits(1);
    for command in ["errflow report", "cd lib; errflow report ../errflow-out"] {
        let result = &sandbox.run(&format!("{command} --format sarif")).json()["runs"][0]["results"][0];
        assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "lib/roots.c");
        assert!(result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap().ends_with(":1"));
    }
}

#[test]
fn each_table_of_csv_has_a_row_for_each_element_of_its_list() {
    let sandbox = stored();
    for (analysis, list, column, pointer) in [
        ("float", "findings", "cause_line", "/causes/0/line"),
        ("approx", "variables", "verdict", "/verdict"),
        ("approx", "paths", "probability", "/probability"),
        ("approx", "functions", "name", "/name"),
        ("approx", "branches", "way", "/way"),
        ("matrix", "cells", "target", "/target"),
        ("bench", "results", "interval_low", "/interval/low"),
        ("bench", "warnings", "kind", "/kind"),
        ("mutate", "mutants", "outcome", "/outcome"),
    ] {
        let show = |format: &str| {
            sandbox.run(&format!("errflow report out --analysis {analysis} --format {format}"))
        };
        let (table, document) =
            (rows(&show(&format!("csv --table {list}")).output.stdout), show("json").json());
        let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
        let expected: Vec<_> = document[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|own| text(own.pointer(pointer).unwrap()))
            .collect();
        assert!(!expected.is_empty(), "{list}");
        assert_eq!(Vec::from_iter(table.iter().map(|row| &*row[column])), expected);
    }
    sandbox
        .run("errflow report out --analysis float --format csv --table cells")
        .exits(2)
        .complains("findings, notes");
}

#[test]
fn mutants_as_csv_can_be_given_back_as_edits() {
    let sandbox = Sandbox::with(&["../../examples/gauge"]);
    let script = "errflow mutate --json --no-explain";
    let first = sandbox.run(&format!("{script} --mutants 12 --operators arithmetic,numeric")).exits(0).json();
    sandbox.run("errflow report --format csv > ../mutants.csv; grep -q \",'[-+]\" ../mutants.csv").exits(0);
    let again = sandbox.run(&format!("{script} --edits ../mutants.csv")).exits(0).json();
    let ids = |report: &Value| {
        Vec::from_iter(report["mutants"].as_array().unwrap().iter().map(|own| own["id"].clone()))
    };
    assert_eq!(ids(&again), ids(&first));
}

#[test]
fn each_location_in_strykers_format_covers_the_mutated_text() {
    let sandbox = stored();
    let stryker = sandbox.run("errflow report out --format stryker").exits(0).json();
    let own = sandbox.run("errflow report out --analysis mutate --format json").json();
    let file = &stryker["files"]["gauge.c"];
    let lines: Vec<_> = file["source"].as_str().unwrap().split_inclusive('\n').collect();
    let offset = |at: &Value| {
        let [line, column] = ["line", "column"].map(|name| at[name].as_u64().unwrap() as usize - 1);
        lines[..line].concat().len() + lines[line].chars().take(column).map(char::len_utf8).sum::<usize>()
    };
    let mutants = file["mutants"].as_array().unwrap();
    for (theirs, ours) in mutants.iter().zip(own["mutants"].as_array().unwrap()) {
        let range = ["start", "end"].map(|end| offset(&theirs["location"][end]));
        assert_eq!(json!(range), json!([ours["start"], ours["end"]]), "{theirs}");
    }
    let number = |names: [&str; 2]| {
        mutants.iter().filter(|own| names.iter().any(|name| own["status"] == *name)).count()
    };
    assert_eq!(number(["Killed", "Timeout"]), own["summary"]["killed"]);
    assert_eq!(number(["Survived", "NoCoverage"]), own["summary"]["survived"]);
}

#[test]
fn every_kind_of_document_fits_the_schema() {
    let sandbox = stored();
    sandbox.write("errflow.toml", "sources = ['absent.c']\n");
    sandbox
        .run("errflow baseline out --analysis float; echo 1 > a; echo 2 > b; mkdir x y; cp a x/f; cp b y/f")
        .exits(0);
    let commands = ["float", "approx", "matrix", "bench", "mutate"]
        .map(|name| format!("report out --analysis {name} --format json --baseline errflow-baseline.json"));
    let others = [
        "report \"$REPOSITORY/tests/fixtures/stores/1-run\" --format json",
        "diff a b --json",
        "diff x y --json",
        "float --json",
        "check float -C \"$REPOSITORY/examples/gauge\" --json",
    ];
    let run = |command: &str| sandbox.run(&format!("errflow {command}")).json();
    let mut documents: Vec<_> = commands.iter().map(String::as_str).chain(others).map(run).collect();
    assert_valid(&sandbox, RESULTS, &documents);
    documents[4]["mutants"][0]["outcome"] = "lost".into();
    documents[9]["analyses"][0]["findings"][0]["line"] = "9".into();
    assert!(
        objections(&sandbox, RESULTS, &[documents[4].clone(), documents[9].clone()])
            .iter()
            .all(|own| !own.is_empty())
    );
}

#[test]
fn the_manuals_configurations_fit_the_schema_and_a_misspelt_key_does_not() {
    let sandbox = Sandbox::with(&["../../docs"]);
    let pages = sandbox.run("cat *.md").stdout();
    let blocks = pages.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let documents: Vec<Value> = blocks.map(|text| toml::from_str(text).unwrap()).collect();
    assert!(documents.len() > 4);
    assert_valid(&sandbox, CONFIG, &documents);
    let wrong = [json!({"flot": {}}), json!({"mutate": {"engine": "fast"}}), json!({"slurm": {"task": 3}})];
    assert!(objections(&sandbox, CONFIG, &wrong).iter().all(|own| !own.is_empty()));
}
