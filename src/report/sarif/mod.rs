//! Findings as SARIF 2.1.0, with one run for each analysis, in the form that GitHub's code scanning takes.

mod line_hashes;
mod repository;

use super::baseline::fingerprints;
use super::{Annotation, Baseline, Diagnostic, Fix, Layer, Replacement, Severity};
use super::{printable, source_lines, wide_column};
use repository::Repository;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub keeps so many results of a run and places of a result, and refuses a file with many more.
const MOST_RESULTS: usize = 5000;
const MOST_PLACES: usize = 100;
/// Longer texts are cut, and longer lines not quoted, so that the file stays under GitHub's 10 MB when packed.
const LONGEST_TEXT: usize = 1000;

pub fn render(layers: &[Layer], baseline: &Baseline) -> Value {
    let run = |layer: &Layer| {
        let repository = Repository::around(&layer.root);
        Run { layer, baseline, main_file: repository.main_file(), repository, hashes: HashMap::new() }
            .render()
    };
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": Vec::from_iter(layers.iter().map(run))})
}

/// Braces would be read as placeholders, and `[a](b)` as a link.
fn message(text: &str) -> Value {
    let text: String = printable(text).chars().take(LONGEST_TEXT).collect();
    let text = text.replace('{', "{{").replace('}', "}}");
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

/// The writer of one analysis's run.
struct Run<'a> {
    layer: &'a Layer,
    baseline: &'a Baseline,
    repository: Repository,
    main_file: String,
    /// The fingerprint of each line, for the files that have results.
    hashes: HashMap<String, Vec<String>>,
}

impl Run<'_> {
    fn artifact(&self, file: &str) -> Value {
        match self.repository.path_of(file) {
            Some(path) => json!({"uri": uri(&path), "uriBaseId": "%SRCROOT%"}),
            None => json!({"uri": format!("file://{}", uri(&self.layer.root.join(file).to_string_lossy()))}),
        }
    }

    fn fix(&self, Fix { description, replacements, .. }: &Fix) -> Value {
        // A region ends before its last column, so this one has whole lines with their ends.
        let replacement = |Replacement { line, removed, text, .. }: &Replacement| {
            let region =
                json!({"startLine": line, "startColumn": 1, "endLine": line + removed, "endColumn": 1});
            json!({"deletedRegion": region, "insertedContent": {"text": text}})
        };
        let change = |all: &[Replacement]| {
            let replacements = Vec::from_iter(all.iter().map(replacement));
            json!({"artifactLocation": self.artifact(&all[0].file), "replacements": replacements})
        };
        let changes: Vec<_> =
            replacements.chunk_by(|one, other| one.file == other.file).map(change).collect();
        json!({"description": message(description), "artifactChanges": changes})
    }

    fn location(&self, place: &Annotation) -> Value {
        let region = json!({"startLine": place.line.max(1)});
        let mut physical = json!({"artifactLocation": self.artifact(&place.file), "region": region});
        if place.line > 0 && place.column > 0 {
            let line = place.source.as_deref().unwrap_or_default();
            physical["region"]["startColumn"] = wide_column(line, place.column).into();
        }
        if let Some(line) = place.source.as_ref().filter(|line| place.line > 0 && line.len() <= LONGEST_TEXT)
        {
            physical["contextRegion"] = json!({"startLine": place.line, "snippet": {"text": line}});
        }
        json!({"physicalLocation": physical})
    }

    fn explained<'a>(&self, places: impl IntoIterator<Item = &'a Annotation>) -> Vec<Value> {
        let explain = |place: &Annotation| {
            let mut location = self.location(place);
            location["message"] = message(&place.sentence());
            location
        };
        places.into_iter().filter(|place| !place.file.is_empty()).take(MOST_PLACES).map(explain).collect()
    }

    fn line_hash(&mut self, Annotation { file, line, .. }: &Annotation) -> Option<&String> {
        let Layer { snapshot, root, .. } = self.layer;
        let compute = || match snapshot.lines(file) {
            Some(lines) => line_hashes::all(lines),
            None => line_hashes::all(&source_lines(&root.join(file))),
        };
        self.hashes.entry(file.clone()).or_insert_with(compute).get(*line.max(&1) as usize - 1)
    }

    fn result(&mut self, diagnostic: &Diagnostic, fingerprint: String) -> Value {
        let whole = Annotation { file: self.main_file.clone(), ..Annotation::default() };
        // A result must stand in the repository, so one in a library's header stands at its call or its cause.
        let mut places = [&diagnostic.subject].into_iter().chain(diagnostic.chain().into_iter().rev());
        let place = places.find(|place| self.repository.path_of(&place.file).is_some()).unwrap_or(&whole);
        let help = diagnostic.help.iter().map(|help| format!("help: {help}"));
        let lines = [diagnostic.subject.sentence()].into_iter().chain(diagnostic.remarks.clone()).chain(help);
        let mut result = json!({
            "ruleId": self.rule_id(&diagnostic.rule),
            "level": diagnostic.severity,
            "message": message(&lines.collect::<Vec<_>>().join("\n")),
            "locations": [self.location(place)],
            "partialFingerprints": {"errflow/v1": fingerprint},
        });
        if let Some(hash) = self.line_hash(place) {
            result["partialFingerprints"]["primaryLocationLineHash"] = hash.clone().into();
        }
        if self.baseline.is_given() && diagnostic.is_finding() {
            result["baselineState"] = if diagnostic.is_known { "unchanged" } else { "new" }.into();
        }
        if let Some(confirmed) = &diagnostic.fix {
            result["fixes"] = json!([self.fix(confirmed)]);
        }
        let mut related = self.explained(diagnostic.places().filter(|&other| !std::ptr::eq(other, place)));
        related.iter_mut().zip(1..).for_each(|(location, id)| location["id"] = id.into());
        if !related.is_empty() {
            let steps = self.explained(diagnostic.chain()).into_iter().map(|step| json!({"location": step}));
            result["relatedLocations"] = related.into();
            result["codeFlows"] = json!([{"threadFlows": [{"locations": steps.collect::<Vec<_>>()}]}]);
        }
        result
    }

    fn rule_id(&self, rule: &str) -> String {
        format!("{}/{rule}", self.layer.analysis)
    }

    /// `first` is the worst result of the rule.
    fn rule(&self, first: &Diagnostic) -> Value {
        let (analysis, rule) = (self.layer.analysis, &first.rule);
        json!({
            "id": self.rule_id(rule),
            "shortDescription": message(&format!("errflow {analysis}: {rule}")),
            "fullDescription": message(&format!("A result of the kind `{rule}` from `errflow {analysis}`.")),
            "help": message(&format!("`errflow report --analysis {analysis} --all` shows each result with its causes.")),
            "defaultConfiguration": {"level": first.severity},
        })
    }

    fn render(mut self) -> Value {
        let Layer { analysis, report, .. } = self.layer;
        let all = report.diagnostics.iter().filter(|diagnostic| diagnostic.severity != Severity::Info);
        let (shown, mut rules) = (all.clone().take(MOST_RESULTS), BTreeMap::new());
        shown.clone().for_each(|diagnostic| _ = rules.entry(&diagnostic.rule).or_insert(diagnostic));
        let results = shown.clone().zip(fingerprints(analysis, shown));
        let results: Vec<_> = results.map(|(diagnostic, print)| self.result(diagnostic, print)).collect();
        let excess = Some(all.count()).filter(|&count| count > MOST_RESULTS);
        let excess = excess.map(|count| format!("only the worst {MOST_RESULTS} of {count} results are here"));
        let notify =
            |level: &'static str| move |text: &String| json!({"level": level, "message": message(text)});
        let warnings = report.warnings.iter().chain(&excess).map(notify("warning"));
        let notifications: Vec<_> = report.failures.iter().map(notify("error")).chain(warnings).collect();
        json!({
            "tool": {"driver": {
                "name": "errflow",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_values().map(|first| self.rule(first)).collect::<Vec<_>>(),
            }},
            // Code scanning services tell the runs of one tool apart by this.
            "automationDetails": {"id": format!("errflow/{analysis}/"), "description": message(&report.conclusion)},
            "invocations": [{
                "executionSuccessful": report.exit_code < 2,
                "exitCode": report.exit_code,
                "toolExecutionNotifications": notifications,
            }],
            "columnKind": "utf16CodeUnits",
            "results": results,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Report;

    fn run(diagnostics: Vec<Diagnostic>) -> Value {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("main.c"), "int main() {}\n").unwrap();
        let layer = Layer {
            analysis: "float",
            root: root.path().into(),
            started: None,
            flags: None,
            report: Report { diagnostics, ..Report::default() },
            marks: Vec::new(),
            figures: Vec::new(),
            snapshot: Default::default(),
        };
        render(&[layer], &Baseline::default())["runs"][0].take()
    }

    fn error(files: &[&str]) -> Diagnostic {
        let mut places = files.iter().map(|&file| Annotation { file: file.into(), ..Annotation::default() });
        let subject = places.next().unwrap();
        Diagnostic { severity: Severity::Error, subject, reasons: places.collect(), ..Diagnostic::default() }
    }

    #[test]
    fn code_in_a_message_is_neither_a_placeholder_nor_a_link() {
        assert_eq!(message("a[i] = {0}")["text"], "a[i] = {{0}}");
        assert_eq!(message("f[i](x)")["text"], r"f\[i\](x)");
    }

    #[test]
    fn every_result_stands_at_a_line_of_the_repository() {
        let run = run(vec![error(&["a é.c"]), error(&["/usr/include/a.h", "b.c"]), error(&[""])]);
        let places = [0, 1, 2].map(|index| &run["results"][index]["locations"][0]["physicalLocation"]);
        assert_eq!(places.map(|place| &place["artifactLocation"]["uri"]), ["a%20%C3%A9.c", "b.c", "main.c"]);
        assert_eq!(places.map(|place| &place["region"]["startLine"]), [1, 1, 1]);
    }

    #[test]
    fn results_beyond_the_limit_are_counted_in_a_notification() {
        let run = run((0..=MOST_RESULTS).map(|_| error(&["main.c"])).collect());
        assert_eq!(run["results"].as_array().unwrap().len(), MOST_RESULTS);
        assert!(run["invocations"][0]["toolExecutionNotifications"].to_string().contains("5000 of 5001"));
    }
}
