//! A variant of the subject that is ready to run.

use super::placement::TrialId;
use crate::mutate::abi;
use crate::subject::{Program, Relinked};
use std::ffi::OsString;

/// The subject with other objects than its own.
pub enum Built<'a> {
    /// The unmutated build, with the programs that were linked again if there are any.
    Linked(&'a Program<'a>, Option<Relinked>),
    /// A run of the build command.
    Whole(Box<Program<'a>>),
}

/// What one run executes.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub program: &'a Program<'a>,
    pub relinked: Option<&'a Relinked>,
    /// The mutant to switch on, if the program has switches.
    pub mutant: Option<TrialId>,
}

impl<'a> Target<'a> {
    pub fn plain(program: &'a Program<'a>) -> Self {
        Self { program, relinked: None, mutant: None }
    }
}

impl Built<'_> {
    pub fn with(&self, mutant: Option<TrialId>) -> Target<'_> {
        match self {
            Self::Linked(program, relinked) => Target { program, relinked: relinked.as_ref(), mutant },
            Self::Whole(program) => Target { program, relinked: None, mutant },
        }
    }
}

/// Gives the variable that switches a mutant on. Its length is fixed, so that the stack does not move.
pub fn choose(mutant: Option<TrialId>) -> (String, OsString) {
    (abi::MUTANT_VARIABLE.into(), format!("{:09}", mutant.map_or(0, TrialId::number)).into())
}
