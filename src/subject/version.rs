//! Another version of a subject, in another folder, which is run on the same data.

use super::{Dataset, Harness, HarnessSettings, Program, Subject, recipe};
use crate::config::ConfigFile;
use crate::failure::Result;
use crate::run::lock;
use std::path::PathBuf;

/// A file of the subject's that the runs of another version get in the place of their own.
pub struct StandIn {
    /// From the other version's folder.
    pub name: PathBuf,
    pub file: PathBuf,
}

/// Another version of a subject, and the source files that were named and that it does not have.
pub struct Version {
    pub subject: Subject,
    pub lacking: Vec<PathBuf>,
}

impl Subject {
    pub fn has_something_to_build(&self) -> bool {
        self.recipe.build.is_some() || !self.recipe.sources.is_empty()
    }
}

impl Harness<'_> {
    /// The version in `root` is built as its own `errflow.toml` says, unless the command line decides.
    pub fn version_in(&self, root: PathBuf, stand_ins: Vec<StandIn>) -> Result<Version> {
        let Subject { request, .. } = self.subject;
        let settings = ConfigFile::read(&root).and_then(|config| config.settings()).ok();
        let written = settings.filter(|_| !request.names_a_program());
        let written = written.and_then(|settings| recipe(request, &settings, false).ok());
        let mut recipe = written.unwrap_or_else(|| self.subject.recipe.clone());
        let moved = |file: &PathBuf| {
            let folder = file.parent().filter(|_| file.is_absolute())?.canonicalize().ok()?;
            Some(folder.strip_prefix(&self.subject.root).ok()?.join(file.file_name()?))
        };
        let sources = recipe.sources.iter().map(|file| moved(file).unwrap_or(file.clone()));
        let (sources, lacking) = sources.partition(|file| root.join(file).exists());
        recipe.sources = sources;
        let with_same_input = |dataset: &Dataset| {
            Ok(Dataset { stdin: self.stdin(dataset)?, inputs: Vec::new(), ..dataset.clone() })
        };
        let subject = Subject {
            config: ConfigFile::read(&request.folder)?,
            datasets: self.subject.datasets.iter().map(with_same_input).collect::<Result<_>>()?,
            outputs: self.subject.outputs.clone(),
            request: request.clone(),
            root,
            recipe,
            stand_ins,
            ..*self.subject
        };
        Ok(Version { subject, lacking })
    }

    /// A harness like this one. It may write to the same real folders, and to none of its own.
    pub fn open_for<'b>(&self, version: &'b Subject) -> Result<Harness<'b>> {
        let writable = self.settings.writable.iter().map(|folder| self.subject.root.join(folder));
        let writable =
            writable.filter(|folder| folder.canonicalize().is_ok_and(|real| real != self.subject.root));
        Harness::open(version, &HarnessSettings { writable: writable.collect(), ..self.settings.clone() })
    }
}

impl Program<'_> {
    /// Where errflow can read the programs and libraries of this build that watched runs have used.
    pub fn files_in_use(&self) -> Vec<PathBuf> {
        let product = |name: &PathBuf| self.layer().product(name);
        match self.has_build_command() {
            true => lock(&self.harness.loaded).iter().filter_map(product).collect(),
            false => vec![self.program_file()],
        }
    }
}
