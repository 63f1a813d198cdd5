//! Runs a built subject on its data sets.

use super::build::{Build, Launch};
use super::{Dataset, scratch};
use crate::failure::{Failure, OrCannot, Result};
use crate::paths::stays_inside;
use crate::run::{self, Ending, Finished, Limits, pool};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

/// Its folders last as long as the build.
pub struct Outcome {
    /// Why the run does not count as a good one.
    pub failure: Option<String>,
    pub ending: Ending,
    /// Holds `stdout`, `stderr` and, under `files`, the declared outputs.
    pub outputs: PathBuf,
    /// Where the program's runtime wrote.
    pub results: PathBuf,
    pub elapsed: Duration,
}

impl Outcome {
    /// Frees its folders early.
    pub fn discard(&self) {
        [&self.outputs, &self.results].into_iter().for_each(|folder| scratch::remove(folder));
    }
}

impl Build<'_> {
    /// Runs each data set under its limits, with `variables` for the runtime.
    pub fn run(
        &self,
        label: &str,
        jobs: &[(&Dataset, Limits)],
        variables: &[(&str, String)],
    ) -> Result<Vec<Outcome>> {
        pool::map(label, self.subject.jobs, jobs, |(dataset, limits)| {
            let folder = self.new_folder()?;
            // Runs must not see each other's files. A lone one needs no second copy.
            let tree = if jobs.len() == 1 { self.tree.clone() } else { folder.join("tree") };
            if tree != self.tree {
                scratch::copy(&self.tree, &tree, None)?;
            }
            let (outputs, results) = (self.scratch.folder(folder.join("outputs"))?, folder.join("results"));
            let mut command = self.start(dataset, &tree)?;
            command.envs(variables.iter().cloned()).env(crate::store::OUT_VARIABLE, &results);
            self.age_outputs(&tree)?;
            let Finished { ending, elapsed } =
                run::execute(command, limits, &outputs.join("stdout"), &outputs.join("stderr"))?;
            let missing = self.collect_outputs(&tree, &outputs.join("files"))?;
            let problem = match missing {
                _ if ending != Ending::Exited(dataset.expect_exit.into()) => Some(ending.describe(limits)),
                Some(file) => Some(format!("did not write its output {}", file.display())),
                None => None,
            };
            scratch::remove(&folder.join("tree"));
            let failure =
                problem.map(|problem| self.explain(dataset, &problem, ending, &outputs.join("stderr")));
            Ok(Outcome { failure, ending, outputs, results, elapsed })
        })
    }

    fn start(&self, dataset: &Dataset, tree: &Path) -> Result<Command> {
        // A file beside the subject's folder is not beside the copy.
        let locate = |argument: &OsString| {
            let original = self.subject.root.join(argument);
            if !stays_inside(argument.as_ref()) && original.is_file() {
                original.into()
            } else {
                argument.clone()
            }
        };
        let arguments = dataset.arguments.iter().map(locate);
        let mut command =
            match &self.launch {
                Launch::Program(program) => {
                    let mut command = self.command(program, tree);
                    command.args(arguments);
                    command
                }
                Launch::Shell(script) => {
                    let mut script = script.trim_ascii_end().to_vec();
                    for argument in arguments {
                        let quoted = shlex::bytes::try_quote(argument.as_bytes());
                        script.push(b' ');
                        script.extend(&*quoted.map_err(|error| {
                            Failure::usage(format!("bad argument for the program: {error}"))
                        })?);
                    }
                    let mut command = self.command("/bin/sh", tree);
                    command.arg("-c").arg(OsString::from_vec(script));
                    command
                }
            };
        if let Some(stdin) = &dataset.stdin {
            command.stdin(File::open(self.subject.root.join(stdin)).or_cannot("read", stdin)?);
        }
        command.envs(&dataset.environment);
        Ok(command)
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
        let last_words = self.as_in_subject(&tail(stderr).unwrap_or_default());
        let lines: Vec<_> = last_words.lines().collect();
        lines[lines.len().saturating_sub(5)..].iter().fold(text, |text, line| text + "\n  | " + line)
    }
}

fn tail(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(fs::metadata(path)?.len().saturating_sub(1000)))?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
