//! Shows where small errors inside a C or C++ program reach its output, and why.

mod approx;
mod bench;
mod cli;
mod config;
mod failure;
mod float;
mod init;
mod judge;
mod llvm;
mod matrix;
mod mutate;
mod paths;
mod report;
mod run;
mod store;
mod subject;
mod syntax;
mod toolchain;

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(cli::dispatch(std::env::args_os().collect()).unwrap_or_else(|failure| {
        report::complain(&failure.to_string());
        failure.exit_code()
    }))
}
