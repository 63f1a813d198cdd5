//! `errflow matrix`, with the real cross compilers, QEMU and Wine.

mod builds;
mod campaigns;
mod causes;
mod judging;
mod repairs;
mod targets;

use crate::harness::{Outcome, Sandbox};
use serde_json::Value;

/// The tests share one cache, since Wine's template takes seconds to make.
fn sandbox(fixtures: &[&str]) -> Sandbox {
    Sandbox::with(fixtures).variable("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
}

#[track_caller]
fn matrix(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&format!("exec errflow matrix --json --out ../out {arguments}"))
}

/// The reference, and gcc -O0 on `targets`.
#[track_caller]
fn unoptimised(sandbox: &Sandbox, targets: &str, arguments: &str) -> Outcome {
    matrix(sandbox, &format!("--target {targets} --compiler gcc --opt 0 {arguments}"))
}

#[track_caller]
fn cells(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["cells"].as_array().unwrap_or_else(|| panic!("no cells[]\n{outcome}")).clone()
}

#[track_caller]
fn last(outcome: &Outcome) -> Value {
    cells(outcome).pop().unwrap()
}

#[track_caller]
fn verdicts(outcome: &Outcome) -> Vec<String> {
    cells(outcome).iter().map(|cell| cell["verdict"].as_str().unwrap().into()).collect()
}

/// Each as `KIND` or `KIND:LINE`, sorted. A `?` follows a kind that is only suspected.
#[track_caller]
fn causes(cell: &Value) -> Vec<String> {
    let describe = |cause: &Value| {
        let kind = cause["kind"].as_str().unwrap();
        assert!(kind != "unknown" || cause["confirmed"] == false, "{cause}");
        let kind =
            format!("{kind}{}", if kind == "unknown" || cause["confirmed"] == true { "" } else { "?" });
        assert!(cause["evidence"].as_str().is_some_and(|text| !text.is_empty()), "{cause}");
        cause["line"].as_u64().map_or(kind.clone(), |line| format!("{kind}:{line}"))
    };
    let mut causes: Vec<_> = cell["causes"].as_array().unwrap().iter().map(describe).collect();
    causes.sort();
    causes
}

/// The causes that a file's comments, such as `/* fma */` or `/* fma,x87 */`, mark.
fn marked(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let mark = |(index, line): (usize, &str)| {
        let kinds = line.split_once("/* ")?.1.strip_suffix(" */").filter(|kind| !kind.contains(' '))?;
        Some(kinds.split(',').map(|kind| format!("{kind}:{}", index + 1)).collect::<Vec<_>>())
    };
    let mut marks: Vec<_> = sandbox.text(file).lines().enumerate().filter_map(mark).flatten().collect();
    marks.sort();
    marks
}
