//! `errflow diff`.

use crate::failure::Result;
use crate::judge::{Judge, Options, Verdict};
use crate::{report, subject::ConfigFile};
use std::path::{Path, PathBuf};

/// Compare two files or folders by content
#[derive(clap::Args)]
pub struct Arguments {
    reference: PathBuf,
    candidate: PathBuf,
    #[command(flatten)]
    options: Options,
}

pub fn run(Arguments { reference, candidate, options }: &Arguments) -> Result<u8> {
    let judge = Judge::new(options, &ConfigFile::read(Path::new("."))?)?;
    let comparison = judge.compare(reference, reference, candidate)?;
    report::print(&(comparison.sentence() + "\n"))?;
    Ok((comparison.verdict == Verdict::Different).into())
}
