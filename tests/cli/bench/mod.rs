//! `errflow bench`. No test asserts on the speed of real work, since the machine may be busy.

mod against;
mod diagnostics;
mod symptoms;
mod timing;

use crate::harness::{Outcome, Sandbox};
use serde_json::Value;

fn bench(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&format!("exec errflow bench --json --out ../out {arguments}"))
}

#[track_caller]
fn warnings(outcome: &Outcome) -> Vec<Value> {
    outcome.exits(0).json()["warnings"].as_array().unwrap().clone()
}

#[track_caller]
fn warning(outcome: &Outcome, kind: &str) -> Value {
    let found = warnings(outcome).into_iter().find(|warning| warning["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} warning\n{outcome}"))
}

#[track_caller]
fn assert_no(kind: &str, outcome: &Outcome) {
    assert!(warnings(outcome).iter().all(|warning| warning["kind"] != kind), "{outcome}");
}
