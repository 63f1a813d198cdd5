//! Reads the expectations that fixtures carry in comments, and compares a report with them.
//!
//! | At the end of a line | The report has, on that line |
//! |---|---|
//! | `// wrong: KIND` | a finding |
//! | `// note: KIND` | a note |
//! | `// suppressed: KIND` | a suppressed finding |
//! | `// trick: PATTERN` | a trick |
//! | `// wrong: output = 2.7; count: 5` | a finding with this precise value and this count |
//! | `// cause`, `// cause: ROLE OPERATION` | one of the first three causes of a finding |
//!
//! An unmarked line must be silent. Fortran and Python have their own comment signs.

use serde_json::Value;
use std::{collections::BTreeSet, fs, path::Path};

/// Each marker's word, and the list of the JSON report that it describes.
const LISTS: [(&str, &str); 4] =
    [("trick", "tricks"), ("wrong", "findings"), ("note", "notes"), ("suppressed", "suppressed")];
/// Markers give seven digits or more, and `2.7` also stands for `2.7f`.
const TOLERANCE: f64 = 1e-6;

struct Marker {
    file: String,
    line: usize,
    word: String,
    details: String,
}

impl Marker {
    fn parse(file: &str, line: usize, text: &str) -> Option<Self> {
        let (_, comment) = [" // ", " ! ", " # "].iter().find_map(|start| text.rsplit_once(start))?;
        let (word, details) = comment.split_once(": ").unwrap_or((comment, ""));
        (word == "cause" || LISTS.iter().any(|(known, _)| *known == word)).then(|| Self {
            file: file.into(),
            line,
            word: word.into(),
            details: details.into(),
        })
    }

    fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    fn kind(&self) -> &str {
        self.details.split([' ', ';']).next().unwrap()
    }

    fn number_after(&self, prefix: &str) -> Option<f64> {
        let (_, rest) = self.details.split_once(prefix)?;
        Some(rest.split(';').next()?.parse().expect("a number in the marker"))
    }

    fn check_numbers(&self, entry: &Value) -> Option<String> {
        [("precise", " = "), ("count", "count: ")].into_iter().find_map(|(field, prefix)| {
            let expected = self.number_after(prefix)?;
            let close = entry[field].as_f64().is_some_and(|got| (got / expected - 1.0).abs() <= TOLERANCE);
            (!close).then(|| format!("{}: {field} is {}, not {expected:e}", self.place(), entry[field]))
        })
    }

    fn is_cause(&self, cause: &Value) -> bool {
        let described = format!("{} {}", text(&cause["role"]), text(&cause["operation"]));
        place(cause) == self.place() && (self.details.is_empty() || self.details == described)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn place(entry: &Value) -> String {
    format!("{}:{}", text(&entry["file"]), entry["line"])
}

fn read(folder: &Path) -> Vec<Marker> {
    let mut markers = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if [".c", ".cpp", ".hpp", ".f", ".f90", ".rs", ".py"].iter().any(|suffix| name.ends_with(suffix)) {
            let source = fs::read_to_string(folder.join(&name)).unwrap();
            markers
                .extend(source.lines().zip(1..).filter_map(|(text, line)| Marker::parse(&name, line, text)));
        }
    }
    markers
}

/// Every way in which `report` differs from the markers in `folder`, one sentence each.
pub fn mismatches(folder: &Path, report: &Value) -> Vec<String> {
    let markers = read(folder);
    assert!(!markers.is_empty(), "no markers in {}", folder.display());
    let marked = |word: &'static str| markers.iter().filter(move |marker| marker.word == word);
    let mut problems = Vec::new();
    for (word, list) in LISTS {
        let reported = entries(&report[list]);
        let matches = |marker: &Marker, entry: &Value| {
            place(entry) == marker.place()
                && ["kind", "pattern"].iter().any(|field| entry[field] == marker.kind())
        };
        for marker in marked(word) {
            match reported.iter().find(|entry| matches(marker, entry)) {
                Some(entry) => problems.extend(marker.check_numbers(entry)),
                None => problems.push(format!("{}: no {} in {list}", marker.place(), marker.kind())),
            }
        }
        let unmarked = reported.iter().filter(|entry| !marked(word).any(|marker| matches(marker, entry)));
        problems.extend(unmarked.map(|entry| format!("{}: unexpected in {list}: {entry}", place(entry))));
    }
    let causes =
        || entries(&report["findings"]).iter().flat_map(|finding| entries(&finding["causes"]).iter().take(3));
    for marker in marked("cause").filter(|marker| !causes().any(|cause| marker.is_cause(cause))) {
        let named: BTreeSet<String> = causes().map(Value::to_string).collect();
        problems.push(format!("{}: not a cause `{}` among {named:?}", marker.place(), marker.details));
    }
    problems
}

mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_departure_from_the_markers_is_a_mismatch() {
        let folder = tempfile::tempdir().unwrap();
        let source = "a; // cause: born add\nb; // wrong: output = 2.7; count: 5\nc; // errflow: ignore\n";
        fs::write(folder.path().join("a.c"), source).unwrap();
        let cause = json!({"file": "a.c", "line": 1, "role": "born", "operation": "add"});
        let finding = json!({"file": "a.c", "line": 2, "kind": "output", "precise": 2.7, "count": 5, "causes": [cause]});
        let count = |report: Value| mismatches(folder.path(), &report).len();

        assert_eq!(count(json!({"findings": [finding]})), 0);
        assert_eq!(count(json!({"findings": [finding], "notes": [finding]})), 1);
        for (field, value, expected) in [
            ("precise", json!(2.71), 1),
            ("count", json!(4), 1),
            ("causes", json!([]), 1),
            ("kind", json!("branch"), 2),
            ("line", json!(3), 2),
        ] {
            let mut changed = finding.clone();
            changed[field] = value;
            assert_eq!(count(json!({"findings": [changed]})), expected, "{field}");
        }
    }
}
