//! `errflow bench`.

use super::results::{Absent, Analysing};
use crate::bench::Options;
use crate::judge;

/// Time a benchmark, check its output, and warn of measurement pitfalls
#[derive(clap::Args)]
#[command(after_help = "Examples:
  errflow bench sha.c driver.c -- input.txt
  errflow bench solver.c --compiler gcc,clang --opt 2,3 --ignore 'took .* s'
  errflow bench --build make --run ./solver --against main --fail-slower 10
  errflow bench -C lame --build \"./configure && make\" --run \"frontend/lame in.wav out.mp3\" --output out.mp3")]
pub struct Arguments {
    #[command(flatten)]
    pub analysing: Analysing<Options, judge::Options, Absent>,
}
