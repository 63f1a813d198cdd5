//! The `approx` analysis: which variables, inputs and paths tolerate error.

#[path = "../../runtime/approx/abi.rs"]
mod abi;
mod analysis;
mod budget;
mod driver;
mod expressions;
mod figures;
mod gain;
mod injection;
mod inputs;
mod instrument;
mod lab;
mod lanes;
mod notices;
mod operation;
mod options;
mod outputs;
mod paths;
mod presentation;
mod regions;
mod replay;
mod results;
mod sensitivity;
mod study;
mod symbolic;
mod table;
mod tape;
mod tuning;
mod verdict;
mod wording;

pub use options::Options;
pub use paths::solver::find as find_solver;

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use crate::toolchain::Instrumenter;
use schemars::{Schema, SchemaGenerator};
use std::path::Path;

pub const NAME: &str = "approx";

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

    fn is_for_library(&self) -> bool {
        self.function.is_some()
    }

    fn instrumenter(settings: serde_json::Value) -> Option<Box<dyn Instrumenter>> {
        Some(Box::new(serde_json::from_value::<instrument::Taping>(settings).ok()?))
    }
}
