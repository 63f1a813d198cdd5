//! Lets the user's own command compare two files.

use super::setback::Attempt;
use super::{Comparator, Comparison, Verdict, input::Input};
use crate::failure::{Failure, OrCannot};
use crate::run::{self, Ending, Limits};
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::{env, path::PathBuf, time::Duration};

/// How many bytes of its first line are quoted.
const QUOTED: u64 = 300;

/// Where, and for how long, the command runs.
pub struct Shell {
    pub folder: PathBuf,
    pub timeout: Option<Duration>,
}

/// Campaigns hash this text, which must not depend on where the subject lies.
impl std::fmt::Debug for Shell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.timeout.fmt(f)
    }
}

impl Shell {
    pub fn compare(&self, script: &str, inputs: &[Input; 2]) -> Attempt<Comparison> {
        run::interrupt::watch();
        let log = tempfile::NamedTempFile::new().or_cannot("create a file in", env::temp_dir())?;
        let mut command = Command::new("sh");
        command.args(["-c", &with_parameters(script), "sh"]).args(inputs.iter().map(Input::lasting_path));
        command.current_dir(&self.folder).stdin(Stdio::null());
        let defaults = Limits::default();
        let limits = Limits { time: self.timeout.unwrap_or(defaults.time), ..defaults };
        let ending = run::execute(command, &limits, log.path(), log.path())?.ending;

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
