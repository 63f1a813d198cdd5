//! Builds the subject with some floats, judges its results and times it.

use super::search::Choice;
use crate::approx::instrument::Mode;
use crate::approx::options::Settings;
use crate::approx::recording::driver;
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::run::{Effect, Run};
use crate::approx::recording::yardstick::{Reference, Yardstick};
use crate::failure::{Failure, Result, is_complaint, tolerate};
use crate::patch::Patch;
use crate::patch::timing::{Speedup, Times};
use crate::subject::{Extras, Program};
use crate::syntax::retype::Retyping;
use crate::toolchain::{BuildSpec, Toolset};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// With this flag, a pointer that a patch has left behind is an error in C too.
const STRICT: &str = "-Werror=incompatible-pointer-types";
/// A program that runs for this many seconds gets fewer trials, and fewer of them are timed in full.
const SLOW: f64 = 0.1;
/// The first count of rounds gives an interval of 95%, and a gain that is in doubt gets the others.
const ROUNDS: [usize; 4] = [5, 8, 12, 16];
/// A program whose build takes as long as so many runs can afford more rounds.
const CHEAP: f64 = 10.0;
const CHEAP_ROUNDS: [usize; 4] = [8, 16, 32, 48];

/// What came of one choice.
#[derive(Default)]
pub struct Trial<'a> {
    /// A choice that does not build has that as its problem.
    pub effect: Effect,
    /// The build without instrumentation, once there is one.
    plain: Option<Program<'a>>,
    times: Times,
    /// The original's times in the same rounds, which met the same load.
    beside: Times,
}

/// The original program, and the patched ones so far.
pub struct Trials<'a, 'b> {
    lab: &'b Lab<'a>,
    /// The settings before the first build.
    given: &'b Settings,
    yardstick: &'b Yardstick<'a>,
    recordings: &'b [&'b Recording<'a>],
    retyping: &'b Retyping,
    flags: Vec<String>,
    /// A function has no plain build.
    original: Option<Program<'a>>,
    /// The original's plain runs. There are none if marks name the results, which only instrumented code sees.
    references: Vec<Run>,
    times: Times,
    /// How long the original took to build and run, which is about what a trial costs.
    pub cost: Duration,
    pub all: BTreeMap<Choice, Trial<'a>>,
}

impl<'a, 'b> Trials<'a, 'b> {
    pub fn begin(
        lab: &'b Lab<'a>,
        given: &'b Settings,
        yardstick: &'b Yardstick<'a>,
        recordings: &'b [&'b Recording<'a>],
        retyping: &'b Retyping,
    ) -> Result<Self> {
        let (original, references, times, cost, all) = Default::default();
        let (flags, began) = (vec![STRICT.into()], Instant::now());
        let mut trials = Self {
            lab,
            given,
            yardstick,
            recordings,
            retyping,
            flags,
            original,
            references,
            times,
            cost,
            all,
        };
        if lab.settings.function.is_some() {
            return Ok(trials);
        }
        let program = tolerate(trials.build_plain(Patch::default()))?.or_else(|_| {
            trials.flags.clear();
            trials.build_plain(Patch::default())
        })?;
        let run = |recording: &&Recording| lab.run_other(&program, &recording.start.plain(None));
        trials.references = recordings.iter().map(run).collect::<Result<_>>()?;
        if let Some(failure) = trials.references.iter().find_map(|run| run.outcome.failure.clone()) {
            return Err(Failure::subject(format!("without instrumentation {failure}")));
        }
        trials.times.add(trials.references.iter().map(|run| run.outcome.usage.cpu().as_secs_f64()).sum());
        (trials.original, trials.cost) = (Some(program), began.elapsed());
        Ok(trials)
    }

    pub fn is_measurable(&self) -> bool {
        self.original.is_some() && self.times.is_measurable()
    }

    pub fn is_slow(&self) -> bool {
        self.original.is_some() && self.times.typical() > SLOW
    }

    fn build_plain(&self, patch: Patch) -> Result<Program<'a>> {
        let spec = BuildSpec {
            jobs: self.lab.jobs(),
            ..BuildSpec::new(Toolset::native_clang()?, self.flags.clone())
        };
        self.lab.harness.build_with(spec, Extras { label: "trying floats", patch, driver: None })
    }

    pub fn attempt(&mut self, choice: &Choice) -> Result<&Trial<'a>> {
        if !self.all.contains_key(choice) {
            let trial = self.make(self.retyping.lower(choice))?;
            log::info!(
                "with {} groups lowered the error is {:e} {:?}",
                choice.len(),
                trial.effect.error,
                trial.effect.problem
            );
            self.all.insert(choice.clone(), trial);
        }
        Ok(&self.all[choice])
    }

    fn make(&self, patch: Patch) -> Result<Trial<'a>> {
        let (lab, is_marked) =
            (self.lab, self.recordings.iter().any(|recording| recording.outputs.is_marked));
        let mode = if lab.is_summarising { Mode::Disturbing(BTreeMap::new()) } else { Mode::Recording };
        let built = match is_marked || self.original.is_none() {
            true => driver::build(lab.harness, &mut self.given.clone(), patch, mode),
            false => self.build_plain(patch),
        };
        let program = match tolerate(built)? {
            Ok(program) => program,
            Err(failure) => {
                return Ok(Trial { effect: unbuilt(&failure), ..Trial::default() });
            }
        };
        let (mut effect, mut seconds, is_plain) =
            (Effect::default(), 0.0, !is_marked && self.original.is_some());
        for (index, recording) in self.recordings.iter().enumerate() {
            let (start, reference) = match self.references.get(index).filter(|_| is_plain) {
                Some(run) => {
                    let time = run.outcome.elapsed * 10 + Duration::from_secs(3);
                    (recording.start.plain(Some(time)), Reference { run, outputs: None, is_opaque: true })
                }
                None => (recording.start.clone(), recording.reference()),
            };
            let run = lab.run_other(&program, &start)?;
            seconds += run.outcome.usage.cpu().as_secs_f64();
            effect = effect.worse(self.yardstick.measure(reference, &run)?);
        }
        let mut trial = Trial { effect, plain: is_plain.then_some(program), ..Trial::default() };
        if is_plain {
            trial.times.add(seconds);
            trial.beside.add(self.times.typical());
        }
        Ok(trial)
    }

    /// Times these choices in turns with the original, until each has had `rounds`.
    fn time(&mut self, choices: &[Choice], rounds: usize) -> Result<()> {
        for choice in choices.iter().filter(|_| self.original.is_some()) {
            if self.all[choice].plain.is_none() {
                let built = tolerate(self.build_plain(self.retyping.lower(choice)))?;
                self.all.entry(choice.clone()).and_modify(|trial| match built {
                    Ok(program) => trial.plain = Some(program),
                    Err(failure) => trial.effect = unbuilt(&failure),
                });
            }
        }
        let Some(original) = &self.original else { return Ok(()) };
        for round in 1..=rounds {
            let is_due = |(choice, trial): &(&Choice, &mut Trial)| {
                choices.contains(choice) && trial.plain.is_some() && trial.times.rounds() < round
            };
            let (due, mut once): (Vec<_>, _) =
                (self.all.iter_mut().filter(is_due).collect(), Times::default());
            if !due.is_empty() {
                once.take(original)?;
                self.times.add(once.typical());
            }
            for (_, trial) in due {
                trial.plain.iter().try_for_each(|program| trial.times.take(program))?;
                trial.beside.add(once.typical());
            }
        }
        Ok(())
    }

    /// Times these choices, and gives the first, unless another is significantly faster or it alone gains.
    /// Noise would otherwise often prefer half a change.
    pub fn race(&mut self, choices: &[Choice]) -> Result<Option<Choice>> {
        let mut runners = choices.to_vec();
        let is_cheap = self.is_measurable() && self.times.typical() * CHEAP < self.cost.as_secs_f64();
        for rounds in if is_cheap { CHEAP_ROUNDS } else { ROUNDS } {
            self.time(&runners, rounds)?;
            runners.retain(|choice| !self.all[choice].effect.is_beyond);
            if !self.is_measurable() {
                break;
            }
            let is_beaten = |choice: &Choice| {
                let against = |other: &Choice| self.all[other].times.against(&self.all[choice].times);
                runners.iter().filter_map(against).any(|speedup| speedup.is_gain())
            };
            runners = runners.iter().filter(|choice| !is_beaten(choice)).cloned().collect();
            // More rounds are wasted on what looks no faster at all.
            let looks_faster = |choice: &&Choice| self.speedup(choice).is_some_and(|it| it.ratio > 1.0);
            let leader = runners.iter().find(looks_faster).filter(|leader| !self.gains(leader));
            let Some(leader) = leader.cloned() else { break };
            runners.retain(|choice| *choice == leader || is_cheap || self.gains(choice));
        }
        Ok(runners.iter().find(|choice| self.gains(choice)).or(runners.first()).cloned())
    }

    /// Whether a choice is significantly faster than the original, as far as the run can be timed.
    pub fn gains(&self, choice: &Choice) -> bool {
        !self.is_measurable() || self.speedup(choice).is_some_and(|speedup| speedup.is_gain())
    }

    /// Gives each of these choices one run that is timed, if it has had none.
    pub fn sample(&mut self, choices: &[Choice]) -> Result<()> {
        self.time(choices, 1)
    }

    pub fn speedup(&self, choice: &Choice) -> Option<Speedup> {
        self.all.get(choice).and_then(|trial| trial.times.against(&trial.beside))
    }
}

fn unbuilt(failure: &Failure) -> Effect {
    let complaint = failure.message.lines().skip(1).find(|line| is_complaint(line));
    Effect {
        is_crash: true,
        ..Effect::broken(&format!("did not build: {}", complaint.unwrap_or(&failure.message).trim()))
    }
}
