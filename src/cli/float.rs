//! `errflow float`.

use super::results::{Absent, Analysing};
use crate::float::Options;

/// Find rounding error that reaches an output, a branch or a conversion
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow float solver.c util.c --cflags \"-O2 -Iinclude\" -- 1000 data.txt
  errflow float -C lame --build \"./configure && make\" --run \"frontend/lame in.wav out.mp3\"
  errflow float special.c --function digamma --range 0.1:50 --search
  errflow float      (with errflow.toml in this folder)")]
pub struct Arguments {
    #[command(flatten)]
    pub analysing: Analysing<Options, Absent>,
}
