//! `errflow mutate`.

use super::Common;
use crate::failure::Result;
use crate::judge::{self, Judge};
use crate::mutate::{self, Options};
use crate::subject::{Request, Subject};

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
    common: Common,
}

pub fn run(Arguments { subject, options, comparing, common }: &Arguments) -> Result<u8> {
    if let Some(id) = &options.show {
        return crate::report::print_exactly(&mutate::patch(&common.out, id, &subject.folder)?).map(|()| 0);
    }
    let analyse = |subject: Subject| {
        mutate::analyse(&subject, options, &Judge::for_runs(comparing, &subject)?, common.seed, &common.out)
    };
    common.conclude(mutate::NAME, Subject::load(subject, false).and_then(analyse))
}
