//! What an analysis hands over to be shown, and the formats that show it.

mod real;
mod source;
mod text;

pub use real::Real;
pub use source::{patch, source_line, source_lines};
pub use text::printable;

use crate::failure::{OrCannot, Result};
use serde::Serialize;
use std::io::{self, Write};

/// The version of every JSON document. Fields may be added within one version.
pub const JSON_FORMAT: u32 = 1;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub struct Report {
    pub document: serde_json::Value,
    /// For a report so long that its conclusion should come first too.
    pub headline: Option<String>,
    /// The worst first.
    pub diagnostics: Vec<Diagnostic>,
    pub tables: Vec<Table>,
    /// What limits the results.
    pub warnings: Vec<String>,
    /// Runs that went wrong.
    pub failures: Vec<String>,
    pub conclusion: String,
    pub exit_code: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    /// The result stands, but may mislead.
    Warning,
    /// Probably harmless.
    Note,
    /// Nothing is wrong.
    Info,
}

pub struct Table {
    pub title: String,
    /// The first cell of each row names it.
    pub rows: Vec<Vec<String>>,
}

pub struct Diagnostic {
    pub severity: Severity,
    pub subject: Annotation,
    /// Why it happened.
    pub reasons: Vec<Annotation>,
    /// What is said of it without a place.
    pub remarks: Vec<String>,
    pub help: Option<String>,
}

/// A remark about a place in the user's source.
#[derive(Default)]
pub struct Annotation {
    pub title: String,
    /// Empty if the place is not known. The line is 0 if only the file is.
    pub file: String,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    /// The text of the line, if the file could be read.
    pub source: Option<String>,
    /// Stands under the marked token.
    pub label: String,
}

impl Report {
    /// Unless `all` is set, text shows only the worst in full.
    pub fn show(&self, format: Format, all: bool) -> Result<u8> {
        match format {
            Format::Text => print(&text::render(self, all))?,
            Format::Json => {
                print_json(&self.document)?;
                self.failures.iter().for_each(|failure| complain(failure));
            }
        }
        Ok(self.exit_code)
    }
}

/// Such as "1 finding" and "2 findings".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What JSON calls a variant of an enum.
pub fn name_of(value: impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().into()
}

/// For what another program will read, such as a patch. A terminal still gets only what is printable.
pub fn print_exactly(bytes: &[u8]) -> Result<()> {
    match io::IsTerminal::is_terminal(&io::stdout()) {
        true => print(&printable(&String::from_utf8_lossy(bytes))),
        false => write_out(io::stdout().lock(), bytes),
    }
}

pub fn print_json(document: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(document).or_cannot("write", "the report")? + "\n";
    write_out(io::stdout().lock(), &text)
}

/// Drops colours unless stdout is a terminal that wants them.
pub fn print(text: &str) -> Result<()> {
    write_out(anstream::stdout().lock(), text)
}

fn write_out(mut stream: impl Write, text: impl AsRef<[u8]>) -> Result<()> {
    match stream.write_all(text.as_ref()).and_then(|()| stream.flush()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other.or_cannot("write", "the report"),
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "errflow: error: {}", printable(message));
}
