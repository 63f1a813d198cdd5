//! `errflow bench`.

use super::Common;
use crate::bench;
use crate::failure::{Failure, Result};

/// Time a benchmark, check its output, and warn of measurement pitfalls
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { common }: &Arguments) -> Result<u8> {
    let stored = bench::latest(&common.out)?;
    common.conclude(bench::NAME, stored.ok_or_else(|| Failure::usage("there are no timings")))
}
