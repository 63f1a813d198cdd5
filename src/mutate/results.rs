//! A campaign's results, and where the store keeps them.

use super::NAME;
use super::mutant::{Mutant, Summary};
use crate::failure::Result;
use std::path::Path;

/// The folder of stored outputs that holds the calls of the unmutated run.
pub const PROFILE: &str = "profile";
/// The file of those calls, with a line for each stack.
pub const STACKS: &str = "stacks.folded";

/// All that a finished campaign found.
pub struct Results {
    pub summary: Summary,
    pub mutants: Vec<Mutant>,
}

impl Results {
    pub fn load(folder: &Path) -> Result<Option<Self>> {
        Ok(crate::store::load(folder, NAME)?
            .map(|(header, mutants)| Self { summary: header.summary, mutants }))
    }
}
