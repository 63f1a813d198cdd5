//! The `bench` analysis: times a benchmark, checks its output, and warns of what distorts the times.

use crate::failure::Result;
use crate::report::Report;
use std::path::Path;

pub const NAME: &str = "bench";

pub fn latest(_folder: &Path) -> Result<Option<Report>> {
    Ok(None)
}
