//! `errflow mutate`.

use super::results::Analysing;
use crate::failure::Result;
use crate::mutate::{self, Options};

/// Inject source faults, and follow each to the output or to where it vanishes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow mutate parser.c main.c --mutants all -- input.txt
  errflow mutate --build make --run \"make check\" --judge exit --files 'src/*.c' --fail-under 80
  errflow mutate --diff main --covered      (with errflow.toml in this folder)
  errflow mutate --show 3f2a9c")]
pub struct Arguments {
    #[command(flatten)]
    pub analysing: Analysing<Options>,
}

pub fn run(Arguments { analysing }: &Arguments) -> Result<u8> {
    let Some(id) = &analysing.options.show else { return analysing.run() };
    crate::report::print_exactly(&mutate::patch(&analysing.common.out, id, &analysing.subject.folder)?)
        .map(|()| 0)
}
