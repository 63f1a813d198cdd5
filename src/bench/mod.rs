//! The `bench` analysis: times a benchmark, checks its output, and warns of what distorts the times.

mod against;
mod analysis;
mod pitfalls;
mod report;
mod results;
mod settings;
mod timing;

pub use settings::Options;

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use std::path::Path;

pub const NAME: &str = "bench";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    type Table = settings::Table;
    type Document = report::presentation::Body<'static>;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }
}
