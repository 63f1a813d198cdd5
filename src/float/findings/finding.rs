//! Findings and tricks, as the store keeps them and JSON shows them. Fields may be added, with
//! a default, but never renamed. `description = ""` keeps a doc comment out of the published schema.

use crate::float::abi::Precision;
use crate::float::site::Site;
use crate::report::Real;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A place is an operation in the user's source, as a report shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatPlace", description = "")]
pub struct Place {
    /// Relative to the subject's folder.
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    pub operation: String,
    /// The text of the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// The kind of a finding says what the error reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatKind", description = "")]
pub enum Kind {
    Output,
    Nan,
    Branch,
    Conversion,
    /// Only for notes: a place from which the shadow may be misled.
    Shadow,
}

/// Why a site is listed. The first two make a finding, the others a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatVerdict")]
pub enum Verdict {
    Wrong,
    Escaped,
    Unsure,
    Unreliable,
    NotFromRounding,
    NoiseAroundZero,
    Convergence,
    Tie,
    SelfCheck,
    NoEffect,
    Hidden,
}

/// A role says what a cause did to the error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatRole", description = "")]
pub enum Role {
    Born,
    Amplified,
    Accumulated,
    /// Disturbing this operation moves the result. Its operands are not known.
    Disturbed,
    /// Its result was too small for its type. Its operands are not known.
    Underflowed,
}

/// This is the C type of the value that a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatType", description = "")]
pub enum Type {
    #[serde(rename = "float")]
    Float,
    #[serde(rename = "double")]
    Double,
    #[serde(rename = "long double")]
    LongDouble,
}

impl From<Precision> for Type {
    fn from(precision: Precision) -> Self {
        [Self::Float, Self::Double, Self::LongDouble][precision as usize]
    }
}

impl Type {
    /// Gives the correct digits of a value with this relative error.
    pub fn correct_digits(self, relative_error: f64) -> u32 {
        (-relative_error.log10() as u32).min([7, 16, 19][self as usize])
    }
}

/// This names an experiment on the whole program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatExperiment", description = "")]
pub enum Experiment {
    /// Flipped decisions were taken the precise way.
    Steered,
    /// Inexact results were moved by their last place.
    Disturbed,
    /// The program was built with its own fast-math flags.
    FastMath,
}

/// What an experiment did to the program's result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatEffect")]
pub struct Effect {
    pub experiment: Experiment,
    /// The largest relative change; infinite if more than numbers changed, and 0 if nothing did.
    pub change: Real,
    pub description: String,
}

/// A cause is an operation that made the error of a finding, or made it grow.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatCause", description = "")]
pub struct Cause {
    #[serde(flatten)]
    pub place: Place,
    pub role: Role,
    /// Bits of accuracy lost here.
    pub bits: u32,
    /// Of the execution that lost the most.
    pub operands: [Real; 2],
}

/// A pair is a value as the program computed it, and as it should be.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatPair", description = "")]
pub struct Pair {
    pub native: Real,
    pub precise: Real,
}

/// All events at one site, with the values of the worst.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatFinding")]
pub struct Finding {
    pub kind: Kind,
    #[serde(flatten)]
    pub place: Place,
    pub verdict: Verdict,
    pub count: u64,
    pub max_relative_error: Real,
    #[serde(rename = "type")]
    pub ty: Type,
    pub native: Real,
    pub precise: Real,
    /// How far `precise` may itself be off, if that is much.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Real>,
    /// A comparison's right side, a conversion's result, or the operand that led to a NaN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other: Option<Pair>,
    /// Precisely: left less right side of a comparison, or the error of what is converted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<Real>,
    /// Which argument or element of an output it was, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    /// As given to `errflow_output`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Where a NaN or infinity was used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reaches: Option<Place>,
    /// For a site in a header, the line of a source file that led to the worst event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called_from: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dataset: Option<String>,
    /// The MPI rank of the worst event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<u64>,
    /// The test in which the worst event happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
    /// Most to blame first.
    pub causes: Vec<Cause>,
    /// Why the user set it aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suppressed: Option<String>,
    /// `None` if no experiment ran.
    #[serde(default)]
    pub effect: Option<Effect>,
    /// Only the shadow speaks for it, and a flipped decision or its own rounding may have misled that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unconfirmed: bool,
    /// A decision has flipped in its run, so `precise` is what the program's own path gives, and may not be the true value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_flip: bool,
    /// Whether `index` counts arguments, each of which is a finding of its own, and not elements.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_argument: bool,
    /// A more accurate form of the expression at its cause, as advice. Nothing has confirmed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewrite: Option<String>,
}

/// A key identifies a finding or an output. It leaves out the function, so that the instances of a template are one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub place: Place,
    pub kind: Kind,
    pub called_from: Option<Place>,
    pub argument: Option<u64>,
    pub name: Option<String>,
}

/// Whether a line of a test has an assertion, in any of the frameworks' words.
pub fn asserts(line: &str) -> bool {
    let mut words = line.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| {
        ["assert", "ASSERT", "EXPECT", "REQUIRE", "CHECK"].iter().any(|start| word.starts_with(start))
    })
}

impl Place {
    pub fn new(site: &Site, file: String) -> Self {
        let Site { line, column, function, operation, .. } = site.clone();
        Self { file, line, column, function, operation, source: None }
    }

    /// Leaves only what tells it from other operations.
    pub fn bare(&self) -> Self {
        Self { function: String::new(), source: None, ..self.clone() }
    }
}

impl Cause {
    pub fn without_operands(place: Place, role: Role) -> Self {
        Self { place, role, bits: 0, operands: [Real(f64::NAN); 2] }
    }
}

impl Finding {
    /// Makes one event without values, causes or experiments.
    pub fn new(kind: Kind, place: Place, verdict: Verdict, ty: Type) -> Self {
        Self {
            kind,
            place,
            verdict,
            ty,
            count: 1,
            max_relative_error: Real(0.0),
            native: Real(0.0),
            precise: Real(0.0),
            doubt: None,
            other: None,
            gap: None,
            index: None,
            name: None,
            reaches: None,
            called_from: None,
            dataset: None,
            rank: None,
            test: None,
            causes: Vec::new(),
            suppressed: None,
            effect: None,
            unconfirmed: false,
            follows_flip: false,
            is_argument: false,
            rewrite: None,
        }
    }

    pub fn key(&self) -> Key {
        Key {
            place: self.place.bare(),
            kind: self.kind,
            called_from: self.called_from.as_ref().map(Place::bare),
            argument: self.index.filter(|_| self.is_argument),
            name: self.name.clone(),
        }
    }

    /// Whether it is a comparison or a conversion that precise values would take another way.
    pub fn is_flip(&self) -> bool {
        matches!(self.kind, Kind::Branch | Kind::Conversion) && self.other.is_some()
    }

    /// Whether it is a decision of a test's assertion. Its places must have their source.
    pub fn is_of_assertion(&self) -> bool {
        let line = self.called_from.as_ref().unwrap_or(&self.place).source.as_deref();
        self.test.is_some() && self.is_flip() && line.is_some_and(asserts)
    }

    pub fn is_note(&self) -> bool {
        self.verdict > Verdict::Escaped
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        let causes = self.causes.iter_mut().map(|cause| &mut cause.place);
        [&mut self.place].into_iter().chain(&mut self.reaches).chain(&mut self.called_from).chain(causes)
    }
}

/// A pattern says how a trick was recognised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "FloatPattern", description = "")]
pub enum Pattern {
    Rounding,
    Split,
    Bits,
    Marked,
    Statistical,
}

/// A trick is an operation that relies on its type's precision, so that its rounding is not an error.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatTrick", description = "")]
pub struct Trick {
    /// Of its last operation.
    #[serde(flatten)]
    pub place: Place,
    pub pattern: Pattern,
    pub evidence: String,
    /// Where a rounding trick adds its constant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub begins: Option<Place>,
}
