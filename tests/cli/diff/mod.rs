//! `errflow diff`, and through it the judge.

mod audio;
mod files;
mod images;
mod rules;
mod science;
mod text;

use crate::harness::Sandbox;
use serde_json::Value;

/// The report of `errflow diff ARGUMENTS`, whose verdict and exit code must be as `verdict` says.
#[track_caller]
fn judged(sandbox: &Sandbox, arguments: &str, verdict: &str) -> Value {
    let outcome = sandbox.run(&format!("errflow diff --json {arguments}"));
    assert_eq!(outcome.json()["verdict"], verdict, "{outcome}");
    outcome.exits((verdict == "different").into()).json()
}

/// With far less memory than a false header would take.
#[track_caller]
fn refused(sandbox: &Sandbox, arguments: &str, cause: &str) {
    sandbox.run(&format!("ulimit -v 262144; errflow diff {arguments}")).exits(2).complains(cause);
}

fn write(sandbox: &Sandbox, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(sandbox.project.join(name), bytes).unwrap();
}

/// Copies a file to `changed`, with `bytes` in the place of those at `offset`.
fn patch(sandbox: &Sandbox, name: &str, offset: usize, bytes: &[u8]) {
    let mut content = sandbox.read(name);
    content[offset..][..bytes.len()].copy_from_slice(bytes);
    write(sandbox, "changed", content);
}

fn names_starting(sandbox: &Sandbox, start: &str) -> Vec<String> {
    let names = sandbox.snapshot().into_keys().map(|path| path.file_name().unwrap().display().to_string());
    names.filter(|name| name.starts_with(start)).collect()
}

/// Every other file whose name starts as `reference` does is equivalent to it, both ways round.
#[track_caller]
fn all_equivalent(sandbox: &Sandbox, reference: &str, comparator: &str) {
    let others = names_starting(sandbox, reference.split('.').next().unwrap());
    assert!(others.len() > 2);
    for other in others.iter().filter(|&other| other != reference) {
        for pair in [format!("{reference} {other}"), format!("{other} {reference}")] {
            let report = judged(sandbox, &pair, "equivalent");
            assert_eq!((&report["comparator"], &report["tolerated"]), (&comparator.into(), &false.into()));
        }
    }
}

/// Each file is refused, on either side, once its last quarter is gone.
#[track_caller]
fn all_refused_when_cut(sandbox: &Sandbox, names: &[&str]) {
    for name in names {
        let content = sandbox.read(name);
        write(sandbox, "cut", &content[..content.len() * 3 / 4]);
        refused(sandbox, &format!("{name} cut"), "truncated");
        refused(sandbox, &format!("cut {name}"), "cut cannot be read as");
    }
}

#[test]
fn no_damage_makes_it_crash() {
    let sandbox = Sandbox::with(&["diff/images", "diff/sounds"]);
    let mut random = fastrand::Rng::with_seed(1);
    for name in names_starting(&sandbox, "") {
        for _ in 0..4 {
            let offset = random.usize(..sandbox.read(&name).len() - 2);
            patch(&sandbox, &name, offset, &random.u16(..).to_le_bytes());
            let outcome = sandbox.run(&format!("ulimit -v 1048576; errflow diff {name} changed"));
            assert!(matches!(outcome.output.status.code(), Some(0..=2)), "at {offset}: {outcome}");
        }
    }
}
