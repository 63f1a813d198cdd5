//! `--tune`: makes the program faster with `float`s, within the user's budget.
//!
//! The syntax tree says what can change, and the profile what is worth it. Each choice is then built, judged
//! on its real results, and timed.

mod candidates;
mod project;
mod search;
mod trials;

use super::options::Settings;
use super::recording::lab::{Lab, Recording};
use super::recording::yardstick::Yardstick;
use super::results::{Candidate, Declared, PATCH, Tradeoff, Tuning};
use super::verdicts::study::Judged;
use crate::analysis::Context;
use crate::failure::{OrCannot, Result, or_notice};
use crate::patch::Patch;
use crate::report::{Diagnostic, Real, Severity};
use crate::store::Draft;
use crate::syntax::retype::{Group, GroupId, Retyping};
use candidates::{Profile, Profiles};
use search::{Choice, Order};
use std::collections::BTreeMap;
use std::fs;
use trials::Trials;

/// The analysis that must find nothing new in the patched program.
const ROUNDING: &str = "float";
/// Its usual threshold for floats. A double that has been fed from floats cannot be held to a double's.
const AS_FLOATS: [&str; 2] = ["--threshold", "2.4e-4"];
/// How often a patch is cut back for what that finds.
const MOST_CHECKS: usize = 3;
/// A program that runs for this many seconds gets fewer trials, and fewer of them are timed in full.
const SLOW: f64 = 0.1;

/// The search for the fastest patch that keeps the results within the budget.
pub struct Tuner<'a, 'b> {
    pub context: &'b Context<'b>,
    pub lab: &'b Lab<'a>,
    /// The settings before the first build.
    pub given: &'b Settings,
    pub yardstick: &'b Yardstick<'a>,
    pub recordings: &'b [&'b Recording<'a>],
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
    pub fn tune(
        &self,
        judged: &[Judged],
        draft: &Draft,
        notices: &mut Vec<String>,
    ) -> Result<Option<Tuning>> {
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
        let obstacle = |index: usize| {
            Some((GroupId(index), candidates::obstacle(&groups[index], &profiles[index], least_heat)?))
        };
        let mut reasons: Reasons = (0..groups.len()).filter_map(obstacle).collect();

        let accepted = Self::search(&order(groups, &profiles, &reasons), &mut trials, &mut reasons)?;
        let mut chosen = self.choose(accepted, &retyping, &mut trials, &mut reasons, notices)?;
        if retyping.lower(&chosen).is_empty() {
            reasons
                .extend(std::mem::take(&mut chosen).into_iter().map(|id| (id, "it meets no float".into())));
        }
        let skipped: Vec<_> = chosen.iter().filter_map(|id| groups[id.0].skipped_use.clone()).collect();
        if !skipped.is_empty() {
            notices.push(format!("code that `#if` leaves out uses arrays that the patch changes, at {}; adapt it before you build with it", skipped.join(", ")));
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
                    reasons.remove(&GroupId(index)).unwrap_or("the trials ran out before its turn".into())
                }),
            }
        };
        Ok(Some(Tuning {
            runs: 1 + trials.all.len(),
            error: Real(trials.all.get(&chosen).map_or(0.0, |trial| trial.effect.error)),
            speedup: trials.speedup(&chosen),
            is_measurable: trials.is_measurable(),
            candidates: groups.iter().enumerate().map(describe).collect(),
            tradeoffs: tradeoffs(&trials, &chosen),
            patch: String::from_utf8_lossy(&text).into(),
        }))
    }

    /// Gives the largest choice that keeps the budget.
    fn search(order: &Order, trials: &mut Trials, reasons: &mut Reasons) -> Result<Choice> {
        let most = if trials.typical() > SLOW { 14 } else { 40 };
        let found = order.search(|choice| {
            let has_time = trials.all.len() < most || trials.all.contains_key(choice);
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
        &self,
        mut largest: Choice,
        retyping: &Retyping,
        trials: &mut Trials,
        reasons: &mut Reasons,
        notices: &mut Vec<String>,
    ) -> Result<Choice> {
        let (mut blamed, mut known) = (Choice::new(), None);
        for _ in 0..MOST_CHECKS {
            let contenders = contenders(&largest, &blamed, trials)?;
            let Some(best) = trials.race(&contenders)? else { break };
            let speedup = trials.speedup(&best).filter(|_| trials.is_measurable());
            let mut explain = |groups: &mut dyn Iterator<Item = &GroupId>, reason: String| {
                groups.for_each(|&group| _ = reasons.entry(group).or_insert(reason.clone()));
            };
            if let Some(speedup) = speedup.filter(|speedup| !speedup.is_gain()) {
                explain(
                    &mut largest.iter(),
                    format!(
                        "it could be a float, but the program is no faster for it: {:.2} times as fast",
                        speedup.ratio
                    ),
                );
                return Ok(Choice::new());
            }
            let findings = self.new_findings(retyping.lower(&best), &mut known);
            let Some(finding) =
                or_notice(findings, notices, "the patch was not checked for new rounding problems")?
                    .flatten()
            else {
                explain(
                    &mut largest.difference(&best),
                    "it could be a float, but the program is faster without that".into(),
                );
                return Ok(best);
            };
            let culprits = culprits(&finding, &best, retyping);
            let at = &finding.subject;
            explain(
                &mut culprits.iter(),
                format!(
                    "with a float here `errflow float` would say at {}:{}: {}",
                    at.file, at.line, at.title
                ),
            );
            largest = &largest - &culprits;
            blamed.extend(culprits);
        }
        for group in largest {
            reasons
                .entry(group)
                .or_insert("no patch with it kept the tolerance and was free of new findings".into());
        }
        Ok(Choice::new())
    }

    /// The first finding that the patched program has and the original has not. `known` keeps the original's.
    fn new_findings(&self, patch: Patch, known: &mut Option<Vec<Diagnostic>>) -> Result<Option<Diagnostic>> {
        // A function's tuning is judged on its results alone, since there is no program to run.
        let mut found = if self.lab.settings.function.is_some() {
            Vec::new()
        } else {
            self.context.consult(ROUNDING, &AS_FLOATS, patch)?
        };
        found.retain(|finding| finding.severity == Severity::Error);
        if !found.is_empty() && known.is_none() {
            *known = Some(self.context.consult(ROUNDING, &AS_FLOATS, Patch::default())?);
        }
        let place =
            |finding: &Diagnostic| (finding.rule.clone(), finding.subject.file.clone(), finding.subject.line);
        let is_new = |finding: &Diagnostic| {
            known.iter().flatten().all(|old| old.severity != Severity::Error || place(old) != place(finding))
        };
        Ok(found.into_iter().find(is_new))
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
    let count = if trials.typical() > SLOW {
        2
    } else if trials.is_measurable() {
        4
    } else {
        1
    };
    Ok(is_passing.then(|| largest.clone()).into_iter().chain(others).take(count).collect())
}

/// The lowered groups that a finding's causes use, or else its own line, or else all.
fn culprits(finding: &Diagnostic, lowered: &Choice, retyping: &Retyping) -> Choice {
    let on = |places: &[&crate::report::Annotation]| -> Choice {
        let is_there =
            |file: &str, line: u32| places.iter().any(|place| place.file == file && place.line == line);
        let is_used = |group: &Group| {
            group.mentions.iter().any(|(file, line)| is_there(file, *line))
                || group.declarations.iter().any(|it| is_there(&it.file, it.line))
        };
        lowered.iter().copied().filter(|id| is_used(&retyping.groups[id.0])).collect()
    };
    let causes = on(&finding.reasons.iter().collect::<Vec<_>>());
    let sums = causes.iter().copied().filter(|id| retyping.groups[id.0].is_risky).collect();
    [sums, causes, on(&[&finding.subject])]
        .into_iter()
        .find(|found| !found.is_empty())
        .unwrap_or(lowered.clone())
}

fn tradeoffs(trials: &Trials, chosen: &Choice) -> Vec<Tradeoff> {
    let comparable = trials.all.iter().filter(|(_, trial)| trial.effect.problem.is_none());
    let describe = |(choice, trial): (&Choice, &trials::Trial)| Tradeoff {
        lowered: choice.iter().map(|group| group.0).collect(),
        error: Real(trial.effect.error),
        within_tolerance: !trial.effect.is_beyond,
        speedup: trials.speedup(choice),
        chosen: choice == chosen,
    };
    let mut all: Vec<_> = comparable.map(describe).collect();
    all.sort_by(|one, other| one.error.0.total_cmp(&other.error.0));
    all
}
