//! The `matrix` analysis: finds where a program's output depends on its platform, and names the cause.

mod analysis;
mod assessment;
mod catalogue;
mod causes;
mod cell;
mod distinct;
mod experiments;
mod plan;
mod platform;
mod remedies;
mod report;
mod topic;

pub use plan::Options;

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use std::path::Path;

pub const NAME: &str = "matrix";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    type Table = plan::Settings;
    type Document = report::presentation::Body<'static>;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }
}
