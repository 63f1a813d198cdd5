//! The parts of `matrix`'s JSON document that a repair needs, and what they say of a patch. This file is pure.

use crate::fix::results::Place;
use crate::patch::{Draft, Position};
use serde::Deserialize;

/// What one run of the analysis found.
#[derive(Deserialize)]
pub struct Matrix {
    pub summary: Summary,
    pub cells: Vec<Cell>,
}

/// What holds for the matrix as a whole.
#[derive(Deserialize)]
pub struct Summary {
    pub notices: Vec<String>,
    pub incomplete: bool,
}

/// How a cell compares with its reference.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Identical,
    Equivalent,
    Different,
    Failed,
    Unavailable,
}

/// The result of one build on one data set.
#[derive(Deserialize)]
pub struct Cell {
    target: String,
    compiler: String,
    flags: String,
    env: Option<String>,
    pub dataset: String,
    pub reference: bool,
    verdict: Verdict,
    detail: String,
    causes: Vec<Cause>,
    pub outputs: Option<String>,
}

/// One reason why cells differ.
#[derive(Clone, Default, Deserialize)]
pub struct Cause {
    pub kind: String,
    evidence: String,
    confirmed: bool,
    pub fix: String,
    file: Option<String>,
    line: Option<u32>,
    column: Option<u32>,
    source: Option<String>,
}

impl Cell {
    pub fn name(&self) -> String {
        [&self.target, &self.compiler, &self.flags]
            .into_iter()
            .chain(&self.env)
            .cloned()
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub fn has_failed(&self) -> bool {
        self.verdict == Verdict::Failed
    }

    fn is_wrong(&self) -> bool {
        matches!(self.verdict, Verdict::Different | Verdict::Failed)
    }
}

impl Cause {
    pub fn place(&self) -> Option<Place> {
        let (line, column) = (self.line.unwrap_or(0), self.column.unwrap_or(0));
        Some(Place { file: self.file.clone()?, line, column, source: self.source.clone() })
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.kind, &self.file, self.line) == (&other.kind, &other.file, other.line)
    }

    /// Whether the original may be wrong in every cell, since C gives it no meaning.
    pub fn is_undefined(&self) -> bool {
        self.kind == "uninitialised"
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}", self.kind, self.evidence)
    }

    pub fn why_unrepaired(&self) -> &'static str {
        match self.line {
            _ if !self.confirmed => "its cause is not confirmed",
            None => "its line is not known",
            Some(_) => "no local repair is known for it",
        }
    }
}

impl Matrix {
    /// Moves each place to where it is in the original.
    pub fn traced_back(mut self, edits: &Draft) -> Self {
        for Cause { file, line, column, .. } in self.cells.iter_mut().flat_map(|cell| &mut cell.causes) {
            if let Some((file, line)) = file.as_ref().zip(line.as_mut()) {
                let origin =
                    edits.origin(file, Position { line: *line, column: column.unwrap_or(1) }).position;
                (*line, *column) = (origin.line, column.map(|_| origin.column));
            }
        }
        self
    }

    /// Each cause once. A wrong cell without any has one of the kind `unknown`.
    pub fn causes(&self) -> Vec<Cause> {
        let mut all: Vec<Cause> = Vec::new();
        for cell in self.cells.iter().filter(|cell| cell.is_wrong()) {
            let evidence =
                format!("on {}, {}", cell.name(), cell.detail.lines().next().unwrap_or("the output differs"));
            let unknown = cell.causes.is_empty().then(|| Cause {
                kind: "unknown".into(),
                evidence,
                ..Cause::default()
            });
            for cause in cell.causes.iter().cloned().chain(unknown) {
                all.extend((!all.iter().any(|known| known.is_like(&cause))).then_some(cause));
            }
        }
        all.sort_by_key(|cause| (!cause.confirmed, cause.line.is_none()));
        all
    }

    /// What this matrix of a patch for `cause` has against it.
    pub fn objection(&self, before: &Self, cause: &Cause) -> Option<String> {
        let is_worse = |new: &&Cell| {
            let old = before.cells.iter().find(|old| old.name() == new.name() && old.dataset == new.dataset);
            old.is_some_and(|old| new.is_wrong() && !old.is_wrong() || new.has_failed() && !old.has_failed())
        };
        let wrong = |matrix: &Self| matrix.cells.iter().filter(|cell| cell.is_wrong()).count();
        let (causes, had_others) = (self.causes(), before.causes().iter().any(|other| !other.is_like(cause)));
        // The cause is gone only if its cells agree now, or if what is left in them has been traced to another line.
        let is_explained = had_others
            && causes
                .iter()
                .all(|left| left.confirmed || before.causes().iter().any(|old| old.is_like(left)))
            || causes.iter().all(|left| left.confirmed && left.line.is_some());
        match self.cells.iter().find(is_worse) {
            Some(cell) => Some(format!("then {} goes wrong", cell.name())),
            None if causes.iter().any(|left| left.is_like(cause)) => {
                Some("the cells still differ by it".into())
            }
            None if wrong(self) == wrong(before) && !is_explained => {
                Some("the same cells still differ".into())
            }
            None => None,
        }
    }

    /// How many cells agree, in words.
    pub fn standing(&self) -> String {
        let tried = self.cells.iter().filter(|cell| cell.verdict != Verdict::Unavailable);
        match (tried.clone().filter(|cell| cell.is_wrong()).count(), tried.count()) {
            (0, all) => format!("with the repairs so far, all {all} cells agree"),
            (wrong, all) => {
                format!("with the repairs so far, {wrong} of {all} cells still differ, for other causes")
            }
        }
    }
}
