//! Says whether two files or folders hold the same content.

mod comparison;

pub use comparison::{Comparator, Comparison, Verdict};

use crate::failure::{OrCannot, Result};
use crate::subject::ConfigFile;
use std::{fs, path::Path};

#[derive(clap::Args)]
#[group(id = "comparing")]
#[command(next_help_heading = "Comparing")]
pub struct Options {
    /// How to read the files [default: by their content]
    #[arg(long = "as", value_name = "KIND")]
    read_as: Option<Comparator>,
}

#[derive(Debug)]
pub struct Judge {
    read_as: Option<Comparator>,
}

impl Judge {
    pub fn new(options: &Options, _config: &ConfigFile) -> Result<Self> {
        Ok(Self { read_as: options.read_as })
    }

    pub fn compare(&self, _name: &Path, reference: &Path, candidate: &Path) -> Result<Comparison> {
        let [reference, candidate] =
            [reference, candidate].map(|path| fs::read(path).or_cannot("read", path));
        let (reference, candidate) = (reference?, candidate?);
        let same_lines = || match (str::from_utf8(&reference), str::from_utf8(&candidate)) {
            (Ok(reference), Ok(candidate)) => reference.lines().eq(candidate.lines()),
            _ => false,
        };
        Ok(if reference == candidate {
            Comparison::new(Verdict::Identical, Comparator::Bytes, "the same bytes")
        } else if self.read_as != Some(Comparator::Bytes) && same_lines() {
            Comparison::new(Verdict::Equivalent, Comparator::Text, "the same text, but for line endings")
        } else {
            Comparison::new(Verdict::Different, Comparator::Bytes, "the bytes differ")
        })
    }
}
