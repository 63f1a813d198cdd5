//! `errflow float`.

use super::Common;
use crate::campaign::Division;
use crate::failure::Result;
use crate::float::Options;
use crate::subject::{HarnessSettings, Request};

/// Find rounding error that reaches an output, a branch or a conversion
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow float solver.c util.c --cflags \"-O2 -Iinclude\" -- 1000 data.txt
  errflow float -C lame --build \"./configure && make\" --run \"frontend/lame in.wav out.mp3\"
  errflow float special.c --function digamma --range 0.1:50 --search
  errflow float      (with errflow.toml in this folder)")]
pub struct Arguments {
    #[command(flatten)]
    subject: Request,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    division: Division,
    #[command(flatten)]
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { subject, options, division, harness, common }: &Arguments) -> Result<u8> {
    common.analyse(options, subject, harness, &Default::default(), division)
}
