//! One thing that a report says, with its places in the user's source. This file is pure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much a diagnostic matters.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    /// The result stands, but may mislead.
    Warning,
    /// Probably harmless.
    Note,
    /// Nothing is wrong.
    #[default]
    Info,
}

/// One thing that a report says, in the manner of a compiler's error.
#[derive(Default)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Its kind in a word, as JSON has it.
    pub rule: String,
    /// The name by which links refer to it. Without one, they use its fingerprint.
    pub id: Option<String>,
    /// What tells it from others of its rule on its line, and stays when the line moves. One that
    /// stands for several findings has a key for each.
    pub keys: Vec<String>,
    /// Whether a baseline has it.
    pub is_known: bool,
    pub subject: Annotation,
    /// Why it happened.
    pub reasons: Vec<Annotation>,
    /// What is said of it without a place.
    pub remarks: Vec<String>,
    pub help: Option<String>,
    pub fix: Option<Fix>,
    /// The function that holds its subject.
    pub function: Option<Function>,
    /// The fault at its subject's place, if it is about one. `--replay` with its id runs that again.
    pub edit: Option<Edit>,
}

/// A function of the user's. Its first line, where that is known, tells it from others of its name.
pub struct Function {
    pub name: String,
    pub line: Option<u32>,
}

/// A piece of the source, and what takes its place.
pub struct Edit {
    pub original: String,
    pub replacement: String,
}

/// A change to the source that has been confirmed to cure something.
pub struct Fix {
    pub description: String,
    /// A unified diff.
    pub diff: String,
    pub replacements: Vec<Replacement>,
}

/// Whole lines that take the place of others.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub file: String,
    /// The first line that goes, from 1. If none does, the text comes before this line.
    pub line: usize,
    /// How many lines go.
    pub removed: usize,
    pub text: String,
}

/// A remark about a place in the user's source.
#[derive(Default)]
pub struct Annotation {
    pub title: String,
    /// Empty if the place is not known. The line is 0 if only the file is.
    pub file: String,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The text of the line, if the file could be read.
    pub source: Option<String>,
    /// Stands under the marked token.
    pub label: String,
    /// Its position in the diagnostic's chain from cause to effect.
    pub step: u8,
}

impl Diagnostic {
    pub fn is_finding(&self) -> bool {
        matches!(self.severity, Severity::Error | Severity::Warning)
    }

    pub fn is_new_error(&self) -> bool {
        self.severity == Severity::Error && !self.is_known
    }

    pub fn places(&self) -> impl Iterator<Item = &Annotation> {
        [&self.subject].into_iter().chain(&self.reasons)
    }

    /// Its places in order, from the cause to where it shows.
    pub fn chain(&self) -> Vec<&Annotation> {
        let mut chain: Vec<_> = self.places().collect();
        chain.sort_by_key(|place| place.step);
        chain
    }
}

impl Annotation {
    /// Its title, and then its label.
    pub fn sentence(&self) -> String {
        let separator = if self.title.is_empty() || self.label.is_empty() { "" } else { ": " };
        format!("{}{separator}{}", self.title, self.label)
    }
}

/// A column in bytes as one in UTF-16 units, which editors and browsers count. Both are from 1.
pub fn wide_column(line: &str, column: u32) -> u32 {
    let before = line.get(..column.saturating_sub(1) as usize);
    before.map_or(column, |before| before.encode_utf16().count() as u32 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_goes_from_the_cause_to_the_subject() {
        let at = |line, step| Annotation { line, step, ..Annotation::default() };
        let diagnostic =
            Diagnostic { subject: at(30, 2), reasons: vec![at(20, 1), at(10, 0)], ..Diagnostic::default() };
        assert_eq!(diagnostic.chain().iter().map(|place| place.line).collect::<Vec<_>>(), [10, 20, 30]);
    }

    #[test]
    fn columns_count_utf16_units_unless_they_miss_a_character() {
        assert_eq!([1, 3, 7, 2, 99].map(|column| wide_column("é😀x", column)), [1, 2, 4, 2, 99]);
    }
}
