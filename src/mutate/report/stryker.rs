//! A campaign in the report format of Stryker, for its viewer and dashboard.

use super::wording::change;
use crate::failure::{Failure, Result};
use crate::mutate::mutant::Mutant;
use crate::mutate::outcome::Outcome;
use crate::mutate::{NAME, results::Results};
use crate::report::{Baseline, Presentation, Snapshot, name_of, wide_column};
use crate::store;
use serde_json::{Map, Value, json};
use std::collections::BTreeSet;
use std::path::Path;

fn status(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::CompileError => "CompileError",
        Outcome::IdenticalObject => "Ignored",
        Outcome::NotExecuted => "NoCoverage",
        Outcome::NotInfected | Outcome::Masked => "Survived",
        Outcome::Timeout => "Timeout",
        _ => "Killed",
    }
}

fn entry(mutant: &Mutant, lines: &[String]) -> Value {
    let first = lines.get((mutant.line as usize).wrapping_sub(1)).unwrap_or(&mutant.source);
    let start = wide_column(first, mutant.column);
    let further = mutant.original.matches('\n').count() as u32;
    let last = mutant.original.rsplit('\n').next().unwrap_or_default().encode_utf16().count() as u32;
    json!({
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "description": change(mutant),
        "status": status(mutant.outcome),
        "statusReason": mutant.detail.iter().fold(name_of(mutant.outcome), |name, why| format!("{name}: {why}")),
        "killedBy": mutant.killed_by,
        "coveredBy": mutant.reached_by,
        "location": {
            "start": {"line": mutant.line, "column": start},
            "end": {"line": mutant.line + further, "column": last + if further == 0 { start } else { 1 }},
        },
    })
}

/// Pieces a file together from its mutants' lines, for one that a build generated or that has changed.
fn from_quotes(mutants: &[&Mutant]) -> Vec<String> {
    let end = |mutant: &&Mutant| mutant.line as usize + mutant.original.matches('\n').count();
    let mut lines = vec![String::new(); mutants.iter().map(end).max().unwrap_or(0)];
    for mutant in mutants.iter().filter(|mutant| mutant.line > 0) {
        lines[mutant.line as usize - 1].clone_from(&mutant.source);
    }
    lines
}

pub fn stryker(folder: &Path, baseline: &Baseline) -> Result<(Value, u8)> {
    let absent = || {
        Failure::usage(format!("Stryker's format is for mutants, and {} has none", folder.display()))
            .help("run `errflow mutate`")
    };
    let results = Results::load(folder)?.ok_or_else(absent)?;
    let (report, marks) = (results.report(baseline), results.marks());
    let snapshot = store::sources::<Snapshot>(folder, NAME)?;
    let snapshot = snapshot.complete(report.diagnostics.iter().chain(&marks), Path::new("."));
    let mut mutants: Vec<_> = results.mutants.iter().collect();
    mutants.sort_by_key(|mutant| &mutant.file);
    let file = |in_file: &[&Mutant]| {
        let name = &in_file[0].file;
        let lines = snapshot.lines(name).map_or_else(|| from_quotes(in_file), Vec::from);
        let language = if name.ends_with(".c") { "c" } else { "cpp" };
        let entries: Vec<_> = in_file.iter().map(|mutant| entry(mutant, &lines)).collect();
        (name.clone(), json!({"language": language, "source": lines.join("\n"), "mutants": entries}))
    };
    let low = results.summary.fail_under.map_or(60, |least| least.ceil() as u32);
    // A test's name is its id. Where tests are defined is not known, so all are under one file without a name.
    let named = results.mutants.iter().flat_map(|mutant| mutant.killed_by.iter().chain(&mutant.reached_by));
    let names: BTreeSet<_> = results.summary.tests.iter().map(|test| &test.name).chain(named).collect();
    let tests: Vec<_> = names.into_iter().map(|name| json!({"id": name, "name": name})).collect();
    let document = json!({
        "schemaVersion": "2",
        "thresholds": {"high": low.max(80), "low": low},
        "framework": {"name": "errflow", "version": env!("CARGO_PKG_VERSION")},
        "testFiles": {"": {"tests": tests}},
        "files": mutants.chunk_by(|one, other| one.file == other.file).map(file).collect::<Map<_, _>>(),
    });
    Ok((document, report.exit_code))
}
