//! Why a command stopped, and the exit code that says so.

use serde::{Deserialize, Serialize};
use std::{fmt, io, path::Path};

/// A value, or the failure that stopped the work.
pub type Result<T> = std::result::Result<T, Failure>;

/// The kind of a failure, which decides the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Bad usage, bad configuration, an unreadable input or a full disk.
    Usage,
    /// The subject did not build or run, or a tool is missing.
    Subject,
    /// Nothing shows that the analysis saw the program, so no step may go on without it.
    Evidence,
    Interrupted,
}

/// An error as the user will read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    /// The way out.
    pub help: Option<String>,
    /// The whole output of a failed build, of which the message shows only the tail.
    pub log: Option<Vec<u8>>,
}

/// Whether a line of a build's log says what went wrong. GNU ld calls none of its own an error.
pub fn is_complaint(line: &str) -> bool {
    let signs =
        ["error:", "Error:", "CMake Error", "undefined reference", "multiple definition", "ld: cannot find"];
    signs.iter().any(|sign| line.contains(sign))
}

impl Failure {
    fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None, log: None }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Kind::Usage, message)
    }

    pub fn subject(message: impl Into<String>) -> Self {
        Self::new(Kind::Subject, message)
    }

    pub fn evidence(message: impl Into<String>) -> Self {
        Self::new(Kind::Evidence, message)
    }

    pub fn interrupted() -> Self {
        Self::new(Kind::Interrupted, "interrupted")
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// One line that says what was lost to it, and why.
    pub fn notice(&self, consequence: &str) -> String {
        let mut lines = self.message.lines();
        let reason: Vec<_> = lines.next().into_iter().chain(lines.find(|line| is_complaint(line))).collect();
        format!("{consequence}: {}", reason.join(": "))
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::Usage => 2,
            Kind::Subject | Kind::Evidence => 3,
            Kind::Interrupted => 130,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Failure {}

/// Sets apart the subject's failure, which an analysis can outlive, from those that stop errflow.
pub fn tolerate<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(failure) if failure.kind != Kind::Subject => Err(failure),
        other => Ok(other),
    }
}

/// For a step that an analysis can do without: the subject's failure in it becomes a notice.
pub fn or_notice<T>(result: Result<T>, notices: &mut Vec<String>, consequence: &str) -> Result<Option<T>> {
    Ok(tolerate(result)?.map_err(|failure| notices.push(failure.notice(consequence))).ok())
}

/// Suggests the known name nearest to a mistyped one, if any is near.
pub fn did_you_mean<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let (distance, nearest) = known.map(|name| (strsim::damerau_levenshtein(typed, name), name)).min()?;
    (distance <= typed.len().div_ceil(3)).then(|| format!("did you mean `{nearest}`?"))
}

pub const FULL_DISK_HELP: &str =
    "free some space, or use another disk: --out DIR moves the results and TMPDIR the scratch folder";

/// Turns an I/O error into "cannot VERB PATH: cause".
pub trait OrCannot<T> {
    fn or_cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> OrCannot<T> for std::result::Result<T, E> {
    fn or_cannot(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        use io::ErrorKind::*;
        self.map_err(|error| {
            let error = error.into();
            let failure = Failure::usage(format!("cannot {verb} {}: {error}", path.as_ref().display()));
            match error.kind() {
                StorageFull | QuotaExceeded => failure.help(FULL_DISK_HELP),
                PermissionDenied | ReadOnlyFilesystem => {
                    failure.help("check its permissions and those of the folders above it")
                }
                NotFound | NotADirectory | IsADirectory => failure.help("check the path"),
                _ => failure,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_names_the_file_and_the_way_out() {
        let failure = std::fs::write("/dev/full", "x").or_cannot("write", "out/run.json").unwrap_err();
        assert_eq!(failure.exit_code(), 2);
        assert!(failure.to_string().starts_with("cannot write out/run.json: No space left"));
        assert_eq!(failure.help.as_deref(), Some(FULL_DISK_HELP));
    }
}
