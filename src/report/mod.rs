//! What an analysis hands over to be shown, and the formats that show it.

mod baseline;
mod brief;
pub mod csv;
mod diagnostic;
mod document;
pub mod figure;
pub mod html;
mod layer;
pub mod markdown;
mod presentation;
mod printing;
mod real;
pub mod sarif;
mod snapshot;
mod source;
pub mod text;

pub use baseline::Baseline;
pub use brief::{Brief, Excerpt, Variant};
pub use diagnostic::{Annotation, Diagnostic, Edit, Fix, Function, Replacement, Severity, wide_column};
pub use document::{Document, Stale, Stopped, document, document_schema};
pub use layer::Layer;
pub use presentation::{Presentation, Report, Table, count, name_of};
pub use printing::{complain, print, print_exactly, print_json, printable, warn};
pub use real::Real;
pub use snapshot::Snapshot;
pub use source::{lines_of, source_lines};
