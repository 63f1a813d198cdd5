//! The `float` analysis: finds rounding error that reaches an output, a branch or a conversion.

#[path = "../../runtime/float/abi.rs"]
#[macro_use]
pub mod abi;
mod analysis;
mod builds;
mod choices;
mod experiments;
mod findings;
mod function;
pub mod instrument;
mod lab;
mod report;
mod rounds;
mod settings;
mod site;
mod stored;
mod tracing;

pub use settings::Options;

/// The types of the JSON document, which `fix` reads.
pub mod document {
    pub use super::abi::Precision;
    pub use super::findings::coverage::Output;
    pub use super::findings::finding::{Finding, Kind, Place, Role, Trick, Type, Verdict};
    pub use super::function::Sample;
    pub use super::stored::Summary;
}

use crate::analysis::{Analysis, Context};
use crate::failure::Result;
use crate::report::Presentation;
use crate::subject::Subject;
use crate::toolchain::Instrumenter;
use settings::Settings;
use std::path::Path;

pub const NAME: &str = "float";

impl Analysis for Options {
    const NAME: &'static str = NAME;
    type Table = Settings;
    type Document = report::presentation::Body<'static>;

    fn analyse(&self, context: &Context) -> Result<Box<dyn Presentation>> {
        analysis::analyse(self, context)
    }

    fn latest(folder: &Path) -> Result<Option<Box<dyn Presentation>>> {
        analysis::latest(folder)
    }

    fn is_for_library(&self) -> bool {
        self.function.is_requested()
    }

    fn check_division(&self, subject: &Subject) -> Result<()> {
        analysis::check_campaign(subject, self)
    }

    fn instrumenter(settings: serde_json::Value) -> Option<Box<dyn Instrumenter>> {
        Some(Box::new(serde_json::from_value::<instrument::Shadowing>(settings).ok()?))
    }
}
