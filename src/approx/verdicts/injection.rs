//! `--inject`: runs the real program with errors, to test the advice.

use super::study::{Judged, Study};
use super::wording::percent;
use super::{sensitivity, verdict};
use crate::approx::abi::Disturbance;
use crate::approx::options::{LEVELS, Level};
use crate::approx::recording::lab::{Effect, Experiment, Lab, Recording, Start};
use crate::approx::recording::table::Nature;
use crate::approx::results::{Injection, PathInjection, Trials};
use crate::failure::{Failure, Result, did_you_mean};
use crate::judge::{Comparison, Judge};
use crate::report::{Real, count};
use crate::run::pool;
use crate::store::Draft;
use std::collections::{BTreeSet, HashMap};

/// With `--each` an array has many inputs, and each gets runs of its own.
const MOST_INPUTS: usize = 16;

pub struct Injector<'a, 'b> {
    pub lab: &'b Lab<'a>,
    pub judge: &'b Judge,
    pub draft: &'b Draft,
    pub level: Level,
    /// Those of the data sets.
    pub recordings: &'b [&'b Recording<'a>],
}

/// One run, and the run without error that it is held against.
type Trial<'a, 'b> = (&'b Recording<'a>, Start<'a>, Experiment);

/// The judge's worst word on two runs' results, which are in these folders.
pub fn compare(lab: &Lab, judge: &Judge, [right, own]: [&std::path::Path; 2]) -> Result<Option<Comparison>> {
    let [right, own] = [right, own].map(|folder| lab.workshop.subject.results_in(folder));
    let all = right.into_iter().zip(own).map(|((name, right), (_, own))| judge.compare(&name, &right, &own));
    Ok(all.collect::<Result<Vec<_>>>()?.into_iter().max_by_key(|comparison| comparison.verdict))
}

impl<'a, 'b> Injector<'a, 'b> {
    /// The results of the worst run that does not crash are kept as `keep`, and judged.
    fn run(&self, trials: &[Trial<'a, 'b>], keep: Option<&str>) -> Result<Trials> {
        let attempt = |(recording, start, experiment): &Trial<'a, 'b>| {
            Ok(recording.effect_of(&self.lab.disturb(start, experiment)?))
        };
        let effects = pool::map("injecting errors", self.lab.jobs(), trials, attempt)?;
        let mut ended: Vec<_> = effects
            .iter()
            .zip(trials)
            .filter(|own| !own.0.is_crash)
            .map(|(effect, trial)| (effect.error, trial))
            .collect();
        ended.sort_by(|one, other| one.0.total_cmp(&other.0));
        let mut comparison = None;
        if let Some(((_, (recording, start, experiment)), name)) = ended.last().zip(keep) {
            let run = self.lab.disturb(start, experiment)?;
            comparison =
                compare(self.lab, self.judge, [&recording.run.outcome.outputs, &run.outcome.outputs])?;
            self.draft.keep_outputs(name, &run.outcome.outputs)?;
        }
        let at = |index: usize| Real(ended.get(index).map_or(f64::NAN, |own| own.0));
        Ok(Trials {
            runs: trials.len() as u64,
            crashes: (trials.len() - ended.len()) as u64,
            mean_error: Real(ended.iter().map(|own| own.0).sum::<f64>() / ended.len() as f64),
            median_error: at(ended.len() / 2),
            max_error: at(ended.len().saturating_sub(1)),
            problem: effects.into_iter().reduce(Effect::worse).and_then(|worst| worst.problem),
            comparison,
        })
    }

    fn inject(&self, variables: &[&Judged], region: u64, keep: Option<&str>) -> Result<Option<Trials>> {
        let disturbance = |judged: &&Judged| match self.level {
            Level::Published(index) => {
                let (_, bits, flips) = LEVELS[index];
                Disturbance { key: judged.place.key, error: 0.0, bits, flips }
            }
            Level::Relative(error) => Disturbance { key: judged.place.key, error, ..Disturbance::default() },
        };
        let (disturbances, settings): (Vec<_>, _) =
            (variables.iter().map(disturbance).collect(), self.lab.settings);
        let trial = |recording: &'b Recording<'a>, index| {
            let experiment = Experiment {
                disturbances: disturbances.clone(),
                region,
                seed: (settings.seed << 16) + index,
            };
            (recording, recording.start.clone(), experiment)
        };
        let trials: Vec<_> = self
            .recordings
            .iter()
            .flat_map(|&own| (0..settings.trials).map(move |index| trial(own, index)))
            .collect();
        (!variables.is_empty()).then(|| self.run(&trials, keep)).transpose()
    }

    /// Why these runs go against the advice, if they do. A rare flip of a high bit does not.
    fn objection(&self, trials: &Trials) -> Option<String> {
        let (settings, error) = (self.lab.settings, trials.median_error.0);
        let size = match self.level {
            Level::Published(index) => (-(LEVELS[index].1 as f64) - 1.0).exp2(),
            Level::Relative(error) => error,
        };
        let limit = settings.tolerance.unwrap_or(settings.max_gain * size.max(verdict::PROBE));
        match &trials.problem {
            Some(problem) if trials.crashes > 0 => {
                Some(format!("in {} of {} the program {problem}", trials.crashes, count(trials.runs, "run")))
            }
            Some(problem) if error.is_infinite() => Some(format!("the program {problem}")),
            _ => (error > limit).then(|| {
                format!("the output moved by {}, which is more than {}", percent(error), percent(limit))
            }),
        }
    }

    /// Halves the variables until it has those that fail by themselves.
    fn refute(
        &self,
        variables: &[&Judged],
        objection: String,
        refuted: &mut HashMap<u64, String>,
    ) -> Result<()> {
        if let [one] = variables {
            refuted.insert(one.place.key, objection);
            return Ok(());
        }
        for half in variables.chunks(variables.len().div_ceil(2)) {
            if let Some(objection) = self.inject(half, 0, None)?.and_then(|trials| self.objection(&trials)) {
                self.refute(half, objection, refuted)?;
            }
        }
        Ok(())
    }

    fn chosen(&self, all: &[&Judged]) -> Result<Option<Trials>> {
        let used: Vec<_> = self
            .recordings
            .iter()
            .flat_map(|recording| recording.tape.used())
            .map(|used| used.place)
            .collect();
        let regions = || used.iter().filter(|place| matches!(place.nature, Nature::Function | Nature::Block));
        let is_named =
            |judged: &Judged, name: &String| [&judged.place.name, &judged.place.full_name()].contains(&name);
        let names = &self.lab.settings.inject_into;
        if let Some(region) = regions().find(|place| names[..] == [place.name.clone()]) {
            let data: Vec<_> = all.iter().copied().filter(|judged| !judged.is_structural).collect();
            return self.inject(&data, region.key, Some("injected/chosen"));
        }
        if let Some(unknown) = names.iter().find(|name| !all.iter().any(|judged| is_named(judged, name))) {
            let known: Vec<_> = all
                .iter()
                .flat_map(|own| [own.place.name.clone(), own.place.full_name()])
                .chain(regions().map(|own| own.name.clone()))
                .collect();
            let help = did_you_mean(unknown, known.iter().map(String::as_str).filter(|own| own != unknown));
            return Err(Failure::usage(format!(
                "--inject-into: no variable `{unknown}` held a number in these runs"
            ))
            .help(help.unwrap_or(
                "name variables as NAME or FUNCTION:NAME, or else just one block or function".into(),
            )));
        }
        let named: Vec<_> =
            all.iter().copied().filter(|judged| names.iter().any(|name| is_named(judged, name))).collect();
        self.inject(&named, 0, Some("injected/chosen"))
    }

    /// Gives an input errors only on the paths that tolerate them, and for a control on every path.
    fn by_path(&self, paths: &[&'b Study<'a, '_>]) -> Result<Vec<PathInjection>> {
        let settings = self.lab.settings;
        let names: BTreeSet<_> =
            paths.iter().flat_map(|study| &study.visit.recording.inputs.sources).collect();
        let mut all = Vec::new();
        for name in names.into_iter().take(MOST_INPUTS) {
            let with_input = |(study, rank): (&&'b Study<'a, '_>, usize)| {
                let recording = Some(&study.visit.recording).filter(|own| own.problem().is_none())?;
                let source = recording.inputs.sources.iter().position(|own| own == name)?;
                Some((
                    recording,
                    source,
                    rank,
                    study.findings.sensitivity.kept[source] >= settings.path_share,
                ))
            };
            let every: Vec<_> = paths.iter().zip(1..).filter_map(with_input).collect();
            let tolerant: Vec<_> = every.iter().copied().filter(|own| own.3).collect();
            let attempt = |paths: &[(&'b Recording<'a>, usize, usize, bool)]| {
                let errors = sensitivity::errors(settings, (settings.trials as usize).max(paths.len()));
                let trial =
                    |(error, &(recording, source, ..)): (f64, &(&'b Recording<'a>, usize, usize, bool))| {
                        (
                            recording,
                            recording.start.with_witness(recording.inputs.with_error(source, error)),
                            Experiment::default(),
                        )
                    };
                self.run(&errors.into_iter().zip(paths.iter().cycle()).map(trial).collect::<Vec<_>>(), None)
            };
            if !tolerant.is_empty() && tolerant.len() < every.len() {
                let tolerant_paths = tolerant.iter().map(|own| own.2).collect();
                all.push(PathInjection {
                    input: name.clone(),
                    tolerant_paths,
                    on_tolerant_paths: attempt(&tolerant)?,
                    on_every_path: attempt(&every)?,
                });
            }
        }
        Ok(all)
    }

    /// Also gives the reason for each piece of advice that is refuted, by the variable's key. `paths` are in rank order.
    pub fn all(
        &self,
        judged: &[Judged],
        paths: &[&'b Study<'a, '_>],
        notices: &mut Vec<String>,
    ) -> Result<(Injection, HashMap<u64, String>)> {
        let numbers: Vec<_> = judged
            .iter()
            .filter(|own| matches!(own.place.nature, Nature::Number | Nature::Constant))
            .collect();
        let (safe, critical): (Vec<_>, Vec<_>) =
            numbers.iter().partition(|own| own.assessment.is_approximable());
        let (chosen, mut refuted) = (self.chosen(&numbers)?, HashMap::new());
        let approximable = self.inject(&safe, 0, Some("injected/approximable"))?;
        if let Some(objection) = approximable.as_ref().and_then(|trials| self.objection(trials)) {
            self.refute(&safe, objection.clone(), &mut refuted)?;
            if refuted.is_empty() {
                notices.push(format!("with errors in all the approximable variables at once, {objection}; no one variable is to blame"));
            }
        }
        let level = match self.level {
            Level::Published(index) => LEVELS[index].0.into(),
            Level::Relative(error) => error.to_string(),
        };
        let critical = self.inject(&critical, 0, Some("injected/critical"))?;
        Ok((Injection { level, approximable, critical, chosen, paths: self.by_path(paths)? }, refuted))
    }
}
