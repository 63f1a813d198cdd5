//! The baseline that `--against` names: a git revision or another folder.

mod checkout;
mod git;
mod inputs;

use super::timing::variant::Variant;
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::subject::{Harness, Subject, Version, root_of};
use checkout::Checkout;
use git::Repository;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// So many entries beside a repository are shown beside its checkout, for a build that reaches into `..`.
const MOST_NEIGHBOURS: usize = 1000;

/// Two folders that correspond: that of the user's files, and the baseline's.
struct Trees {
    subject: PathBuf,
    baseline: PathBuf,
}

impl Trees {
    /// The baseline's place for a file of the subject's. One tree may lie within the other.
    fn counterpart(&self, file: &Path) -> Option<PathBuf> {
        let is_baselines = file.starts_with(&self.baseline) && self.baseline.starts_with(&self.subject);
        file.strip_prefix(&self.subject).ok().filter(|_| !is_baselines).map(|inner| self.baseline.join(inner))
    }
}

/// Where the baseline's files are.
pub struct Origin {
    /// As the user gave it.
    pub name: String,
    /// The full name of a revision's commit.
    pub commit: Option<String>,
    trees: Trees,
}

impl Origin {
    /// A revision is checked out in the scratch folder.
    pub fn find(harness: &Harness, name: &str) -> Result<Self> {
        let subject = &harness.subject.root;
        let revision =
            tolerate(Repository::find(harness).and_then(|found| Ok((found.commit(name)?, found))))?;
        match (subject.join(name).is_dir(), revision) {
            (true, Ok(_)) => Err(Failure::usage(format!("`{name}` is both a folder and a git revision"))
                .help(format!("write ./{name} for the folder, or {name}~0 for the revision"))),
            (true, Err(_)) => {
                let trees = Trees { subject: subject.clone(), baseline: root_of(&subject.join(name))? };
                Ok(Self { name: name.into(), commit: None, trees })
            }
            (false, Ok((commit, repository))) => {
                let baseline = check_out(harness, &repository, &commit).map_err(|failure| Failure {
                    message: format!("cannot check out `{name}`: {}", failure.message),
                    ..failure
                })?;
                Ok(Self {
                    name: name.into(),
                    commit: Some(commit),
                    trees: Trees { subject: repository.top, baseline },
                })
            }
            (false, Err(failure)) => Err(Failure::usage(format!(
                "`{name}` is neither a folder nor a git revision: {}",
                failure.message
            ))
            .help("a shallow clone may lack the revision, until `git fetch` brings it")),
        }
    }

    /// The subject as the baseline has it. `built` is run once, to learn what data it reads.
    pub fn subject(&self, built: &Variant, notices: &mut Vec<String>) -> Result<Subject> {
        let harness = built.programs[0].harness;
        let inner = harness.subject.root.strip_prefix(&self.trees.subject).unwrap_or("".as_ref());
        let root = self.trees.baseline.join(inner).canonicalize().map_err(|_| {
            Failure::usage(format!("`{}` does not have the folder {}", self.name, inner.display()))
        })?;
        let stand_ins = inputs::stand_ins(built, &self.trees, inputs::read_by_runs(built)?);
        let Version { subject, lacking } = harness.version_in(root, stand_ins)?;
        let names = lacking.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
        if !lacking.is_empty() && !subject.has_something_to_build() {
            return Err(Failure::usage(format!("`{}` does not have {names}", self.name))
                .help("a baseline needs its own version of the program"));
        }
        notices.extend(
            (!lacking.is_empty())
                .then(|| format!("`{}` is built without {names}, which it lacks", self.name)),
        );
        Ok(subject)
    }

    /// An absolute path can lead the baseline's build to the subject's code, and no change would then show.
    pub fn check_build(&self, built: &Variant) -> Result<()> {
        let program = &built.programs[0];
        let inputs = program.units().iter().flat_map(|unit| unit.inputs().unwrap_or(vec![unit.path()]));
        let names: std::collections::BTreeSet<_> = inputs.map(|file| program.relative(&file)).collect();
        let mut files = names.iter().flat_map(|name| program.harness.subject.root.join(name).canonicalize());
        let is_changed = |file: &PathBuf| {
            self.trees.counterpart(file).is_some_and(|own| own.is_file() && !have_same_content(file, &own))
        };
        files.find(is_changed).map_or(Ok(()), |file| {
            Err(Failure::subject(format!(
                "the build of `{}` compiled {} in place of its own",
                self.name,
                file.display()
            ))
            .help("use relative paths in the flags and the build command, and configure within that command"))
        })
    }

    /// Says what else may have broken the baseline's build.
    pub fn explain(&self, failure: Failure) -> Failure {
        match self.commit.is_some() && failure.kind == crate::failure::Kind::Subject {
            true => failure.help("a revision has only its committed files; if the build needs more, prepare a folder and pass that to --against"),
            false => failure,
        }
    }
}

fn check_out(harness: &Harness, repository: &Repository, commit: &str) -> Result<PathBuf> {
    let (above, original) = (harness.new_folder()?, &repository.top);
    let folder = above.join(original.file_name().unwrap_or("top".as_ref()));
    fs::create_dir(&folder).or_cannot("create", &folder)?;
    Checkout { folder: &folder, original, time: SystemTime::now() }.write(repository, commit)?;
    // Without protection, a build could write through these.
    let neighbours =
        original.parent().filter(|_| repository.is_protected()).and_then(|parent| fs::read_dir(parent).ok());
    for neighbour in neighbours.into_iter().flatten().flatten().take(MOST_NEIGHBOURS) {
        let _ = std::os::unix::fs::symlink(neighbour.path(), above.join(neighbour.file_name()));
    }
    Ok(folder)
}

fn have_same_content(one: &Path, other: &Path) -> bool {
    let [Ok(mut one), Ok(mut other)] = [one, other].map(|path| File::open(path).map(BufReader::new)) else {
        return false;
    };
    while let (Ok(left), Ok(right)) = (one.fill_buf(), other.fill_buf()) {
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return left.is_empty() && right.is_empty();
        }
        one.consume(length);
        other.consume(length);
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_baseline_within_the_subject_is_not_taken_for_a_part_of_it() {
        let trees = Trees { subject: "/p".into(), baseline: "/p/old".into() };
        let places = ["/p/a.c", "/p/old/a.c", "/q/a.c"].map(|file| trees.counterpart(file.as_ref()));
        assert_eq!(places, [Some("/p/old/a.c".into()), None, None]);
    }
}
