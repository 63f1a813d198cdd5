//! The `mutate` analysis: follows faults in the source to the output, or to where they vanish.

#[path = "../../runtime/mutate/abi.rs"]
mod abi;
mod advice;
mod analysis;
mod building;
mod generation;
mod id;
mod mutant;
mod options;
mod original;
mod outcome;
mod report;
mod results;
mod reuse;
mod run;
mod source;
mod survey;
mod survivors;
mod testing;
mod trace;

pub use options::Options;
pub use report::patch::{patch, suggestion};
pub use report::stryker::stryker;

use crate::analysis::{Analysis, Context};
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::report::Presentation;
use std::path::{Path, PathBuf};

pub const NAME: &str = "mutate";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    const NEEDS_FIXED_ADDRESSES: bool = true;
    type Table = Options;
    type Document = report::presentation::Body<'static>;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        Ok(results::Results::load(folder)?.map(|results| Box::new(results) as _))
    }

    /// A replay must not replace the campaign that it is from.
    fn is_stored(&self) -> bool {
        self.replay.is_none()
    }

    fn writable(config: &ConfigFile) -> Result<Vec<PathBuf>> {
        Ok(config.table::<Self>(NAME)?.writable)
    }
}
