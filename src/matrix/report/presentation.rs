//! Turns cells into the report's plain data.

use super::figures;
use super::grid::{self, list};
use crate::failure::is_complaint;
use crate::matrix::NAME;
use crate::matrix::catalogue::Kind;
use crate::matrix::cell::{Cause, Cell, Summary, Verdict};
use crate::matrix::distinct::distinct;
use crate::report::{Annotation, Baseline, Diagnostic, Document, Presentation, Report, Severity};
use crate::report::{count, csv::Sheet, figure::Figure, name_of};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

/// How many lines of a log a diagnostic quotes.
const QUOTED: usize = 8;
const VERDICTS: [Verdict; 5] =
    [Verdict::Identical, Verdict::Equivalent, Verdict::Different, Verdict::Failed, Verdict::Unavailable];

/// A finished matrix, ready to be reported.
pub struct Results {
    pub summary: Summary,
    pub cells: Vec<Cell>,
}

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Counts<'a>,
    cells: &'a [Cell],
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Counts<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    identical: usize,
    equivalent: usize,
    different: usize,
    failed: usize,
    unavailable: usize,
    cells: usize,
    false_negatives: usize,
    false_positives: usize,
}

/// The keys for a baseline. They name each cell, since a known cause on one more platform is news.
fn keys(cells: &[&Cell]) -> Vec<String> {
    distinct(cells, |cell| format!("{} on {}", cell.name(), cell.dataset))
}

fn place_of(cause: &Cause) -> Option<(&str, Option<u32>)> {
    cause.place.as_ref().map(|place| (&*place.file, place.line))
}

/// One diagnostic for each cause and place.
fn causes(cells: &[Cell]) -> Vec<Diagnostic> {
    let mut found: Vec<(&Cause, Vec<&Cell>)> = Vec::new();
    for cell in cells.iter().filter(|cell| cell.verdict().is_wrong()) {
        for cause in &cell.causes {
            let is_same = |known: &Cause| {
                known.kind == cause.kind
                    && place_of(known) == place_of(cause)
                    && known.confirmed == cause.confirmed
                    && (cause.kind != Kind::Unknown || known.evidence == cause.evidence)
            };
            match found.iter_mut().find(|(known, _)| is_same(known)) {
                Some((_, cells)) => cells.push(cell),
                None => found.push((cause, vec![cell])),
            }
        }
    }
    found.sort_by_key(|(cause, _)| (!cause.confirmed, cause.kind == Kind::Unknown));
    let diagnostic = |(cause, cells): (&Cause, Vec<&Cell>)| {
        let (problem, doubt) =
            (cause.kind.advice().problem, if cause.is_suspicion() { " (suspected)" } else { "" });
        let mut subject = Annotation {
            title: format!("{}{doubt}: {problem}", name_of(cause.kind)),
            ..Annotation::default()
        };
        if let Some(place) = cause.place.clone() {
            let (line, column) = (place.line.unwrap_or(0), place.column.unwrap_or(0));
            let label = place.function.map(|name| format!("in `{name}`")).unwrap_or_default();
            subject = Annotation { file: place.file, line, column, source: place.source, label, ..subject };
        }
        let remarks = vec![format!("on {}", list(&cells)), cause.evidence.clone()];
        Diagnostic {
            severity: Severity::Error,
            rule: name_of(cause.kind),
            keys: keys(&cells),
            subject,
            remarks,
            help: Some(cause.fix.clone()),
            ..Diagnostic::default()
        }
    };
    found.into_iter().map(diagnostic).collect()
}

/// Wrong cells without a cause, and failed builds, of which the key shows only a line.
fn failures(cells: &[Cell]) -> Vec<Diagnostic> {
    let is_long = |cell: &Cell| cell.verdict() == Verdict::Failed && cell.judgement.detail.contains('\n');
    let wrong: Vec<_> = cells
        .iter()
        .filter(|cell| cell.verdict().is_wrong() && cell.causes.is_empty() || is_long(cell))
        .collect();
    let headline = |cell: &Cell| match cell.verdict() {
        Verdict::Failed => grid::first_line(&cell.judgement.detail).to_owned(),
        _ => "the output differs from the reference".into(),
    };
    let diagnostic = |title: String| {
        let members: Vec<_> = wrong.iter().copied().filter(|cell| headline(cell) == title).collect();
        let log: Vec<_> = members[0].judgement.detail.lines().skip(1).collect();
        let first_error =
            log.iter().position(|line| is_complaint(line)).unwrap_or(log.len().saturating_sub(QUOTED));
        let log = log.into_iter().skip(first_error).take(QUOTED).collect::<Vec<_>>().join("\n");
        let remarks = [format!("on {}", list(&members)), log];
        Diagnostic {
            severity: Severity::Error,
            rule: name_of(members[0].verdict()),
            keys: keys(&members),
            subject: Annotation { title, ..Annotation::default() },
            remarks: remarks.into_iter().filter(|remark| !remark.is_empty()).collect(),
            help: members[0].unexplained.then(|| "run without --no-causes to learn why".into()),
            ..Diagnostic::default()
        }
    };
    distinct(wrong.iter().copied(), headline).into_iter().map(diagnostic).collect()
}

fn warnings(summary: &Summary, cells: &[Cell]) -> Vec<String> {
    let mut warnings = summary.notices.clone();
    warnings.extend(summary.shard.map(|shard| shard.notice()));
    let absent: Vec<_> = cells.iter().filter(|cell| cell.verdict() == Verdict::Unavailable).collect();
    for (detail, help) in distinct(absent.iter().copied(), |cell| (&cell.judgement.detail, &cell.help)) {
        let members = absent.iter().copied().filter(|cell| cell.judgement.detail == *detail);
        let targets = distinct(members, |cell| &*cell.target);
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

impl Results {
    fn number(&self, test: impl Fn(&Cell) -> bool) -> usize {
        self.cells.iter().filter(|cell| test(cell)).count()
    }

    /// The number of cells with each of [`VERDICTS`].
    fn numbers(&self) -> [usize; 5] {
        VERDICTS.map(|verdict| self.number(|cell| cell.verdict() == verdict))
    }
}

impl Presentation for Results {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let Self { summary, cells } = self;
        let counts = VERDICTS.into_iter().zip(self.numbers()).filter(|&(_, number)| number > 0);
        let counts: Vec<_> =
            counts.map(|(verdict, number)| format!("{number} {}", name_of(verdict))).collect();
        let diagnostics = baseline.sift(NAME, causes(cells).into_iter().chain(failures(cells)));
        let conclusion = format!("{NAME}: {}: {}", count(cells.len() as u64, "cell"), counts.join(", "));
        Report {
            tables: grid::tables(summary, cells).into_iter().filter(|table| !table.rows.is_empty()).collect(),
            warnings: warnings(summary, cells),
            conclusion: conclusion.trim_end_matches(": ").into(),
            exit_code: match diagnostics.iter().any(Diagnostic::is_new_error) {
                true => 1,
                false if summary.incomplete => 3,
                false => 0,
            },
            diagnostics,
            ..Report::default()
        }
    }

    fn document(&self) -> Value {
        let [identical, equivalent, different, failed, unavailable] = self.numbers();
        let summary = Counts {
            summary: &self.summary,
            identical,
            equivalent,
            different,
            failed,
            unavailable,
            cells: self.cells.len(),
            false_negatives: self.number(|cell| cell.judgement.false_negative),
            false_positives: self.number(|cell| cell.judgement.false_positive),
        };
        json!(Document::new(NAME, Body { summary, cells: &self.cells }))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[Sheet {
            list: "cells",
            columns: "target compiler flags env dataset verdict detail causes/*/kind causes/*/file causes/*/line",
        }]
    }

    fn figures(&self, outputs: &std::path::Path) -> Vec<Figure> {
        figures::all(&self.summary, &self.cells, outputs)
    }
}
