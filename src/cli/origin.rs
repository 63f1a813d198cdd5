//! Where an analysis's subject was and which flags described it, for the reports that are made later.

use crate::failure::Result;
use crate::{paths, secrets, store};
use clap::parser::ValueSource;
use clap::{Arg, CommandFactory};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The groups of flags that say how the subject is built, run and judged.
const HEADINGS: [&str; 4] = ["Subject", "Builds and runs", "Running", "Comparing"];

/// What is stored beside an analysis's results about the command that made them.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    /// The subject's folder, from the folder of results, so that both can move together.
    #[serde(with = "paths::any_bytes")]
    root: PathBuf,
    /// The flags with which the analysis's own command finds the same subject and results.
    pub flags: Vec<String>,
}

impl Origin {
    /// Describes the command that is running now.
    pub fn of_this_command(analysis: &str, root: &Path, folder: &Path) -> Self {
        let [root, folder] = [root, folder].map(|path| path.canonicalize().unwrap_or(path.into()));
        let flags = flags(analysis, std::env::args_os()).iter().map(|word| secrets::mask(word)).collect();
        Self { root: paths::relative(&root, &folder), flags }
    }

    /// The first release stored none.
    pub fn stored(folder: &Path, analysis: &str) -> Result<Option<Self>> {
        store::origin(folder, analysis)
    }

    /// Gives the subject's folder, if it is still there.
    pub fn root(&self, folder: &Path) -> Option<PathBuf> {
        folder.join(&self.root).canonicalize().ok()
    }
}

fn words(flag: &Arg, values: Vec<String>) -> Vec<String> {
    let name = flag.get_long().map(|name| format!("--{name}")).or(flag.get_short().map(|c| format!("-{c}")));
    match name {
        None => flag.is_last_set().then(|| "--".into()).into_iter().chain(values).collect(),
        Some(name) if !flag.get_action().takes_values() => vec![name],
        Some(name) => {
            let with_value = |value: String| match value.starts_with('-') {
                true => vec![format!("{name}={value}")],
                false => vec![name.clone(), value],
            };
            values.into_iter().flat_map(with_value).collect()
        }
    }
}

/// Picks those of a command line's flags that describe the subject, as `analysis` takes them.
fn flags(
    analysis: &str,
    line: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>,
) -> Vec<String> {
    let mut command = super::Command::command();
    let Ok(matches) = command.try_get_matches_from_mut(line) else { return Vec::new() };
    let Some(((_, given), target)) = matches.subcommand().zip(command.find_subcommand(analysis)) else {
        return Vec::new();
    };
    let is_given = |flag: &&Arg| {
        let id = flag.get_id();
        given.ids().any(|other| other == id)
            && given.value_source(id.as_str()) == Some(ValueSource::CommandLine)
    };
    let matters = |flag: &&Arg| {
        flag.get_id() == "out" || flag.get_help_heading().is_some_and(|heading| HEADINGS.contains(&heading))
    };
    let mut chosen: Vec<_> = target.get_arguments().filter(is_given).filter(matters).collect();
    chosen.sort_by_key(|flag| flag.is_last_set());
    let of_flag = |flag: &Arg| {
        let values = given.get_raw(flag.get_id().as_str()).into_iter().flatten();
        words(flag, values.map(|value| value.to_string_lossy().into()).collect())
    };
    chosen.into_iter().flat_map(of_flag).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_subject_and_its_judge_are_kept_and_the_choice_of_mutants_is_not() {
        let flags = |line: &str| super::flags("mutate", line.split(' ')).join(" ");
        assert_eq!(
            flags(
                "errflow mutate --mutants 9 --judge exit a.c --cflags -O1 --json --no-explain --out o -- -n 3"
            ),
            "a.c --cflags=-O1 --judge exit --no-explain --out o -- -n 3"
        );
        assert_eq!(flags("errflow check mutate -C lib --all"), "-C lib");
    }
}
