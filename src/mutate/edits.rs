//! Reads the user's own mutants.

use super::mutant::{Candidate, Edit, Mutant, Operator};
use super::outline::Outline;
use crate::failure::{Failure, OrCannot, Result};
use crate::paths::normalise;
use serde::Deserialize;
use std::io::Read;
use std::{fs, path::Path};

const HELP: &str =
    "each edit needs `file` and `replacement`, with `start` and `end` or with `line` and `original`";

/// Other fields are ignored, so that a report's `mutants` can be given back.
#[derive(Deserialize)]
pub struct Written {
    pub file: Option<String>,
    pub start: Option<usize>,
    pub end: Option<usize>,
    pub line: Option<usize>,
    pub original: Option<String>,
    pub replacement: String,
    #[serde(skip)]
    pub operator: Option<Operator>,
}

/// JSON: a list, an object with `mutants`, or an object on each line. Or CSV with a header.
pub fn read(path: &Path) -> Result<Vec<Written>> {
    let mut text = String::new();
    let file = fs::File::open(path).or_cannot("read", path)?;
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(file)
        .read_to_string(&mut text)
        .or_cannot("read", path)?;
    let bad =
        |error: &dyn std::fmt::Display| Failure::usage(format!("{}: {error}", path.display())).help(HELP);
    let mut edits = Vec::new();
    if text.trim_start().starts_with(['[', '{']) {
        for value in serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>() {
            let value = value.map_err(|error| bad(&error))?;
            let list = value
                .get("mutants")
                .unwrap_or(&value)
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![value.clone()]);
            for item in list {
                let number = edits.len() + 1;
                edits.push(
                    serde_json::from_value(item).map_err(|error| bad(&format!("edit {number}: {error}")))?,
                );
            }
        }
    } else {
        let header = text.lines().next().unwrap_or_default();
        let delimiter =
            [b',', b';', b'\t'].into_iter().find(|byte| header.as_bytes().contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .trim(csv::Trim::Headers)
            .from_reader(text.as_bytes());
        edits = reader.deserialize().collect::<csv::Result<_>>().map_err(|error| bad(&error))?;
    }
    if edits.is_empty() { Err(bad(&"there is no edit in it")) } else { Ok(edits) }
}

impl From<Mutant> for Written {
    fn from(Mutant { file, start, end, original, replacement, operator, .. }: Mutant) -> Self {
        Self {
            file: Some(file),
            start: Some(start),
            end: Some(end),
            line: None,
            original: Some(original),
            replacement,
            operator: Some(operator),
        }
    }
}

impl Written {
    /// Relative to the subject's folder.
    pub fn name(&self, root: &Path) -> Option<String> {
        let path = normalise(Path::new(self.file.as_ref()?));
        Some(path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into())
    }

    /// `number` counts the edits from 1.
    pub fn resolve(&self, number: usize, sources: &[Outline], root: &Path) -> Result<Candidate> {
        let bad = |problem: String| Failure::usage(format!("edit {number}: {problem}")).help(HELP);
        let file = match self.name(root) {
            Some(name) => sources
                .iter()
                .position(|outline| outline.name == name)
                .ok_or(format!("the build compiles no file {name}")),
            None => (sources.len() == 1)
                .then_some(0)
                .ok_or("it has no `file`, and the program has several".into()),
        };
        let file = file.map_err(bad)?;
        let (outline, mut replacement) = (&sources[file], self.replacement.clone());
        let range = match (self.start.zip(self.end), self.line.zip(self.original.as_ref())) {
            (Some((start, end)), _) if start <= end && end <= outline.text.len() => start..end,
            (Some((start, end)), _) => {
                return Err(bad(format!("{} has no bytes {start}..{end}", outline.name)));
            }
            (_, Some((line, original))) => {
                let bytes =
                    outline.line(line).ok_or_else(|| bad(format!("{} has no line {line}", outline.name)))?;
                let found: Vec<_> =
                    memchr::memmem::find_iter(&outline.text[bytes.clone()], original).collect();
                let [at] = found[..] else {
                    return Err(bad(format!(
                        "`{original}` is {} times on {}:{line}, and must be once",
                        found.len(),
                        outline.name
                    )));
                };
                // Else the next statement would become the body of an `if`.
                if replacement.is_empty() && original.ends_with(';') {
                    replacement.push(';');
                }
                bytes.start + at..bytes.start + at + original.len()
            }
            _ => return Err(bad("it has no place".into())),
        };
        if self.original.as_ref().is_some_and(|original| *original != outline.words(&range)) {
            return Err(Failure::usage(format!(
                "edit {number}: {} has changed, and no longer has its `original` there",
                outline.name
            ))
            .help("make the edit again from the present source"));
        }
        let is_plain = !replacement.contains(|c: char| c.is_alphabetic() || ";{}#\"'".contains(c));
        let is_tame = replacement.trim() == ";"
            || is_plain
                && outline.token(&range).is_some()
                && replacement.matches('(').count() == replacement.matches(')').count();
        Ok(Candidate {
            edit: Edit { file, range, replacement },
            operator: self.operator.unwrap_or(Operator::Edit),
            is_tame,
        })
    }
}
