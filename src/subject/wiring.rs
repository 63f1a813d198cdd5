//! What relinking must know of a build, which a program keeps once it is worked out.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

/// How a build's objects get into what its runs use.
pub struct Wiring {
    pub links: Vec<WiredLink>,
    /// The programs and libraries that runs use, by the user's names.
    pub loaded: HashMap<PathBuf, Option<Names>>,
}

/// One link of the build, with what goes into it.
pub struct WiredLink {
    pub ingredients: Vec<Ingredient>,
    /// Where its result ended up. A build may have moved or copied it, so it is sought by its content.
    pub copies: Vec<PathBuf>,
    /// Whether the build has left every object and archive that it names.
    pub is_complete: bool,
}

impl WiredLink {
    /// Gives the hash of each object that it may take.
    pub fn hashes(&self) -> impl Iterator<Item = u64> {
        self.ingredients.iter().flat_map(|ingredient| ingredient.hashes.iter().copied())
    }
}

/// An object or an archive that a link names.
#[derive(Clone)]
pub struct Ingredient {
    /// Its place among the link's spelt-out words.
    pub word: usize,
    /// The hash of each object that it is or holds.
    pub hashes: Vec<u64>,
    /// Those objects as files, unless they are the system's.
    pub files: Vec<PathBuf>,
    /// Whether the link takes them all, and not just those that it needs.
    pub is_whole: bool,
}

/// The names of the source files and the exported functions in compiled code.
pub type Names = HashSet<Vec<u8>>;
