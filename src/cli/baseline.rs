//! `errflow baseline`.

use super::report::Stored;
use crate::failure::Result;
use crate::report::{self, Baseline, count};
use crate::store;
use std::path::PathBuf;

/// Accept the stored findings, so that only new ones fail a build
#[derive(clap::Args)]
#[command(after_help = "It replaces what the file has of each stored analysis, and keeps the rest.
`errflow check` uses the file beside errflow.toml by itself; other commands take --baseline FILE.")]
pub struct Arguments {
    #[command(flatten)]
    stored: Stored,
    /// Where to write it
    #[arg(long, value_name = "FILE", default_value = Baseline::FILE_NAME)]
    file: PathBuf,
}

pub fn run(Arguments { stored, file }: &Arguments) -> Result<u8> {
    let found = stored.load(&stored.folder()?, false)?;
    let mut baseline = if file.exists() { Baseline::read(file)? } else { Baseline::default() };
    let mut counts = Vec::new();
    for results in found {
        let number = baseline.accept(results.analysis(), &results.report(&Baseline::default()).diagnostics);
        counts.push(format!("{} of {}", count(number as u64, "finding"), results.analysis()));
    }
    store::write_whole(file, baseline.text().as_bytes())?;
    report::print(&report::printable(&format!("{} has {}\n", file.display(), counts.join(", ")))).map(|()| 0)
}
