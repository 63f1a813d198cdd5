//! What errflow and its supervisors say to each other, as lines of JSON.
//!
//! Paths are `OsString`s, which unlike `PathBuf`s keep any bytes in JSON.

use super::{Ending, Limits, Usage};
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

/// The first argument of a supervisor. `runtime/variables.rs` looks for it too.
pub const SUPERVISE: &str = "--supervise";

/// A compiler has this variable while it makes the object of a unit, which errflow can make again.
pub const UNIT_VARIABLE: &str = "ERRFLOW_UNIT";

/// In a sandbox with overlays, an empty folder on another file system than any of the user's.
pub const EMPTY_FOLDER: &str = "/dev/errflow/empty";

/// The first message to a supervisor.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// Sorted by place. It is empty unless the subject's folder is under an overlay.
    pub mounts: Vec<Mount>,
    /// The scratch folder, and where the supervisor finds it while an overlay hides it.
    pub scratch: [OsString; 2],
    /// Whether errflow is root for the whole machine, and not just within a user namespace.
    pub is_privileged: bool,
    /// Without overlays: the only folders that tasks may change. `None` if nothing confines them.
    pub writable: Option<Vec<OsString>>,
    pub uses_landlock: bool,
}

/// A folder that tasks see at `place`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mount {
    pub place: OsString,
    /// Where the supervisor finds the real folder. An overlay may have none.
    pub source: Option<OsString>,
    pub kind: MountKind,
    /// If it cannot be mounted, the place stays read-only.
    pub is_optional: bool,
}

/// How a folder is shown in the sandbox.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum MountKind {
    Overlay,
    Bind,
}

/// The layers that tasks see over the real folders. Each is a folder laid out like `/`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The topmost first.
    pub lower: Vec<OsString>,
    /// Takes what tasks write. Without it, that vanishes when the next view is entered.
    pub upper: Option<OsString>,
}

/// What errflow asks of a supervisor.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Enter(View),
    Run(Box<Task>),
}

/// One command, with all the processes that it starts.
#[derive(Clone, Serialize, Deserialize)]
pub struct Task {
    pub words: Vec<OsString>,
    pub folder: OsString,
    /// They are added to errflow's own, and a later one wins.
    pub variables: Vec<(OsString, OsString)>,
    pub stdin: Option<OsString>,
    /// The files for stdout and stderr, which may be the same.
    pub logs: [OsString; 2],
    pub limits: Limits,
    /// Whether to list the files that it opens.
    pub is_watched: bool,
    /// Whether its addresses are the same in every run, so that a wild pointer does the same each time.
    pub has_fixed_addresses: bool,
    pub counts_instructions: bool,
    /// Whether what it leaves running stays, to serve later tasks.
    pub starts_service: bool,
    /// Whether its stdin and stdout are a line to errflow.
    pub is_resident: bool,
    /// Files to put in place before it starts: each one's place, and its content.
    pub replacements: Vec<[OsString; 2]>,
    /// Files that it must write: each one's place, and where a copy goes.
    pub outputs: Vec<[OsString; 2]>,
    /// Where to copy all other files that it writes in its folder, if anywhere.
    pub written_to: Option<OsString>,
}

impl Task {
    pub fn new(words: Vec<OsString>, folder: &Path, logs: [&Path; 2], limits: Limits) -> Self {
        Self {
            words,
            folder: folder.into(),
            variables: Vec::new(),
            stdin: None,
            logs: logs.map(Into::into),
            limits,
            is_watched: false,
            has_fixed_addresses: false,
            counts_instructions: false,
            starts_service: false,
            is_resident: false,
            replacements: Vec::new(),
            outputs: Vec::new(),
            written_to: None,
        }
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }
}

/// What came of a [`Task`].
#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub ending: Ending,
    /// Without the time for which the job was suspended.
    pub elapsed: Duration,
    pub usage: Usage,
    /// The files that a watched task read or executed. `None` if the kernel would not tell.
    pub opened: Option<Vec<OsString>>,
    /// Those of them that are not installed, and that were read for more than to compile a unit.
    pub consulted: Vec<OsString>,
    /// The files that a watched task left changed. Only overlays tell.
    pub written: Option<Vec<OsString>>,
    /// The index of an output that it did not write.
    pub missing_output: Option<usize>,
}
