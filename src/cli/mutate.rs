//! `errflow mutate`.

use super::Common;
use crate::campaign::Division;
use crate::failure::Result;
use crate::judge;
use crate::mutate::{self, Options};
use crate::subject::{HarnessSettings, Request};

/// Inject source faults, and follow each to the output or to where it vanishes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow mutate parser.c main.c --mutants all -- input.txt
  errflow mutate --build make --run \"make check\" --judge exit --files 'src/*.c' --fail-under 80
  errflow mutate --diff main --covered      (with errflow.toml in this folder)
  errflow mutate --show 3f2a9c")]
pub struct Arguments {
    #[command(flatten)]
    subject: Request,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    comparing: judge::Options,
    #[command(flatten)]
    division: Division,
    #[command(flatten)]
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { subject, options, comparing, division, harness, common }: &Arguments) -> Result<u8> {
    if let Some(id) = &options.show {
        return crate::report::print_exactly(&mutate::patch(&common.out, id, &subject.folder)?).map(|()| 0);
    }
    common.analyse(options, subject, harness, comparing, division)
}
