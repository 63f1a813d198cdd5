//! Turns findings into the report's plain data.

use super::finding::{Finding, Place, Summary};
use super::{NAME, TRACE_VARIABLE, wording};
use crate::report::{Annotation, Diagnostic, JSON_FORMAT, Report, Severity};
use serde_json::json;

fn annotation(place: &Place, (title, label): (String, String)) -> Annotation {
    Annotation {
        title,
        label,
        file: place.file.clone(),
        line: place.line,
        column: place.column,
        source: place.source.clone(),
    }
}

fn diagnostic(finding: &Finding) -> Diagnostic {
    let causes = finding.causes.iter().filter(|cause| cause.place != finding.place);
    let reasons = causes.map(|cause| annotation(&cause.place, wording::cause(cause, finding.ty)));
    let reaches =
        finding.reaches.iter().map(|sink| annotation(sink, ("it is used here".into(), String::new())));
    Diagnostic {
        severity: if finding.is_note() { Severity::Note } else { Severity::Error },
        subject: annotation(&finding.place, (wording::title(finding), wording::label(finding))),
        reasons: reasons.chain(reaches).collect(),
        help: wording::help(finding).map(String::from),
    }
}

pub fn report(summary: &Summary, all: &[Finding]) -> Report {
    let (suppressed, open): (Vec<&Finding>, Vec<_>) =
        all.iter().partition(|finding| finding.suppressed.is_some());
    let (notes, findings): (Vec<&Finding>, Vec<_>) = open.iter().partition(|finding| finding.is_note());
    let entries = |list: &[&Finding]| {
        let entry = |finding: &&Finding| {
            let mut entry = json!(finding);
            entry["message"] = format!("{}: {}", wording::title(finding), wording::label(finding)).into();
            entry
        };
        list.iter().map(entry).collect::<Vec<_>>()
    };
    let mut document = json!({
        "format": JSON_FORMAT,
        "analysis": NAME,
        "summary": summary,
        "findings": entries(&findings),
        "notes": entries(&notes),
        "suppressed": entries(&suppressed),
        "tricks": [],
    });
    for (name, list) in [("findings", &findings), ("notes", &notes), ("suppressed", &suppressed)] {
        document["summary"][name] = list.len().into();
    }

    let mut warnings = summary.notices.clone();
    if !findings.is_empty()
        && findings.iter().all(|finding| finding.causes.iter().all(|cause| cause.place == finding.place))
        && summary.datasets.is_empty()
    {
        warnings.push(format!("to see the causes, build with {TRACE_VARIABLE}=1 and run again"));
    }
    let mut counts = vec![match findings.len() {
        0 if summary.failures.is_empty() => "no rounding error found".into(),
        0 => "no findings before the failure".into(),
        count => wording::count(count as u64, "finding"),
    }];
    counts.extend((!notes.is_empty()).then(|| wording::count(notes.len() as u64, "note")));
    counts.extend((!suppressed.is_empty()).then(|| format!("{} suppressed", suppressed.len())));
    Report {
        document,
        diagnostics: findings.iter().chain(&notes).map(|finding| diagnostic(finding)).collect(),
        warnings,
        failures: summary.failures.clone(),
        conclusion: format!("{NAME}: {}", counts.join(", ")),
        exit_code: if summary.failures.is_empty() { (!findings.is_empty()).into() } else { 3 },
    }
}
