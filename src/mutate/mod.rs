//! The `mutate` analysis: follows faults in the source to the output, or to where they vanish.

mod analysis;
mod compiler;
mod edits;
mod engine;
mod entropy;
mod evidence;
mod figures;
mod forge;
mod generation;
mod lexing;
mod mutant;
mod options;
mod outline;
mod patch;
mod placement;
mod presentation;
mod probes;
mod run;
mod schema;
mod selection;
mod sources;
mod statistics;
mod stryker;
mod survey;
mod table_use;
mod tester;
mod trace;
mod walk;

pub use options::Options;
pub use patch::patch;
pub use stryker::stryker;

use crate::analysis::{Analysis, Context};
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::report::Presentation;
use schemars::{Schema, SchemaGenerator};
use std::path::Path;
use std::path::PathBuf;

pub const NAME: &str = "mutate";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    const NEEDS_FIXED_ADDRESSES: bool = true;
    type Table = Options;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        presentation::schema(generator)
    }

    /// A replay must not replace the campaign that it is from.
    fn is_stored(&self) -> bool {
        self.replay.is_none()
    }

    fn writable(config: &ConfigFile) -> Result<Vec<PathBuf>> {
        Ok(config.table::<Self>(NAME)?.writable)
    }
}
