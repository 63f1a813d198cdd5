//! Folders of results from other releases.

use crate::harness::Sandbox;
use serde_json::{Value, json};

/// Whether `all` has each field of `part`, with the same value.
fn holds(all: &Value, part: &Value) -> bool {
    match (all, part) {
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(name, value)| holds(&all[name], value)),
        (Value::Array(all), Value::Array(part)) => {
            all.len() == part.len() && all.iter().zip(part).all(|(a, b)| holds(a, b))
        }
        _ => all == part,
    }
}

#[test]
fn every_result_stored_in_format_1_opens_whole() {
    let sandbox = super::stored();
    for analysis in ["float", "approx", "matrix", "bench", "mutate"] {
        let document = sandbox.run(&format!("errflow report out --analysis {analysis} --format json")).json();
        let shown: Vec<_> =
            document.as_object().unwrap().values().filter_map(Value::as_array).flatten().collect();
        for line in sandbox.text(&format!("out/{analysis}/worker-0.jsonl")).lines() {
            let stored: Value = serde_json::from_str(line).unwrap();
            let fields = stored.as_object().unwrap();
            let result = if fields.len() == 1 { fields.values().next().unwrap() } else { &stored };
            assert!(shown.iter().any(|own| holds(own, result)), "{line}");
        }
        let summary = serde_json::from_str::<Value>(&sandbox.text(&format!("out/{analysis}/run.json")))
            .unwrap()["summary"]
            .take();
        for (name, value) in summary.as_object().unwrap() {
            assert!(
                [&document["summary"][name], &document[name]].iter().any(|own| holds(own, value)),
                "{analysis} {name}"
            );
        }
    }
    sandbox.run("errflow report out --format sarif --baseline out/errflow-baseline.json").exits(0);
}

/// `shown` holds what the release that wrote them printed.
#[test]
fn results_records_and_a_baseline_show_all_that_their_own_release_showed() {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(r#"cp -r "$REPOSITORY"/tests/fixtures/stores/1-re* ."#).exits(0);
    for name in ["float", "approx", "matrix", "bench", "mutate", "records"] {
        let store =
            if name == "records" { "1-records".into() } else { format!("1-release --analysis {name}") };
        let now = sandbox.run(&format!("errflow report {store} --format json")).json();
        let then = serde_json::from_str(&sandbox.text(&format!("1-release/shown/{name}.json"))).unwrap();
        assert!(holds(&now, &then), "{name}: {now}");
    }
    sandbox.run("errflow report 1-release --format sarif").exits(1);
    sandbox
        .run("errflow report 1-release --format sarif --baseline 1-release/errflow-baseline.json")
        .exits(0);
}

#[test]
fn samples_and_tricks_in_format_1_still_open() {
    let sandbox = Sandbox::with(&[]);
    let run = sandbox.run(r#"errflow report "$REPOSITORY/tests/fixtures/stores/1-run" --format json"#);
    let run = run.exits(1).json();
    assert_eq!(
        [&run["findings"][0]["line"], &run["tricks"][0]["pattern"], &run["samples"][1]["args"][0]],
        [&json!(1), &json!("rounding"), &json!(2.7)]
    );
}

#[test]
fn a_newer_store_and_a_folder_of_the_users_are_left_alone() {
    let sandbox = Sandbox::with(&["echo.c"]);
    sandbox.run("mkdir -p mine/float newer; echo kept > mine/float/notes").exits(0);
    sandbox.write("newer/errflow-store.json", r#"{"format": 99}"#);
    sandbox.write("errflow.toml", "sources = ['echo.c']\n[float]\n");
    sandbox.run("errflow float --out mine").exits(2).complains("did not write");
    assert_eq!(sandbox.text("mine/float/notes"), "kept\n");
    let before = sandbox.snapshot();
    let writers =
        ["float", "approx", "matrix", "bench", "mutate", "check", "mutate --shard 1/2", "matrix --slurm"];
    let readers = ["report newer", "report newer --format html", "baseline newer"];
    for command in
        writers.map(|own| format!("{own} --out newer")).into_iter().chain(readers.map(String::from))
    {
        sandbox
            .run(&format!("errflow {command}"))
            .exits(2)
            .complains("newer was written by a newer errflow, in format 99");
    }
    assert_eq!(sandbox.snapshot(), before);
}
