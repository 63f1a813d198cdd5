//! `errflow float`.

use super::{Analysed, Common, campaign::Spread};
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
    spread: Spread,
    #[command(flatten)]
    pub common: Common,
}

pub fn analyse(Arguments { subject: request, options, spread, common }: &Arguments) -> Result<Analysed> {
    let subject = Subject::load(request, options.function.is_requested())?;
    if spread.is_asked_for() {
        float::check_campaign(&subject, options)?;
    }
    spread.carry_out(float::NAME, (request, &subject), common, |scope| {
        float::analyse(&subject, options, common.seed, scope)
    })
}
