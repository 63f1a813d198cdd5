//! `errflow approx`.

use super::{Analysed, Common};
use crate::approx::{self, Options};
use crate::failure::Result;
use crate::judge::{self, Judge};
use crate::subject::{Request, Subject};

/// Say which variables, inputs and paths tolerate error
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow approx filter.c -- picture.pgm        (with errflow_input and errflow_output in the source)
  errflow approx special.c --function digamma --range 0.1:50
  errflow approx solver.c --inject mild --tolerance 1e-4
  errflow approx solver.c --tune --tolerance 1e-6")]
pub struct Arguments {
    #[command(flatten)]
    subject: Request,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    comparing: judge::Options,
    #[command(flatten)]
    pub common: Common,
}

pub fn analyse(Arguments { subject, options, comparing, common }: &Arguments) -> Result<Analysed> {
    let subject = Subject::load(subject, options.function.is_some())?;
    let judge = Judge::for_runs(comparing, &subject)?;
    common
        .store(approx::NAME, &subject, |draft| approx::analyse(&subject, options, &judge, common.seed, draft))
}
