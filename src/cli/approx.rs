//! `errflow approx`.

use super::Common;
use crate::approx::Options;
use crate::failure::Result;
use crate::judge;
use crate::subject::{HarnessSettings, Request};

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
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { subject, options, comparing, harness, common }: &Arguments) -> Result<u8> {
    common.analyse(options, subject, harness, comparing, &Default::default())
}
