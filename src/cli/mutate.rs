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
    let out = &analysing.common.out;
    let patch = match (&analysing.options.show, &analysing.options.suggestion) {
        (Some(id), _) => mutate::patch(out, id, &analysing.subject.folder)?,
        (_, Some(id)) => mutate::suggestion(out, id)?,
        _ => return analysing.run(),
    };
    crate::report::print_exactly(&patch).map(|()| 0)
}
