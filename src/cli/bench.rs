//! `errflow bench`.

use super::Common;
use crate::bench::Options;
use crate::failure::Result;
use crate::judge;
use crate::subject::{HarnessSettings, Request};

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
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { subject, options, comparing, harness, common }: &Arguments) -> Result<u8> {
    common.analyse(options, subject, harness, comparing, &Default::default())
}
