//! Lets the user's own command compare two files.

use super::error::Attempt;
use super::{Comparator, Comparison, Verdict, input::Input};
use crate::failure::{Failure, OrCannot};
use crate::run::sandbox::{Access, Sandbox};
use crate::run::{Ending, Limits, Task, scratch::Scratch};
use std::io::{BufRead, BufReader, Read};
use std::{env, path::PathBuf, sync::Arc, time::Duration};

/// How many bytes of its first line are quoted.
const QUOTED: u64 = 300;

/// The folder, time limit and sandbox in which the user's comparing command runs.
pub struct Shell {
    pub folder: PathBuf,
    pub timeout: Option<Duration>,
    /// This is the sandbox of the analysis. `errflow diff` has none.
    pub sandbox: Option<Arc<Sandbox>>,
}

/// Campaigns hash this text, which must not depend on where the subject lies.
impl std::fmt::Debug for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.timeout.fmt(f)
    }
}

impl Shell {
    pub fn compare(&self, script: &str, inputs: &[Input; 2]) -> Attempt<Comparison> {
        let folder = self.folder.canonicalize().or_cannot("open", &self.folder)?;
        let sandbox = self
            .sandbox
            .clone()
            .map_or_else(|| Sandbox::unconfined(Scratch::new(&folder, false)?, &folder).map(Arc::new), Ok)?;
        let log = tempfile::NamedTempFile::new_in(sandbox.scratch.path())
            .or_cannot("create a file in", env::temp_dir())?;
        let words = ["sh", "-c", &with_parameters(script), "sh"].map(Into::into).into_iter();
        let words = words.chain(inputs.iter().map(|input| input.lasting_path().into())).collect();
        let defaults = Limits::default();
        let limits = Limits { time: self.timeout.unwrap_or(defaults.time), ..defaults };
        let mut lease = sandbox.lease(if self.sandbox.is_some() {
            Access::Run(sandbox.base())
        } else {
            Access::Read(sandbox.base())
        })?;
        let task = Task::new(words, &lease.tree(), [log.path(); 2], limits);
        let ending = lease.run(&Task { is_watched: self.sandbox.is_some(), ..task })?.ending;

        let first_line =
            BufReader::new(log.take(QUOTED)).split(b'\n').flatten().find(|line| !line.is_empty());
        let quoted = first_line.map(|line| format!(": {}", String::from_utf8_lossy(&line).trim()));
        let said = |what: &str| format!("the comparing command {what}{}", quoted.unwrap_or_default());
        match ending {
            Ending::Exited(0) => Ok(Comparison::tolerated(Comparator::Command, said("accepts it"))),
            Ending::Exited(1) => {
                Ok(Comparison::new(Verdict::Different, Comparator::Command, said("rejects it")))
            }
            Ending::Exited(126 | 127) => Err(Failure::usage(said("did not start"))
                .help("check --compare, or `compare` in errflow.toml; it runs in the subject's folder")
                .into()),
            other => {
                let flaw = format!("could not be judged, since {}", said(&other.describe(&limits)));
                Err(inputs[1].unusable(Comparator::Command, flaw))
            }
        }
    }
}

/// The paths reach the shell as parameters, so that nothing in them is taken for syntax.
fn with_parameters(script: &str) -> String {
    let mut script = script.trim_end().to_owned();
    for (name, parameter) in [("{reference}", r#""$1""#), ("{candidate}", r#""$2""#)] {
        for quote in ["\"", "'", ""] {
            script = script.replace(&format!("{quote}{name}{quote}"), parameter);
        }
    }
    let names_a_file = ["$1", "$2", "${1", "${2", "$@"].iter().any(|parameter| script.contains(parameter));
    if names_a_file { script } else { script + r#" "$@""# }
}
