//! What a comparison found. This file is pure.

use super::Comparator;
use crate::report::{Real, count, name_of, printable};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::fmt;

/// How alike two outputs are, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "DiffVerdict")]
pub enum Verdict {
    Identical,
    Equivalent,
    Different,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&name_of(self))
    }
}

/// The result of comparing two files or two folders.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DiffComparison")]
pub struct Comparison {
    pub verdict: Verdict,
    pub comparator: Comparator,
    pub metrics: Map<String, Value>,
    /// The first that counts, so only a verdict of `Different` has one.
    pub first_difference: Option<Difference>,
    /// The number, pixel or sample that is furthest off, even if it is tolerated.
    #[serde(default)]
    pub worst_difference: Option<Difference>,
    /// Of two folders, the entries that are not identical.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Entry>,
    pub(super) tolerated: bool,
    pub(super) description: String,
}

/// The comparison of one file within two folders.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DiffEntry")]
pub struct Entry {
    pub file: String,
    #[serde(flatten)]
    pub comparison: Comparison,
}

/// One place at which two outputs differ, and what each has there.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DiffDifference")]
pub struct Difference {
    /// Within a folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// There is none where two files differ as wholes, as images of two sizes do.
    #[serde(flatten)]
    pub place: Option<Place>,
    pub reference: String,
    pub candidate: String,
}

/// A position within an output. Lines, columns, pages and channels count from 1, and the rest from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "DiffPlace")]
pub enum Place {
    Byte { offset: u64 },
    Character { line: u64, column: u64 },
    Pixel { page: u64, x: usize, y: usize },
    Sample { frame: u64, channel: u64 },
}

impl Difference {
    pub(super) fn new(place: Option<Place>, [reference, candidate]: [String; 2]) -> Self {
        Self { file: None, place, reference, candidate }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.place {
            None => write!(f, "the reference is ")?,
            Some(Place::Byte { offset }) => write!(f, "at offset {offset}, ")?,
            Some(Place::Character { line, column }) => write!(f, "at line {line}, column {column}, ")?,
            Some(Place::Pixel { page: 1, x, y }) => write!(f, "at x {x}, y {y}, ")?,
            Some(Place::Pixel { page, x, y }) => write!(f, "at x {x}, y {y} of page {page}, ")?,
            Some(Place::Sample { frame, channel }) => write!(f, "at frame {frame} of channel {channel}, ")?,
        }
        let link = if self.place.is_some() { "became" } else { "and the candidate" };
        write!(f, "{} {link} {}", self.reference, self.candidate)
    }
}

impl Comparison {
    pub(super) fn new(verdict: Verdict, comparator: Comparator, description: impl Into<String>) -> Self {
        Self {
            verdict,
            comparator,
            metrics: Map::new(),
            first_difference: None,
            worst_difference: None,
            files: Vec::new(),
            tolerated: false,
            description: description.into(),
        }
    }

    pub(super) fn tolerated(comparator: Comparator, description: impl Into<String>) -> Self {
        Self { tolerated: true, ..Self::new(Verdict::Equivalent, comparator, description) }
    }

    /// `extent` says how much differs.
    pub(super) fn different(comparator: Comparator, extent: &str, first: Difference) -> Self {
        let comparison = Self::new(Verdict::Different, comparator, format!("{extent}; {first}"));
        Self { first_difference: Some(first), ..comparison }
    }

    /// The verdict on two things that are too unlike to be compared in detail.
    pub(super) fn unlike(comparator: Comparator, what_they_are: [String; 2]) -> Self {
        let difference = Difference::new(None, what_they_are);
        let comparison = Self::new(Verdict::Different, comparator, difference.to_string());
        Self { first_difference: Some(difference), ..comparison }
    }

    /// The sentence names it unless that names the same place already.
    pub(super) fn with_worst(self, worst: Option<Difference>) -> Self {
        let first = self.first_difference.as_ref().and_then(|first| first.place);
        let comparison = match &worst {
            Some(worst) if worst.place != first => self.remark(&format!("worst {worst}")),
            _ => self,
        };
        Self { worst_difference: worst, ..comparison }
    }

    pub(super) fn metric(mut self, name: &str, value: impl Serialize) -> Self {
        self.metrics.insert(name.into(), serde_json::json!(value));
        self
    }

    pub(super) fn remark(self, remark: &str) -> Self {
        Self { description: format!("{}; {remark}", self.description), ..self }
    }

    /// One line: what differs and how much, or why it is equivalent.
    pub fn sentence(&self) -> String {
        printable(&self.description).replace('\n', " ")
    }

    /// Equivalent only thanks to a tolerance, an ignored pattern or the user's command, and not
    /// merely another encoding of the same content.
    pub fn is_tolerated(&self) -> bool {
        self.tolerated
    }
}

/// "3 of 200 pixels differ (1.5%)".
pub fn share_that_differs(part: u64, whole: u64, noun: &str) -> String {
    let verb = if part == 1 { "differs" } else { "differ" };
    format!("{part} of {} {verb} ({}%)", count(whole, noun), rounded(100.0 * part as f64 / whole as f64))
}

/// A measure, to as many digits as a sentence needs.
pub fn rounded(measure: f64) -> String {
    Real(measure).to_digits(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_says_how_much_differs_and_where() {
        let first = Difference::new(Some(Place::Pixel { page: 1, x: 3, y: 4 }), ["0".into(), "9".into()]);
        let comparison =
            Comparison::different(Comparator::Image, &share_that_differs(3, 200, "pixel"), first);
        assert_eq!(comparison.sentence(), "3 of 200 pixels differ (1.5%); at x 3, y 4, 0 became 9");
    }

    #[test]
    fn a_stored_difference_keeps_its_kind_of_place() {
        let difference = Difference::new(Some(Place::Sample { frame: 7, channel: 2 }), Default::default());
        let stored: Difference = serde_json::from_value(serde_json::json!(difference)).unwrap();
        assert!(matches!(stored.place, Some(Place::Sample { frame: 7, channel: 2 })));
    }
}
