//! Turns findings, tricks and samples into the report's plain data.

use super::finding::{Entry, Finding, Place, Summary, Verdict};
use super::settings::Engine;
use super::tricks::Trick;
use super::{NAME, TRACE_VARIABLE, wording};
use crate::report::{Annotation, Diagnostic, JSON_FORMAT, Report, Severity, count};
use serde_json::{Value, json};

fn annotation(place: &Place, title: String, label: String) -> Annotation {
    Annotation {
        title,
        label,
        file: place.file.clone(),
        line: place.line,
        column: place.column,
        source: place.source.clone(),
    }
}

fn diagnostic(finding: &Finding, summary: &Summary) -> Diagnostic {
    let reasons = finding.causes.iter().filter(|cause| cause.place != finding.place).map(|cause| {
        let (title, label) = wording::cause(cause, finding.ty);
        annotation(&cause.place, title, label)
    });
    let reaches =
        finding.reaches.iter().map(|sink| annotation(sink, "it is used here".into(), String::new()));
    Diagnostic {
        severity: if finding.is_note() { Severity::Note } else { Severity::Error },
        subject: annotation(&finding.place, wording::title(finding), wording::label(finding)),
        reasons: reasons.chain(reaches).collect(),
        remarks: Vec::new(),
        help: wording::help(finding, summary.engine).map(String::from),
    }
}

fn information(trick: &Trick) -> Diagnostic {
    let subject = annotation(&trick.place, format!("a trick: {}", trick.evidence), String::new());
    Diagnostic { severity: Severity::Info, subject, reasons: Vec::new(), remarks: Vec::new(), help: None }
}

fn with_message(finding: &Finding, summary: &Summary) -> Value {
    let mut entry = json!(finding);
    entry["message"] = format!("{}: {}", wording::title(finding), wording::label(finding)).into();
    entry["help"] = wording::help(finding, summary.engine).into();
    entry
}

pub fn report(summary: &Summary, entries: Vec<Entry>) -> Report {
    let (mut findings, mut notes, mut suppressed) = (Vec::new(), Vec::new(), Vec::new());
    let (mut tricks, mut samples) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry {
            Entry::Finding(finding) if finding.suppressed.is_some() => suppressed.push(*finding),
            Entry::Finding(finding) if finding.is_note() => notes.push(*finding),
            Entry::Finding(finding) => findings.push(*finding),
            Entry::Trick(trick) => tricks.push(*trick),
            Entry::Sample(sample) => samples.push(sample),
        }
    }
    let mut document = json!({"format": JSON_FORMAT, "analysis": NAME, "summary": summary});
    for (name, list) in [("findings", &findings), ("notes", &notes), ("suppressed", &suppressed)] {
        document[name] = list.iter().map(|finding| with_message(finding, summary)).collect();
        document["summary"][name] = list.len().into();
    }
    document["tricks"] = json!(tricks);
    document["summary"]["tricks"] = tricks.len().into();
    if let Some(survey) = &summary.function {
        document["worst"] = json!(survey.worst);
        document["samples"] = json!(samples);
    }

    let mut warnings = summary.notices.clone();
    let is_unexplained = |finding: &Finding| finding.causes.iter().all(|cause| cause.place == finding.place);
    if summary.datasets.is_empty() && !findings.is_empty() && findings.iter().all(is_unexplained) {
        warnings.push(format!("to see the causes, build with {TRACE_VARIABLE}=1 and run again"));
    }
    if notes.iter().any(|note| note.verdict == Verdict::Unreliable) {
        let way_out = if summary.engine == Engine::Fast { "`--engine mpfr`" } else { "a larger `--bits`" };
        warnings.push(format!(
            "a shadow has lost its own accuracy, so error may have gone unseen; try {way_out}"
        ));
    }
    let mut counts = vec![match findings.len() {
        0 if summary.failures.is_empty() => "no findings".into(),
        0 => "no findings in what ran".into(),
        number => count(number as u64, "finding"),
    }];
    counts.extend(
        [(notes.len(), "note"), (tricks.len(), "trick")]
            .iter()
            .filter(|pair| pair.0 > 0)
            .map(|&(number, noun)| count(number as u64, noun)),
    );
    counts.extend((!suppressed.is_empty()).then(|| format!("{} suppressed", suppressed.len())));
    let gate = summary.function.as_ref().and_then(|survey| survey.gate());
    counts.extend(gate.as_ref().map(|(_, sentence)| sentence.clone()));
    let diagnostics = findings.iter().chain(&notes).map(|finding| diagnostic(finding, summary));
    Report {
        document,
        headline: None,
        diagnostics: diagnostics.chain(tricks.iter().map(information)).collect(),
        tables: summary.function.iter().flat_map(|survey| survey.tables()).collect(),
        warnings,
        failures: summary.failures.clone(),
        conclusion: format!("{NAME}: {}", counts.join(", ")),
        exit_code: if summary.failures.is_empty() {
            gate.map_or(!findings.is_empty(), |(passed, _)| !passed).into()
        } else {
            3
        },
    }
}
