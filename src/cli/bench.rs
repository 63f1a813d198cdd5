//! `errflow bench`.

use super::{Analysed, Common};
use crate::bench::{self, Options, Settings};
use crate::failure::Result;
use crate::judge::{self, Judge};
use crate::subject::{Request, Subject};

/// Time a benchmark, check its output, and warn of measurement pitfalls
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow bench sha.c driver.c -- input.txt
  errflow bench solver.c --compiler gcc,clang --opt 2,3 --ignore 'took .* s'
  errflow bench -C lame --build \"./configure && make\" --run \"frontend/lame in.wav out.mp3\" --output out.mp3")]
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
    let subject = Subject::load(subject, false)?;
    let settings = Settings::read(options, &subject.config, common.seed)?;
    let judge = Judge::for_runs(comparing, &subject)?;
    common.store(bench::NAME, &subject, |draft| bench::analyse(&subject, &settings, &judge, draft))
}
