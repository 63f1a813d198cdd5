//! The command line: which command was asked for, with one file for each.

mod approx;
mod baseline;
mod bench;
mod cc;
mod check;
mod describe;
mod diff;
mod doctor;
mod fix;
mod float;
mod init;
mod joined;
mod matrix;
mod mutate;
mod origin;
mod report;
mod results;

use crate::failure::Result;
use crate::run::{SUPERVISE, supervisor};
use clap::Parser;
use std::{ffi::OsString, path::PathBuf};

/// Shows where small errors inside a program reach its output, and why
#[derive(Parser)]
#[command(
    name = "errflow",
    version,
    after_help = "Exit status: 0 nothing wrong, 1 findings, 2 bad usage, 3 the program did not build or run"
)]
enum Command {
    Init(init::Arguments),
    Check(Box<check::Arguments>),
    Float(Box<float::Arguments>),
    Approx(Box<approx::Arguments>),
    Matrix(Box<matrix::Arguments>),
    Bench(Box<bench::Arguments>),
    Mutate(Box<mutate::Arguments>),
    Fix(Box<fix::Arguments>),
    Diff(Box<diff::Arguments>),
    Report(report::Arguments),
    Baseline(baseline::Arguments),
    /// Compile C as clang does, for a build that you drive; the program then analyses itself
    Cc,
    /// The same for C++
    #[command(name = "c++")]
    Cxx,
    /// The same for Fortran, with the flags of gfortran or flang
    Fortran,
    /// The same for Rust; for Cargo, set RUSTC_WRAPPER=errflow
    Rustc,
    /// Say what is installed, what is missing and how to get it
    Doctor,
    /// Print a JSON Schema
    Schema {
        which: describe::Schema,
    },
    /// Print the completions for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    Manuals {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

pub fn dispatch(arguments: Vec<OsString>) -> Result<u8> {
    if let [_, mode, file] = &arguments[..]
        && mode == SUPERVISE
    {
        return supervisor::serve(file);
    }
    if let Some(status) = cc::stand_in(&arguments) {
        return status;
    }
    // SAFETY: errflow has started no thread yet.
    unsafe { crate::syntax::prefer_clangs_own() };
    match Command::parse_from(arguments) {
        Command::Init(arguments) => init::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Float(arguments) => arguments.analysing.run(),
        Command::Approx(arguments) => arguments.analysing.run(),
        Command::Matrix(arguments) => arguments.analysing.run(),
        Command::Bench(arguments) => arguments.analysing.run(),
        Command::Mutate(arguments) => mutate::run(&arguments),
        Command::Fix(arguments) => fix::run(*arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::Report(arguments) => report::run(&arguments),
        Command::Baseline(arguments) => baseline::run(&arguments),
        Command::Doctor => doctor::run(),
        Command::Schema { which } => describe::schema(which),
        Command::Completions { shell } => describe::completions(shell),
        Command::Manuals { folder } => describe::manuals(&folder),
        Command::Cc | Command::Cxx | Command::Fortran | Command::Rustc => {
            unreachable!("`cc::stand_in` takes these")
        }
    }
}
