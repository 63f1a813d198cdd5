//! Shows where small errors inside a C or C++ program reach its output, and why.

mod cli;
mod failure;
mod float;
mod llvm;
mod paths;
mod run;
mod toolchain;

use std::{io::Write, process::ExitCode};

fn main() -> ExitCode {
    ExitCode::from(cli::dispatch(std::env::args_os().collect()).unwrap_or_else(|failure| {
        let _ = writeln!(std::io::stderr(), "errflow: error: {failure}");
        failure.exit_code()
    }))
}
