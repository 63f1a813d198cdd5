//! Turns repairs into the report's plain data.

use super::NAME;
use super::results::{Place, Repair, Results, Summary, Unrepaired};
use crate::report::{Annotation, Baseline, Diagnostic, Document, Fix, Presentation, Real, Report, Severity};
use crate::report::{count, csv::Sheet, name_of};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

/// The fields of the JSON document.
#[derive(Serialize, JsonSchema)]
#[schemars(description = "")]
pub struct Body<'a> {
    summary: Counts<'a>,
    /// One unified diff of all repairs, for `patch -p1` or `git apply` in the subject's folder.
    patch: Option<&'a str>,
    repairs: &'a [Repair],
    unrepaired: &'a [Unrepaired],
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Counts<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    repairs: usize,
    unrepaired: usize,
}

fn annotation(place: &Place, title: String, label: &str) -> Annotation {
    let Place { file, line, column, source } = place.clone();
    Annotation { title, file, line, column, source, label: label.into(), step: 0 }
}

fn repaired(repair: &Repair) -> Diagnostic {
    let digits = repair.digits_before.zip(repair.digits_after);
    let digits = digits.map(|(before, after)| format!("correct digits go from {before} to {after}"));
    let time = repair.time_ratio.map(|ratio| match &*Real(ratio).to_digits(2) {
        "1" => "it takes as long".into(),
        ratio => format!("it takes {ratio} times as long"),
    });
    let figures = Vec::from_iter(digits.into_iter().chain(time)).join(", and ");
    Diagnostic {
        severity: Severity::Warning,
        rule: name_of(repair.method),
        subject: annotation(&repair.place, format!("a repair: {}", repair.description), &figures),
        remarks: [format!("it cures: {}", repair.finding)]
            .into_iter()
            .chain(repair.evidence.clone())
            .collect(),
        fix: Some(Fix {
            description: repair.description.clone(),
            diff: repair.patch.clone(),
            replacements: repair.replacements.clone(),
        }),
        ..Diagnostic::default()
    }
}

fn left(unrepaired: &Unrepaired) -> Diagnostic {
    Diagnostic {
        severity: Severity::Error,
        rule: "unrepaired".into(),
        subject: annotation(&unrepaired.place, format!("not repaired: {}", unrepaired.finding), ""),
        remarks: unrepaired.reason.lines().map(String::from).collect(),
        help: unrepaired.help.clone(),
        ..Diagnostic::default()
    }
}

impl Presentation for Results {
    fn analysis(&self) -> &'static str {
        NAME
    }

    fn report(&self, baseline: &Baseline) -> Report {
        let Self { summary, repairs, unrepaired, .. } = self;
        let diagnostics =
            baseline.sift(NAME, repairs.iter().map(repaired).chain(unrepaired.iter().map(left)));
        let (made, remaining) =
            (count(repairs.len() as u64, "repair"), count(unrepaired.len() as u64, "finding"));
        let conclusion = match (repairs.len(), unrepaired.len()) {
            (0, 0) => format!("`{}` finds nothing to repair", summary.analysis),
            (0, _) => format!("no repair; {remaining} left"),
            (_, 0) => format!("{made}, and nothing left; --patch prints the whole patch"),
            _ => format!("{made}; {remaining} left; --patch prints the whole patch"),
        };
        Report {
            exit_code: diagnostics.iter().any(Diagnostic::is_new_error).into(),
            diagnostics,
            warnings: summary.notices.clone(),
            conclusion: format!("{NAME}: {conclusion}"),
            ..Report::default()
        }
    }

    fn document(&self) -> Value {
        let Self { summary, repairs, unrepaired, patch } = self;
        let summary = Counts { summary, repairs: repairs.len(), unrepaired: unrepaired.len() };
        json!(Document::new(NAME, Body { summary, patch: patch.as_deref(), repairs, unrepaired }))
    }

    fn sheets(&self) -> &'static [Sheet] {
        &[
            Sheet {
                list: "repairs",
                columns: "analysis file line method description digits_before digits_after time_ratio",
            },
            Sheet { list: "unrepaired", columns: "file line finding reason" },
        ]
    }
}
