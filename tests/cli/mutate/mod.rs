//! `errflow mutate`, with the real compiler and real runs.

mod campaigns;
mod choosing;
mod keeping;
mod outcomes;
mod scores;
mod suites;

use crate::harness::{Outcome, Sandbox};
use serde_json::Value;

#[track_caller]
fn mutate(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&format!("exec errflow mutate --json --out ../out {arguments}"))
}

/// The campaign must have needed no way round.
#[track_caller]
fn mutants(outcome: &Outcome) -> Vec<Value> {
    let report = outcome.exits(0).json();
    assert_eq!(report["summary"]["notices"], serde_json::json!([]), "{outcome}");
    report["mutants"].as_array().unwrap().clone()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// One field of each mutant.
#[track_caller]
fn column(outcome: &Outcome, field: &str) -> Vec<String> {
    mutants(outcome).iter().map(|mutant| text(&mutant[field]).into()).collect()
}

/// A mutant's outcome, mechanism and depths, as masking.csv has them.
fn fate(mutant: &Value) -> String {
    let mut depths: Vec<_> =
        ["min", "max"].iter().filter_map(|end| Some(mutant["depth"][end].as_u64()?.to_string())).collect();
    depths.dedup();
    format!("{},{},{}", text(&mutant["outcome"]), text(&mutant["masked_by"]["mechanism"]), depths.join(";"))
}
