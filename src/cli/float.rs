//! `errflow float`.

use super::Common;
use crate::failure::Result;
use crate::float::{self, Options};
use crate::subject::{Request, Subject};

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
    common: Common,
}

pub fn run(Arguments { subject, options, common }: &Arguments) -> Result<u8> {
    let analyse = |subject: Subject| {
        let settings = float::Settings::read(&subject.config)?;
        float::analyse(&subject, options, &settings, common.seed, common.draft(float::NAME)?)
    };
    common.conclude(float::NAME, Subject::load(subject, options.function.is_requested()).and_then(analyse))
}
