//! `errflow init`.

use crate::config::CONFIG_NAME;
use crate::failure::{Failure, OrCannot, Result};
use crate::subject::{HarnessSettings, root_of};
use crate::{init, report, store};
use std::path::PathBuf;

/// Write a first errflow.toml for a Make, autotools, CMake or Meson project, or for loose source files
#[derive(clap::Args)]
#[command(after_help = "It builds and runs the project in a sandbox, to learn what works.")]
pub struct Arguments {
    /// The project's folder
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Shell command that builds it [default: the build system's usual one]
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Shell command that runs it [default: its tests, or else a program that it builds]
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// Replace an errflow.toml that is there, and keep that as errflow.toml.old
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    harness: HarnessSettings,
}

pub fn run(Arguments { folder, build, run, force, harness }: &Arguments) -> Result<u8> {
    crate::logging::start(harness.verbose);
    let (root, path) = (root_of(folder)?, crate::paths::normalise(&folder.join(CONFIG_NAME)));
    let exists = path.symlink_metadata().is_ok();
    if exists && !force {
        return Err(
            Failure::usage(format!("{} is there already", path.display())).help("--force replaces it")
        );
    }
    let init::Proposal { text, account, remarks, problem } =
        init::propose(&root, build.clone(), run.clone(), harness)?;
    if exists {
        std::fs::rename(&path, path.with_extension("toml.old")).or_cannot("move", &path)?;
    }
    store::write_whole(&path, text.as_bytes())?;
    report::print(&report::printable(&format!("wrote {}: {account}\n", path.display())))?;
    remarks.iter().try_for_each(|remark| report::print(&report::printable(&format!("note: {remark}\n"))))?;
    problem.map_or(Ok(()), Err)?;
    report::print("next: errflow check\n").map(|()| 0)
}
