//! The parts of `float`'s JSON document that a repair needs. This file is pure.

use crate::fix::results::Place;
use crate::float::abi::Precision;
use crate::patch::{Draft, Position};
use crate::report::Real;
use serde::Deserialize;

/// What one run of the analysis found.
#[derive(Clone, Deserialize)]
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

/// What holds for the run as a whole.
#[derive(Clone, Deserialize)]
pub struct Summary {
    pub threshold: Option<f64>,
    pub failures: Vec<String>,
    pub notices: Vec<String>,
}

/// What an error reached.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Output,
    Nan,
    Branch,
    Conversion,
    #[serde(other)]
    Other,
}

/// Why a place is listed.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Unsure,
    Unreliable,
    NoiseAroundZero,
    #[serde(other)]
    Other,
}

/// A place in the original, even if it was found in a patched file.
#[derive(Clone, Deserialize)]
pub struct Spot {
    #[serde(flatten)]
    pub place: Place,
    /// Whether it lies in what a patch has written.
    #[serde(skip)]
    pub is_new: bool,
}

/// A finding, a note or what is suppressed.
#[derive(Clone, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    #[serde(flatten)]
    pub spot: Spot,
    pub verdict: Verdict,
    pub count: u64,
    pub max_relative_error: Real,
    #[serde(rename = "type")]
    pub ty: String,
    pub native: Real,
    pub precise: Real,
    /// How far `precise` may itself be off.
    pub doubt: Option<Real>,
    /// For a NaN, the operand that led to it.
    pub other: Option<Pair>,
    pub index: Option<u64>,
    #[serde(default)]
    pub is_argument: bool,
    #[serde(default)]
    pub follows_flip: bool,
    pub reaches: Option<Spot>,
    pub causes: Vec<Cause>,
    pub effect: Option<Effect>,
    pub message: String,
    pub help: Option<String>,
}

/// A value as it was computed, and as it should be.
#[derive(Clone, Deserialize)]
pub struct Pair {
    pub native: Real,
    pub precise: Real,
}

/// An operation that is to blame.
#[derive(Clone, Deserialize)]
pub struct Cause {
    #[serde(flatten)]
    pub spot: Spot,
    pub role: Role,
}

/// What a cause did to the error.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Accumulated,
    #[serde(other)]
    Other,
}

/// What an experiment did to the program's result.
#[derive(Clone, Deserialize)]
pub struct Effect {
    pub change: Real,
}

/// An operation that relies on its precision.
#[derive(Clone, Deserialize)]
pub struct Trick {
    #[serde(flatten)]
    pub spot: Spot,
    pub begins: Option<Spot>,
}

/// The values that left the program at one place.
#[derive(Clone, Deserialize)]
pub struct Output {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub digits: u32,
}

/// A function's result for one input.
#[derive(Clone, Deserialize)]
pub struct Sample {
    pub args: serde_json::Value,
    pub native: Real,
    pub relative_error: Option<f64>,
    pub result: Option<usize>,
}

impl Spot {
    pub fn is_on_line_of(&self, other: &Self) -> bool {
        (&self.place.file, self.place.line) == (&other.place.file, other.place.line)
    }

    fn trace_back(&mut self, edits: &Draft) {
        let Place { file, line, column, .. } = &mut self.place;
        let origin = edits.origin(file, Position { line: *line, column: *column });
        (*line, *column, self.is_new) = (origin.position.line, origin.position.column, origin.is_new);
    }
}

impl Finding {
    /// Whether both are about the same thing, in two runs.
    pub fn is_like(&self, other: &Self) -> bool {
        let argument = |finding: &Self| finding.index.filter(|_| finding.is_argument);
        let is_same_column =
            self.spot.place.column == other.spot.place.column || self.spot.is_new || other.spot.is_new;
        self.kind == other.kind
            && self.spot.is_on_line_of(&other.spot)
            && is_same_column
            && argument(self) == argument(other)
    }

    /// Whether it is an overflow or a NaN that a patch has only moved into its own text.
    pub fn has_moved_from(&self, old: &Self, edits: &Draft) -> bool {
        let is_replaced = edits.touches(&old.spot.place.file, old.spot.place.line);
        self.spot.is_new
            && is_replaced
            && self.kind == Kind::Nan
            && old.kind == Kind::Nan
            && self.native.0.is_nan() == old.native.0.is_nan()
    }

    pub fn is_flip(&self) -> bool {
        matches!(self.kind, Kind::Branch | Kind::Conversion)
    }

    /// The correct digits of a value of its type that has this relative error.
    pub fn digits(&self, error: f64) -> u32 {
        (-error.log10() as u32).min(if self.ty == "float" { 7 } else { 16 })
    }
}

impl Report {
    /// Moves each place to where it is in the original.
    pub fn traced_back(mut self, edits: &Draft, original: &Self) -> Self {
        for finding in [&mut self.findings, &mut self.notes, &mut self.suppressed].into_iter().flatten() {
            let causes = finding.causes.iter_mut().map(|cause| &mut cause.spot);
            causes
                .chain([&mut finding.spot])
                .chain(&mut finding.reaches)
                .for_each(|spot| spot.trace_back(edits));
        }
        for finding in &mut self.findings {
            if let Some(old) = original.findings.iter().find(|old| finding.has_moved_from(old, edits)) {
                finding.spot.place = old.spot.place.clone();
            }
        }
        for trick in &mut self.tricks {
            trick.begins.iter_mut().chain([&mut trick.spot]).for_each(|spot| spot.trace_back(edits));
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
        let precision = if finding.ty == "float" { Precision::Single } else { Precision::Double };
        self.summary.threshold.unwrap_or(precision.threshold())
    }

    pub fn trick_spots(&self) -> impl Iterator<Item = &Spot> {
        self.tricks.iter().flat_map(|trick| trick.begins.iter().chain([&trick.spot]))
    }

    /// The fewest correct digits of the output that a finding was about, or of any if that
    /// is not known and nothing else is wrong.
    pub fn digits_at(&self, finding: &Finding) -> Option<u32> {
        let place = &finding.reaches.as_ref().unwrap_or(&finding.spot).place;
        let own = self
            .outputs
            .iter()
            .filter(|output| output.file.as_ref() == Some(&place.file) && output.line == Some(place.line));
        let any = self.outputs.iter().filter(|_| self.findings.is_empty());
        own.map(|output| output.digits).min().or(any.map(|output| output.digits).min())
    }
}
