//! Reads the user's own mutants.

use crate::failure::{Failure, OrCannot, Result};
use crate::mutate::generation::candidate::Candidate;
use crate::mutate::generation::operators::Operator;
use crate::mutate::mutant::Mutant;
use crate::mutate::source::outline::{Edit, FileId, Outline};
use crate::paths::normalise;
use crate::report::csv::unguard;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;
use std::io::Read;
use std::{fs, path::Path};

const HELP: &str =
    "each edit needs `file` and `replacement`, with `start` and `end` or with `line` and `original`";

/// One edit as the user wrote it. Other fields are ignored, so that a report's `mutants` can be given back.
#[derive(Deserialize)]
pub struct Written {
    pub file: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    pub start: Option<usize>,
    #[serde(default, deserialize_with = "whole_number")]
    pub end: Option<usize>,
    #[serde(default, deserialize_with = "whole_number")]
    pub line: Option<usize>,
    pub original: Option<String>,
    pub replacement: String,
    #[serde(skip)]
    pub operator: Option<Operator>,
}

/// Spreadsheets and scripts also write `4` as `4.0` or `"4"`.
fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Option<usize>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| *number >= 0.0 && number.fract() == 0.0) {
        None if !value.is_null() => Err(D::Error::custom(format!("{value} is not a whole number"))),
        number => Ok(number.map(|number| number as usize)),
    }
}

/// Reads CSV with a header, or JSON: a list, an object with `mutants`, or an object on each line.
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
    let items = match text.trim_start().starts_with(['[', '{']) {
        true => json_items(&text).map_err(|error| bad(&error))?,
        false => csv_items(&text).map_err(|error| bad(&error))?,
    };
    if items.is_empty() {
        return Err(bad(&"there is no edit in it"));
    }
    let edit = |(item, number)| {
        serde_json::from_value(item).map_err(|error| bad(&format!("edit {number}: {error}")))
    };
    items.into_iter().zip(1..).map(edit).collect()
}

fn json_items(text: &str) -> serde_json::Result<Vec<Value>> {
    let mut items = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
        let mut value = value?;
        match value.get_mut("mutants").map(Value::take).unwrap_or(value) {
            Value::Array(list) => items.extend(list),
            one => items.push(one),
        }
    }
    Ok(items)
}

/// Makes an object of each row below the header. Titles above the header and empty rows are left out.
fn csv_items(text: &str) -> std::result::Result<Vec<Value>, String> {
    let items = [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let mut builder = csv::ReaderBuilder::new();
        let reader =
            builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut rows = reader.into_records().flatten().filter(|row| !row.as_slice().trim().is_empty());
        let names =
            |row: csv::StringRecord| row.iter().map(|cell| cell.trim().to_lowercase()).collect::<Vec<_>>();
        let header = rows.by_ref().map(names).find(|names| names.iter().any(|name| name == "replacement"))?;
        let object = |row: csv::StringRecord| {
            let is_given = |(name, cell): &(String, &str)| name == "replacement" || !cell.trim().is_empty();
            match row.iter().skip(header.len()).all(str::is_empty) {
                true => Ok(header.iter().cloned().zip(row.iter().map(unguard)).filter(is_given).collect()),
                false => Err(format!(
                    "line {} has more cells than the header; put quotes around code with `{}` in it",
                    row.position().map_or(0, csv::Position::line),
                    char::from(delimiter)
                )),
            }
        };
        Some(rows.map(object).collect())
    });
    items.unwrap_or(Err("it is neither JSON, nor CSV with a column `replacement`".into()))
}

impl From<Mutant> for Written {
    fn from(Mutant { file, start, end, original, replacement, operator, .. }: Mutant) -> Self {
        let (file, original, operator) = (Some(file), Some(original), Some(operator));
        Self { file, start: Some(start), end: Some(end), line: None, original, replacement, operator }
    }
}

impl Written {
    /// Gives the name of its file, relative to the subject's folder.
    pub fn name(&self, root: &Path) -> Option<String> {
        let path = normalise(Path::new(self.file.as_ref()?.trim()));
        Some(path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into())
    }

    /// Finds the edit's place in the sources. Messages call it `number`, which counts from 1.
    pub fn resolve(&self, number: usize, sources: &[Outline], root: &Path) -> Result<Candidate> {
        let bad = |problem: String| Failure::usage(format!("edit {number}: {problem}")).help(HELP);
        let name = self.name(root);
        let position = sources.iter().position(|outline| Some(&outline.name) == name.as_ref());
        let file = FileId(match name {
            Some(name) => position.ok_or_else(|| bad(format!("the build compiles no file {name}")))?,
            None if sources.len() == 1 => 0,
            None => return Err(bad("it has no `file`, and the program has several".into())),
        });
        let name = &sources[file].name;
        let (outline, mut replacement) = (&sources[file], self.replacement.clone());
        let range = match (self.start.zip(self.end), self.line.zip(self.original.as_deref())) {
            (Some((start, end)), _) if start <= end && end <= outline.text.len() => start..end,
            (Some((start, end)), _) => return Err(bad(format!("{name} has no bytes {start}..{end}"))),
            (_, Some((line, original))) => {
                let bytes = outline.line(line).ok_or_else(|| bad(format!("{name} has no line {line}")))?;
                let find = |text: &str| {
                    memchr::memmem::find_iter(&outline.text[bytes.clone()], text).collect::<Vec<_>>()
                };
                // A table may pad its cells.
                let original = if find(original).is_empty() { original.trim() } else { original };
                let found = find(original);
                let [at] = found[..] else {
                    let times = found.len();
                    return Err(bad(format!(
                        "`{original}` is {times} times on {name}:{line}, and must be once"
                    )));
                };
                // Without it, the next statement would become the body of an `if`.
                if replacement.trim().is_empty() && original.ends_with(';') {
                    replacement.push(';');
                }
                bytes.start + at..bytes.start + at + original.len()
            }
            _ => return Err(bad("it has no place".into())),
        };
        if self.original.as_ref().is_some_and(|original| original.trim() != outline.words(&range).trim()) {
            let failure = bad(format!("{name} has changed, and no longer has its `original` there"));
            return Err(failure.help("make the edit again from the present source"));
        }
        let is_plain = !replacement.contains(|c: char| c.is_alphabetic() || ";{}#\"'".contains(c));
        let is_tame = replacement.trim() == ";"
            || is_plain
                && outline.token(&range).is_some()
                && replacement.matches('(').count() == replacement.matches(')').count();
        let operator = self.operator.unwrap_or(Operator::Edit);
        Ok(Candidate { edit: Edit { file, range, replacement }, operator, is_tame })
    }
}
