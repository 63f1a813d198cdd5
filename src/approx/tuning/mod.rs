//! `--tune`: makes the program faster with `float`s, within the user's budget.
//!
//! The syntax tree says what can change, and the profile what is worth it. Each choice is then built, judged
//! on its real results, and timed.

mod candidates;
mod project;
mod review;
mod search;
mod trials;

pub use candidates::vouch;

use super::options::Settings;
use super::recording::driver;
use super::recording::lab::{Lab, Recording};
use super::recording::yardstick::Yardstick;
use super::results::{Candidate, Declared, PATCH, Tradeoff, Tuning};
use super::verdicts::study::Judged;
use crate::analysis::Context;
use crate::failure::{OrCannot, Result, or_notice};
use crate::report::Real;
use crate::store::Draft;
use crate::syntax::retype::{Group, GroupId};
use candidates::{Profile, Profiles};
use review::{Objection, Review, Reviewed};
use search::{Choice, Order};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::{Duration, Instant};
use trials::Trials;

/// How often a patch is cut back for what that finds.
const MOST_CHECKS: usize = 3;
/// So many choices may always be tried, and fewer of a slow program. More may be, for the time of `SEARCH` builds and runs.
const TRIALS: usize = 40;
const SLOW_TRIALS: usize = 14;
const SEARCH: u32 = 22;

/// The search for the fastest patch that keeps the results within the budget.
pub struct Tuner<'a, 'b> {
    pub context: &'b Context<'b>,
    pub lab: &'b Lab<'a>,
    /// The settings before the first build.
    pub given: &'b Settings,
    pub yardstick: &'b Yardstick<'a>,
    pub recordings: &'b [&'b Recording<'a>],
}

/// What came of tuning, and how long the original takes to build and run.
pub struct Tuned {
    pub tuning: Tuning,
    pub cost: Duration,
}

/// Why some groups stay as they are.
type Reasons = BTreeMap<GroupId, String>;

/// Sorts the groups that have no obstacle: the hot arrays first, and of the numbers the safest.
fn order(groups: &[Group], profiles: &[Profile], reasons: &Reasons) -> Order {
    let mut order = Order::default();
    for id in (0..groups.len()).map(GroupId).filter(|id| !reasons.contains_key(id)) {
        match () {
            () if profiles[id.0].is_array => order.arrays.push(id),
            () if groups[id.0].is_risky => order.sums.push(id),
            () => order.numbers.push(id),
        }
    }
    order.arrays.sort_by_key(|id| std::cmp::Reverse(profiles[id.0].heat));
    let risk = |id: &GroupId| profiles[id.0].estimated_error.max(0.0);
    [&mut order.numbers, &mut order.sums]
        .into_iter()
        .for_each(|ids| ids.sort_by(|one, other| risk(one).total_cmp(&risk(other))));
    order
}

impl Tuner<'_, '_> {
    /// Gives `None`, and a notice, if the source cannot be read or the plain program cannot be run.
    pub fn tune(&self, judged: &[Judged], draft: &Draft, notices: &mut Vec<String>) -> Result<Option<Tuned>> {
        let (lab, consequence) = (self.lab, "nothing was tuned");
        let project = project::read(&lab.program, lab.settings.function.is_some());
        let Some(retyping) = or_notice(project, notices, consequence)?.map(|project| project.retype()) else {
            return Ok(None);
        };
        let trials = Trials::begin(lab, self.given, self.yardstick, self.recordings, &retyping);
        let Some(mut trials) = or_notice(trials, notices, consequence)? else { return Ok(None) };
        let (groups, profiles) = (&retyping.groups, Profiles::new(lab, self.recordings, judged));
        let profiles: Vec<_> = groups.iter().map(|group| profiles.of(group)).collect();
        let least_heat = if trials.is_measurable() { candidates::least_heat(lab, &profiles) } else { 0 };
        let cold = candidates::cold(groups, &profiles, least_heat);
        let obstacle = |id: GroupId| {
            Some((id, candidates::obstacle(&groups[id.0], &profiles[id.0], cold.contains(&id))?))
        };
        let mut reasons: Reasons = (0..groups.len()).map(GroupId).filter_map(obstacle).collect();

        let accepted = self.search(&order(groups, &profiles, &reasons), &mut trials, &mut reasons)?;
        let review = Review::new(self.context, self.review_flags(), &retyping, cold);
        let mut chosen = Self::choose(accepted, review, &mut trials, &mut reasons, notices)?;
        if retyping.lower(&chosen).is_empty() {
            reasons
                .extend(std::mem::take(&mut chosen).into_iter().map(|id| (id, "it meets no float".into())));
        }
        let skipped: BTreeSet<_> =
            chosen.iter().filter_map(|id| groups.get(id.0)?.skipped_use.as_deref()).collect();
        if !skipped.is_empty() {
            notices.push(format!("code that `#if` leaves out uses what the patch changes, at {}; adapt it before you build with it", Vec::from_iter(skipped).join(", ")));
        }
        let (text, folder) = (retyping.lower(&chosen).diff(), lab.harness.new_folder()?);
        fs::write(folder.join(PATCH), &text).or_cannot("write to", &folder)?;
        draft.keep_outputs("", &folder)?;
        let describe = |(index, group): (usize, &Group)| {
            let (lowered, declarations) = (chosen.contains(&GroupId(index)), group.declarations.iter());
            let mut variables: Vec<_> = declarations.clone().map(candidates::name).collect();
            variables.sort();
            variables.dedup();
            Candidate {
                variables,
                declarations: declarations
                    .map(|it| Declared { file: it.file.to_string(), line: it.line, name: it.name.clone() })
                    .collect(),
                lowered,
                estimated_error: Real(profiles[index].estimated_error),
                reason: (!lowered).then(|| {
                    reasons
                        .remove(&GroupId(index))
                        .unwrap_or("the trials ran out before its turn; raise --trial-time".into())
                }),
            }
        };
        let tuning = Tuning {
            runs: 1 + trials.all.len(),
            error: Real(trials.all.get(&chosen).map_or(0.0, |trial| trial.effect.error)),
            tolerance: self.tolerance(),
            speedup: trials.speedup(&chosen),
            is_measurable: trials.is_measurable(),
            candidates: groups.iter().enumerate().map(describe).collect(),
            tradeoffs: tradeoffs(&trials, &chosen, groups.len()),
            patch: String::from_utf8_lossy(&text).into(),
        };
        Ok(Some(Tuned { tuning, cost: trials.cost }))
    }

    /// About the relative error that the budget allows on every data set.
    fn tolerance(&self) -> Option<f64> {
        self.recordings.iter().map(|it| self.yardstick.room(&it.outputs)).reduce(f64::min)
    }

    /// A function keeps its signature, so its result is a `double` with a float's digits, and is held to the
    /// budget instead. The trials have tried only one input, and `float` samples the whole ranges.
    fn review_flags(&self) -> Vec<String> {
        let Some(function) = &self.lab.settings.function else { return Vec::new() };
        let mut flags = driver::sampling_flags(function, self.lab.settings, &self.recordings[0].inputs);
        flags.extend(self.tolerance().map(|tolerance| format!("--threshold={tolerance:e}")));
        flags
    }

    /// Gives the largest choice that keeps the budget.
    fn search(&self, order: &Order, trials: &mut Trials, reasons: &mut Reasons) -> Result<Choice> {
        let least = if trials.is_slow() { SLOW_TRIALS } else { TRIALS };
        let deadline = Instant::now() + self.given.trial_time.unwrap_or(trials.cost * SEARCH);
        let found = order.search(|choice| {
            let has_time =
                trials.all.len() < least || Instant::now() < deadline || trials.all.contains_key(choice);
            has_time.then(|| Ok(!trials.attempt(choice)?.effect.is_beyond)).transpose()
        })?;
        // The milder wholes show what a tighter budget would gain, and now and then one is faster.
        if trials.is_measurable() {
            order.wholes().iter().try_for_each(|whole| trials.attempt(whole).map(drop))?;
        }
        for (group, choice) in found.refused {
            let effect = &trials.all[&choice].effect;
            reasons.insert(
                group,
                match &effect.problem {
                    Some(problem) => format!("with a float here the program {problem}"),
                    None => {
                        format!("with a float here the output is off by {}", Real(effect.error).to_digits(2))
                    }
                },
            );
        }
        Ok(found.accepted)
    }

    /// Gives the fastest choice within the budget that is faster than the original and has no new findings.
    fn choose(
        mut largest: Choice,
        mut review: Review,
        trials: &mut Trials,
        reasons: &mut Reasons,
        notices: &mut Vec<String>,
    ) -> Result<Choice> {
        let mut explain = |groups: &Choice, reason: &str| {
            groups.iter().for_each(|&group| _ = reasons.entry(group).or_insert(reason.into()));
        };
        let mut blamed = Choice::new();
        for _ in 0..MOST_CHECKS {
            let contenders = contenders(&largest, &blamed, trials)?;
            let Some(best) = trials.race(&contenders)? else { break };
            let reviewed = trials.gains(&best).then(|| review.of(best.clone(), trials)).transpose();
            let unchecked = "the patch was not checked for new rounding problems";
            let Reviewed { choice, objections } = or_notice(reviewed, notices, unchecked)?
                .flatten()
                .unwrap_or(Reviewed { choice: best, objections: Vec::new() });
            if objections.is_empty() {
                trials.race(std::slice::from_ref(&choice))?;
                if trials.gains(&choice) {
                    explain(
                        &(&largest - &choice),
                        "it could be a float, but the program is faster without that",
                    );
                    return Ok(choice);
                }
                let ratio = trials.speedup(&choice).map_or(1.0, |speedup| speedup.ratio);
                let reason =
                    format!("it could be a float, but that is not surely faster: {ratio:.2} times as fast");
                explain(&largest, &reason);
                return Ok(Choice::new());
            }
            for Objection { culprits, reason } in objections {
                explain(&culprits, &reason);
                largest = &largest - &culprits;
                blamed.extend(culprits);
            }
        }
        explain(&largest, "no patch with it kept the tolerance and was free of new findings");
        Ok(Choice::new())
    }
}

/// The choices to time in full: the largest, and the fastest few others that have no `blamed` group.
fn contenders(largest: &Choice, blamed: &Choice, trials: &mut Trials) -> Result<Vec<Choice>> {
    let is_passing = !largest.is_empty() && !trials.attempt(largest)?.effect.is_beyond;
    let others = trials.all.iter().filter(|(choice, trial)| {
        !trial.effect.is_beyond && *choice != largest && choice.is_disjoint(blamed)
    });
    let mut others: Vec<_> = others.map(|(choice, _)| choice.clone()).collect();
    if trials.is_measurable() {
        let comparable = trials.all.iter().filter(|(_, trial)| trial.effect.problem.is_none());
        trials.sample(&comparable.map(|(choice, _)| choice.clone()).collect::<Vec<_>>())?;
    }
    let merit = |choice: &Choice| {
        trials
            .speedup(choice)
            .filter(|_| trials.is_measurable())
            .map_or(choice.len() as f64, |speedup| speedup.ratio)
    };
    others.sort_by(|one, other| merit(other).total_cmp(&merit(one)));
    let count = if trials.is_slow() {
        2
    } else if trials.is_measurable() {
        4
    } else {
        1
    };
    Ok(is_passing.then(|| largest.clone()).into_iter().chain(others).take(count).collect())
}

/// What lies past the first `count` groups is a cast, and no candidate.
fn tradeoffs(trials: &Trials, chosen: &Choice, count: usize) -> Vec<Tradeoff> {
    let floats = |choice: &Choice| choice.range(..GroupId(count)).map(|group| group.0).collect::<Vec<_>>();
    let is_superseded = |choice: &Choice| choice != chosen && floats(choice) == floats(chosen);
    let comparable =
        trials.all.iter().filter(|(choice, trial)| trial.effect.problem.is_none() && !is_superseded(choice));
    let describe = |(choice, trial): (&Choice, &trials::Trial)| Tradeoff {
        lowered: floats(choice),
        error: Real(trial.effect.error),
        within_tolerance: !trial.effect.is_beyond,
        speedup: trials.speedup(choice),
        chosen: choice == chosen,
    };
    let mut all: Vec<_> = comparable.map(describe).collect();
    all.sort_by(|one, other| one.error.0.total_cmp(&other.error.0));
    all
}
