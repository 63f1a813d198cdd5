//! `errflow report`.

use crate::failure::{Failure, OrCannot, Result};
use crate::report::Format;
use crate::{float, store};
use std::path::PathBuf;

/// Show stored results again, or those of a program built with `errflow cc`
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of results [default: $ERRFLOW_OUT, or errflow-out]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Show every finding and note in full
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    const HELP: &str =
        "run `errflow float`, or a program built with `errflow cc`, or name the folder given to --out";
    let chosen = std::env::var_os(store::OUT_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = arguments.folder.clone().or(chosen).unwrap_or(store::DEFAULT_FOLDER.into());
    folder.read_dir().or_cannot("read results from", &folder).map_err(|failure| failure.help(HELP))?;
    match float::latest(&folder)? {
        Some(report) => report.show(arguments.format, arguments.all),
        None => Err(Failure::usage(format!("there are no results in {}", folder.display())).help(HELP)),
    }
}
