//! The command line: which command was asked for, with one file for each.

mod approx;
mod bench;
mod cc;
mod diff;
mod doctor;
mod float;
mod matrix;
mod mutate;
mod report;

use crate::failure::Result;
use crate::report::{Format, JSON_FORMAT, Report};
use crate::store::{self, Draft};
use clap::Parser;
use std::{ffi::OsString, path::PathBuf};

/// Shows where small errors inside a C or C++ program reach its output, and why
#[derive(Parser)]
#[command(
    name = "errflow",
    version,
    after_help = "Exit status: 0 nothing wrong, 1 findings, 2 bad usage, 3 the program did not build or run"
)]
enum Command {
    Float(Box<float::Arguments>),
    Approx(Box<approx::Arguments>),
    Bench(Box<bench::Arguments>),
    Matrix(Box<matrix::Arguments>),
    Mutate(Box<mutate::Arguments>),
    Diff(Box<diff::Arguments>),
    Report(report::Arguments),
    /// Compile C as clang does, for a build that you drive; the program then analyses itself
    Cc,
    /// The same for C++
    #[command(name = "c++")]
    Cxx,
    /// Say what is installed, what is missing and how to get it
    Doctor,
}

/// What every analysis takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
struct Common {
    /// Print one JSON document instead of text
    #[arg(long)]
    json: bool,
    /// Show every finding and note in full
    #[arg(long)]
    all: bool,
    /// Where to keep the results
    #[arg(long, value_name = "DIR", default_value = store::DEFAULT_FOLDER)]
    out: PathBuf,
    /// Seed for errflow's own random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Common {
    /// Shows an analysis's report. With `--json`, a failure is a JSON document too.
    fn conclude(&self, analysis: &str, result: Result<Report>) -> Result<u8> {
        if let (true, Err(failure)) = (self.json, &result) {
            let summary = serde_json::json!({"error": failure.message, "help": failure.help});
            crate::report::print_json(
                &serde_json::json!({"format": JSON_FORMAT, "analysis": analysis, "summary": summary}),
            )?;
        }
        result?.show(if self.json { Format::Json } else { Format::Text }, self.all)
    }

    fn draft(&self, analysis: &str) -> Result<Draft> {
        Draft::begin(&self.out, analysis)
    }
}

pub fn dispatch(arguments: Vec<OsString>) -> Result<u8> {
    if let Some((driver, rest)) = cc::recognise(&arguments) {
        return cc::run(driver, rest);
    }
    match Command::parse_from(arguments) {
        Command::Float(arguments) => float::run(&arguments),
        Command::Approx(arguments) => approx::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Matrix(arguments) => matrix::run(&arguments),
        Command::Mutate(arguments) => mutate::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Doctor => doctor::run(),
        Command::Cc | Command::Cxx => unreachable!("`cc::recognise` takes these"),
    }
}
