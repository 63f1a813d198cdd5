//! The source files that diagnostics name, as they were when the analysis ran.

use super::{Diagnostic, source_lines};
use crate::toolchain::Language;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// Of a larger file only the quoted lines are shown.
const LARGEST: u64 = 16 << 20;

/// The lines of each source file, as they were when an analysis ran.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot(BTreeMap<String, Vec<String>>);

/// The lines that diagnostics quote, by file and number.
pub(super) type Quotes<'a> = BTreeMap<&'a str, BTreeMap<u32, &'a str>>;

pub(super) fn quotes<'a>(diagnostics: impl Iterator<Item = &'a Diagnostic>) -> Quotes<'a> {
    let mut quotes = Quotes::new();
    for place in diagnostics.flat_map(Diagnostic::places).filter(|place| !place.file.is_empty()) {
        let lines = quotes.entry(&place.file).or_default();
        lines.extend(place.source.as_deref().filter(|_| place.line > 0).map(|text| (place.line, text)));
    }
    quotes
}

/// A quote may be cut short, and may stand otherwise for bytes that are not UTF-8.
fn agree(lines: &[String], quoted: &BTreeMap<u32, &str>) -> bool {
    let essence = |text: &str| text.replace(|c: char| !c.is_ascii_graphic() || c == '?', "");
    let fits = |(&number, text): (&u32, &&str)| {
        lines.get(number as usize - 1).is_some_and(|line| essence(line).starts_with(&essence(text)))
    };
    !quoted.is_empty() && quoted.iter().all(fits)
}

impl Snapshot {
    /// Keeps the files that have the quoted lines, and looks for the others under `root`.
    pub fn complete<'a>(mut self, diagnostics: impl Iterator<Item = &'a Diagnostic>, root: &Path) -> Self {
        let find = |(name, quoted): (&str, BTreeMap<u32, &str>)| {
            let is_right = |lines: &Vec<String>| agree(lines, &quoted);
            let read = || {
                let path = root.join(name);
                // Of a header from elsewhere, the quoted lines are all that a result may hold.
                let is_subjects = path.canonicalize().ok()?.starts_with(root.canonicalize().ok()?)
                    || matches!(
                        Language::of_file(&path),
                        Language::C | Language::Cxx | Language::Fortran | Language::Rust
                    );
                (is_subjects && path.metadata().ok()?.len() <= LARGEST)
                    .then(|| source_lines(&path))
                    .filter(is_right)
            };
            Some((name.to_owned(), self.0.remove(name).filter(is_right).or_else(read)?))
        };
        Self(quotes(diagnostics).into_iter().filter_map(find).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn lines(&self, file: &str) -> Option<&[String]> {
        self.0.get(file).map(Vec::as_slice)
    }
}
