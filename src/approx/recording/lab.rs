//! Runs the instrumented program: to record a tape, or with some variables disturbed.

use super::inputs::Inputs;
use super::outputs::Outputs;
use super::run::{ENDLESS, Effect, Run};
use super::tape::{Tables, Tape};
use super::yardstick::{PROBE, Reference, Yardstick};
use crate::approx::abi::{self, Disturbance, PlaceKey, Request};
use crate::approx::instrument::FOLLOWED;
use crate::approx::options::Settings;
use crate::failure::{Failure, OrCannot, Result};
use crate::judge::Judge;
use crate::run::{Ending, Limits};
use crate::subject::{Dataset, Harness, Job, Program};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, time::Duration, time::Instant};

/// A run from other inputs, or with errors, may take so many times the steps of the first, and these more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 200_000;
const SPARE_TIME: Duration = Duration::from_secs(5);
/// How long the variables of a long run may be tried.
pub const LONG_TRIAL_TIME: Duration = Duration::from_secs(32);
/// A run with more branches and calls than this is summarised.
const MOST_STEPS: u64 = 4_000_000;
/// Tuning needs no tape, and so gives up on one sooner.
const MOST_STEPS_TO_TUNE: u64 = 1_000_000;

/// An instrumented build, with what it takes to run it.
pub struct Lab<'a> {
    pub harness: &'a Harness<'a>,
    pub program: Program<'a>,
    /// What makes the experiments, once the program has proved too long for a tape.
    pub fast: Option<Fast<'a>>,
    pub is_summarising: bool,
    pub settings: &'a Settings,
    pub yardstick: Yardstick<'a>,
    /// A folder that runs may write to.
    shared: &'a Path,
    tables: Tables,
    runs: AtomicUsize,
}

/// An optimised build that can only disturb.
pub struct Fast<'a> {
    pub program: Program<'a>,
    /// The keys of the loads or stores at which each place is disturbed.
    pub accesses: BTreeMap<PlaceKey, BTreeSet<PlaceKey>>,
}

/// What a run is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It is given up if it proves long.
    FirstRecording,
    Recording,
    Experiment,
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

/// A run without error, with its tape.
pub struct Recording<'a> {
    /// How it started, with limits that suit further runs of the same kind.
    pub start: Start<'a>,
    pub tape: Tape,
    pub inputs: Inputs,
    pub outputs: Outputs,
    pub run: Run,
    noise: OnceLock<Result<Effect>>,
    probe: OnceLock<f64>,
}

/// The errors that one run is to be given.
#[derive(Clone, Default)]
pub struct Experiment {
    pub disturbances: Vec<Disturbance>,
    /// The key of the function or block to which they are confined, or 0.
    pub region: PlaceKey,
    pub seed: u64,
}

impl<'a> Start<'a> {
    pub fn new(dataset: &'a Dataset, witness: Vec<u64>) -> Self {
        Self { dataset, witness, process: 0, most_steps: u64::MAX, time: None }
    }

    /// For a build that is not instrumented, and may take so long.
    pub fn plain(&self, time: Option<Duration>) -> Self {
        Self { time, ..Self::new(self.dataset, Vec::new()) }
    }

    /// For a run that is stopped soon after `cutoff`, if there is one.
    pub fn until(&self, cutoff: Option<Instant>) -> Self {
        let left = cutoff.map(|it| it.saturating_duration_since(Instant::now()) + Duration::from_millis(100));
        Self { time: left.into_iter().chain(self.time).min(), ..self.clone() }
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
        let header = self.tape.header();
        let stopped = (header.is_endless != 0)
            .then_some(ENDLESS)
            .or((header.is_excluded != 0).then_some("broke an assumption"));
        stopped.map(Into::into).or(self.run.outcome.problem.clone())
    }

    pub fn reference(&self) -> Reference<'_> {
        Reference {
            run: &self.run,
            outputs: Some(&self.outputs),
            is_opaque: self.tape.header().has_forked != 0,
        }
    }
}

impl<'a> Lab<'a> {
    pub fn new(program: Program<'a>, settings: &'a Settings, judge: &Judge, shared: &'a Path) -> Self {
        let (harness, (fast, is_summarising, tables, runs)) = (program.harness, Default::default());
        let yardstick = Yardstick::new(harness.subject, judge, settings.max_gain * PROBE);
        Self { harness, program, fast, is_summarising, settings, yardstick, shared, tables, runs }
    }

    pub fn jobs(&self) -> usize {
        self.harness.subject.jobs
    }

    /// How many runs there have been.
    pub fn runs(&self) -> usize {
        self.runs.load(Relaxed)
    }

    /// How long variables may be tried. Each run of a long program is dear.
    pub fn trial_time(&self) -> Duration {
        self.settings.trial_time.unwrap_or(match self.is_summarising {
            _ if self.tunes_first() => Duration::ZERO,
            true => LONG_TRIAL_TIME,
            false => Duration::from_secs(120),
        })
    }

    /// Whether variables are tried only after tuning, which settles many of them, and in the time that it leaves.
    pub fn tunes_first(&self) -> bool {
        let &Settings { tunes, trial_time, inject, searches_bits, .. } = self.settings;
        self.is_summarising && tunes && trial_time.is_none() && inject.is_none() && !searches_bits
    }

    /// The relative error with which reals are tried.
    pub fn probe(&self, recording: &Recording) -> f64 {
        *recording.probe.get_or_init(|| self.yardstick.probe(&recording.outputs, self.settings.max_gain))
    }

    /// Whether runs can show what an error does.
    pub fn can_try(&self, recording: &Recording) -> bool {
        let is_affordable = self.fast.is_some() || !self.is_summarising;
        is_affordable && !recording.is_endless() && self.yardstick.has_results(recording.reference())
    }

    /// Whether a run can give this variable errors.
    pub fn can_disturb(&self, key: PlaceKey) -> bool {
        self.fast.as_ref().is_none_or(|fast| fast.accesses.contains_key(&key))
    }

    fn execute(
        &self,
        program: &Program,
        start: &Start,
        experiment: &Experiment,
        purpose: Purpose,
    ) -> Result<Run> {
        let folder = tempfile::tempdir_in(self.shared).or_cannot("write to", self.shared)?.keep();
        let mut disturbances = experiment.disturbances.clone();
        disturbances.sort_by_key(|disturbance| disturbance.key);
        disturbances.dedup_by_key(|disturbance| disturbance.key);
        let most_at_first = if self.settings.tunes { MOST_STEPS_TO_TUNE } else { MOST_STEPS };
        let request = Request {
            process: start.process,
            records: (purpose != Purpose::Experiment).into(),
            most_steps: if purpose == Purpose::FirstRecording { most_at_first } else { start.most_steps },
            most_taped_steps: if self.is_summarising && purpose == Purpose::Recording {
                FOLLOWED
            } else {
                u64::MAX
            },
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
        let outcome = program.run(&Job { variables, ..Job::new(start.dataset, limits) })?;
        self.runs.fetch_add(1, Relaxed);
        let files = (1..).map(|process| (process, folder.join(format!("tape-{}", process - 1))));
        let files: Vec<_> = files.take_while(|(_, file)| file.exists()).collect();
        let tapes: Vec<_> = files
            .iter()
            .filter_map(|(process, file)| Some((*process, Tape::open(file, &self.tables)?)))
            .collect();
        let is_stopped = |(_, tape): &(_, Tape)| tape.header().is_endless | tape.header().is_cut != 0;
        let is_long = purpose == Purpose::FirstRecording && tapes.iter().any(is_stopped);
        // Of a script's programs, the one that has inputs and computes most is the subject.
        let sound = tapes.into_iter().filter(|(_, tape)| !is_long && tape.is_sound());
        let chosen =
            sound.max_by_key(|(_, tape)| (tape.header().names > 0, tape.header().nodes, tape.header().steps));
        let ((process, tape), other_processes) = (chosen.unzip(), files.len().saturating_sub(1));
        Ok(Run { outcome, tape, process: process.unwrap_or(0), other_processes, is_long, folder })
    }

    /// Runs another build of the subject, without errors.
    pub fn run_other(&self, program: &Program, start: &Start) -> Result<Run> {
        self.execute(program, start, &Experiment::default(), Purpose::Experiment)
    }

    pub fn disturb(&self, start: &Start, experiment: &Experiment) -> Result<Run> {
        let Some(Fast { program, accesses }) = &self.fast else {
            return self.execute(&self.program, start, experiment, Purpose::Experiment);
        };
        let spread = |&order: &Disturbance| {
            accesses.get(&order.key).into_iter().flatten().map(move |&key| Disturbance { key, ..order })
        };
        let disturbances = experiment.disturbances.iter().flat_map(spread).collect();
        self.execute(program, start, &Experiment { disturbances, ..*experiment }, Purpose::Experiment)
    }

    pub fn effect(&self, recording: &Recording, experiment: &Experiment) -> Result<Effect> {
        self.yardstick.measure(recording.reference(), &self.disturb(&recording.start, experiment)?)
    }

    /// How the program differs from the recording without any error.
    pub fn noise(&self, recording: &Recording) -> Result<Effect> {
        recording.noise.get_or_init(|| self.effect(recording, &Experiment::default())).clone()
    }

    /// Gives `None` if the run is too long for a tape.
    pub fn record_if_short(&self, start: Start<'a>) -> Result<Option<Recording<'a>>> {
        let run = self.execute(&self.program, &start, &Experiment::default(), Purpose::FirstRecording)?;
        (!run.is_long).then(|| self.read(start, run)).transpose()
    }

    /// Fails if the run leaves no tape.
    pub fn record(&self, start: Start<'a>) -> Result<Recording<'a>> {
        let run = self.execute(&self.program, &start, &Experiment::default(), Purpose::Recording)?;
        self.read(start, run)
    }

    fn read(&self, start: Start<'a>, mut run: Run) -> Result<Recording<'a>> {
        let tape = take_tape(&mut run)?;
        let mut start = Start { process: run.process, ..start };
        if tape.header().is_endless == 0 {
            start.most_steps = tape.header().steps.saturating_mul(STEP_FACTOR).saturating_add(SPARE_STEPS);
            start.time = Some(run.outcome.elapsed * 2 * STEP_FACTOR as u32 + SPARE_TIME);
        }
        let inputs = Inputs::new(tape.marks(), &tape.names(), self.settings);
        let outputs = Outputs::new(tape.marks(), tape.nodes(), self.settings.function.is_some());
        Ok(Recording { start, tape, inputs, outputs, run, noise: OnceLock::new(), probe: OnceLock::new() })
    }

    /// Has a summarised run's results come from the build that makes the experiments.
    pub fn repeat_fast(&self, recording: &mut Recording<'a>) -> Result<()> {
        recording.start.most_steps = u64::MAX;
        let mut run = self.disturb(&recording.start, &Experiment::default())?;
        let tape = take_tape(&mut run)?;
        recording.outputs = Outputs::new(tape.marks(), tape.nodes(), false);
        recording.start.time = Some(run.outcome.elapsed * 2 * STEP_FACTOR as u32 + SPARE_TIME);
        run.other_processes = recording.run.other_processes;
        recording.run = run;
        Ok(())
    }
}

fn take_tape(run: &mut Run) -> Result<Tape> {
    run.tape.take().ok_or_else(|| {
        Failure::subject(run.outcome.failure.clone().unwrap_or("the run left no tape".into())).help(
            "the run must start a program that the build compiled; name it by its path, as in ./program",
        )
    })
}
