//! The reports, in every format.

mod baseline;
mod formats;
mod hostile;
mod page;
mod stored;
mod text;

use crate::harness::{REPOSITORY, Sandbox};
use serde_json::Value;
use std::process::Command;

/// Its `out` holds every analysis of `examples/gauge`, in format 1.
fn stored() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(r#"cp -r "$REPOSITORY/tests/fixtures/stores/1-joined" out"#).exits(0);
    sandbox
}

/// OASIS's schema, which the crate `serde-sarif` carries.
fn sarif_schema() -> String {
    let flags = ["metadata", "--format-version=1", "--offline", "--filter-platform=x86_64-unknown-linux-gnu"];
    let output = Command::new(env!("CARGO")).args(flags).current_dir(REPOSITORY).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|own| own["name"] == "serde-sarif");
    package.unwrap()["manifest_path"].as_str().unwrap().replace("Cargo.toml", "src/schema.json")
}

/// What an independent validator has against each document.
fn objections(sandbox: &Sandbox, schema: &str, documents: &[Value]) -> Vec<String> {
    const SCRIPT: &str = "
import json, sys, jsonschema
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
validator = jsonschema.Draft7Validator(schema, format_checker=jsonschema.FormatChecker())
for document in json.load(sys.stdin):
    error = jsonschema.exceptions.best_match(validator.iter_errors(document))
    print(error and [list(error.absolute_path), error.message[-300:]] or '')";
    sandbox.write("../documents.json", &Value::from(documents).to_string());
    let outcome = sandbox.run(&format!("/usr/bin/python3 -c \"{SCRIPT}\" \"{schema}\" < ../documents.json"));
    outcome.exits(0).stdout().lines().map(String::from).collect()
}

#[track_caller]
fn assert_valid(sandbox: &Sandbox, schema: &str, documents: &[Value]) {
    assert_eq!(objections(sandbox, schema, documents), vec![""; documents.len()]);
}

fn rows(csv: &[u8]) -> Vec<std::collections::HashMap<String, String>> {
    csv::Reader::from_reader(csv).deserialize().map(Result::unwrap).collect()
}
