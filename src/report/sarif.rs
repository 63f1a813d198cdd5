//! Findings as SARIF 2.1.0, with one run for each analysis. This file is pure.

use super::baseline::fingerprints;
use super::{Annotation, Baseline, Diagnostic, Fix, Replacement, Report, Severity, printable, wide_column};
use serde_json::{Value, json};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn render(reports: &[(&str, Report)], baseline: &Baseline) -> Value {
    let runs: Vec<_> = reports.iter().map(|(analysis, report)| run(analysis, report, baseline)).collect();
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": runs})
}

/// Braces would be read as placeholders, and `[a](b)` as a link.
fn message(text: &str) -> Value {
    let text = printable(text).replace('{', "{{").replace('}', "}}");
    let has_link = text.contains("](");
    let text =
        if has_link { text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]") } else { text };
    json!({"text": text})
}

fn uri(file: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    file.bytes().map(encode).collect()
}

fn artifact(file: &str) -> Value {
    match file.starts_with('/') {
        true => json!({"uri": format!("file://{}", uri(file))}),
        false => json!({"uri": uri(file), "uriBaseId": "%SRCROOT%"}),
    }
}

fn fix(Fix { description, replacements, .. }: &Fix) -> Value {
    // A region ends before its last column, so this one has whole lines with their ends.
    let replacement = |Replacement { line, removed, text, .. }: &Replacement| {
        let region = json!({"startLine": line, "startColumn": 1, "endLine": line + removed, "endColumn": 1});
        json!({"deletedRegion": region, "insertedContent": {"text": text}})
    };
    let change = |all: &[Replacement]| json!({"artifactLocation": artifact(&all[0].file), "replacements": Vec::from_iter(all.iter().map(replacement))});
    let changes: Vec<_> = replacements.chunk_by(|one, other| one.file == other.file).map(change).collect();
    json!({"description": message(description), "artifactChanges": changes})
}

fn location(place: &Annotation) -> Option<Value> {
    let mut physical =
        (!place.file.is_empty()).then(|| json!({"artifactLocation": artifact(&place.file)}))?;
    if place.line > 0 {
        physical["region"] = json!({"startLine": place.line});
        if place.column > 0 {
            let line = place.source.as_deref().unwrap_or_default();
            physical["region"]["startColumn"] = wide_column(line, place.column).into();
        }
        if let Some(line) = &place.source {
            physical["contextRegion"] = json!({"startLine": place.line, "snippet": {"text": line}});
        }
    }
    Some(json!({"physicalLocation": physical}))
}

fn explained(place: &Annotation) -> Option<Value> {
    let mut location = location(place)?;
    location["message"] = message(&place.sentence());
    Some(location)
}

fn result(diagnostic: &Diagnostic, rule: String, fingerprint: String, baseline: &Baseline) -> Value {
    let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
    let lines = [diagnostic.subject.sentence()].into_iter().chain(diagnostic.remarks.clone()).chain(help);
    let mut result = json!({
        "ruleId": rule,
        "level": diagnostic.severity,
        "message": message(&lines.collect::<Vec<_>>().join("\n")),
        "locations": Vec::from_iter(location(&diagnostic.subject)),
        "partialFingerprints": {"errflow/v1": fingerprint},
    });
    if baseline.is_given() && diagnostic.is_finding() {
        result["baselineState"] = if diagnostic.is_known { "unchanged" } else { "new" }.into();
    }
    if let Some(confirmed) = &diagnostic.fix {
        result["fixes"] = json!([fix(confirmed)]);
    }
    let related = diagnostic.reasons.iter().filter_map(explained).zip(1..).map(|(mut location, id)| {
        location["id"] = id.into();
        location
    });
    let related: Vec<_> = related.collect();
    if !related.is_empty() {
        let steps =
            diagnostic.chain().into_iter().filter_map(explained).map(|step| json!({"location": step}));
        result["relatedLocations"] = related.into();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps.collect::<Vec<_>>()}]}]);
    }
    result
}

fn run(analysis: &str, report: &Report, baseline: &Baseline) -> Value {
    let shown = report.diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Info);
    let id = |rule: &str| format!("{analysis}/{rule}");
    let rules: std::collections::BTreeSet<_> = shown.clone().map(|diagnostic| &diagnostic.rule).collect();
    let describe = |rule: &String| json!({"id": id(rule), "shortDescription": message(&format!("errflow {analysis}: {rule}"))});
    let results = shown.clone().zip(fingerprints(analysis, shown));
    let results =
        results.map(|(diagnostic, print)| result(diagnostic, id(&diagnostic.rule), print, baseline));
    let notifications = [("error", &report.failures), ("warning", &report.warnings)].into_iter().flat_map(
        |(level, texts)| texts.iter().map(move |text| json!({"level": level, "message": message(text)})),
    );
    json!({
        "tool": {"driver": {
            "name": "errflow",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": rules.into_iter().map(describe).collect::<Vec<_>>(),
        }},
        // Code scanning services tell the runs of one tool apart by this.
        "automationDetails": {"id": format!("errflow/{analysis}/"), "description": message(&report.conclusion)},
        "invocations": [{
            "executionSuccessful": report.exit_code < 2,
            "exitCode": report.exit_code,
            "toolExecutionNotifications": notifications.collect::<Vec<_>>(),
        }],
        "columnKind": "utf16CodeUnits",
        "results": results.collect::<Vec<_>>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_in_a_message_is_neither_a_placeholder_nor_a_link() {
        assert_eq!(message("a[i] = {0}")["text"], "a[i] = {{0}}");
        assert_eq!(message("f[i](x)")["text"], r"f\[i\](x)");
    }

    #[test]
    fn a_file_becomes_an_encoded_uri() {
        let uri = |file: &str| {
            let found = location(&Annotation { file: file.into(), ..Annotation::default() })?;
            Some(found["physicalLocation"]["artifactLocation"]["uri"].clone())
        };
        assert_eq!(
            ["a b.c", "/é.c", ""].map(uri),
            [Some(json!("a%20b.c")), Some(json!("file:///%C3%A9.c")), None]
        );
    }
}
