//! `errflow mutate`.

use super::{Analysed, Common, campaign::Spread};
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
    spread: Spread,
    #[command(flatten)]
    pub common: Common,
}

/// `None` without `--show`.
pub fn show(Arguments { subject, options, common, .. }: &Arguments) -> Option<Result<u8>> {
    let patch = mutate::patch(&common.out, options.show.as_ref()?, &subject.folder);
    Some(patch.and_then(|patch| crate::report::print_exactly(&patch)).map(|()| 0))
}

pub fn analyse(
    Arguments { subject: request, options, comparing, spread, common }: &Arguments,
) -> Result<Analysed> {
    let subject = Subject::load(request, false)?;
    let judge = Judge::for_runs(comparing, &subject)?;
    let work = |scope: &_| mutate::analyse(&subject, options, &judge, common.seed, scope);
    let analysed = spread.carry_out(mutate::NAME, (request, &subject), common, work)?;
    Ok(if options.replay.is_some() { Analysed::unstored(analysed.results) } else { analysed })
}
