//! `--tune`: finds the `double`s that can be `float`s. The tape does the search, and a build confirms it.

mod candidates;
mod estimate;

use super::options::Settings;
use super::recording::driver;
use super::recording::lab::{Experiment, Lab, Recording};
use super::results::{Candidate, PATCH, Tuning};
use crate::failure::{OrCannot, Result, tolerate};
use crate::judge::Judge;
use crate::patch::{Patch, Trial};
use crate::report::Real;
use crate::run::{pool, progress::Progress};
use crate::store::Draft;
use candidates::{Candidates, GroupId};
use estimate::{Estimate, estimate};
use std::{fs, sync::OnceLock, time::Instant};

/// How many builds may go into finding what the tape did not foresee.
const MOST_BUILDS: usize = 24;
/// How often the search on the tape may start again, and how many nodes it may compute for that.
const MOST_SWAPS: usize = 300;
const WORK: usize = 200_000_000;

/// The search for the largest set of `float`s that keeps the output within the tolerance.
pub struct Tuner<'a, 'b> {
    pub lab: &'b Lab<'a>,
    /// The settings before the first build.
    pub given: &'b Settings,
    pub judge: &'b Judge,
    pub recordings: &'b [&'b Recording<'a>],
    pub tolerance: f64,
    /// Whether the program mixes up pointers as it is, once that is known.
    pub is_sloppy: OnceLock<Result<bool>>,
}

/// The groups that builds have confirmed, the error with them, and how many builds that took.
struct Settled {
    chosen: Vec<GroupId>,
    error: f64,
    builds: usize,
}

impl<'a> Tuner<'a, '_> {
    fn estimate(&self, candidates: &Candidates, chosen: &[GroupId]) -> Estimate {
        let keys = chosen.iter().flat_map(|group| &candidates.groups[group.0].keys);
        estimate(self.recordings, &keys.copied().collect())
    }

    /// The groups that the tape finds room for, the safest first. `alone` has the estimate for each by itself.
    fn choose(&self, candidates: &Candidates, alone: &[Estimate]) -> Vec<GroupId> {
        let deadline = Instant::now() + self.lab.settings.trial_time;
        let mut order: Vec<_> = (0..alone.len()).map(GroupId).collect();
        order.sort_by(|one, other| {
            let (one, other) = (alone[one.0], alone[other.0]);
            one.turns.cmp(&other.turns).then(one.error.total_cmp(&other.error))
        });
        let fits = |chosen: &[GroupId]| {
            Instant::now() < deadline && self.estimate(candidates, chosen).error <= self.tolerance
        };
        let fill = |mut chosen: Vec<GroupId>, order: &[GroupId]| {
            // Errors can cancel, so one that did not fit may after all.
            loop {
                let before = chosen.len();
                for &group in order {
                    if !chosen.contains(&group) && fits(&[&chosen[..], &[group]].concat()) {
                        chosen.push(group);
                    }
                }
                if chosen.len() == before {
                    return chosen;
                }
            }
        };
        let most = (0..=order.len()).rev().map(|count| &order[..count]).find(|chosen| fits(chosen));
        let mut best = fill(most.unwrap_or_default().to_vec(), &order);
        let mut random = fastrand::Rng::with_seed(self.lab.settings.seed);
        // Then some are swapped in at random, for as long as that is cheap.
        let nodes: usize = self.recordings.iter().map(|recording| recording.tape.nodes().len()).sum();
        for _ in 0..(WORK / nodes / order.len().max(1)).min(MOST_SWAPS) {
            let mut others: Vec<_> = order.iter().copied().filter(|group| !best.contains(group)).collect();
            random.shuffle(&mut others);
            let kept = best.iter().copied().filter(|_| random.u8(..4) != 0);
            let is_near = |group: &&GroupId| alone[group.0].error <= 2.0 * self.tolerance;
            let start: Vec<_> = kept.chain(others.iter().take(2).filter(is_near).copied()).collect();
            if !others.is_empty() && fits(&start) {
                best = [best, fill(start, &order)].into_iter().max_by_key(Vec::len).unwrap_or_default();
            }
        }
        order.into_iter().filter(|group| best.contains(group)).collect()
    }

    /// Code that never ran may still pass a `double *` for what is now a `float *`. Only the compiler can tell,
    /// and only if the program had no such pointers before.
    fn build(&self, patch: Patch) -> Result<Option<Lab<'a>>> {
        let attempt = |patch, is_strict| -> Result<_> {
            let built = tolerate(driver::build(self.lab.harness, &mut self.given.clone(), patch, is_strict))?;
            Ok(built.ok().map(|program| self.lab.beside(program)))
        };
        let fails_unpatched = || attempt(Patch::default(), true).map(|lab| lab.is_none());
        match attempt(patch.clone(), true)? {
            None if self.is_sloppy.get_or_init(fails_unpatched).clone()? => attempt(patch, false),
            strict => Ok(strict),
        }
    }

    /// Builds and runs the edited program. Gives its error, if that is within the tolerance.
    fn confirm(&self, candidates: &Candidates, chosen: &[GroupId]) -> Result<Option<f64>> {
        let Some(lab) = self.build(candidates.lower(chosen))? else { return Ok(None) };
        let judge = self.judge.relative_tolerance().map(|_| self.judge);
        let (mut trial, mut error) = (Trial::default(), 0.0f64);
        for recording in self.recordings {
            let run = lab.disturb(&recording.start, &Experiment::default())?;
            if !trial.admits(lab.harness.subject, judge, &recording.run.outcome, &run.outcome)? {
                return Ok(None);
            }
            error = error.max(recording.effect_of(&run).error);
        }
        let time_ratio = trial.time_ratio();
        log::info!(
            "with {} groups lowered the error is {error:e}, in {time_ratio:.2} of a recorded run's time",
            chosen.len()
        );
        Ok((error <= self.tolerance).then_some(error))
    }

    /// Drops the groups that builds refute.
    fn settle(&self, candidates: &Candidates, mut chosen: Vec<GroupId>) -> Result<Settled> {
        // The first `good` pass, and the first `bad` are known not to.
        let (mut good, mut bad, mut error, mut builds, mut step) = (0, None, 0.0, 0, 1);
        while good < chosen.len() && builds < MOST_BUILDS {
            // The last are the likeliest culprits, so the search starts near the end.
            let count = bad.map_or(chosen.len(), |bad: usize| bad.saturating_sub(step).max((good + bad) / 2));
            match self.confirm(candidates, &chosen[..count])? {
                Some(measured) => (good, error) = (count, measured),
                None => (bad, step) = (Some(count), if bad.is_some() { step * 4 } else { 1 }),
            }
            builds += 1;
            if bad == Some(good + 1) {
                chosen.remove(good);
                bad = None;
            }
        }
        chosen.truncate(good);
        Ok(Settled { chosen, error, builds })
    }

    pub fn tune(&self, draft: &Draft, notices: &mut Vec<String>) -> Result<Tuning> {
        let candidates = Candidates::find(self.lab, self.recordings)?;
        let groups: Vec<_> = (0..candidates.groups.len()).map(GroupId).collect();
        let alone = pool::map("estimating", self.lab.jobs(), &groups, |&group| {
            Ok(self.estimate(&candidates, &[group]))
        })?;
        let progress = Progress::start("choosing floats", 1);
        let chosen = self.choose(&candidates, &alone);
        drop(progress);
        let Settled { chosen, error, builds } = self.settle(&candidates, chosen)?;
        if !candidates.fixed.is_empty() {
            notices.push(format!("tuning cannot change the declarations of {}", candidates.fixed.join(", ")));
        }
        if matches!(self.is_sloppy.get(), Some(Ok(true))) {
            notices.push("the program already passes pointers of wrong types, so check the patch's pointers in code that did not run".into());
        }
        let text = candidates.lower(&chosen).diff();
        let folder = self.lab.harness.new_folder()?;
        fs::write(folder.join(PATCH), &text).or_cannot("write to", &folder)?;
        draft.keep_outputs("", &folder)?;
        let describe = |(index, group): (usize, candidates::Group)| Candidate {
            variables: group.names.into_iter().collect(),
            declarations: group.declarations.into_iter().map(|located| located.declared).collect(),
            lowered: chosen.contains(&GroupId(index)),
            estimated_error: Real(alone[index].error),
        };
        let candidates = candidates.groups.into_iter().enumerate().map(describe).collect();
        let patch = String::from_utf8_lossy(&text).into();
        Ok(Tuning { runs: 1 + builds, error: Real(error), candidates, patch })
    }
}
