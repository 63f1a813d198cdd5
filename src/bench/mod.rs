//! The `bench` analysis: times a benchmark, checks its output, and warns of what distorts the times.

mod analysis;
mod bias;
mod checker;
mod coverage;
mod inspection;
mod kernel;
mod network;
mod presentation;
mod results;
mod schedule;
mod settings;
mod statistics;
mod symptoms;
mod timing;
mod variant;
mod waiting;
mod warning;
mod wording;

pub use settings::Options;

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use schemars::{Schema, SchemaGenerator};
use std::path::Path;

pub const NAME: &str = "bench";

impl Analysis for Options {
    const NAME: &'static str = NAME;

    type Table = settings::Table;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        presentation::schema(generator)
    }
}
