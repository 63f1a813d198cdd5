//! Mutants that have yet to be placed and run.

use super::operators::Operator;
use super::site::Site;
use crate::mutate::source::outline::{Edit, FileId};

/// A mutant that has been chosen, but not yet placed or run.
pub struct Candidate {
    pub edit: Edit,
    pub operator: Operator,
    /// Whether its replacement is known to declare nothing, and to name only what its file knows.
    pub is_tame: bool,
}

/// The mutants of one operator at one site that have not been drawn yet.
pub struct Urn {
    pub(super) operator: Operator,
    pub file: FileId,
    pub site: Site,
    /// They are made only when the site is first drawn.
    pub(super) left: Option<Vec<Candidate>>,
}
