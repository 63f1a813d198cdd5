//! Says whether two files or folders hold the same content, and if not, how they differ.
//!
//! A pair is an array of two: the reference, then the candidate.

mod budget;
mod column;
mod command;
mod comparison;
mod deviation;
mod error;
mod folder;
mod format;
mod illustration;
mod input;
mod options;
mod quoting;
mod sample;

pub use budget::Spent;
pub use comparison::{Comparison, Verdict};
pub use illustration::illustrate;
pub use options::Options;
pub use text::numbers;

use crate::config::ConfigFile;
use crate::failure::{Failure, OrCannot, Result};
use crate::report::figure::Drawing;
use crate::run::sandbox::Sandbox;
use command::Shell;
use error::{Attempt, CompareError, Role};
use format::Format;
use input::Input;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{path::Path, sync::Arc, time::Duration};

/// Declares each comparator's module and [`Comparator`], and ties each variant to the `METHOD` of its module.
macro_rules! comparators {
    ($($name:ident in $module:ident,)*) => {
        $(mod $module;)*

        /// A way to compare two outputs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, JsonSchema)]
        #[serde(rename_all = "lowercase")]
        #[schemars(rename = "DiffComparator")]
        pub enum Comparator { $($name,)* #[value(skip)] Command, #[value(skip)] Folder }

        const METHODS: &[(Comparator, Method)] = &[$((Comparator::$name, $module::METHOD)),*];
    };
}

// The first comparator that accepts two files compares them, so a particular one goes before a broad one.
comparators! {
    Bytes in bytes,
    Text in text,
    Image in image,
    Audio in audio,
}

/// How a comparator recognises, compares and shows two files.
struct Method {
    accepts: fn(&[Input; 2], &Options) -> bool,
    /// It is given only files whose bytes differ.
    compare: fn(&[Input; 2], &Options) -> Attempt<Comparison>,
    /// Without this, a report shows the lines or the bytes around the first difference.
    draw: Option<Draw>,
}

type Draw = fn(&[Input; 2]) -> Attempt<Drawing>;

impl Method {
    /// The method that `--as` names, or else the first that accepts the files.
    fn choose(inputs: &[Input; 2], options: &Options) -> Option<&'static Self> {
        let chosen = METHODS.iter().find(|(comparator, method)| match options.read_as {
            Some(named) => named == *comparator,
            None => (method.accepts)(inputs, options),
        });
        chosen.map(|(_, method)| method)
    }
}

/// Compares outputs by the options of the command line and of `errflow.toml`.
#[derive(Debug)]
pub struct Judge {
    configured: Options,
    by_file: Vec<Options>,
    flags: Options,
    shell: Shell,
    refuses_damage: bool,
}

impl Judge {
    /// Whether a command of the user's has a say in any comparison.
    pub fn has_command(&self) -> bool {
        [&self.configured, &self.flags]
            .into_iter()
            .chain(&self.by_file)
            .any(|options| options.compare.is_some())
    }

    pub fn new(flags: &Options, config: &ConfigFile) -> Result<Self> {
        let mut configured: Options = config.table("judge")?;
        let by_file = std::mem::take(&mut configured.file);
        if configured.name.is_some()
            || by_file.iter().any(|rule| rule.name.is_none() || !rule.file.is_empty())
        {
            return Err(Failure::usage(
                "in errflow.toml, each [[judge.file]] needs a `name`, and [judge] has none",
            )
            .help("write [[judge.file]], and under it name = \"*.wav\" and the options for those files"));
        }
        let shell = Shell { folder: config.folder(), timeout: None, sandbox: None };
        Ok(Self { configured, by_file, flags: flags.clone(), shell, refuses_damage: false })
    }

    /// For what a subject's runs write: the user's comparing command runs in their sandbox, and no quote
    /// shows a value of the environment.
    pub fn within(self, sandbox: &Arc<Sandbox>) -> Self {
        Self { shell: Shell { sandbox: Some(Arc::clone(sandbox)), ..self.shell }, ..self }
    }

    /// Makes a missing or damaged file a failure.
    pub fn refusing_damage(self) -> Self {
        Self { refuses_damage: true, ..self }
    }

    /// Limits each run of the user's comparing command.
    pub fn with_timeout(self, timeout: Option<Duration>) -> Self {
        Self { shell: Shell { timeout, ..self.shell }, ..self }
    }

    /// Compares two files or two folders. `name` is what `[[judge.file]]` matches.
    ///
    /// A program under test wrote the candidate, so one that is missing or damaged is merely different.
    /// A reference that cannot be decoded is compared by its bytes.
    pub fn compare(&self, name: &Path, reference: &Path, candidate: &Path) -> Result<Comparison> {
        match self.attempt(name, [reference, candidate]) {
            Ok(comparison) => Ok(comparison),
            Err(CompareError::Unusable { role: Role::Candidate, comparator, flaw, .. })
                if !self.refuses_damage =>
            {
                Ok(Comparison::new(Verdict::Different, comparator, format!("the candidate {flaw}")))
            }
            Err(CompareError::Unusable { flaw, .. }) if !self.refuses_damage => {
                Ok(bytes::compare(&Input::open_pair([reference, candidate])?)?
                    .remark(&format!("the reference {flaw}")))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Whether a file holds nothing but white space and what is ignored, so that comparing it shows nothing.
    pub fn is_void(&self, name: &Path, path: &Path) -> Result<bool> {
        if !path.is_file() {
            return Ok(false);
        }
        let [input, _] = Input::open_pair([path; 2])?;
        Ok(matches!(input.format, Format::Text(_)) && text::is_blank(&input, &self.options_for(name))?)
    }

    fn attempt(&self, name: &Path, paths @ [reference, candidate]: [&Path; 2]) -> Attempt<Comparison> {
        let is_folder = reference.metadata().or_cannot("read", reference)?.is_dir();
        let comparator = if is_folder { Comparator::Folder } else { Comparator::Bytes };
        let unusable = |flaw: &str| Err(CompareError::unusable(Role::Candidate, candidate, comparator, flaw));
        match (is_folder, candidate.is_dir()) {
            _ if matches!(candidate.try_exists(), Ok(false)) => unusable("does not exist"),
            (true, false) => unusable("is a file, but the reference is a folder"),
            (false, true) => unusable("is a folder, but the reference is a file"),
            (true, true) => Ok(folder::compare(paths, |within| {
                self.compare(&name.join(within), &reference.join(within), &candidate.join(within))
            })?),
            (false, false) if self.shell.sandbox.is_some() => {
                Ok(self.compare_files(name, &Input::open_pair(paths)?)?.without_secrets(paths))
            }
            (false, false) => self.compare_files(name, &Input::open_pair(paths)?),
        }
    }

    fn compare_files(&self, name: &Path, inputs: &[Input; 2]) -> Attempt<Comparison> {
        if let Some(identical) = bytes::identical(inputs)? {
            return Ok(identical);
        }
        let options = self.options_for(name);
        if let Some(script) = &options.compare {
            return self.shell.compare(script, inputs);
        }
        if let Some(method) = Method::choose(inputs, &options) {
            return (method.compare)(inputs, &options);
        }
        let comparison = bytes::compare(inputs)?;
        Ok(match Input::formats(inputs) {
            [Format::Binary, Format::Binary] => comparison,
            [reference, candidate] => {
                comparison.remark(&format!("the reference is {reference} and the candidate {candidate}"))
            }
        })
    }

    fn options_for(&self, name: &Path) -> Options {
        let matching = self.by_file.iter().filter(|rule| rule.name.iter().all(|names| names.include(name)));
        matching.chain([&self.flags]).fold(self.configured.clone(), Options::overridden_by)
    }
}

/// Writes a PNG picture of where two images differ.
pub fn draw_difference(reference: &Path, candidate: &Path, picture: &Path) -> Result<()> {
    if let Some(other) = [reference, candidate].into_iter().find(|path| !path.is_file()) {
        return Err(Failure::usage(format!("a picture needs two files, and {} is not one", other.display())));
    }
    Ok(image::draw(&Input::open_pair([reference, candidate])?, picture)?)
}
