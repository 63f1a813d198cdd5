//! A repair that has yet to be proven.

use super::results::{Method, Place, Repair};
use super::source::Source;
use crate::analysis::Examined;
use crate::failure::{Failure, Result};
use crate::patch::{Draft, Edit, Patch};
use serde::de::DeserializeOwned;

/// Runs the analysis on the subject with a patch.
pub type Examine<'a> = &'a dyn Fn(Patch) -> Result<Examined>;

/// Runs a library, which has no main program, on its samples.
#[derive(Clone, Copy)]
pub struct Sampler<'a> {
    pub quickly: Examine<'a>,
    pub precisely: Examine<'a>,
}

/// Reads the fields of an analysis's document that a repair needs.
pub fn read<T: DeserializeOwned>(examined: &Examined) -> Result<T> {
    serde_json::from_value(examined.results.document())
        .map_err(|error| Failure::evidence(format!("cannot read the results of the analysis: {error}")))
}

/// Some edits, and what they are meant to do.
#[derive(Clone)]
pub struct Proposal {
    pub method: Method,
    /// It starts with a verb, as in "initialise `sum`".
    pub description: String,
    pub place: Place,
    pub edits: Draft,
    pub evidence: Vec<String>,
    /// The fewest correct digits of a new formula by itself.
    pub digits: Option<u32>,
    /// How many times as long a new formula takes by itself.
    pub time_ratio: Option<f64>,
}

impl Proposal {
    /// Gives `None` if there are no edits, or if they overlap.
    pub fn new(
        method: Method,
        description: String,
        source: &Source,
        at: usize,
        edits: Vec<Edit>,
    ) -> Option<Self> {
        let edits = Some(edits).filter(|edits| !edits.is_empty())?;
        let edits = Draft::of(
            &source.name,
            &source.text,
            edits.into_iter().map(|edit| source.with_its_line_ends(edit)),
        )?;
        Some(Self {
            method,
            description,
            place: source.place(at),
            edits,
            evidence: Vec::new(),
            digits: None,
            time_ratio: None,
        })
    }

    pub fn into_repair(self, analysis: &str, finding: &str) -> Repair {
        let patch = self.edits.patch();
        Repair {
            analysis: analysis.into(),
            place: self.place,
            method: self.method,
            description: self.description,
            finding: finding.into(),
            patch: String::from_utf8_lossy(&patch.diff()).into(),
            replacements: patch.replacements(),
            digits_before: None,
            digits_after: None,
            time_ratio: self.time_ratio,
            evidence: self.evidence,
        }
    }
}

/// Why each attempt at one finding came to nothing.
#[derive(Default)]
pub struct Reasons(Vec<String>);

impl Reasons {
    pub fn add(&mut self, reason: String) {
        self.0.extend((!self.0.contains(&reason)).then_some(reason));
    }

    pub fn refuse(&mut self, proposal: &Proposal, objection: &str) {
        self.add(format!("tried to {}, but {objection}", proposal.description));
    }

    /// One on each line, or else `otherwise`.
    pub fn or(&self, otherwise: &str) -> String {
        if self.0.is_empty() { otherwise.into() } else { self.0.join("\n") }
    }
}
