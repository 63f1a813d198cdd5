//! How the compilers in a build tell the errflow that drives it what they did.

pub mod link;
pub mod notice;
pub mod unit;

pub use super::targets::toolset::Tool;

use super::command_line::context::Context;
use super::{Link, Notice, Unit};
use crate::failure::{Failure, OrCannot, Result};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::{ffi::OsString, fs, path::Path};

/// One thing that a shim records in the journal of a build.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A command that a shim had the real compiler carry out.
    Ran(Vec<OsString>),
    Context(Context),
    /// Flags for a link.
    Needs(Vec<OsString>),
    /// A plain build called this compiler, if only to test it.
    Called(Tool),
    Notice(Notice),
    Unit(Unit),
    /// A unit whose object came from the cache.
    Reused(Unit),
    /// A unit that did not compile.
    Refused(Unit),
    /// The interface of a C++ module, which the compiler was left to handle. It has no object.
    Module(Unit),
    Linked(Link),
}

/// Appends to the journal or, in drop-in use, warns on stderr.
pub fn record(journal: Option<&OsString>, events: &[Event]) -> Result<()> {
    let Some(path) = journal else {
        for event in events {
            if let Event::Notice(notice) = event
                && notice.is_warning()
            {
                let _ = writeln!(io::stderr(), "errflow: warning: {notice}");
            }
        }
        return Ok(());
    };
    let mut lines = Vec::new();
    for event in events {
        serde_json::to_writer(&mut lines, event).or_cannot("write", path)?;
        lines.push(b'\n');
    }
    // One appending write, so that parallel compilers do not interleave.
    let mut file = fs::File::options().append(true).create(true).open(path).or_cannot("open", path)?;
    file.write_all(&lines).or_cannot("write", path)
}

pub fn read(path: &Path) -> Result<Vec<Event>> {
    let text = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.or_cannot("read", path)?,
    };
    let whole_lines = text.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    whole_lines.map(serde_json::from_slice).collect::<serde_json::Result<_>>().map_err(|error| {
        Failure::subject(format!("cannot read what the compilers reported: {error}"))
            .help("check that the disk is not full, and that the build calls no other version of errflow")
    })
}
