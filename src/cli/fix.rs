//! `errflow fix`.

use super::results::{Absent, Analysing};
use crate::failure::{Failure, OrCannot, Result};
use crate::fix::{self, Fixing, Variants};
use crate::{float, judge, matrix, report, store};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, FromArgMatches, ValueEnum};
use std::num::NonZeroU16;

/// With so many bits, no `double` is lost in a sum with another.
const ALL_BITS: &str = "2200";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Which {
    Float,
    Matrix,
}

/// Propose a patch for each finding, and prove it in the program itself
#[derive(Args)]
#[command(after_help = "It never edits your files. The exit status is 0 if nothing is left unrepaired.

Examples:
  errflow fix solver.c --patch | patch -p1
  errflow fix special.c --function digamma --range 1e-9:50 --threshold 1e-14
  errflow fix hash.c --analysis matrix --target native,aarch64")]
#[group(id = "fix")]
pub struct Arguments {
    /// Whose findings to repair; that analysis's flags apply
    #[arg(long, value_enum, default_value = "float")]
    analysis: Which,
    /// Print only the patch
    #[arg(long, conflicts_with = "json")]
    patch: bool,
    // This comes first, since the others take their values out of the matches.
    #[command(flatten)]
    given: Given,
    #[command(flatten)]
    analysing: Analysing<Either, judge::Options, Absent>,
}

#[derive(Args)]
struct Either {
    #[command(flatten)]
    float: Fixing<float::Options>,
    #[command(flatten)]
    matrix: matrix::Options,
}

/// The command line as a whole.
struct Given(ArgMatches);

impl FromArgMatches for Given {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl Args for Given {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

impl Given {
    /// Fails if a flag of the analysis with this name is among them.
    fn refuse<A: Args>(&self, analysis: &'static str) -> Result<()> {
        let command = A::augment_args(clap::Command::new(analysis));
        let is_given =
            |flag: &&clap::Arg| self.0.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine);
        let stray = command.get_arguments().find(is_given);
        stray.and_then(clap::Arg::get_long).map_or(Ok(()), |flag| {
            Err(Failure::usage(format!("--{flag} is a flag of `{analysis}`"))
                .help(format!("leave it out, or use --analysis {analysis}")))
        })
    }
}

pub fn run(Arguments { analysis, patch, mut analysing, given }: Arguments) -> Result<u8> {
    let refusal = match analysis {
        Which::Float => given.refuse::<matrix::Options>(matrix::NAME),
        Which::Matrix => given.refuse::<float::Options>(float::NAME),
    };
    analysing.common.or_excuse(fix::NAME, refusal)?;
    let quick = || {
        let given = float::Options::from_arg_matches(&given.0).ok()?;
        Some(float::Options { no_trace: true, runs: Some(NonZeroU16::MIN), ..given })
    };
    let engine = ValueEnum::from_str("mpfr", false).ok();
    let precise = quick().map(|quick| float::Options { engine, bits: ALL_BITS.parse().ok(), ..quick });
    analysing.options.float.variants =
        quick().zip(precise).map(|(quick, precise)| Variants { quick, precise });
    let matrix = Fixing { analysis: std::mem::take(&mut analysing.options.matrix), variants: None };
    let out = &analysing.common.out;
    let show = |results: &dyn report::Presentation, baseline: &report::Baseline| {
        if !patch {
            return analysing.common.show(results, baseline);
        }
        // The stored file has the very bytes, which need not be UTF-8.
        let file = store::outputs(out, fix::NAME).join(fix::PATCH);
        report::print_exactly(&std::fs::read(&file).or_cannot("read", &file)?)?;
        let report = results.report(baseline);
        report
            .diagnostics
            .iter()
            .filter(|left| left.is_new_error())
            .for_each(|left| report::warn(&left.subject.title));
        Ok(report.exit_code)
    };
    match analysis {
        Which::Float => analysing.run_with(&analysing.options.float, show),
        Which::Matrix => analysing.run_with(&matrix, show),
    }
}
