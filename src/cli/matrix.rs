//! `errflow matrix`.

use super::results::Analysing;
use crate::matrix::Options;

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
    pub analysing: Analysing<Options>,
}
