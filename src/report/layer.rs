//! One stored analysis with its surroundings, for the formats that join several.

use super::figure::Figure;
use super::{Diagnostic, Report, Snapshot};
use std::path::PathBuf;
use std::time::SystemTime;

/// All that the page and SARIF show of one analysis.
pub struct Layer {
    pub analysis: &'static str,
    /// The subject's folder, without links.
    pub root: PathBuf,
    pub started: Option<SystemTime>,
    /// The flags that described the subject, if they were stored.
    pub flags: Option<Vec<String>>,
    pub report: Report,
    pub marks: Vec<Diagnostic>,
    pub figures: Vec<Figure>,
    pub snapshot: Snapshot,
}
