//! Runs a built subject on its data sets.

use super::build::{Build, Launch};
use super::{Dataset, Subject, scratch};
use crate::failure::{Failure, OrCannot, Result};
use crate::paths::stays_inside;
use crate::run::{self, Ending, Finished, Limits, Usage, pool, sandbox::Sandbox};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

/// One run.
pub struct Job<'a> {
    pub dataset: &'a Dataset,
    pub limits: Limits,
    /// They win over the data set's.
    pub variables: Vec<(String, OsString)>,
    /// A shell command that passes or fails what a good run left.
    pub check: Option<&'a str>,
}

/// Its folders last as long as the build.
pub struct Outcome {
    /// Why the run does not count as a good one, as the rest of a sentence.
    pub problem: Option<String>,
    /// The same in full, with the way out and the program's last words.
    pub failure: Option<String>,
    /// Why the job's check failed.
    pub objection: Option<String>,
    pub ending: Ending,
    /// Holds `stdout`, `stderr` and, under `files`, the declared outputs.
    pub outputs: PathBuf,
    /// Where the program's runtime wrote.
    pub results: PathBuf,
    pub elapsed: Duration,
    pub usage: Usage,
}

impl Outcome {
    /// Frees its folders early.
    pub fn discard(&self) {
        [&self.outputs, &self.results].into_iter().for_each(|folder| scratch::remove(folder));
    }
}

impl Subject {
    /// What runs are known to read where it is, and not from the scratch copy.
    pub fn read_in_place(&self) -> Vec<PathBuf> {
        let command = self.recipe.run.iter().flat_map(|run| shlex::split(run)).flatten().map(PathBuf::from);
        // Of a command's paths, those into the subject's folder are turned to the copy.
        let command = command.filter(|path| path.is_absolute() && !path.starts_with(&self.root));
        let arguments = self.datasets.iter().flat_map(|dataset| &dataset.arguments).map(PathBuf::from);
        let inputs = self.datasets.iter().flat_map(|dataset| dataset.inputs.clone());
        let outside = arguments.chain(inputs).filter(|path| !stays_inside(path));
        let stdin = self.datasets.iter().flat_map(|dataset| dataset.stdin.clone());
        command.chain(outside).chain(stdin).flat_map(|path| self.root.join(path).canonicalize()).collect()
    }
}

/// Words as a shell would read them back.
fn quote(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    let words: Vec<_> = words.into_iter().collect();
    shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_bytes()))
        .map_err(|error| Failure::usage(format!("bad argument for the program: {error}")))
}

impl Build<'_> {
    /// Runs each data set under its limits, with `variables` for the runtime.
    pub fn run(
        &self,
        label: &str,
        jobs: &[(&Dataset, Limits)],
        variables: &[(&str, String)],
    ) -> Result<Vec<Outcome>> {
        pool::map(label, self.subject.jobs, jobs, |&(dataset, limits)| {
            let folder = self.new_folder()?;
            // Runs must not see each other's files. A lone one needs no second copy.
            let tree = if jobs.len() == 1 { self.tree.clone() } else { folder.join("tree") };
            if tree != self.tree {
                scratch::copy(&self.tree, &tree, None)?;
            }
            let variables = variables.iter().map(|(name, value)| (name.to_string(), value.into())).collect();
            let outcome = self.run_once(&Job { dataset, limits, variables, check: None }, &tree, &folder);
            scratch::remove(&folder.join("tree"));
            outcome
        })
    }

    /// Runs in `tree`, and keeps what came of it in `folder`.
    pub(super) fn run_once(&self, job: &Job, tree: &Path, folder: &Path) -> Result<Outcome> {
        let Job { dataset, limits, .. } = job;
        let (outputs, results) = (self.scratch.folder(folder.join("outputs"))?, folder.join("results"));
        let mut command = self.start(job, tree)?;
        command.env(crate::store::OUT_VARIABLE, &results);
        let open = |name: &PathBuf| File::open(self.subject.root.join(name)).or_cannot("read", name);
        let stdin = dataset.stdin.as_ref().map(open).transpose()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| outputs.join(name));
        self.age_outputs(tree)?;
        let Finished { ending, elapsed, usage } = if let Some(writable) = &self.writable {
            let own = [tree, folder, &self.scratch.path];
            let sandbox = Sandbox::new(&writable.iter().map(PathBuf::as_path).chain(own).collect::<Vec<_>>());
            command.env("TMPDIR", self.scratch.folder(outputs.join("tmp"))?);
            run::execute_quickly(&command, stdin, Some(&sandbox), limits, [&stdout, &stderr])?
        } else {
            command.stdin(stdin.map_or_else(Stdio::null, Stdio::from));
            run::execute(command, limits, &stdout, &stderr)?
        };
        let missing = self.collect_outputs(tree, &outputs.join("files"))?;
        let problem = match missing {
            _ if ending != Ending::Exited(dataset.expect_exit.into()) => Some(ending.describe(limits)),
            Some(file) => Some(format!("did not write its output {}", file.display())),
            None => None,
        };
        let failure = problem.as_ref().map(|problem| self.explain(dataset, problem, ending, &stderr));
        let objection = match job.check.filter(|_| problem.is_none()) {
            Some(script) => self.check(script, job, tree, folder)?,
            None => None,
        };
        Ok(Outcome { problem, failure, objection, ending, outputs, results, elapsed, usage })
    }

    /// A file beside the subject's folder is not beside the copy.
    fn arguments(&self, dataset: &Dataset) -> Vec<OsString> {
        let locate = |argument: &OsString| {
            let original = self.subject.root.join(argument);
            if !stays_inside(argument.as_ref()) && original.is_file() {
                original.into()
            } else {
                argument.clone()
            }
        };
        dataset.arguments.iter().map(locate).collect()
    }

    fn command_for(&self, job: &Job, words: &[OsString], tree: &Path) -> Command {
        let mut command = self.command(&words[0], tree);
        command.args(&words[1..]).envs(&job.dataset.environment).envs(job.variables.iter().cloned());
        command
    }

    fn start(&self, job: &Job, tree: &Path) -> Result<Command> {
        let arguments = self.arguments(job.dataset);
        let words = match &self.launch {
            Launch::Command(words) => [&words[..], &arguments].concat(),
            Launch::Shell(script) => shell([script.trim_ascii_end(), &quote(&arguments)?].join(&b' ')),
        };
        Ok(self.command_for(job, &words, tree))
    }

    /// Returns the check's objection, if it has one.
    fn check(&self, script: &str, job: &Job, tree: &Path, folder: &Path) -> Result<Option<String>> {
        let program = match &self.launch {
            Launch::Command(words) => quote(words)?,
            Launch::Shell(script) => script.clone(),
        };
        let stdin =
            job.dataset.stdin.as_ref().map_or("/dev/null".into(), |file| self.subject.root.join(file));
        let values = [
            ("{program}", program),
            ("{args}", quote(self.arguments(job.dataset))?),
            ("{stdin}", quote([stdin])?),
            ("{stdout}", quote([folder.join("outputs/stdout")])?),
        ];
        let script = self.toolset.as_ref().map_or(script.into(), |toolset| toolset.expand(script));
        // One pass, so that a value is never taken for a placeholder.
        let fill = |piece: &str| match values.iter().find(|(name, _)| piece.ends_with(name)) {
            Some((name, value)) => [&piece.as_bytes()[..piece.len() - name.len()], value].concat(),
            None => piece.into(),
        };
        let command =
            self.command_for(job, &shell(script.split_inclusive('}').flat_map(fill).collect()), tree);
        let log = folder.join("check");
        Ok(match run::execute(command, &job.limits, &log, &log)?.ending {
            Ending::Exited(0) => None,
            ending => Some(self.with_last_words(format!("the check {}", ending.describe(&job.limits)), &log)),
        })
    }

    /// An output left by an earlier run must not pass for this run's.
    fn age_outputs(&self, tree: &Path) -> Result<()> {
        for path in self.subject.outputs.iter().map(|output| tree.join(output)) {
            self.scratch.folder(path.parent().unwrap_or(tree))?;
            if path.is_file() {
                File::open(&path)
                    .and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH))
                    .or_cannot("write", &path)?;
            }
        }
        Ok(())
    }

    /// Returns an output that the program did not write, if there is one.
    fn collect_outputs(&self, tree: &Path, kept: &Path) -> Result<Option<&Path>> {
        let mut missing = None;
        for output in &self.subject.outputs {
            let (written, copy) = (tree.join(output), kept.join(output));
            if written
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| time != SystemTime::UNIX_EPOCH)
            {
                self.scratch.folder(copy.parent().unwrap_or(kept))?;
                scratch::copy(&written, &copy, None)?;
            } else {
                missing = Some(output.as_path());
            }
        }
        Ok(missing)
    }

    fn explain(&self, dataset: &Dataset, problem: &str, ending: Ending, stderr: &Path) -> String {
        let mut text = match self.subject.datasets.len() {
            1 => format!("the program {problem}"),
            _ => format!("on data set `{}` the program {problem}", dataset.name),
        };
        match ending {
            Ending::TimedOut => text += "; raise it with --timeout if the program needs longer",
            Ending::Exited(code @ 1..126) => {
                text += &format!("; if that is normal, pass --expect-exit {code}")
            }
            _ => {}
        }
        if self.is_partial {
            text += "\nIts folder is large, so it saw only the files named by its arguments and by --input.";
        }
        self.with_last_words(text, stderr)
    }

    fn with_last_words(&self, text: String, log: &Path) -> String {
        let last_words = self.as_in_subject(&tail(log).unwrap_or_default());
        let lines: Vec<_> = last_words.lines().collect();
        lines[lines.len().saturating_sub(5)..].iter().fold(text, |text, line| text + "\n  | " + line)
    }
}

fn shell(script: Vec<u8>) -> Vec<OsString> {
    vec!["/bin/sh".into(), "-c".into(), OsString::from_vec(script)]
}

fn tail(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(fs::metadata(path)?.len().saturating_sub(1000)))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
