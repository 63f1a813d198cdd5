//! The user's program: how to build it, and what to run it on.

mod archive;
mod build;
mod compilation;
mod execution;
pub mod function;
mod harness;
pub mod keeping;
mod languages;
mod parsing;
mod program;
mod relink;
mod remake;
mod results;
pub mod tests;
mod version;
mod wiring;

pub use build::Extras;
pub use compilation::Driver;
pub use execution::{Job, Outcome};
pub use function::range::{InputRange, Range};
pub use harness::{Harness, HarnessSettings};
pub use program::Program;
pub use relink::Relinked;
pub use results::result_in;
pub use version::{StandIn, Version};

use crate::config::{CONFIG_NAME, ConfigFile, DatasetSettings, Settings, Words};
use crate::failure::{Failure, OrCannot, Result};
use crate::paths::{normalise, stays_inside};
use crate::run::Limits;
use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::{ffi::OsString, time::Duration};

/// What the command line says about a subject. Each part overrides `errflow.toml`.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Subject")]
pub struct Request {
    /// Source files to compile and link; with none, --build or errflow.toml says how
    #[arg(value_name = "FILE")]
    sources: Vec<PathBuf>,
    /// Compiler flags for the files [default: -O2]
    #[arg(long, allow_hyphen_values = true, value_name = "FLAGS")]
    cflags: Vec<Words>,
    /// Linker flags for the files; libm and pthreads are always linked
    #[arg(long, allow_hyphen_values = true, value_name = "FLAGS")]
    ldflags: Vec<Words>,
    /// The subject's folder, from which other paths start
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Shell command that builds the program, in a sandbox that leaves the folder as it is
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Shell command that runs what --build made
    #[arg(long, value_name = "COMMAND")]
    run: Option<String>,
    /// A file that the program writes, which is part of its result
    #[arg(long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
    /// A file or folder that the program reads
    #[arg(long = "input", value_name = "PATH")]
    inputs: Vec<PathBuf>,
    /// The program's standard input
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The exit status of a good run [default: 0]
    #[arg(long, value_name = "STATUS")]
    expect_exit: Option<u8>,
    /// Run only this data set of errflow.toml
    #[arg(long = "dataset", value_name = "NAME")]
    datasets: Vec<String>,
    /// Time limit for each run [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_hyphen_values = true)]
    pub timeout: Option<Duration>,
    /// How many compilers or runs at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    arguments: Vec<OsString>,
}

impl Request {
    /// For the subject that the folder's `errflow.toml` describes.
    pub fn of_folder(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    fn names_a_program(&self) -> bool {
        !self.sources.is_empty() || self.build.is_some() && self.run.is_some()
    }
}

/// A cluster may grant fewer cores than it lets a process see.
fn cores() -> Option<NonZeroUsize> {
    let granted = std::env::var("SLURM_CPUS_PER_TASK").ok().and_then(|count| count.parse().ok());
    granted.or(std::thread::available_parallelism().ok())
}

pub fn parse_seconds(text: &str) -> std::result::Result<Duration, String> {
    crate::run::seconds(text.parse().unwrap_or(0.0))
}

/// Either `sources`, or `build` and `run`. A library, for which an analysis writes the main program,
/// may have both `sources` and `build`, and has no `run`.
#[derive(Clone, Debug)]
struct Recipe {
    sources: Vec<PathBuf>,
    cflags: Vec<String>,
    ldflags: Vec<String>,
    build: Option<String>,
    run: Option<String>,
}

/// The arguments, inputs and environment of one run.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub name: String,
    arguments: Vec<OsString>,
    stdin: Option<PathBuf>,
    inputs: Vec<PathBuf>,
    pub environment: BTreeMap<String, String>,
    expect_exit: u8,
}

impl Dataset {
    pub fn with_arguments(&self, arguments: Vec<OsString>) -> Self {
        Self { arguments, expect_exit: 0, ..self.clone() }
    }
}

/// The program to analyse: its folder, its recipe, its data sets and its limits.
pub struct Subject {
    /// Absolute, without links.
    pub root: PathBuf,
    pub config: ConfigFile,
    pub datasets: Vec<Dataset>,
    pub limits: Limits,
    recipe: Recipe,
    pub outputs: Vec<PathBuf>,
    /// Whether the user chose the time limit.
    pub has_time_limit: bool,
    pub build_time: Duration,
    pub jobs: usize,
    request: Request,
    /// Only another version of a subject has these.
    stand_ins: Vec<StandIn>,
}

impl Subject {
    /// `is_library` if the analysis brings its own main program.
    pub fn load(request: &Request, is_library: bool) -> Result<Self> {
        let root = root_of(&request.folder)?;
        Self::new(root, request, ConfigFile::read(&request.folder)?, is_library)
    }

    /// The subject that a text would describe if it were the folder's `errflow.toml`.
    pub fn described(folder: &Path, text: &str) -> Result<Self> {
        Self::new(root_of(folder)?, &Request::default(), ConfigFile::imagine(folder, text), false)
    }

    fn new(root: PathBuf, request: &Request, config: ConfigFile, is_library: bool) -> Result<Self> {
        let mut settings = config.settings()?;
        if request.names_a_program() {
            // Another program than the file describes: only what is not about that program holds.
            settings = Settings::default().with_limits(settings.limits);
        }
        if is_library {
            settings.outputs.clear();
        }
        let (given, defaults) = (&settings.limits, Limits::default());
        let bytes =
            |size: Option<NonZeroU32>, default| size.map_or(default, |size| u64::from(size.get()) << 20);
        let subject = Self {
            recipe: recipe(request, &settings, is_library)?,
            datasets: datasets(request, &settings)?,
            outputs: settings.outputs.iter().chain(&request.outputs).map(|path| normalise(path)).collect(),
            limits: Limits {
                time: request.timeout.or(given.timeout.map(|time| time.0)).unwrap_or(defaults.time),
                memory: bytes(given.memory, defaults.memory),
                output: bytes(given.output, defaults.output),
                file_size: bytes(given.file_size, defaults.file_size),
            },
            has_time_limit: request.timeout.is_some() || given.timeout.is_some(),
            build_time: given.build_timeout.map_or(Duration::from_secs(2 * 3600), |time| time.0),
            jobs: request.jobs.or_else(cores).map_or(1, usize::from),
            request: request.clone(),
            stand_ins: Vec::new(),
            root,
            config,
        };
        subject.check_paths()?;
        Ok(subject)
    }

    /// Stands for how it is built and run, whatever its files hold and wherever it lies.
    pub fn digest(&self) -> u64 {
        let flags = ["CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"].map(std::env::var_os);
        xxhash_rust::xxh3::xxh3_64(format!("{:?} {:?} {flags:?}", self.recipe, self.outputs).as_bytes())
    }

    /// Whether a shell starts the program, and so reports a signal as an exit status.
    pub fn runs_in_shell(&self) -> bool {
        self.recipe.run.is_some()
    }

    /// Whether the run command may pass what the program prints through other programs.
    pub fn runs_a_script(&self) -> bool {
        self.recipe
            .run
            .as_ref()
            .is_some_and(|command| command.contains(['|', '>', ';', '&', '\n']) || command.contains(".sh"))
    }

    fn check_paths(&self) -> Result<()> {
        // A build may have yet to make them.
        let sources = if self.recipe.build.is_none() { &self.recipe.sources[..] } else { &[] };
        for file in sources.iter().chain(self.datasets.iter().flat_map(|dataset| &dataset.stdin)) {
            if self.root.join(file).metadata().or_cannot("read", file)?.is_dir() {
                return Err(Failure::usage(format!("{} is a folder, not a file", file.display()))
                    .help("name the files in it, or use -C DIR --build COMMAND --run COMMAND"));
            }
        }
        for input in self.datasets.iter().flat_map(|dataset| &dataset.inputs) {
            self.root.join(input).metadata().or_cannot("read", input)?;
        }
        match self.outputs.iter().find(|output| !stays_inside(output)) {
            Some(output) => Err(Failure::usage(format!(
                "the output `{}` is outside the subject's folder",
                output.display()
            ))
            .help("have the program write to a path within that folder")),
            None => Ok(()),
        }
    }
}

pub fn root_of(folder: &Path) -> Result<PathBuf> {
    folder.join(".").canonicalize().or_cannot("open the folder", folder)
}

fn recipe(request: &Request, settings: &Settings, is_library: bool) -> Result<Recipe> {
    let flags = |given: &[Words], written: &Words| match given {
        [] => written.0.clone(),
        _ => given.iter().flat_map(|words| words.0.clone()).collect(),
    };
    let (cflags, ldflags) =
        (flags(&request.cflags, &settings.cflags), flags(&request.ldflags, &settings.ldflags));
    let sources = if request.sources.is_empty() { &settings.sources } else { &request.sources }.clone();
    let [build, run] = [(&request.build, &settings.build), (&request.run, &settings.run)]
        .map(|(given, written)| given.clone().or(written.clone()));
    let has_flags = !cflags.is_empty() || !ldflags.is_empty();
    let (problem, help) = match (sources.is_empty(), build.is_some(), run.is_some()) {
        _ if is_library && request.run.is_some() => {
            ("--function runs its own driver, so --run has no use", "leave out --run")
        }
        _ if is_library => return Ok(Recipe { sources, cflags, ldflags, build, run: None }),
        (true, true, true) if has_flags => (
            "cflags and ldflags apply only to source files",
            "put them in the build command, as in `make CFLAGS=-O2`",
        ),
        (false, false, false) | (true, true, true) => {
            return Ok(Recipe { sources, cflags, ldflags, build, run });
        }
        (false, ..) => {
            ("source files rule out a build or a run command", "give either sources, or the two commands")
        }
        (true, true, false) => {
            ("there is a build command but no run command", "add --run COMMAND, or `run` in errflow.toml")
        }
        (true, false, true) => {
            ("there is a run command but no build command", "add --build COMMAND, or `build` in errflow.toml")
        }
        (true, false, false) => (
            "no program to analyse",
            "name source files, or give --build and --run, or set `sources` in errflow.toml",
        ),
    };
    Err(Failure::usage(problem).help(help))
}

fn datasets(request: &Request, settings: &Settings) -> Result<Vec<Dataset>> {
    let names: Vec<&str> = settings.dataset.iter().map(|dataset| &*dataset.name).collect();
    for (index, name) in names.iter().enumerate() {
        let is_folder_name =
            name.len() <= 200 && !name.contains('\0') && Path::new(name).file_name() == Some(name.as_ref());
        if !is_folder_name || names[..index].contains(name) {
            return Err(Failure::usage(format!("{CONFIG_NAME}: a data set cannot be named `{name}`"))
                .help("give each a short name of its own, without `/`"));
        }
    }
    if let Some(unknown) = request.datasets.iter().find(|name| !names.contains(&name.as_str())) {
        let help = if names.is_empty() {
            "add a [[dataset]] table".into()
        } else {
            format!("it has {}", names.join(", "))
        };
        return Err(Failure::usage(format!("{CONFIG_NAME} has no data set `{unknown}`")).help(help));
    }
    let replaced = request.datasets.is_empty() && (!request.arguments.is_empty() || request.stdin.is_some());
    let default = [DatasetSettings { name: "default".into(), ..DatasetSettings::default() }];
    let all = if replaced || names.is_empty() { &default[..] } else { &settings.dataset };
    let chosen =
        all.iter().filter(|dataset| request.datasets.is_empty() || request.datasets.contains(&dataset.name));
    let complete = |dataset: &DatasetSettings| Dataset {
        name: dataset.name.clone(),
        arguments: match &request.arguments[..] {
            [] => dataset.args.as_ref().unwrap_or(&settings.args).0.iter().map(Into::into).collect(),
            given => given.to_vec(),
        },
        stdin: [&request.stdin, &dataset.stdin, &settings.stdin].into_iter().find_map(Clone::clone),
        inputs: [&settings.inputs[..], &dataset.inputs, &request.inputs].concat(),
        environment: settings.env.clone().into_iter().chain(dataset.env.clone()).collect(),
        expect_exit: request.expect_exit.or(dataset.expect_exit).unwrap_or(settings.expect_exit),
    };
    Ok(chosen.map(complete).collect())
}
