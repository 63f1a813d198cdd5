//! `errflow approx`.

use super::results::{Absent, Analysing};
use crate::approx::Options;
use crate::judge;

/// Say which variables, inputs and paths tolerate error
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow approx filter.c -- picture.pgm        (with errflow_input and errflow_output in the source)
  errflow approx special.c --function digamma --range 0.1:50
  errflow approx solver.c --inject mild --tolerance 1e-4
  errflow approx solver.c --tune --tolerance 1e-6")]
pub struct Arguments {
    #[command(flatten)]
    pub analysing: Analysing<Options, judge::Options, Absent>,
}
