//! Shows where small errors inside a C or C++ program reach its output, and why.
//!
//! `docs/architecture.md` is the map of these modules.

mod analysis;
mod approx;
mod bench;
mod campaign;
mod cli;
mod config;
mod failure;
mod fix;
mod float;
mod formula;
mod init;
mod judge;
mod llvm;
mod logging;
mod matrix;
mod mutate;
mod patch;
mod paths;
mod report;
mod run;
mod secrets;
mod statistics;
mod store;
mod subject;
mod syntax;
mod toolchain;

/// Carries out a command line, whose first word is the program's name, and returns the exit status.
///
/// Builds call the running program as their compiler, so its `main` must do nothing but this.
pub fn run(arguments: Vec<std::ffi::OsString>) -> u8 {
    cli::dispatch(arguments).unwrap_or_else(|failure| {
        report::complain(&failure.to_string());
        failure.exit_code()
    })
}
