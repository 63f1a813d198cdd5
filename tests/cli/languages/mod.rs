//! `float` beyond one C program: Fortran, Rust, MPI, Python extensions and test suites.

mod fortran;
mod mpi;
mod python;
mod rust;
mod suites;

use crate::harness::{Outcome, REPOSITORY, Sandbox};

/// Copies a folder of fixtures with all that is below it.
fn with_tree(folder: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.run(&format!("cp -R '{REPOSITORY}/tests/fixtures/{folder}/.' .")).exits(0);
    sandbox
}

/// Gives each finding as `FILE:LINE KIND`, with its test and with the place of its first cause.
fn findings(outcome: &Outcome) -> Vec<String> {
    let describe = |finding: &serde_json::Value| {
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let (place, cause) = (finding.get("called_from").unwrap_or(finding), &finding["causes"][0]);
        let [file, kind, test] = [&place["file"], &finding["kind"], &finding["test"]].map(text);
        format!("{file}:{} {kind} [{test}] {}:{}", place["line"], text(&cause["file"]), cause["line"])
    };
    let mut all: Vec<_> = outcome.findings().iter().map(describe).collect();
    all.sort();
    all
}
