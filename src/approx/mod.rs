//! The `approx` analysis: which variables, inputs and paths tolerate error.

#[path = "../../runtime/approx/abi.rs"]
mod abi;
mod analysis;
#[cfg(test)]
mod fixtures;
mod instrument;
mod options;
mod paths;
mod recording;
mod replay;
mod report;
mod results;
mod symbolic;
mod tuning;
mod verdicts;

pub use options::Options;
pub use paths::solver::find as find_solver;

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use crate::toolchain::Instrumenter;
use std::path::Path;

pub const NAME: &str = "approx";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    const NEEDS_FIXED_ADDRESSES: bool = true;
    type Table = Options;
    type Document = report::presentation::Advice;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }

    fn is_for_library(&self) -> bool {
        self.function.is_some()
    }

    fn instrumenter(settings: serde_json::Value) -> Option<Box<dyn Instrumenter>> {
        Some(Box::new(serde_json::from_value::<instrument::Taping>(settings).ok()?))
    }
}
