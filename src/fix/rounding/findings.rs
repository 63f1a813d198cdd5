//! Reads `float`'s JSON document, and compares the findings in a patched build with the original's. This file is pure.

use crate::float::document::{self, Kind, Output, Place, Precision, Sample, Summary, Trick, Type};
use crate::patch::{Draft, Position};
use serde::Deserialize;
use std::ops::Deref;

/// What one run of the analysis found.
#[derive(Deserialize)]
pub struct Report {
    pub summary: Summary,
    pub findings: Vec<Finding>,
    pub notes: Vec<Finding>,
    pub suppressed: Vec<Finding>,
    pub tricks: Vec<Trick>,
    pub outputs: Vec<Output>,
    #[serde(default)]
    pub samples: Vec<Sample>,
}

/// A finding, a note or what is suppressed. Its places are in the original, even if it was found in a
/// patched file. A cause in what a patch has written has no such place, and so has line 0.
#[derive(Clone, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    found: document::Finding,
    pub message: String,
    pub help: Option<String>,
    /// Whether it lies in what a patch has written.
    #[serde(skip)]
    pub is_new: bool,
}

impl Deref for Finding {
    type Target = document::Finding;

    fn deref(&self) -> &Self::Target {
        &self.found
    }
}

pub fn share_a_line(one: &Place, other: &Place) -> bool {
    (&one.file, one.line) == (&other.file, other.line)
}

/// Moves a place to where it is in the original, and tells whether the edits have written it.
fn trace_back(place: &mut Place, edits: &Draft) -> bool {
    let origin = edits.origin(&place.file, Position { line: place.line, column: place.column });
    (place.line, place.column) = (origin.position.line, origin.position.column);
    origin.is_new
}

impl Finding {
    /// A line may have both an overflow, which a patch cures, and a NaN that precise arithmetic gives too.
    fn is_of_kind(&self, other: &Self) -> bool {
        self.kind == other.kind
            && (self.kind != Kind::Nan || self.native.0.is_nan() == other.native.0.is_nan())
    }

    /// Whether both are about the same thing, in two runs.
    pub fn is_like(&self, other: &Self) -> bool {
        let argument = |finding: &Self| finding.index.filter(|_| finding.is_argument);
        let is_same_column = self.place.column == other.place.column || self.is_new || other.is_new;
        self.is_of_kind(other)
            && share_a_line(&self.place, &other.place)
            && is_same_column
            && argument(self) == argument(other)
    }

    /// Whether it is an overflow or a NaN that a patch has only moved into its own text.
    fn has_moved_from(&self, old: &Self, edits: &Draft) -> bool {
        self.is_new
            && edits.touches(&old.place.file, old.place.line)
            && self.kind == Kind::Nan
            && self.is_of_kind(old)
    }

    pub fn is_decision(&self) -> bool {
        matches!(self.kind, Kind::Branch | Kind::Conversion)
    }

    fn trace_back(&mut self, edits: &Draft) {
        self.is_new = trace_back(&mut self.found.place, edits);
        self.found.reaches.iter_mut().for_each(|place| _ = trace_back(place, edits));
        for cause in &mut self.found.causes {
            if trace_back(&mut cause.place, edits) {
                cause.place.line = 0;
            }
        }
    }
}

impl Report {
    /// Moves each place to where it is in the original.
    pub fn traced_back(mut self, edits: &Draft, original: &Self) -> Self {
        let all = [&mut self.findings, &mut self.notes, &mut self.suppressed];
        all.into_iter().flatten().for_each(|finding| finding.trace_back(edits));
        for finding in &mut self.findings {
            let earlier = original.findings.iter().filter(|old| finding.has_moved_from(old, edits));
            if let Some(old) = earlier.min_by_key(|old| !share_a_line(&old.place, &finding.place)) {
                finding.found.place = old.place.clone();
            }
        }
        for trick in &mut self.tricks {
            trick.begins.iter_mut().chain([&mut trick.place]).for_each(|place| _ = trace_back(place, edits));
        }
        for Output { file, line, .. } in &mut self.outputs {
            if let Some((file, line)) = file.as_ref().zip(line.as_mut()) {
                *line = edits.origin(file, Position { line: *line, column: 1 }).position.line;
            }
        }
        self
    }

    /// The relative error from which a finding's value is wrong.
    pub fn threshold(&self, finding: &Finding) -> f64 {
        let precision = match finding.ty {
            Type::Float => Precision::Single,
            Type::Double => Precision::Double,
            Type::LongDouble => Precision::Extended,
        };
        self.summary.threshold.unwrap_or(precision.threshold())
    }

    pub fn trick_places(&self) -> impl Iterator<Item = &Place> {
        self.tricks.iter().flat_map(|trick| trick.begins.iter().chain([&trick.place]))
    }

    /// The fewest correct digits of the output that a finding was about, or of any if that
    /// is not known and nothing else is wrong.
    pub fn digits_at(&self, finding: &Finding) -> Option<u32> {
        let place = finding.reaches.as_ref().unwrap_or(&finding.place);
        let own = self
            .outputs
            .iter()
            .filter(|output| output.file.as_ref() == Some(&place.file) && output.line == Some(place.line));
        let any = self.outputs.iter().filter(|_| self.findings.is_empty());
        own.map(|output| output.digits).min().or(any.map(|output| output.digits).min())
    }
}
