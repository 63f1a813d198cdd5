//! Turns cells into the report's plain data.

use super::NAME;
use super::cell::{Cause, Cell, Kind, Summary, Verdict};
use super::grid::{self, distinct};
use crate::report::{Annotation, Diagnostic, JSON_FORMAT, Report, Severity, count, name_of};
use serde_json::json;

/// How many builds a diagnostic names.
const NAMED: usize = 4;
/// How many lines of a log it quotes.
const QUOTED: usize = 8;
const VERDICTS: [Verdict; 5] =
    [Verdict::Identical, Verdict::Equivalent, Verdict::Different, Verdict::Failed, Verdict::Unavailable];

fn list(cells: &[&Cell]) -> String {
    let names = distinct(cells.iter().copied(), |cell| format!("{} {}", cell.row(), cell.column()));
    let more =
        names.len().checked_sub(NAMED).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    names[..names.len().min(NAMED)].join(", ") + &more.unwrap_or_default()
}

fn place_of(cause: &Cause) -> Option<(&str, Option<u32>)> {
    cause.place.as_ref().map(|place| (&*place.file, place.line))
}

/// One for each cause and place.
fn causes(cells: &[Cell]) -> Vec<Diagnostic> {
    let mut found: Vec<(&Cause, Vec<&Cell>)> = Vec::new();
    for cell in cells.iter().filter(|cell| cell.verdict().is_wrong()) {
        for cause in &cell.causes {
            let is_same = |known: &Cause| {
                known.kind == cause.kind
                    && place_of(known) == place_of(cause)
                    && (cause.confirmed || known.evidence == cause.evidence)
            };
            match found.iter_mut().find(|(known, _)| is_same(known)) {
                Some((_, cells)) => cells.push(cell),
                None => found.push((cause, vec![cell])),
            }
        }
    }
    found.sort_by_key(|(cause, _)| cause.kind == Kind::Unknown);
    let diagnostic = |(cause, cells): (&Cause, Vec<&Cell>)| {
        let (matter, fix) = cause.kind.advice();
        let mut subject =
            Annotation { title: format!("{}: {matter}", name_of(cause.kind)), ..Annotation::default() };
        if let Some(place) = cause.place.clone() {
            let (line, column) = (place.line.unwrap_or(0), place.column.unwrap_or(0));
            let label = place.function.map(|name| format!("in `{name}`")).unwrap_or_default();
            subject = Annotation { file: place.file, line, column, source: place.source, label, ..subject };
        }
        let remarks = vec![format!("on {}", list(&cells)), cause.evidence.clone()];
        Diagnostic {
            severity: Severity::Error,
            subject,
            reasons: Vec::new(),
            remarks,
            help: Some(fix.into()),
        }
    };
    found.into_iter().map(diagnostic).collect()
}

/// The key shows one line of a failure, and a failed build needs more.
fn long_failures(cells: &[Cell]) -> Vec<Diagnostic> {
    let failed: Vec<_> = cells
        .iter()
        .filter(|cell| cell.verdict() == Verdict::Failed && cell.judgement.detail.contains('\n'))
        .collect();
    let headline = |cell: &Cell| grid::first_line(&cell.judgement.detail).to_owned();
    let diagnostic = |title: String| {
        let members: Vec<_> = failed.iter().copied().filter(|cell| headline(cell) == title).collect();
        let log: Vec<_> = members[0].judgement.detail.lines().skip(1).collect();
        let first_error = log
            .iter()
            .position(|line| line.to_lowercase().contains("error"))
            .unwrap_or(log.len().saturating_sub(QUOTED));
        let log: Vec<_> = log.into_iter().skip(first_error).take(QUOTED).collect();
        let remarks = vec![format!("on {}", list(&members)), log.join("\n")];
        Diagnostic {
            severity: Severity::Error,
            subject: Annotation { title, ..Annotation::default() },
            reasons: Vec::new(),
            remarks,
            help: None,
        }
    };
    distinct(failed.iter().copied(), headline).into_iter().map(diagnostic).collect()
}

fn warnings(summary: &Summary, cells: &[Cell]) -> Vec<String> {
    let mut warnings = summary.notices.clone();
    let absent: Vec<_> = cells.iter().filter(|cell| cell.verdict() == Verdict::Unavailable).collect();
    for (detail, help) in distinct(absent.iter().copied(), |cell| (&cell.judgement.detail, &cell.help)) {
        let targets =
            distinct(absent.iter().copied().filter(|cell| cell.judgement.detail == *detail), |cell| {
                &*cell.target
            });
        let help = help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        warnings.push(format!("unavailable on {}: {detail}{help}", targets.join(", ")));
    }
    let hidden: Vec<_> = cells
        .iter()
        .filter(|cell| !cell.verdict().is_wrong() && cell.absolute_verdict.is_some_and(Verdict::is_wrong))
        .collect();
    if !hidden.is_empty() {
        let targets = distinct(hidden, |cell| &*cell.target).join(", ");
        warnings.push(format!("local references hide that {targets} differ from the absolute one; run without --local for the cause"));
    }
    warnings
}

pub fn report(summary: &Summary, cells: &[Cell]) -> Report {
    let mut document = json!({"format": JSON_FORMAT, "analysis": NAME, "summary": summary, "cells": cells});
    for (cell, written) in cells.iter().zip(document["cells"].as_array_mut().into_iter().flatten()) {
        for (index, cause) in cell.causes.iter().enumerate() {
            written["causes"][index]["fix"] = cause.kind.advice().1.into();
        }
    }
    let number = |test: &dyn Fn(&Cell) -> bool| cells.iter().filter(|cell| test(cell)).count();
    let mut counts = Vec::new();
    for verdict in VERDICTS {
        let number = number(&|cell| cell.verdict() == verdict);
        document["summary"][name_of(verdict)] = number.into();
        counts.extend((number > 0).then(|| format!("{number} {}", name_of(verdict))));
    }
    document["summary"]["cells"] = cells.len().into();
    document["summary"]["false_negatives"] = number(&|cell| cell.judgement.false_negative).into();
    document["summary"]["false_positives"] = number(&|cell| cell.judgement.false_positive).into();
    Report {
        document,
        headline: None,
        diagnostics: causes(cells).into_iter().chain(long_failures(cells)).collect(),
        tables: grid::tables(summary, cells).into_iter().filter(|table| !table.rows.is_empty()).collect(),
        warnings: warnings(summary, cells),
        failures: Vec::new(),
        conclusion: format!("{NAME}: {}: {}", count(cells.len() as u64, "cell"), counts.join(", ")),
        exit_code: match cells.iter().any(|cell| cell.verdict().is_wrong()) {
            true => 1,
            false if summary.incomplete => 3,
            false => 0,
        },
    }
}
