//! What an analysis hands over to be shown, whatever the format.

use super::{Baseline, Brief, Diagnostic, csv, figure};
use serde::Serialize;

/// The results of one analysis, in each form that a format needs. Only what is asked for is made.
pub trait Presentation {
    fn analysis(&self) -> &'static str;

    fn report(&self, baseline: &Baseline) -> Report;

    /// Whether it only tells of a failure, and nothing was stored.
    fn has_stopped(&self) -> bool {
        false
    }

    /// A shorter form of its report, for an analysis that has one.
    fn brief(&self, _report: &Report) -> Option<Brief> {
        None
    }

    fn document(&self) -> serde_json::Value;

    /// The lists in the document that CSV can show, the usual one first.
    fn sheets(&self) -> &'static [csv::Sheet] {
        &[]
    }

    /// What the source shows besides the report's diagnostics, such as killed mutants.
    fn marks(&self) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// `outputs` is the stored folder of that name. A figure takes the place of a table whose title
    /// starts with its own.
    fn figures(&self, _outputs: &std::path::Path) -> Vec<figure::Figure> {
        Vec::new()
    }
}

/// What every format shows of one analysis.
#[derive(Default)]
pub struct Report {
    /// For a report so long that its conclusion should come first too.
    pub headline: Option<String>,
    /// These are in order, the worst first.
    pub diagnostics: Vec<Diagnostic>,
    pub tables: Vec<Table>,
    /// What limits the results.
    pub warnings: Vec<String>,
    /// Runs that went wrong.
    pub failures: Vec<String>,
    pub conclusion: String,
    pub exit_code: u8,
}

/// A titled table of text.
#[derive(Serialize)]
pub struct Table {
    pub title: String,
    /// The first cell of each row names it.
    pub rows: Vec<Vec<String>>,
}

impl Report {
    /// How many of its findings a baseline has.
    pub fn known(&self) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_known).count()
    }
}

/// Such as "1 finding" and "2 findings".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What JSON calls a variant of an enum.
pub fn name_of(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}
