//! Runs a built subject on one of its data sets.

use super::tests::command::Command;
use super::{Dataset, Program, Relinked, Subject};
use crate::failure::{Failure, Result};
use crate::paths::stays_inside;
use crate::run::sandbox::{Access, Lease};
use crate::run::{Ending, Finished, Limits, Task, Usage, lock, scratch};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

const NEVER_STARTED: &str = "never started: the run command used nothing that the build compiled; \
                             name it by its path in the subject's folder, as in ./program";

/// One run.
pub struct Job<'a> {
    pub dataset: &'a Dataset,
    pub limits: Limits,
    /// They win over the data set's.
    pub variables: Vec<(String, OsString)>,
    /// A shell command that passes or fails what a good run left.
    pub check: Option<&'a str>,
    /// Whether to see which files it opens. That shows that it started what was built, and what its
    /// result depends on, but slows each `open`.
    pub is_watched: bool,
    pub counts_instructions: bool,
    /// Files that stand in for the build's own.
    pub relinked: Option<&'a Relinked>,
    /// Whether to keep every file that it writes in the subject's folder, beside the declared ones.
    pub keeps_written: bool,
    /// One of the run command's tests, to start in its place.
    pub command: Option<&'a Command>,
}

impl<'a> Job<'a> {
    pub fn new(dataset: &'a Dataset, limits: Limits) -> Self {
        Self {
            dataset,
            limits,
            variables: Vec::new(),
            check: None,
            is_watched: false,
            counts_instructions: false,
            relinked: None,
            keeps_written: false,
            command: None,
        }
    }
}

/// What came of one run. Its folders last as long as the harness.
pub struct Outcome {
    /// Why the run does not count as a good one, as the rest of a sentence.
    pub problem: Option<String>,
    /// The same in full, with the way out and the program's last words.
    pub failure: Option<String>,
    /// Why the job's check failed.
    pub objection: Option<String>,
    /// Whether it ended well without having used what was built, and so shows nothing.
    pub is_void: bool,
    pub ending: Ending,
    /// Holds `stdout`, `stderr` and, under `files`, the declared outputs.
    pub outputs: PathBuf,
    /// Where the program's runtime wrote.
    pub results: PathBuf,
    pub elapsed: Duration,
    pub usage: Usage,
    /// What it read and wrote, if it was watched and the kernel would tell.
    pub opened: Option<Vec<OsString>>,
    pub written: Option<Vec<OsString>>,
    is_kept: bool,
}

impl Outcome {
    /// Gives each file of [`Self::outputs`], by the name that the user knows it by.
    pub fn files(&self) -> BTreeMap<String, PathBuf> {
        let folder = self.outputs.join("files");
        let entries =
            walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
        let named = |path: PathBuf| {
            (path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy().into_owned(), path)
        };
        let streams = ["stdout", "stderr"].map(|name| (name.into(), self.outputs.join(name)));
        entries.map(|entry| named(entry.into_path())).chain(streams).collect()
    }

    /// Frees its folders early.
    pub fn discard(&self) {
        self.outputs.parent().into_iter().filter(|_| !self.is_kept).for_each(scratch::remove);
    }
}

impl Subject {
    /// What runs are known to read.
    pub fn named_inputs(&self) -> Vec<PathBuf> {
        let command = self.recipe.run.iter().flat_map(|run| shlex::split(run)).flatten().map(PathBuf::from);
        let arguments = self.datasets.iter().flat_map(|dataset| &dataset.arguments).map(PathBuf::from);
        let inputs =
            self.datasets.iter().flat_map(|dataset| dataset.inputs.iter().chain(&dataset.stdin)).cloned();
        command.chain(arguments).chain(inputs).flat_map(|path| self.root.join(path).canonicalize()).collect()
    }
}

/// Words as a shell would read them back.
fn quote(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>> {
    let words: Vec<_> = words.into_iter().collect();
    shlex::bytes::try_join(words.iter().map(|word| word.as_ref().as_bytes()))
        .map_err(|error| Failure::usage(format!("bad argument for the program: {error}")))
}

/// How to start the program.
enum Launch {
    Command(Vec<OsString>),
    Shell(String),
}

impl Program<'_> {
    /// Every run finds the files as the build left them.
    pub fn run(&self, job: &Job) -> Result<Outcome> {
        let (harness, Job { dataset, limits, .. }) = (self.harness, job);
        let cover = job.relinked.and_then(|relinked| relinked.layer.as_ref());
        let (mut lease, for_runner) =
            harness.lease_for(Access::Run(cover.unwrap_or(self.layer())), &self.spec.toolset)?;
        let folder = harness.new_folder()?;
        let (outputs, results) =
            (harness.sandbox.scratch.folder(folder.join("outputs"))?, folder.join("results"));
        let (launch, arguments, tree) =
            (self.launch(&mut lease, job)?, self.arguments(dataset), lease.tree());
        let words = match &launch {
            Launch::Command(words) => [&words[..], &arguments].concat(),
            Launch::Shell(script) => {
                shell([script.trim_ascii_end().as_bytes(), &quote(&arguments)?].join(&b' '))
            }
        };
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| outputs.join(name));
        let mut task = Task::new(words, &tree, [&stdout, &stderr], *limits);
        task.variables = [self.variables.clone(), for_runner].concat();
        dataset.environment.iter().for_each(|(name, value)| task.set(name, value));
        job.command.iter().for_each(|command| command.fill(&mut task, &harness.subject.root, &tree));
        job.variables.iter().for_each(|(name, value)| task.set(name, value));
        task.set(crate::store::OUT_VARIABLE, &results);
        (task.is_watched, task.has_fixed_addresses) = (job.is_watched, harness.settings.has_fixed_addresses);
        let mut run = Task { stdin: harness.stdin(dataset)?.map(Into::into), ..task.clone() };
        run.outputs = harness
            .subject
            .outputs
            .iter()
            .map(|name| [tree.join(name).into(), outputs.join("files").join(name).into()])
            .collect();
        run.written_to = job.keeps_written.then(|| outputs.join("files").into());
        if let (Launch::Shell(_), Some(relinked), None) = (&launch, job.relinked, cover) {
            run.replacements =
                relinked.files.iter().map(|[place, file]| [lease.place(place).into(), file.into()]).collect();
        }
        let stand_ins = harness.subject.stand_ins.iter();
        run.replacements.extend(stand_ins.map(|lent| [tree.join(&lent.name).into(), (&lent.file).into()]));
        run.counts_instructions = job.counts_instructions;

        let Finished { ending, elapsed, usage, opened, written, missing_output, .. } = lease.run(&run)?;
        let was_started = opened
            .as_ref()
            .filter(|_| matches!(launch, Launch::Shell(_)))
            .is_none_or(|opened| self.note_loaded(opened));
        let ended_well = ending == Ending::Exited(dataset.expect_exit.into());
        let is_void = ended_well && !was_started;
        let problem = match missing_output {
            _ if !ended_well => Some(ending.describe(limits)),
            _ if is_void => Some(NEVER_STARTED.into()),
            Some(index) => {
                Some(format!("did not write its output {}", harness.subject.outputs[index].display()))
            }
            None => None,
        };
        let failure = problem.as_ref().map(|problem| self.explain(dataset, problem, ending, &stderr));
        let objection = match job.check.filter(|_| problem.is_none()) {
            Some(script) => {
                let words = shell(self.fill_in(script, &launch, &run, &arguments)?);
                let log = folder.join("check");
                let ending = lease.run(&Task { words, logs: [&log; 2].map(Into::into), ..task })?.ending;
                (ending != Ending::Exited(0))
                    .then(|| self.with_last_words(format!("the check {}", ending.describe(limits)), &log))
            }
            None => None,
        };
        let is_kept = harness.sandbox.scratch.is_kept();
        Ok(Outcome {
            problem,
            failure,
            objection,
            is_void,
            ending,
            outputs,
            results,
            elapsed,
            usage,
            opened,
            written,
            is_kept,
        })
    }

    fn launch(&self, lease: &mut Lease, job: &Job) -> Result<Launch> {
        if let Some(command) = &self.harness.subject.recipe.run {
            return Ok(Launch::Shell(self.spec.toolset.expand(command)));
        }
        let (name, stand_in) =
            (self.program_file(), job.relinked.and_then(|relinked| relinked.files.first()));
        let path =
            lease.stage(name.file_name().unwrap_or_default(), stand_in.map_or(&name, |[_, file]| file))?;
        Ok(Launch::Command(self.spec.toolset.runner.iter().map(Into::into).chain([path.into()]).collect()))
    }

    /// Returns whether a run that opened these files used anything that the build made.
    fn note_loaded(&self, opened: &[OsString]) -> bool {
        let products = opened.iter().map(Path::new).filter(|path| self.layer().product(path).is_some());
        let products: Vec<_> = products.map(|path| self.layer().original(path)).collect();
        lock(&self.harness.loaded).extend(products.iter().cloned());
        !products.is_empty() || self.builds_when_run()
    }

    /// A file that is far from the subject's folder is not that far from a copy.
    fn arguments(&self, dataset: &Dataset) -> Vec<OsString> {
        let locate = |argument: &OsString| {
            let original = self.harness.subject.root.join(argument);
            let is_out_of_reach = !self.harness.sandbox.has_overlays() && !stays_inside(argument.as_ref());
            if is_out_of_reach && original.is_file() {
                crate::paths::normalise(&original).into()
            } else {
                argument.clone()
            }
        };
        dataset.arguments.iter().map(locate).collect()
    }

    /// The script of a check, with values for its placeholders.
    fn fill_in(&self, script: &str, launch: &Launch, run: &Task, arguments: &[OsString]) -> Result<Vec<u8>> {
        let program = match launch {
            Launch::Command(words) => quote(words)?,
            Launch::Shell(script) => script.clone().into(),
        };
        let values = [
            ("{program}", program),
            ("{args}", quote(arguments)?),
            ("{stdin}", quote([run.stdin.as_deref().unwrap_or("/dev/null".as_ref())])?),
            ("{stdout}", quote([&run.logs[0]])?),
        ];
        // One pass, so that a value is never taken for a placeholder.
        let fill = |piece: &str| match values.iter().find(|(name, _)| piece.ends_with(name)) {
            Some((name, value)) => [&piece.as_bytes()[..piece.len() - name.len()], value].concat(),
            None => piece.into(),
        };
        Ok(self.spec.toolset.expand(script).split_inclusive('}').flat_map(fill).collect())
    }

    fn explain(&self, dataset: &Dataset, problem: &str, ending: Ending, stderr: &Path) -> String {
        let mut text = match self.harness.subject.datasets.len() {
            1 => format!("the program {problem}"),
            _ => format!("on data set `{}` the program {problem}", dataset.name),
        };
        let last_words = self.with_last_words(String::new(), stderr);
        match (self.harness.sandbox.hint(&last_words), ending) {
            (Some(hint), _) => text += &format!("; {hint}"),
            (_, Ending::TimedOut) => text += "; raise it with --timeout if the program needs longer",
            (_, Ending::Exited(code @ 1..126)) if code != i32::from(dataset.expect_exit) => {
                text += &format!("; if that is normal, pass --expect-exit {code}")
            }
            _ => {}
        }
        text + &last_words
    }

    fn with_last_words(&self, text: String, log: &Path) -> String {
        let last_words = crate::secrets::mask_quote(&self.as_in_subject(&tail(log).unwrap_or_default()));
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
