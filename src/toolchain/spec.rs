//! The one description of a build, which errflow writes and each of the build's compilers reads.

use super::Toolset;
use crate::failure::{OrCannot, Result};
use crate::paths::any_bytes;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};
use xxhash_rust::xxh3::Xxh3;

/// Names the JSON file of a [`BuildSpec`] while errflow drives a build.
pub const SPEC_VARIABLE: &str = "ERRFLOW_BUILD";
/// Its name in the build's folder of shims.
pub const SPEC_FILE: &str = "errflow-build.json";

/// The specification of one build: its compilers and flags, and what errflow changes in it.
#[derive(Clone, Serialize, Deserialize)]
pub struct BuildSpec {
    pub toolset: Toolset,
    /// They come last, and so win over the build's own.
    pub flags: Vec<String>,
    /// More for Fortran, which has no units.
    pub fortran_flags: Vec<String>,
    pub instrumentation: Option<Instrumentation>,
    pub bitcode: Bitcode,
    pub languages: Languages,
    pub linking: Linking,
    /// Whether a precompiled header is read as its text.
    pub avoids_precompiled: bool,
    /// Variables for the build command alone.
    pub variables: Vec<(String, OsString)>,
    /// A shell command that follows a good build, and may fail.
    pub afterwards: Option<String>,
    /// Objects to take instead of compiling, by [`super::Unit::key`].
    pub ready: BTreeMap<u64, PathBuf>,
    /// How many files may be compiled at a time, by errflow or by `make`.
    pub jobs: usize,
    /// Whether a program that needs a runner is put behind a script that calls the runner.
    /// The harness decides this, and the places.
    pub wraps_programs: bool,
    pub places: Places,
}

/// The languages that an analysis can serve. Code in others is compiled as it would be without errflow.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Languages {
    OnlyC,
    WithFortran,
    /// Fortran is flang's, if that is installed, and Rust counts too.
    All,
}

/// Which analysis rewrites the code between clang's front and back ends, and how.
#[derive(Clone, Serialize, Deserialize)]
pub struct Instrumentation {
    pub analysis: String,
    /// They must hold all that the rewriting depends on, since the cache goes by them.
    pub settings: serde_json::Value,
}

/// What becomes of the front end's bitcode in an instrumented build.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Bitcode {
    Dropped,
    /// It is kept beside each unit's object.
    Kept,
    /// The compiler's one input is such a file.
    Given,
}

/// What changes in every link but a probe's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linking {
    pub added: Vec<OsString>,
    pub dropped: Vec<String>,
    /// A seed for the order of the objects.
    pub shuffle: Option<u64>,
}

/// The folders of a build. A drop-in compiler has only `support`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Places {
    /// The subject's folder, and what the build calls it. They differ if it works in a copy.
    #[serde(with = "any_bytes")]
    pub root: PathBuf,
    #[serde(with = "any_bytes")]
    pub tree: PathBuf,
    #[serde(with = "any_bytes")]
    pub shims: PathBuf,
    /// Keeps each unit's object.
    #[serde(with = "any_bytes")]
    pub objects: PathBuf,
    /// Holds errflow.h and the runtime.
    #[serde(with = "any_bytes")]
    pub support: PathBuf,
    pub journal: Option<OsString>,
    pub cache: Option<OsString>,
}

impl BuildSpec {
    pub fn new(toolset: Toolset, flags: Vec<String>) -> Self {
        let (fortran_flags, instrumentation, linking, ready, places) = Default::default();
        Self {
            toolset,
            flags,
            fortran_flags,
            instrumentation,
            bitcode: Bitcode::Dropped,
            languages: Languages::OnlyC,
            linking,
            avoids_precompiled: false,
            variables: Vec::new(),
            afterwards: None,
            ready,
            jobs: 1,
            wraps_programs: false,
            places,
        }
    }

    /// With clang 22, for this machine.
    pub fn instrumented(analysis: &str, settings: impl Serialize, jobs: usize) -> Result<Self> {
        let instrumentation =
            Instrumentation { analysis: analysis.into(), settings: serde_json::json!(settings) };
        Ok(Self {
            instrumentation: Some(instrumentation),
            jobs,
            ..Self::new(Toolset::native_clang()?, Vec::new())
        })
    }

    pub fn with_languages(mut self, languages: Languages) -> Self {
        if languages == Languages::All {
            // Without flang, Fortran is foreign code.
            let _ = self.toolset.use_flang();
        }
        Self { languages, ..self }
    }

    /// A hash of its ready objects' bytes and of what it changes in links and in Fortran.
    pub fn changes(&self) -> Result<u64> {
        let mut hash = Xxh3::new();
        hash.update(format!("{:?} {:?}", self.linking, self.fortran_flags).as_bytes());
        for object in self.ready.values() {
            hash.update(&fs::read(object).or_cannot("read", object)?);
        }
        Ok(hash.digest())
    }

    /// That of the build which started this process as `program`; `None` for a drop-in compiler.
    ///
    /// Some build tools clear the environment, so it is also sought beside the shim.
    pub fn of_this_process(program: &OsStr) -> Result<Option<Self>> {
        let beside = || {
            let shim = if program.as_encoded_bytes().contains(&b'/') {
                program.into()
            } else {
                which::which(program).ok()?
            };
            Some(Path::with_file_name(&shim, SPEC_FILE)).filter(|file| file.is_file())
        };
        let read = |path: PathBuf| {
            serde_json::from_slice(&fs::read(&path).or_cannot("read", &path)?).or_cannot("read", &path)
        };
        env::var_os(SPEC_VARIABLE).map(Into::into).or_else(beside).map(read).transpose()
    }
}
