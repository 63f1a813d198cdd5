//! Builds with gcc's counters, and reads them back through gcov.

use super::profile::{Line, Profile};
use crate::bench::pitfalls::inspection::{Baseline, without_parameters};
use crate::failure::{Failure, Result};
use crate::paths::normalise;
use crate::subject::{Job, Program};
use crate::toolchain::Compiler;
use crate::toolchain::targets::Target;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, time::Duration};

/// What gcov prints for each object.
#[derive(Deserialize)]
struct Object {
    #[serde(default)]
    current_working_directory: PathBuf,
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    file: PathBuf,
    functions: Vec<Function>,
    lines: Vec<Count>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    demangled_name: String,
}

#[derive(Deserialize)]
struct Count {
    line_number: u32,
    count: i64,
    function_name: Option<String>,
}

/// A build for one target that counts how often each line runs.
pub struct Counted<'a> {
    baseline: &'a Baseline<'a>,
    target: &'a Target,
    program: Program<'a>,
}

impl<'a> Counted<'a> {
    pub fn build(baseline: &'a Baseline, target: &'a Target, flags: &[&str]) -> Result<Self> {
        // Atomic counters are several times slower, but threads would corrupt plain ones.
        let update =
            if baseline.has_threads() { "-fprofile-update=prefer-atomic" } else { "-fprofile-update=single" };
        let order = baseline.order(target, &Compiler::gcc(), &[flags, &["--coverage", update]].concat())?;
        Ok(Self { baseline, target, program: baseline.harness.build(order)? })
    }

    /// The counts over all data sets, and how long the runs took. `limit` gets a timed run's time.
    pub fn run(&self, limit: impl Fn(Duration) -> Duration) -> Result<(Profile, Duration)> {
        let (harness, mut elapsed) = (self.baseline.harness, Duration::ZERO);
        let folder = harness.new_folder()?;
        for (dataset, usual) in self.baseline.datasets() {
            let limits = self.baseline.limits(limit(usual));
            // Otherwise the counts would go to the tree, and vanish with the run.
            let variables = vec![("GCOV_PREFIX".into(), folder.clone().into())];
            let outcome = self.program.run(&Job { variables, ..Job::new(dataset, limits) })?;
            if let Some(problem) = &outcome.problem {
                return Err(Failure::subject(format!("built with counters, the program {problem}")));
            }
            outcome.discard();
            elapsed += outcome.elapsed;
        }
        let mut counted = Vec::new();
        for counts in files_with("gcda", &folder) {
            // gcov wants the compiler's notes beside the counts.
            let link = counts.with_extension("gcno");
            let notes = Path::new("/").join(link.strip_prefix(&folder).unwrap_or(&link));
            counted.extend(
                self.program
                    .read(&notes)
                    .is_ok_and(|notes| fs::write(&link, notes).is_ok())
                    .then_some(counts),
            );
        }
        Ok((self.read(counted, &folder)?, elapsed))
    }

    /// The lines that have code, all with a count of zero.
    pub fn compiled(&self) -> Result<Profile> {
        let folder = self.baseline.harness.new_folder()?;
        for (index, unit) in self.program.units().iter().enumerate() {
            let command = unit.command("-S", &folder.join(format!("{index}.s")));
            self.program.tool(&command, unit.folder.as_ref())?;
        }
        self.read(files_with("gcno", &folder), &folder)
    }

    fn read(&self, files: Vec<PathBuf>, folder: &Path) -> Result<Profile> {
        if files.is_empty() {
            return Err(Failure::subject(
                "the program wrote no counts, as happens when it ends with `_exit`",
            ));
        }
        let command =
            [self.target.tool("gcov"), "--json-format".into(), "--stdout".into()].map(OsString::from);
        let command: Vec<_> = command.into_iter().chain(files.into_iter().map(Into::into)).collect();
        let printed = self.baseline.harness.tool(&command, folder)?;
        let mut profile = Profile::default();
        for object in serde_json::Deserializer::from_slice(&printed).into_iter::<Object>() {
            let object =
                object.map_err(|error| Failure::subject(format!("cannot read gcov's output: {error}")))?;
            for file in &object.files {
                self.add(&normalise(&object.current_working_directory.join(&file.file)), file, &mut profile);
            }
        }
        Ok(profile)
    }

    fn add(&self, path: &Path, file: &File, profile: &mut Profile) {
        let name = self.program.relative(path);
        if Path::new(&name).starts_with("/usr") {
            return;
        }
        let sources = self.program.source_lines(path);
        for Count { line_number, count, function_name } in &file.lines {
            let function =
                file.functions.iter().find(|function| Some(&function.name) == function_name.as_ref());
            let source = sources.get((*line_number as usize).wrapping_sub(1));
            let line = profile.lines.entry((name.clone(), *line_number)).or_insert_with(|| Line {
                count: 0,
                function: function
                    .map(|function| without_parameters(&function.demangled_name))
                    .unwrap_or_default(),
                source: source.cloned().unwrap_or_default(),
            });
            line.count += u64::try_from(*count).unwrap_or(0);
        }
    }
}

fn files_with(extension: &str, folder: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
    files.filter(|file| file.extension().is_some_and(|found| found == extension)).collect()
}
