//! What came of one run, and how it compares with another.

use crate::campaign::absorb;
use crate::failure::{Failure, OrCannot, Result};
use crate::judge::Judge;
use crate::matrix::cell::{Judgement, Output, Verdict};
use crate::run::Ending;
use crate::subject::{Outcome, Subject};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::Xxh3;

/// Of stderr, this many bytes are read.
const LONGEST_COMPLAINT: u64 = 1 << 20;

/// One run of a program, or a given reference, with all that is needed to compare it with another.
#[derive(Default)]
pub struct Trial {
    /// `None` for a given reference, and for a program that was not built.
    pub ending: Option<Ending>,
    /// Why the run is not a good one, as the rest of a sentence.
    pub problem: Option<String>,
    /// The line of stderr that `problem` quotes, if it quotes one.
    pub quoted: Option<String>,
    /// Why there was no run, or the problem in full.
    pub failure: Option<Failure>,
    /// Why the user's check failed.
    pub objection: Option<String>,
    /// Each result's name and file: `stdout`, and the declared outputs.
    pub results: Vec<(PathBuf, PathBuf)>,
    /// This folder holds the results, and `stderr`.
    pub folder: Option<PathBuf>,
    /// The digest and the size are those of all results together.
    pub digest: u64,
    pub size: u64,
    /// The lines on stderr, unless they do not count.
    pub complaints: Option<Vec<String>>,
    pub elapsed: Duration,
    /// When the results had been read, if there was a run.
    pub finished: Option<SystemTime>,
    /// What libm returned, if that was recorded.
    pub record: Option<PathBuf>,
}

impl Trial {
    pub fn of_run(outcome: Outcome, subject: &Subject, counts_stderr: bool) -> Result<Self> {
        let blame = if outcome.is_void { Failure::evidence } else { Failure::subject };
        let folder = outcome.outputs;
        let mut trial = Self {
            ending: Some(outcome.ending),
            problem: outcome.problem,
            failure: outcome.failure.map(blame),
            objection: outcome.objection,
            complaints: counts_stderr.then(|| lines(&folder.join("stderr"))).transpose()?,
            elapsed: outcome.elapsed,
            ..Self::of_folder(&folder, subject)?
        };
        trial.finished = Some(SystemTime::now());
        let first_words = trial.complaints.iter().flatten().next();
        let is_expected = outcome.ending != Ending::Exited(0);
        if let (None, 0, false, Some(words)) = (&trial.problem, trial.size, is_expected, first_words) {
            let problem = format!("complained and wrote nothing: {words}");
            let help =
                "if it writes a file, name that with --output; if this is normal, pass --ignore-stderr";
            trial.failure = Some(Failure::subject(format!("the program {problem}")).help(help));
            (trial.problem, trial.quoted) = (Some(problem), Some(words.clone()));
        }
        Ok(trial)
    }

    /// The results in a folder that a run left.
    pub fn of_folder(folder: &Path, subject: &Subject) -> Result<Self> {
        Ok(Self { folder: Some(folder.into()), ..Self::of_files(subject.results_in(folder))? })
    }

    pub fn of_files(results: Vec<(PathBuf, PathBuf)>) -> Result<Self> {
        let (mut hash, mut size) = (Xxh3::new(), 0);
        for (_, path) in &results {
            let entries = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().flatten();
            for file in entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()) {
                let length = absorb(&file, &mut hash).or_cannot("read", &file)?;
                hash.update(file.strip_prefix(path).unwrap_or(&file).as_os_str().as_encoded_bytes());
                hash.update(&length.to_le_bytes());
                size += length;
            }
        }
        Ok(Self { results, digest: hash.digest(), size, ..Self::default() })
    }

    pub fn unbuilt(failure: Failure) -> Self {
        Self { problem: Some("did not build".into()), failure: Some(failure), ..Self::default() }
    }

    pub fn is_good(&self) -> bool {
        self.problem.is_none()
    }

    pub fn has_timed_out(&self) -> bool {
        self.ending == Some(Ending::TimedOut)
    }

    pub fn was_built(&self) -> bool {
        self.is_good() || self.ending.is_some()
    }

    /// A line on stderr that the reference has nothing like.
    fn new_complaint(&self, reference: &Self) -> Option<&str> {
        let known: BTreeSet<_> = reference.complaints.as_ref()?.iter().map(|line| shape(line)).collect();
        self.complaints.as_ref()?.iter().find(|line| !known.contains(&shape(line))).map(|line| &**line)
    }

    /// The comparisons of the results that are not identical to the reference's, the worst first.
    fn differences(&self, reference: &Self, judge: &Judge) -> Result<Vec<Output>> {
        let mut outputs = Vec::new();
        for (name, right) in reference.results.iter().filter(|_| self.digest != reference.digest) {
            let found =
                self.results.iter().find(|(other, path)| other == name && path.exists() && right.exists());
            if let Some((_, candidate)) = found {
                let comparison = judge.compare(name, right, candidate)?;
                outputs.push(Output { name: name.to_string_lossy().into(), comparison });
            }
        }
        outputs.retain(|output| Verdict::from(output.comparison.verdict) != Verdict::Identical);
        outputs.sort_by_key(|output| std::cmp::Reverse(output.comparison.verdict));
        Ok(outputs)
    }

    /// `is_checked` if the user's check ran, which then has the last word on other bytes.
    pub fn judge(&self, reference: &Self, judge: &Judge, is_checked: bool) -> Result<Judgement> {
        if !self.was_built() {
            let detail = self.failure.as_ref().map(|failure| failure.message.clone());
            return Ok(Judgement::new(Verdict::Failed, detail.unwrap_or_default()));
        }
        let comparisons = self.differences(reference, judge)?;
        let worst = comparisons.first().map(|Output { name, comparison }| {
            (Verdict::from(comparison.verdict), format!("{name}: {}", comparison.sentence()))
        });
        let complaint = self.new_complaint(reference);
        let is_whole = self.results.iter().all(|(_, file)| file.exists());
        let false_positive = worst.is_none() && is_whole;
        let (verdict, detail) = match (&self.problem, &self.objection, complaint, worst) {
            (Some(problem), _, Some(words), _) if self.quoted.as_deref() != Some(words) => {
                (Verdict::Failed, format!("the program {problem}, and said: {words}"))
            }
            (Some(problem), ..) => (Verdict::Failed, format!("the program {problem}")),
            (_, Some(objection), ..) => (Verdict::Failed, objection.clone()),
            (.., Some((Verdict::Different, sentence))) if !is_checked => (Verdict::Different, sentence),
            (_, _, Some(words), _) => {
                (Verdict::Failed, format!("unlike the reference, the program said: {words}"))
            }
            (.., Some((Verdict::Different, sentence))) => {
                (Verdict::Equivalent, format!("the check passes, though {sentence}"))
            }
            (.., worst) => worst.unwrap_or((Verdict::Identical, String::new())),
        };
        let (false_negative, false_positive) =
            (verdict == Verdict::Equivalent, verdict == Verdict::Failed && false_positive);
        Ok(Judgement { verdict, detail, false_negative, false_positive, comparisons })
    }

    /// Whether two runs did the same, right or wrong. Without a judge, only the same bytes are.
    pub fn is_like(&self, other: &Self, judge: Option<&Judge>) -> Result<bool> {
        let complains = self.new_complaint(other).is_some() || other.new_complaint(self).is_some();
        if self.problem != other.problem || self.objection.is_some() != other.objection.is_some() || complains
        {
            return Ok(false);
        }
        // How far a program got before it was stopped is chance.
        if self.digest == other.digest
            || self.ending.is_some_and(|ending| !matches!(ending, Ending::Exited(_)))
        {
            return Ok(true);
        }
        let Some(judge) = judge else { return Ok(false) };
        let outputs = self.differences(other, judge)?;
        Ok(outputs.iter().all(|output| !Verdict::from(output.comparison.verdict).is_wrong()))
    }
}

fn lines(path: &Path) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LONGEST_COMPLAINT).read_to_end(&mut bytes))
        .or_cannot("read", path)?;
    let text = crate::secrets::mask_quote(&String::from_utf8_lossy(&bytes));
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| line.contains(char::is_alphabetic));
    Ok(lines.map(|line| line.chars().take(300).collect()).collect())
}

/// A line without what differs between good runs: numbers, paths and the program's name.
fn shape(line: &str) -> String {
    let is_steady = |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || c == '/' || c == '\\');
    let words = line.split_whitespace().filter(is_steady).map(|word| word.replace(".exe", ""));
    words.flat_map(|word| word.chars().filter(|c| c.is_alphabetic()).collect::<Vec<_>>()).collect()
}
