//! `errflow report`.

use crate::failure::{Failure, OrCannot, Result};
use crate::report::{Format, Report};
use crate::{approx, bench, float, matrix, mutate, store};
use std::path::{Path, PathBuf};

type Reader = fn(&Path) -> Result<Option<Report>>;

const ANALYSES: [(&str, Reader); 5] = [
    (float::NAME, float::latest),
    (approx::NAME, approx::latest),
    (matrix::NAME, matrix::latest),
    (bench::NAME, bench::latest),
    (mutate::NAME, mutate::latest),
];

/// Show stored results again, or those of a program built with `errflow cc`
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of results [default: $ERRFLOW_OUT, or errflow-out]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Whose results to show [default: the one that ran last]
    #[arg(long, value_name = "NAME", value_parser = ANALYSES.map(|(name, _)| name))]
    analysis: Option<String>,
    /// Show every finding and note in full
    #[arg(long)]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result<u8> {
    const HELP: &str =
        "run an analysis, or a program built with `errflow cc`, or name the folder given to --out";
    let chosen = std::env::var_os(store::OUT_VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = arguments.folder.clone().or(chosen).unwrap_or(store::DEFAULT_FOLDER.into());
    folder.read_dir().or_cannot("read results from", &folder).map_err(|failure| failure.help(HELP))?;
    let mut wanted = ANALYSES.to_vec();
    wanted.retain(|(name, _)| arguments.analysis.as_ref().is_none_or(|asked| asked == name));
    wanted.sort_by_cached_key(|(name, _)| std::cmp::Reverse(store::last_written(&folder, name)));
    match wanted.iter().find_map(|(_, read)| read(&folder).transpose()) {
        Some(report) => report?.show(arguments.format, arguments.all),
        None => Err(Failure::usage(format!("there are no results in {}", folder.display())).help(HELP)),
    }
}
