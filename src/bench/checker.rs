//! Holds every run's output against the reference: the user's, or else the first run's.

use crate::failure::{Failure, OrCannot, Result};
use crate::judge::{Judge, Verdict};
use crate::subject::{Dataset, Outcome, Subject};
use std::path::{Path, PathBuf};

const STDOUT: &str = "stdout";

/// Stdout or an output file.
struct Part {
    name: PathBuf,
    /// Where a run's outputs have it.
    kept_as: PathBuf,
    reference: Option<PathBuf>,
    is_given: bool,
}

/// For one data set.
pub struct Checker<'a> {
    judge: &'a Judge,
    parts: Vec<Part>,
}

impl<'a> Checker<'a> {
    pub fn new(subject: &Subject, dataset: &Dataset, given: Option<&Path>, judge: &'a Judge) -> Result<Self> {
        let part =
            |name: &Path, kept_as| Part { name: name.into(), kept_as, reference: None, is_given: false };
        let files = subject.outputs.iter().map(|name| part(name, Path::new("files").join(name)));
        let mut parts: Vec<_> = [part(STDOUT.as_ref(), STDOUT.into())].into_iter().chain(files).collect();
        if let Some(given) = given {
            let path = subject.root.join(given);
            if path.metadata().or_cannot("read", given)?.is_dir() {
                let own = Some(path.join(&dataset.name)).filter(|own| own.is_dir());
                take_folder(&own.unwrap_or(path), &mut parts)?;
            } else if let ([only] | [_, only], 1) = (&mut parts[..], subject.datasets.len()) {
                only.reference = Some(path);
            } else {
                return Err(Failure::usage(format!(
                    "the one file {} cannot be the reference for several outputs or data sets",
                    given.display()
                ))
                .help(
                    "name a folder that has `stdout` and the output files, in a folder for each data set",
                ));
            }
        }
        parts.iter_mut().for_each(|part| part.is_given = part.reference.is_some());
        Ok(Self { judge, parts })
    }

    /// Says what is wrong with a good run's output. The first outcome must outlast the checker.
    pub fn objection(&mut self, outcome: &Outcome) -> Result<Option<String>> {
        let mut objection = None;
        for Part { name, kept_as, reference, is_given } in &mut self.parts {
            let written = outcome.outputs.join(kept_as);
            let comparison = self.judge.compare(name, reference.get_or_insert(written.clone()), &written)?;
            if comparison.verdict == Verdict::Different {
                let other = if *is_given { "the reference" } else { "the first run's" };
                objection.get_or_insert(format!(
                    "{} differs from {other}: {}",
                    name.display(),
                    comparison.sentence()
                ));
            }
        }
        Ok(objection)
    }
}

/// Takes the outputs that errflow kept, too.
fn take_folder(folder: &Path, parts: &mut [Part]) -> Result<()> {
    for part in parts.iter_mut() {
        part.reference =
            [&part.kept_as, &part.name].map(|name| folder.join(name)).into_iter().find(|path| path.exists());
    }
    if parts.iter().all(|part| part.reference.is_none()) {
        let names: Vec<_> = parts.iter().map(|part| format!("`{}`", part.name.display())).collect();
        return Err(Failure::usage(format!("{} holds no reference output", folder.display()))
            .help(format!("put {} there", names.join(" or "))));
    }
    Ok(())
}
