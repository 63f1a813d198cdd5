//! Runs the instrumented program: to record a tape, or with some variables disturbed.

use super::inputs::Inputs;
use super::outputs::Outputs;
use super::tape::{Tables, Tape};
use crate::approx::abi::{self, Disturbance, PlaceKey, Request};
use crate::approx::options::Settings;
use crate::failure::{Failure, OrCannot, Result};
use crate::run::{Ending, Limits};
use crate::subject::{Dataset, Harness, Job, Outcome, Program};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, time::Duration};

/// A run from other inputs, or with errors, may take so many times the steps of the first, and these more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 200_000;

/// An instrumented build, with what it takes to run it.
pub struct Lab<'a> {
    pub harness: &'a Harness<'a>,
    pub program: Program<'a>,
    pub settings: &'a Settings,
    /// A folder that runs may write to.
    shared: &'a Path,
    tables: Tables,
    runs: AtomicUsize,
}

/// The data set, the inputs and the limits that a run starts with.
#[derive(Clone)]
pub struct Start<'a> {
    pub dataset: &'a Dataset,
    /// The values of the marked inputs, if they are not the program's own.
    pub witness: Vec<u64>,
    /// Which of the run's processes is analysed, from 1; 0 while that is not known.
    process: u64,
    most_steps: u64,
    time: Option<Duration>,
}

/// A finished run, whose files are removed when it is dropped.
pub struct Run {
    pub outcome: Outcome,
    pub tape: Option<Tape>,
    process: u64,
    folder: PathBuf,
}

/// A run without error, with its tape.
pub struct Recording<'a> {
    /// How it started, with limits that suit further runs of the same kind.
    pub start: Start<'a>,
    pub tape: Tape,
    pub inputs: Inputs,
    pub outputs: Outputs,
    pub run: Run,
    noise: OnceLock<Result<Effect>>,
}

/// The errors that one run is to be given.
#[derive(Clone, Default)]
pub struct Experiment {
    pub disturbances: Vec<Disturbance>,
    /// The key of the function or block to which they are confined, or 0.
    pub region: PlaceKey,
    pub seed: u64,
}

/// What errors did to a run.
#[derive(Clone, Default)]
pub struct Effect {
    /// Infinite if there is a problem.
    pub error: f64,
    /// What the program did, as the rest of a sentence.
    pub problem: Option<String>,
    /// Whether the problem is that it crashed, failed or did not end.
    pub is_crash: bool,
    /// How many values were disturbed.
    pub disturbed: u64,
}

impl Drop for Run {
    fn drop(&mut self) {
        self.outcome.discard();
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Effect {
    pub fn worse(self, other: Self) -> Self {
        if other.error > self.error || other.is_crash && !self.is_crash { other } else { self }
    }
}

impl<'a> Start<'a> {
    pub fn new(dataset: &'a Dataset, witness: Vec<u64>) -> Self {
        Self { dataset, witness, process: 0, most_steps: u64::MAX, time: None }
    }

    pub fn with_witness(&self, witness: Vec<u64>) -> Self {
        Self { witness, dataset: self.dataset, ..*self }
    }
}

impl Recording<'_> {
    pub fn is_endless(&self) -> bool {
        self.tape.header().is_endless != 0
            || !matches!(self.run.outcome.ending, Ending::Exited(_) | Ending::Signalled(_))
    }

    /// What went wrong with it, as the rest of a sentence.
    pub fn problem(&self) -> Option<String> {
        (self.tape.header().is_endless != 0).then(|| ENDLESS.into()).or(self.run.outcome.problem.clone())
    }

    /// How another run differs from this one.
    pub fn effect_of(&self, run: &Run) -> Effect {
        let disturbed = run.tape.as_ref().map_or(0, |tape| tape.header().disturbed);
        let failed = Effect { error: f64::INFINITY, disturbed, ..Effect::default() };
        let broken = |problem: &str, is_crash| Effect { problem: Some(problem.into()), is_crash, ..failed };
        match &run.tape {
            Some(tape) if tape.header().is_endless != 0 => broken(ENDLESS, true),
            _ if run.outcome.ending != self.run.outcome.ending => {
                broken(run.outcome.problem.as_deref().unwrap_or("ended otherwise"), true)
            }
            None => broken("wrote over errflow's records", true),
            Some(tape) => match self.outputs.error_of(tape.marks()) {
                Ok(error) => Effect { error, disturbed, ..Effect::default() },
                Err(problem) => broken(problem, false),
            },
        }
    }
}

const ENDLESS: &str = "did not end";

impl<'a> Lab<'a> {
    pub fn new(program: Program<'a>, settings: &'a Settings, shared: &'a Path) -> Self {
        let harness = program.harness;
        Self { harness, program, settings, shared, tables: Tables::default(), runs: AtomicUsize::new(0) }
    }

    /// Makes a lab with the same settings for another build.
    pub fn beside(&self, program: Program<'a>) -> Self {
        Self::new(program, self.settings, self.shared)
    }

    pub fn jobs(&self) -> usize {
        self.harness.subject.jobs
    }

    /// How many runs there have been.
    pub fn runs(&self) -> usize {
        self.runs.load(Relaxed)
    }

    fn execute(&self, start: &Start, experiment: &Experiment, records: bool) -> Result<Run> {
        let folder = tempfile::tempdir_in(self.shared).or_cannot("write to", self.shared)?.keep();
        let mut disturbances = experiment.disturbances.clone();
        disturbances.sort_by_key(|disturbance| disturbance.key);
        let request = Request {
            process: start.process,
            records: records.into(),
            most_steps: start.most_steps,
            seed: experiment.seed,
            region: experiment.region,
            witness_count: start.witness.len() as u64,
            disturbance_count: disturbances.len() as u64,
        };
        let parts = [
            bytemuck::bytes_of(&request),
            bytemuck::cast_slice(&start.witness),
            bytemuck::cast_slice(&disturbances),
        ];
        fs::write(folder.join("request"), parts.concat()).or_cannot("write to", self.shared)?;
        let usual = self.harness.subject.limits;
        let limits = Limits { time: start.time.map_or(usual.time, |time| time.min(usual.time)), ..usual };
        let variables = vec![(abi::FOLDER_VARIABLE.to_string_lossy().into(), folder.clone().into())];
        let outcome = self.program.run(&Job { variables, ..Job::new(start.dataset, limits) })?;
        self.runs.fetch_add(1, Relaxed);
        // Of a script's programs, the one that has inputs and computes most is the subject.
        let files = (1..).map(|process| (process, folder.join(format!("tape-{}", process - 1))));
        let tapes = files
            .take_while(|(_, file)| file.exists())
            .filter_map(|(process, file)| Some((process, Tape::open(&file, &self.tables)?)));
        let chosen =
            tapes.max_by_key(|(_, tape)| (tape.header().names > 0, tape.header().nodes, tape.header().steps));
        let (process, tape) = chosen.unzip();
        Ok(Run { outcome, tape, process: process.unwrap_or(0), folder })
    }

    pub fn disturb(&self, start: &Start, experiment: &Experiment) -> Result<Run> {
        self.execute(start, experiment, false)
    }

    pub fn effect(&self, recording: &Recording, experiment: &Experiment) -> Result<Effect> {
        Ok(recording.effect_of(&self.disturb(&recording.start, experiment)?))
    }

    /// How the program differs from the recording without any error.
    pub fn noise(&self, recording: &Recording) -> Result<Effect> {
        recording.noise.get_or_init(|| self.effect(recording, &Experiment::default())).clone()
    }

    /// Fails if the run leaves no tape.
    pub fn record(&self, start: Start<'a>) -> Result<Recording<'a>> {
        let mut run = self.execute(&start, &Experiment::default(), true)?;
        let Some(tape) = run.tape.take() else {
            let problem = run.outcome.failure.clone().unwrap_or("the run left no tape".into());
            let help =
                "the run must start a program that the build compiled; name it by its path, as in ./program";
            return Err(Failure::subject(problem).help(help));
        };
        let mut start = Start { process: run.process, ..start };
        if tape.header().is_endless == 0 {
            start.most_steps = tape.header().steps.saturating_mul(STEP_FACTOR).saturating_add(SPARE_STEPS);
            start.time = Some(run.outcome.elapsed * 2 * STEP_FACTOR as u32 + Duration::from_secs(5));
        }
        let inputs = Inputs::new(tape.marks(), &tape.names(), self.settings);
        let outputs = Outputs::new(tape.marks(), tape.nodes(), self.settings.function.is_some());
        Ok(Recording { start, tape, inputs, outputs, run, noise: OnceLock::new() })
    }
}
