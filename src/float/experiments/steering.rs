//! Settles flipped decisions, by runs that take them the precise way.
//!
//! A run that steers every decision is precise arithmetic itself, so its shadows and its text are the true result.
//! Runs that steer only some then tell which are to blame for what differs.
//!
//! A steered run goes on with native values, which may not fit its path: it can divide by a zero that precisely is
//! none. Where that hides the true result, a change counts only if disturbed runs change the same spot.
//! For the same reason, a test that it breaks counts only if they break that test too.

use super::bisection::{Culprit, culprits};
use super::change::{Change, Source, Spot};
use super::inquiry::{Digits, Inquiry, Ruling};
use super::reading::{Reading, digits_of, precision_of, visible_error};
use super::suite::{Turned, verdict_of};
use super::trials::{Repeat, Trial, Trials};
use crate::failure::Result;
use crate::float::abi::{self, ValueRecord};
use crate::float::findings::events::{Events, across_builds};
use crate::float::findings::finding::{Effect, Experiment, Finding, Key, Kind, Place, Verdict};
use crate::float::findings::paper::list;
use crate::float::lab::{Lab, Run, Variables};
use crate::report::{Real, count};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

/// The results of so many runs are held at a time.
const RUNS_FOR_EACH_CORE: usize = 4;

/// A suspect is a decision that has flipped, with the ids of its sites. A template has several.
struct Suspect {
    key: Key,
    sites: Vec<u64>,
    test: Option<String>,
}

/// This is what a run with some steered decisions has changed.
#[derive(Default)]
struct Steered {
    changes: Vec<Change>,
    /// Whether it has crashed, not ended, or made a NaN or an infinity of its own.
    is_astray: bool,
    /// The tests whose verdict rounding decides.
    tests: BTreeSet<String>,
}

fn effect(change: f64, description: String) -> Effect {
    Effect { experiment: Experiment::Steered, change: Real(change), description }
}

/// Gives the change to tell of: a crash, which explains all others; or else the largest that the user can see.
fn worst(changes: &[Change]) -> Option<&Change> {
    let is_told_well = |change: &Change| change.spot.line > 0 || change.shift().is_some();
    let rank = |change: &Change| {
        (change.spot.source == Source::ENDING, change.size().min(0.1).to_bits(), is_told_well(change))
    };
    changes.iter().rev().max_by_key(|change| rank(change))
}

/// Has a run steer these sites, each a few times as often as all decisions together have flipped in the first run.
/// It ends if it makes far more NaNs than that run did.
fn steering(first: &Events, sites: String) -> Variables {
    let flips = first.findings.iter().chain(&first.slight_flips).filter(|finding| finding.is_flip());
    let limit = flips.fold(250u64, |sum, flip| sum.saturating_add(flip.count)).saturating_mul(4);
    let not_finite = first.not_finite.saturating_add(1 << 18).saturating_mul(4);
    vec![(abi::STEER_VARIABLE, sites), (abi::STEER_LIMIT_VARIABLE, list([limit, not_finite].into_iter()))]
}

fn is_astray(plain: &Reading, steered: &Reading) -> bool {
    !plain.is_matched_by(steered) || !steered.not_finite.is_subset(&plain.not_finite)
}

/// Whether a spot is one of `spots`, or a part of one. Lines that come and go are paired in more than one way,
/// so a whole line counts if its file has any such.
fn is_among(spots: &HashSet<Spot>, spot: Spot) -> bool {
    let is_related =
        |other: &Spot| other.source == spot.source && (other.number.is_none() || other.line == spot.line);
    spots.contains(&spot)
        || spots.contains(&spot.whole())
        || spot.number.is_none() && spots.iter().any(is_related)
}

impl Inquiry<'_> {
    /// Rules on each flipped decision, and on each wrong output that a flip may have misled the shadow about.
    /// A traced run may find more of them, so this can be asked again.
    pub fn settle_flips(&mut self, lab: &mut Lab, Run { events, .. }: &mut Run) -> Result<()> {
        if !self.has_ended {
            return Ok(());
        }
        let is_open = |finding: &&Finding| {
            finding.verdict <= Verdict::Unsure
                && !self.steered.contains(&across_builds(finding))
                && !self.is_suppressed(lab, finding)
        };
        let mut suspects = BTreeMap::new();
        for flip in events
            .findings
            .iter()
            .chain(&events.slight_flips)
            .filter(|finding| finding.is_flip())
            .filter(is_open)
        {
            let is_site = |(_, place): &(_, &Place)| place.bare() == flip.place.bare();
            let sites = events.places.iter().filter(is_site).map(|(&id, _)| id).collect();
            suspects.entry(across_builds(flip)).or_insert_with_key(|key| Suspect {
                key: key.clone(),
                sites,
                test: flip.test.clone(),
            });
        }
        let suspects: Vec<_> = suspects.into_values().collect();
        let is_doubted = |finding: &&Finding| {
            finding.kind == Kind::Output && finding.verdict == Verdict::Wrong && events.has_flips()
        };
        let doubted: Vec<_> =
            events.findings.iter().filter(is_doubted).filter(is_open).map(Finding::key).collect();
        if suspects.is_empty() && doubted.is_empty() {
            return Ok(());
        }
        self.steered.extend(suspects.iter().map(|suspect| &suspect.key).chain(&doubted).cloned());
        let mut trials = self.take_shadowed(lab)?;
        let all = vec![steering(events, abi::STEER_ALL.to_string())];
        let precise = trials.run(lab, "taking all decisions the precise way", all)?.remove(0);
        let settled = self
            .judge_decisions(lab, &mut trials, events, &precise, &suspects)
            .and_then(|()| self.judge_outputs(lab, &trials, events, &precise.reading, &doubted));
        self.shadowed = Some(trials);
        let has_effect = |flip: &Finding| {
            let key = across_builds(flip);
            suspects.iter().any(|suspect| suspect.key == key)
                && matches!(self.rulings.get(&key), Some(Ruling::Stands(_)))
        };
        events.findings.extend(events.slight_flips.iter().filter(|flip| has_effect(flip)).cloned());
        settled
    }

    /// Makes a run for each group. `truly` are the spots at which precise arithmetic gives another result, if that is known.
    fn steer(
        &mut self,
        lab: &mut Lab,
        trials: &Trials,
        events: &Events,
        truly: Option<&HashSet<Spot>>,
        groups: &[&[Suspect]],
    ) -> Result<Vec<Steered>> {
        let sites = |group: &&[Suspect]| list(group.iter().flat_map(|suspect| suspect.sites.iter().copied()));
        let settings = groups.iter().map(|group| steering(events, sites(group))).collect();
        let made = trials.run(lab, "taking decisions the precise way", settings)?;
        made.into_iter().map(|trial| self.read_steered(lab, trials, events, truly, trial)).collect()
    }

    fn read_steered(
        &mut self,
        lab: &mut Lab,
        trials: &Trials,
        events: &Events,
        truly: Option<&HashSet<Spot>>,
        Trial { reading, changes }: Trial,
    ) -> Result<Steered> {
        let (threshold, is_astray) = (self.method.threshold, is_astray(&trials.plain, &reading));
        let mut changes = trials.sift(lab, changes, threshold);
        let has_changed = !changes.is_empty();
        changes.retain(|change| truly.is_none_or(|spots| is_among(spots, change.spot)));
        let Turned { broken, healed: mut tests } = trials.plain.turned(&reading);
        if !broken.is_empty() && !changes.is_empty() {
            tests.extend(self.fragile_of(lab, events, broken)?);
            if tests.is_empty() {
                changes.retain(|change| {
                    trials.plain.series.contains_key(&change.spot.source) && change.shift().is_some()
                });
                changes = self.unstable_of(lab, trials, events, changes)?;
            }
        }
        let has_lost_shadow = |change: &Change| {
            change.shift().is_some_and(|shift| {
                shift.errors.is_some_and(|[error, _]| shift.is_beyond(error.abs(), threshold))
            })
        };
        if !changes.is_empty() && tests.is_empty() && (truly.is_none() || changes.iter().any(has_lost_shadow))
        {
            let (doubted, sure) =
                changes.into_iter().partition(|change| truly.is_none() || has_lost_shadow(change));
            changes = [sure, self.unstable_of(lab, trials, events, doubted)?].concat();
        }
        Ok(Steered { changes, is_astray: is_astray && has_changed, tests })
    }

    /// `precise` is the run that takes every decision the precise way.
    fn judge_decisions(
        &mut self,
        lab: &mut Lab,
        trials: &mut Trials,
        events: &Events,
        precise: &Trial,
        suspects: &[Suspect],
    ) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let threshold = self.method.threshold;
        let is_true = |change: &&Change| {
            change.shift().is_none_or(|shift| {
                let distance = (shift.to - shift.from) + shift.errors.map_or(0.0, |[_, error]| error);
                !distance.is_finite() || shift.is_beyond(distance.abs(), threshold)
            })
        };
        let truly: Option<HashSet<_>> = (!is_astray(&trials.plain, &precise.reading))
            .then(|| precise.changes.iter().filter(is_true).map(|change| change.spot).collect());
        let truly = truly.as_ref();
        let mut all = match truly {
            Some(spots) if spots.is_empty() => Steered::default(),
            _ => self.steer(lab, trials, events, truly, &[suspects])?.remove(0),
        };
        let (mut by_chance, mut again) = (HashSet::new(), Repeat::default());
        if !all.changes.is_empty() {
            trials.look_again(lab)?;
            all.changes.retain(|change| !trials.is_chance(change));
        }
        if !all.changes.is_empty() {
            let first =
                std::mem::replace(&mut all, self.steer(lab, trials, events, truly, &[suspects])?.remove(0))
                    .changes;
            let spots = |changes: &[Change]| changes.iter().map(|change| change.spot).collect::<HashSet<_>>();
            by_chance = &spots(&first) ^ &spots(&all.changes);
            again = Repeat::of(&first);
        }
        let sure = all.changes.iter().filter(|change| !trials.may_be_timing(change, &again));
        let sure: HashSet<_> = sure.map(|change| change.spot).collect();
        let sifted = |mut steered: Steered| {
            let may_be_timing = |change: &Change| {
                change.shift().is_some() && !sure.contains(&change.spot) && trials.has_clock()
            };
            steered.changes.retain(|change| !by_chance.contains(&change.spot) && !may_be_timing(change));
            Some(steered).filter(|steered| steered.is_astray || !steered.changes.is_empty())
        };
        let all = sifted(all);
        if all.is_none() && (trials.plain.is_empty() || trials.is_erratic()) {
            return Ok(());
        }
        // Runs that met in a real folder could change each other's results.
        let at_once =
            if lab.harness.shares_folders() { 1 } else { RUNS_FOR_EACH_CORE * lab.harness.subject.jobs };
        let test = |ranges: &[Range<usize>]| {
            let groups = Vec::from_iter(ranges.iter().map(|range| &suspects[range.clone()]));
            let mut effects = Vec::new();
            for wave in groups.chunks(at_once) {
                effects.extend(self.steer(lab, trials, events, truly, wave)?.into_iter().map(sifted));
            }
            Ok(effects)
        };
        let found = all.map_or(Ok(Vec::new()), |all| {
            culprits(suspects.len(), all, trials.budget_for(suspects.len()), test)
        })?;
        let nothing = effect(0.0, "taken the precise way, it leaves the result within the threshold".into());
        self.rulings
            .extend(suspects.iter().map(|suspect| (suspect.key.clone(), Ruling::NoEffect(nothing.clone()))));
        for Culprit { suspects: some, effect: Steered { changes, tests, .. } } in found {
            let Some(change) = worst(&changes) else { continue };
            self.lower_digits(&trials.plain, &changes);
            let company = match some.len() as u64 - 1 {
                0 => String::new(),
                others => format!(" together with {}", count(others, "other")),
            };
            for suspect in &suspects[some] {
                let its_own_first = suspect.test.iter().filter(|&test| tests.contains(test)).chain(&tests);
                let told =
                    its_own_first.filter_map(|test| verdict_of(test, &changes)).next().unwrap_or(change);
                let description =
                    format!("when it is taken the precise way{company}, {}", trials.plain.describe(told));
                self.rulings
                    .insert(suspect.key.clone(), Ruling::Stands(Some(effect(change.size(), description))));
            }
        }
        Ok(())
    }

    /// Keeps the tests that disturbed runs break too. If there can be no such runs, it keeps all.
    fn fragile_of(
        &mut self,
        lab: &mut Lab,
        events: &Events,
        tests: BTreeSet<String>,
    ) -> Result<BTreeSet<String>> {
        let Some(disturbed) = self.disturbed_if_possible(lab, events)? else { return Ok(tests) };
        disturbed.unstable(lab)?;
        Ok(&tests & &disturbed.broken_tests)
    }

    /// Keeps the changes at spots that disturbed runs change too. If there can be no such runs, it keeps all.
    fn unstable_of(
        &mut self,
        lab: &mut Lab,
        trials: &Trials,
        events: &Events,
        mut changes: Vec<Change>,
    ) -> Result<Vec<Change>> {
        let Some(disturbed) = self.disturbed_if_possible(lab, events)? else { return Ok(changes) };
        let known: HashSet<Source> = disturbed.trials.plain.series.keys().copied().collect();
        let unstable = disturbed.unstable(lab)?;
        let has_unstable_file = unstable.iter().any(|spot| trials.plain.files.contains_key(&spot.source));
        // Without shadows, the numbers in a buffer are seen only in the file that it goes to.
        let is_buffer = |source| trials.plain.series.contains_key(&source) && !known.contains(&source);
        changes.retain(|change| {
            if is_buffer(change.spot.source) { has_unstable_file } else { is_among(unstable, change.spot) }
        });
        Ok(changes)
    }

    /// Rules that an output has the true error of `worst`.
    pub(super) fn correct(&mut self, key: &Key, worst: &ValueRecord, effect: Option<Effect>) -> Ruling {
        self.digits.insert(key.clone(), Digits::Are(digits_of(worst)));
        Ruling::Corrected {
            effect,
            native: worst.native,
            precise: worst.native + worst.error,
            relative_error: visible_error(worst),
        }
    }

    pub(super) fn lower_digits(&mut self, plain: &Reading, changes: &[Change]) {
        for change in changes.iter().filter(|change| change.shift().is_some()) {
            if let Some(series) = plain.series.get(&change.spot.source) {
                self.limit_digits(series.first.key(), series.first.ty.correct_digits(change.size()));
            }
        }
    }

    pub(super) fn limit_digits(&mut self, key: Key, digits: u32) {
        let (Digits::Are(known) | Digits::AtMost(known)) =
            self.digits.entry(key).or_insert(Digits::AtMost(digits));
        *known = digits.min(*known);
    }

    /// The shadow of a run that takes every decision the precise way has each output's true value.
    fn judge_outputs(
        &mut self,
        lab: &mut Lab,
        trials: &Trials,
        events: &Events,
        steered: &Reading,
        doubted: &[Key],
    ) -> Result<()> {
        for key in doubted {
            let source = Source::of(key);
            let pair = trials.plain.series.get(&source).zip(steered.series.get(&source));
            let pair = pair.filter(|(plain, steered)| plain.values.len() == steered.values.len());
            let truth = pair.and_then(|(plain, steered)| {
                Truth::of(&plain.values, &steered.values, self.method.threshold)
            });
            let ruling = match truth {
                Some(Truth { is_as_shadowed: true, .. }) => Some(Ruling::Stands(None)),
                Some(Truth { is_wrong: false, worst, .. }) => {
                    self.digits.insert(key.clone(), Digits::Are(digits_of(&worst)));
                    Some(Ruling::Dismissed)
                }
                // The program has gone the same way, so only the shadow was misled.
                Some(Truth { is_unchanged: true, worst, .. }) => Some(self.correct(key, &worst, None)),
                _ => self.ask_disturbed(lab, events, key, truth.map(|truth| truth.worst))?,
            };
            self.rulings.extend(ruling.map(|ruling| (key.clone(), ruling)));
        }
        Ok(())
    }
}

/// The truth about an output is how far its values are from the precise ones of a steered run.
struct Truth {
    /// Whether the plain run's shadow has the same errors.
    is_as_shadowed: bool,
    is_wrong: bool,
    /// Whether the steered run has the same native values.
    is_unchanged: bool,
    /// The plain run's worst value, with its true error.
    worst: ValueRecord,
}

impl Truth {
    /// Gives `None` if the steered run has lost its values.
    fn of(plain: &[ValueRecord], steered: &[ValueRecord], threshold: Option<f64>) -> Option<Self> {
        let finite = plain
            .iter()
            .zip(steered)
            .filter(|(plain, _)| plain.native.is_finite() && plain.error.is_finite());
        let truly = |(plain, steered): (&ValueRecord, &ValueRecord)| ValueRecord {
            error: (steered.native - plain.native) + steered.error,
            ..*plain
        };
        let values: Vec<_> = finite.clone().map(truly).collect();
        values.iter().all(|value| value.error.is_finite()).then_some(())?;
        let limit = |value: &ValueRecord| threshold.unwrap_or(precision_of(value).threshold());
        let agrees = |((plain, _), truly): ((&ValueRecord, _), &ValueRecord)| {
            (truly.error - plain.error).abs()
                <= (plain.error.abs() + plain.native.abs() * limit(plain)) / 1000.0
        };
        let is_wrong = |value: &ValueRecord| {
            visible_error(value) > limit(value) && value.error.abs() > value.last_place / 2.0
        };
        Some(Self {
            is_unchanged: finite.clone().all(|(plain, steered)| plain.native == steered.native),
            is_as_shadowed: finite.zip(&values).all(agrees),
            is_wrong: values.iter().any(is_wrong),
            worst: *values.iter().max_by(|a, b| visible_error(a).total_cmp(&visible_error(b)))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steered_run_confirms_corrects_or_clears_the_shadow() {
        let value = |native, error| [ValueRecord { native, error, precision: 1, ..ValueRecord::default() }];
        let truth = |steered: [ValueRecord; 1]| {
            Truth::of(&value(2.0, 0.5), &steered, None).map(|truth| (truth.is_as_shadowed, truth.is_wrong))
        };
        assert_eq!(truth(value(2.25, 0.25)), Some((true, true)));
        assert_eq!(truth(value(3.0, 0.0)), Some((false, true)));
        assert_eq!(truth(value(2.5, -0.5)), Some((false, false)));
        assert_eq!(truth(value(f64::NAN, 0.0)), None);
    }
}
