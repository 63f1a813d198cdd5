//! `--inject`: runs the real program with errors, to test the advice.

use super::sensitivity;
use super::study::{Judged, Study};
use super::wording::percent;
use crate::approx::abi::{Disturbance, PlaceKey};
use crate::approx::options::{Level, Preset};
use crate::approx::recording::lab::{Experiment, Lab, Recording, Start};
use crate::approx::recording::run::Effect;
use crate::approx::recording::table::Nature;
use crate::approx::recording::yardstick::PROBE;
use crate::approx::results::{Injection, PathInjection, Trials};
use crate::failure::{Failure, Result, did_you_mean};
use crate::judge::Judge;
use crate::report::{Real, count};
use crate::run::pool;
use crate::store::Draft;
use std::collections::{BTreeSet, HashMap};
use std::iter::zip;

/// With `--each` an array has many inputs, and each gets runs of its own.
const MOST_INPUTS: usize = 16;

/// Makes the runs of `--inject`, and compares them with those that had no error.
pub struct Injector<'a, 'b> {
    pub lab: &'b Lab<'a>,
    pub judge: &'b Judge,
    pub draft: &'b Draft,
    pub level: Level,
    /// The data sets' runs without error.
    pub recordings: &'b [&'b Recording<'a>],
}

/// One run with errors.
struct Trial<'a, 'b> {
    /// The run without error that it is compared with.
    reference: &'b Recording<'a>,
    start: Start<'a>,
    experiment: Experiment,
}

/// A path that has a certain input.
#[derive(Clone, Copy)]
struct InputPath<'a, 'b> {
    recording: &'b Recording<'a>,
    /// The input's index among the recording's sources of error.
    source: usize,
    rank: usize,
    is_tolerant: bool,
}

/// Why injection goes against the advice on some variables.
pub type Refutations = HashMap<PlaceKey, String>;

/// What the runs showed, and the advice that they refute.
pub struct Injected {
    pub injection: Injection,
    pub refuted: Refutations,
}

impl<'a, 'b> Injector<'a, 'b> {
    /// The results of the worst run that does not crash are kept as `keep`, and judged.
    fn run(&self, trials: &[Trial<'a, 'b>], keep: Option<&str>) -> Result<Trials> {
        let attempt = |trial: &Trial| {
            self.lab
                .yardstick
                .measure(trial.reference.reference(), &self.lab.disturb(&trial.start, &trial.experiment)?)
        };
        let effects = pool::map("injecting errors", self.lab.jobs(), trials, attempt)?;
        let mut ended: Vec<_> = zip(&effects, trials).filter(|(effect, _)| !effect.is_crash).collect();
        ended.sort_by(|(one, _), (other, _)| one.error.total_cmp(&other.error));
        let mut comparison = None;
        if let Some(((_, worst), name)) = ended.last().zip(keep) {
            let run = self.lab.disturb(&worst.start, &worst.experiment)?;
            let folders = [&*worst.reference.run.outcome.outputs, &run.outcome.outputs];
            comparison = self.lab.harness.subject.compare_results(self.judge, folders)?;
            self.draft.keep_outputs(name, &run.outcome.outputs)?;
        }
        let at = |index: usize| Real(ended.get(index).map_or(f64::NAN, |(effect, _)| effect.error));
        Ok(Trials {
            runs: trials.len() as u64,
            crashes: (trials.len() - ended.len()) as u64,
            beyond_budget: self
                .lab
                .yardstick
                .is_budget
                .then(|| effects.iter().filter(|effect| effect.is_beyond).count() as u64),
            mean_error: Real(ended.iter().map(|(effect, _)| effect.error).sum::<f64>() / ended.len() as f64),
            median_error: at(ended.len() / 2),
            max_error: at(ended.len().saturating_sub(1)),
            problem: effects.into_iter().reduce(Effect::worse).and_then(|worst| worst.problem),
            comparison,
        })
    }

    fn inject(&self, variables: &[&Judged], region: PlaceKey, keep: Option<&str>) -> Result<Option<Trials>> {
        let disturbance = match self.level {
            Level::Published(Preset { bits, flips, .. }) => Disturbance { bits, flips, ..Default::default() },
            Level::Relative(error) => Disturbance { error, ..Default::default() },
        };
        let disturbances =
            variables.iter().map(|judged| Disturbance { key: judged.place.key, ..disturbance });
        let (settings, mut trials) = (self.lab.settings, Vec::new());
        for &reference in self.recordings {
            for seed in (0..settings.trials).map(|index| (settings.seed << 16) + index) {
                let experiment = Experiment { disturbances: disturbances.clone().collect(), region, seed };
                trials.push(Trial { reference, start: reference.start.clone(), experiment });
            }
        }
        variables
            .iter()
            .any(|judged| self.lab.can_disturb(judged.place.key))
            .then(|| self.run(&trials, keep))
            .transpose()
    }

    /// Why these runs go against the advice, if they do. A rare flip of a high bit does not.
    fn objection(&self, trials: &Trials) -> Option<String> {
        let (settings, error) = (self.lab.settings, trials.median_error.0);
        let size = match self.level {
            Level::Published(preset) => (-(preset.bits as f64) - 1.0).exp2(),
            Level::Relative(error) => error,
        };
        let limit = settings.max_gain * size.max(PROBE);
        match &trials.problem {
            Some(problem) if trials.crashes > 0 => {
                Some(format!("in {} of {} the program {problem}", trials.crashes, count(trials.runs, "run")))
            }
            Some(problem) if error.is_infinite() && !self.lab.yardstick.is_budget => {
                Some(format!("the program {problem}"))
            }
            _ if self.lab.yardstick.is_budget => {
                trials.beyond_budget.filter(|beyond| 2 * beyond >= trials.runs).map(|beyond| {
                    format!(
                        "in {beyond} of {} the output was beyond the tolerance, and typically off by {}",
                        count(trials.runs, "run"),
                        percent(error)
                    )
                })
            }
            _ => (error > limit).then(|| {
                format!("the output moved by {}, which is more than {}", percent(error), percent(limit))
            }),
        }
    }

    /// Halves the variables until it has those that fail by themselves.
    fn refute(&self, variables: &[&Judged], objection: String, refuted: &mut Refutations) -> Result<()> {
        if let [one] = variables {
            refuted.insert(one.place.key, objection);
            return Ok(());
        }
        for half in variables.chunks(variables.len().div_ceil(2)) {
            if let Some(objection) =
                self.inject(half, PlaceKey(0), None)?.and_then(|trials| self.objection(&trials))
            {
                self.refute(half, objection, refuted)?;
            }
        }
        Ok(())
    }

    fn chosen(&self, all: &[&Judged]) -> Result<Option<Trials>> {
        let used = self.recordings.iter().flat_map(|recording| recording.tape.used());
        let regions: Vec<_> = used.map(|used| used.place).filter(|place| place.is_region()).collect();
        let is_named =
            |judged: &Judged, name: &String| [&judged.place.name, &judged.place.full_name()].contains(&name);
        let names = &self.lab.settings.inject_into;
        if let Some(region) = regions.iter().find(|place| names[..] == [place.name.clone()]) {
            let data: Vec<_> = all.iter().copied().filter(|judged| !judged.is_structural).collect();
            return self.inject(&data, region.key, Some("injected/chosen"));
        }
        if let Some(unknown) = names.iter().find(|name| !all.iter().any(|judged| is_named(judged, name))) {
            let variables =
                all.iter().flat_map(|judged| [judged.place.name.clone(), judged.place.full_name()]);
            let known: Vec<_> = variables.chain(regions.iter().map(|region| region.name.clone())).collect();
            let help = did_you_mean(unknown, known.iter().map(String::as_str).filter(|name| name != unknown));
            let usual = "name variables as NAME or FUNCTION:NAME, or else just one block or function";
            let problem = format!("--inject-into: no variable `{unknown}` held a number in these runs");
            return Err(Failure::usage(problem).help(help.unwrap_or(usual.into())));
        }
        let named: Vec<_> =
            all.iter().copied().filter(|judged| names.iter().any(|name| is_named(judged, name))).collect();
        self.inject(&named, PlaceKey(0), Some("injected/chosen"))
    }

    /// Gives an input errors on each of these paths in turn.
    fn disturb_input(&self, paths: &[InputPath<'a, 'b>]) -> Result<Trials> {
        let settings = self.lab.settings;
        let errors = sensitivity::errors(settings, (settings.trials as usize).max(paths.len()));
        let trials =
            zip(errors, paths.iter().cycle()).map(|(error, &InputPath { recording, source, .. })| {
                let start = recording.start.with_witness(recording.inputs.with_error(source, error));
                Trial { reference: recording, start, experiment: Experiment::default() }
            });
        self.run(&trials.collect::<Vec<_>>(), None)
    }

    /// Gives an input errors only on the paths that tolerate them, and for a control on every path.
    fn by_path(&self, paths: &[&'b Study<'a, '_>]) -> Result<Vec<PathInjection>> {
        let settings = self.lab.settings;
        let names: BTreeSet<_> =
            paths.iter().flat_map(|study| &study.visit.recording.inputs.sources).collect();
        let mut all = Vec::new();
        for name in names.into_iter().take(MOST_INPUTS) {
            let with_input = |(study, rank): (&&'b Study<'a, '_>, usize)| {
                let recording = Some(&study.visit.recording).filter(|run| run.problem().is_none())?;
                let source = recording.inputs.sources.iter().position(|source| source == name)?;
                let is_tolerant = study.findings.sensitivity.kept[source] >= settings.path_share;
                Some(InputPath { recording, source, rank, is_tolerant })
            };
            let every: Vec<_> = paths.iter().zip(1..).filter_map(with_input).collect();
            let tolerant: Vec<_> = every.iter().copied().filter(|path| path.is_tolerant).collect();
            if !tolerant.is_empty() && tolerant.len() < every.len() {
                all.push(PathInjection {
                    input: name.clone(),
                    tolerant_paths: tolerant.iter().map(|path| path.rank).collect(),
                    on_tolerant_paths: self.disturb_input(&tolerant)?,
                    on_every_path: self.disturb_input(&every)?,
                });
            }
        }
        Ok(all)
    }

    /// Makes every injection, and finds the advice that they refute. `paths` are in rank order.
    pub fn all(
        &self,
        judged: &[Judged],
        paths: &[&'b Study<'a, '_>],
        notices: &mut Vec<String>,
    ) -> Result<Injected> {
        let is_number = |judged: &&Judged| matches!(judged.place.nature, Nature::Number | Nature::Constant);
        let numbers: Vec<_> = judged.iter().filter(is_number).collect();
        let (safe, critical): (Vec<_>, Vec<_>) =
            numbers.iter().partition(|judged| judged.assessment.is_approximable());
        let (chosen, mut refuted) = (self.chosen(&numbers)?, HashMap::new());
        let approximable = self.inject(&safe, PlaceKey(0), Some("injected/approximable"))?;
        if let Some(objection) = approximable.as_ref().and_then(|trials| self.objection(trials)) {
            self.refute(&safe, objection.clone(), &mut refuted)?;
            if refuted.is_empty() {
                notices.push(format!("with errors in all the approximable variables at once, {objection}; no one variable is to blame"));
            }
        }
        let level = match self.level {
            Level::Published(preset) => preset.name.into(),
            Level::Relative(error) => error.to_string(),
        };
        let critical = self.inject(&critical, PlaceKey(0), Some("injected/critical"))?;
        let paths = self.by_path(paths)?;
        Ok(Injected { injection: Injection { level, approximable, critical, chosen, paths }, refuted })
    }
}
