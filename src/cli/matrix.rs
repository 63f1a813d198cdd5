//! `errflow matrix`.

use super::Common;
use crate::campaign::Division;
use crate::failure::Result;
use crate::judge;
use crate::matrix::Options;
use crate::subject::{HarnessSettings, Request};

/// Build and run across platforms, compilers and flags, and name the cause of each difference
#[derive(clap::Args)]
#[command(after_help = "Without a choice it tries every target with gcc and clang, at -O0 and -O2.
In --build, --run and --check, {host} is the target's triple, {runner} its emulator and {exe} its suffix.

Examples:
  errflow matrix hash.c
  errflow matrix solver.c --target native,aarch64 --opt 2,3 --flags -ffast-math --rel 1e-12
  errflow matrix report.c --target native --env LC_ALL=de_DE.UTF-8
  errflow matrix -C lame --build \"./configure --host={host} --disable-shared && make\" \\
      --run \"{runner} frontend/lame{exe} --quiet in.wav out.mp3\" --output out.mp3")]
pub struct Arguments {
    #[command(flatten)]
    subject: Request,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    comparing: judge::Options,
    #[command(flatten)]
    division: Division,
    #[command(flatten)]
    harness: HarnessSettings,
    #[command(flatten)]
    common: Common,
}

pub fn run(Arguments { subject, options, comparing, division, harness, common }: &Arguments) -> Result<u8> {
    common.analyse(options, subject, harness, comparing, division)
}
