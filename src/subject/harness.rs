//! Where one analysis builds and runs its subject: the sandbox, the scratch folder and the cache.

use super::{Dataset, Subject};
use crate::failure::{Failure, OrCannot, Result, is_complaint};
use crate::patch::Patch;
use crate::run::sandbox::{Access, Layer, Lease, Rebuild, Sandbox, Scene};
use crate::run::scratch::{self, Scratch};
use crate::run::{Ending, Limits, Memo, Task};
use crate::toolchain::cache::{self, Cache};
use crate::toolchain::shim::names;
use crate::toolchain::targets::Target;
use crate::toolchain::targets::wine;
use crate::toolchain::{Compiler, Language, Toolset, support};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// How builds and runs are confined, and what they keep.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Builds and runs")]
pub struct HarnessSettings {
    /// A real folder to which builds and runs may write
    #[arg(long, value_name = "DIR")]
    pub writable: Vec<PathBuf>,
    /// Go on where the kernel offers no protection for your files
    #[arg(long)]
    pub no_sandbox: bool,
    /// Where to keep what later runs reuse [default: $XDG_CACHE_HOME/errflow]
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// Neither read nor write a cache
    #[arg(long, conflicts_with = "cache")]
    pub no_cache: bool,
    /// Show each command on stderr
    #[arg(long)]
    pub verbose: bool,
    /// Keep the scratch files, and say where they are
    #[arg(long)]
    pub keep_scratch: bool,
    /// Whether a program has the same addresses in every run, so that a wild pointer does the same each time.
    #[arg(skip)]
    pub has_fixed_addresses: bool,
}

/// The place where a subject is built and run, for one analysis.
pub struct Harness<'a> {
    pub subject: &'a Subject,
    pub sandbox: Arc<Sandbox>,
    /// What is changed in the subject's files for each build that has no patch of its own.
    pub patch: Mutex<Option<Patch>>,
    pub(super) settings: HarnessSettings,
    /// The compilers on `PATH`, if the subject has a build that could call them.
    pub(super) installed: Vec<PathBuf>,
    pub(super) cache: Option<Cache>,
    pub(super) has_compiled: AtomicBool,
    /// For what a target needs made. Without a cache it is in the scratch folder.
    pub(super) cache_folder: PathBuf,
    wine_template: OnceLock<Result<PathBuf>>,
    /// A file with all that came through each pipe that stands for a standard input.
    spooled: Memo<PathBuf, Result<PathBuf>>,
    /// The programs and libraries of builds that watched runs have used, by the user's names.
    pub(super) loaded: Mutex<BTreeSet<PathBuf>>,
}

fn real_folder(path: &Path) -> Result<PathBuf> {
    fs::create_dir_all(path).and_then(|()| path.canonicalize()).or_cannot("create", path)
}

impl<'a> Harness<'a> {
    pub fn open(subject: &'a Subject, settings: &HarnessSettings) -> Result<Self> {
        let writable = settings.writable.iter().map(|folder| real_folder(&subject.root.join(folder)));
        let mut writable = writable.collect::<Result<Vec<_>>>()?;
        if writable.contains(&subject.root) {
            log::warn!("the subject's folder itself is never writable; name a folder within it or beside it");
            writable.retain(|folder| *folder != subject.root);
        }
        let scratch = Scratch::new(&subject.root, settings.keep_scratch)?;
        let cache_folder = match &settings.cache {
            Some(folder) => real_folder(folder)?,
            None if settings.no_cache => scratch.folder("cache")?,
            None => real_folder(&cache::usual_folder()?)?,
        };
        let cache = (!settings.no_cache).then(|| Cache::open(&cache_folder)).transpose()?;
        writable.extend(cache.iter().map(|cache| cache.0.clone()));

        support::provide(&scratch.path().join("support"))?;
        let installed = if subject.recipe.build.is_some() { names::installed() } else { Vec::new() };
        let compilers = scratch.path().join("compilers");
        let rebuild = subject.recipe.build.as_ref().map(|_| Rebuild {
            paths: installed
                .iter()
                .map(|path| [path.clone(), compilers.join(path.file_name().unwrap_or_default())])
                .collect(),
            is_source: |path| Language::of_file(path) != Language::Other,
        });
        if rebuild.is_some() {
            names::install(&compilers, &installed)?;
        }
        let live = vec![cache_folder.clone()];
        let scene =
            Scene { root: &subject.root, writable, live, rebuild, may_lack_protection: settings.no_sandbox };
        let sandbox = Sandbox::open(scratch, &scene)?;
        log::info!("the sandbox is {}", sandbox.describe());
        for dataset in &subject.datasets {
            dataset
                .inputs
                .iter()
                .chain(&dataset.stdin)
                .for_each(|path| sandbox.files_read.add_all(&subject.root.join(path)));
        }
        let (patch, has_compiled, wine_template, spooled, loaded) = Default::default();
        Ok(Self {
            subject,
            sandbox: Arc::new(sandbox),
            patch,
            settings: settings.clone(),
            installed,
            cache,
            has_compiled,
            cache_folder,
            wine_template,
            spooled,
            loaded,
        })
    }

    /// Whether builds and runs may write to real folders of the user's, where two at once could meet.
    pub fn shares_folders(&self) -> bool {
        self.settings.no_sandbox || !self.settings.writable.is_empty()
    }

    /// An empty folder that lasts as long as the harness. Builds and runs may write to it.
    pub fn new_folder(&self) -> Result<PathBuf> {
        self.sandbox.scratch.new_folder()
    }

    /// Holds errflow.h and the runtime.
    pub fn support(&self) -> PathBuf {
        self.sandbox.scratch.path().join("support")
    }

    pub fn toolset(&self, target: &Target, compiler: &Compiler) -> Result<Toolset> {
        Toolset::find(target, compiler, &self.subject.root, &self.cache_folder)
    }

    /// Also gives the variables that the toolset's runner needs.
    pub(super) fn lease_for<'b>(
        &'b self,
        access: Access<'b>,
        toolset: &Toolset,
    ) -> Result<(Lease<'b>, Vec<(OsString, OsString)>)> {
        if !toolset.needs_wine {
            return Ok((self.sandbox.lease(access)?, Vec::new()));
        }
        let template =
            self.wine_template.get_or_init(|| wine::provide_template(&self.cache_folder)).clone()?;
        let mut lease = self.sandbox.lease_with(access, Some(wine::SERVICE))?;
        wine::serve(&mut lease, &template).map(|variables| (lease, variables))
    }

    /// A path by which any run can read the data set's standard input.
    pub(super) fn stdin(&self, dataset: &Dataset) -> Result<Option<PathBuf>> {
        let Some(name) = &dataset.stdin else { return Ok(None) };
        let path = self.subject.root.join(name);
        let spool = || {
            let kind = path.metadata().or_cannot("read", name)?.file_type();
            if let Some(real) = path.canonicalize().ok().filter(|_| kind.is_file() || kind.is_char_device()) {
                return Ok(real);
            }
            let (pipe, copy) = (File::open(&path).or_cannot("read", name)?, self.new_folder()?.join("stdin"));
            let limit = self.subject.limits.file_size;
            match File::create(&copy)
                .and_then(|mut file| io::copy(&mut pipe.take(limit), &mut file))
                .or_cannot("write", &copy)?
            {
                length if length < limit => Ok(copy),
                _ => Err(Failure::usage(format!(
                    "the pipe {} goes on beyond the limit of a file's size",
                    name.display()
                ))),
            }
        };
        self.spooled.get(path.clone(), spool).map(Some)
    }

    /// Compiles C that errflow carries, given as each file's name and text. Returns an object for each `.c`.
    pub fn compile_runtime<'b>(
        &self,
        toolset: &'b Toolset,
        flags: impl IntoIterator<Item = &'b str>,
        files: &[(&'b str, &str)],
    ) -> Result<Vec<PathBuf>> {
        let folder = self.new_folder()?;
        for (name, text) in files {
            fs::write(folder.join(name), text).or_cannot("write to", &folder)?;
        }
        let sources = files.iter().map(|&(name, _)| name).filter(|name| name.ends_with(".c"));
        let words = toolset.cc.iter().map(String::as_str).chain(flags).chain(["-fPIC", "-c"]);
        self.tool(&words.chain(sources.clone()).map(Into::into).collect::<Vec<_>>(), &folder)?;
        Ok(sources.map(|source| folder.join(source).with_extension("o")).collect())
    }

    /// Runs a compiler or another tool in `folder`, and returns what it printed on stdout.
    pub fn tool(&self, words: &[OsString], folder: &Path) -> Result<Vec<u8>> {
        self.tool_in(self.sandbox.base(), words, folder)
    }

    pub(super) fn tool_in(&self, layer: &Layer, words: &[OsString], folder: &Path) -> Result<Vec<u8>> {
        self.call((self.sandbox.lease(Access::Read(layer))?, Vec::new()), words, folder)
    }

    /// The same for a command that starts with the toolset's runner.
    pub fn tool_for(&self, toolset: &Toolset, words: &[OsString], folder: &Path) -> Result<Vec<u8>> {
        self.call(self.lease_for(Access::Read(self.sandbox.base()), toolset)?, words, folder)
    }

    fn call(
        &self,
        (mut lease, variables): (Lease, Vec<(OsString, OsString)>),
        words: &[OsString],
        folder: &Path,
    ) -> Result<Vec<u8>> {
        let logs = self.new_folder()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| logs.join(name));
        let mut task =
            Task { variables, ..Task::new(words.into(), folder, [&stdout, &stderr], self.build_limits()) };
        task.set("LC_ALL", "C");
        let ending = lease.run(&task)?.ending;
        let [printed, complaint] = [stdout, stderr].map(|file| fs::read(&file).or_cannot("read", &file));
        scratch::remove(&logs);
        self.judge_tool(&words[0], ending, &complaint?).and(printed)
    }

    pub fn build_limits(&self) -> Limits {
        Limits { time: self.subject.build_time, ..Limits::default() }
    }

    /// A failure has the tool's first error as its message, and all that it `said` as its log.
    pub fn judge_tool(&self, tool: &OsString, ending: Ending, said: &[u8]) -> Result<()> {
        if ending == Ending::Exited(0) {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(said).into_owned();
        let line = complaint.lines().find(|line| is_complaint(line)).or(complaint.lines().next());
        let reason = line.map(|line| format!(": {}", crate::secrets::mask(line))).unwrap_or_default();
        let failure =
            Failure::subject(format!("{} {}{reason}", tool.display(), ending.describe(&self.build_limits())));
        Err(Failure { log: Some(complaint.into()), ..failure })
    }
}

impl Drop for Harness<'_> {
    fn drop(&mut self) {
        self.cache.iter().filter(|_| self.has_compiled.load(Relaxed)).for_each(Cache::trim);
    }
}
