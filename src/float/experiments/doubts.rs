//! Settles what the shadow cannot: where it is blind, has lost its accuracy, or may have missed a tiny value.

use super::change::{Change, Difference, Source, Spot};
use super::disturbance::{Disturbance, Movement};
use super::inquiry::{Digits, Inquiry, Ruling};
use super::steering::{digits_of, visible_error};
use super::unseen;
use crate::failure::Result;
use crate::float::abi::ValueRecord;
use crate::float::choices::Arithmetic;
use crate::float::findings::coverage::BlindSpot;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{
    Cause, Effect, Experiment, Finding, Key, Kind, Place, Role, Type, Verdict,
};
use crate::float::lab::{Lab, Request, Run, Variant};
use crate::float::site::Form;
use crate::report::{Real, count};
use crate::run::{Ending, Limits};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// With so many bits, a term survives in a sum with any other `double` that is not near the end of the range.
const WIDE: Arithmetic = Arithmetic::Mpfr(1200);
/// A run with them may take this many times as long as the first, and the grace.
const WIDE_PATIENCE: u32 = 30;
const WIDE_GRACE: Duration = Duration::from_secs(15);
/// A result that underflow or absorption has ruined moves by at least this fraction.
const RUINED: f64 = 1e-3;
/// So many numbers that have no place in the source are followed to their causes.
const MOST_UNPLACED: usize = 8;

/// This is a spot that moves although the shadow saw no error there, with the note that says so.
struct Ruined {
    spot: Spot,
    note: Finding,
}

fn effect(disturbed: &Disturbance, movement: &Movement) -> Effect {
    let description =
        format!("when roundings are disturbed, {}", disturbed.trials.plain.describe(&movement.worst));
    Effect { experiment: Experiment::Disturbed, change: Real(movement.worst.size()), description }
}

fn most<'m>(movements: impl Iterator<Item = &'m Movement>) -> Option<&'m Movement> {
    movements.max_by(|a, b| a.relative_error().total_cmp(&b.relative_error()))
}

/// Makes a finding of a movement. It is placed at the output if that is known, and else in the file that shows it.
fn finding(disturbed: &Disturbance, movement: &Movement, verdict: Verdict) -> Finding {
    let (plain, spot) = (&disturbed.trials.plain, movement.worst.spot);
    let in_file = || {
        let file = plain.files.get(&spot.source).map(|file| file.name.clone()).unwrap_or_default();
        Finding::new(
            Kind::Output,
            Place { file, line: spot.line as u32, ..Place::default() },
            verdict,
            Type::Double,
        )
    };
    let series = plain.series.get(&spot.source);
    let mut found = series.map_or_else(in_file, |series| series.first.clone());
    if let Some(shift) = movement.worst.shift() {
        (found.native, found.precise, found.ty) = (Real(shift.from), Real(shift.to), shift.precision.into());
        found.index = series.and_then(|series| Some(series.values.get(spot.number?)?.index));
    }
    let (doubt, effect) = (Some(Real(movement.error)), Some(effect(disturbed, movement)));
    Finding { verdict, max_relative_error: Real(movement.relative_error()), doubt, effect, ..found }
}

/// Whether a number and its movement are both as small as the rounding of numbers near 1.
fn is_tiny(movement: &Movement) -> bool {
    movement
        .worst
        .shift()
        .is_some_and(|shift| shift.from.abs().max(shift.to.abs()) <= 2f64.powi(12 - shift.precision.bits()))
}

/// Gives the worst wrong movement of each output, and of each column of numbers in a file. The worst come first.
fn wrong_spots(lab: &Lab, disturbed: &Disturbance, threshold: Option<f64>) -> Vec<Spot> {
    let mut worst: BTreeMap<(Source, Source), (bool, &Movement)> = BTreeMap::new();
    for movement in disturbed.movements.values().filter(|movement| movement.is_wrong(threshold)) {
        let column = movement.worst.shift().map_or(Source::ENDING, |shift| shift.column);
        let new = (!is_tiny(movement) && !disturbed.trials.is_check(lab, &movement.worst), movement);
        let known = worst.entry((movement.worst.spot.source, column)).or_insert(new);
        if (new.0, new.1.relative_error()) > (known.0, known.1.relative_error()) {
            *known = new;
        }
    }
    let mut worst: Vec<_> = worst.into_values().map(|(_, movement)| movement).collect();
    let rank = |movement: &Movement| {
        (
            !disturbed.trials.plain.series.contains_key(&movement.worst.spot.source),
            movement.worst.shift().is_none(),
        )
    };
    worst.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.relative_error().total_cmp(&a.relative_error())));
    worst.into_iter().map(|movement| movement.worst.spot).collect()
}

impl Inquiry<'_> {
    /// Rules on a wrong output by whether disturbed runs move it. `truth` is its worst value by a steered run.
    pub(super) fn ask_disturbed(
        &mut self,
        lab: &mut Lab,
        events: &Events,
        key: &Key,
        truth: Option<ValueRecord>,
    ) -> Result<Option<Ruling>> {
        let (source, disturbed) = (Source::of(key), self.disturbed(lab, events)?);
        let ty = disturbed.trials.plain.series.get(&source).map(|series| series.first.ty);
        let is_its_spot = |disturbed: &Disturbance, spot: &Spot| match ty {
            Some(_) => spot.source == source,
            // Without shadows, the numbers in a buffer are seen only in the file that it goes to.
            None => disturbed.trials.plain.files.contains_key(&spot.source) && spot.number.is_some(),
        };
        let unstable: Vec<_> = disturbed.unstable(lab)?.iter().copied().collect();
        let is_unstable = unstable.iter().any(|spot| is_its_spot(disturbed, spot));
        let numbers = disturbed.movements.values().filter(|movement| {
            is_its_spot(disturbed, &movement.worst.spot) && movement.worst.shift().is_some()
        });
        let worst = most(numbers);
        let (relative_error, has_numbers) =
            (worst.map_or(0.0, Movement::relative_error), ty.is_some() || worst.is_some());
        let (ruling, digits) = match worst.and_then(|worst| Some((worst, *worst.worst.shift()?))) {
            _ if !is_unstable && has_numbers => (Ruling::Dismissed, None),
            Some((worst, shift)) if ty.is_some() => {
                let effect = Some(effect(disturbed, worst));
                // An error that the disturbed runs come nowhere near is the steered run's own.
                match truth.filter(|truth| truth.error.abs() <= 100.0 * shift.distance()) {
                    Some(truth) => {
                        let (native, precise, relative_error) =
                            (truth.native, truth.native + truth.error, visible_error(&truth));
                        (
                            Ruling::Corrected { effect, native, precise, doubt: None, relative_error },
                            Some(digits_of(&truth)),
                        )
                    }
                    None => (
                        Ruling::Corrected {
                            effect,
                            native: shift.from,
                            precise: shift.to,
                            doubt: Some(worst.error),
                            relative_error,
                        },
                        None,
                    ),
                }
            }
            _ => return Ok(None),
        };
        self.digits.insert(
            key.clone(),
            Digits::Are(digits.unwrap_or(ty.unwrap_or(Type::Double).correct_digits(relative_error))),
        );
        Ok(Some(ruling))
    }

    /// Makes disturbed runs if the shadow is blind or in doubt, and adds what they find.
    pub fn settle_doubts(&mut self, lab: &mut Lab, run: &mut Run) -> Result<()> {
        if !self.has_ended {
            return Ok(());
        }
        if !self.method.arithmetic.is_disturbed() {
            let unseen = unseen::blind_spots(run);
            run.events.blind_spots.extend(unseen);
        }
        self.compare_with_shipping(lab, &mut run.events)?;
        let is_lost = |finding: &&Finding| {
            finding.verdict == Verdict::Wrong && finding.doubt.is_some() && finding.effect.is_none()
        };
        for key in Vec::from_iter(run.events.findings.iter().filter(is_lost).map(Finding::key)) {
            match self.ask_disturbed(lab, &run.events, &key, None)? {
                // The shadow's value comes with a bound of its own, which is better than none.
                Some(Ruling::Corrected { effect, .. }) => {
                    _ = self.rulings.insert(key, Ruling::Stands(effect))
                }
                ruling => self.rulings.extend(ruling.map(|ruling| (key, ruling))),
            }
        }
        let events = &run.events;
        let is_blind = self.method.always_disturbs
            || !events.blind_spots.is_empty()
            || events.findings.iter().any(|finding| finding.kind == Kind::Shadow);
        let is_unreliable = events.findings.iter().any(|finding| finding.verdict == Verdict::Unreliable);
        if is_blind
            || is_unreliable
            || !events.zeros.is_empty()
            || events.has_total_cancellation
            || events.has_underflow
        {
            self.count_digits(lab, &mut run.events, is_blind)?;
            let ruined = self.accuse(lab, &mut run.events, is_blind)?;
            self.widen(lab, run, ruined)?;
        }
        Ok(())
    }

    fn count_digits(&mut self, lab: &mut Lab, events: &mut Events, is_blind: bool) -> Result<()> {
        let (runs, disturbed) = (self.method.runs, self.disturbed(lab, events)?);
        let is_unreliable = |key: &Key| {
            events.findings.iter().any(|note| note.verdict == Verdict::Unreliable && note.key() == *key)
        };
        let mut limits = Vec::new();
        for (&source, series) in &disturbed.trials.plain.series {
            let error = |movement: &Movement| {
                movement
                    .worst
                    .shift()
                    .map(|shift| shift.relative(movement.error).min(movement.error / shift.last_place))
            };
            let digits = series
                .first
                .ty
                .correct_digits(disturbed.of_source(source).filter_map(error).fold(0.0, f64::max));
            limits.extend(
                Some(series.first.key())
                    .filter(|key| is_blind || is_unreliable(key))
                    .map(|key| (key, digits)),
            );
        }
        let (numbers, void) =
            (if is_blind { unseen::numbers(lab, disturbed) } else { Vec::new() }, disturbed.void);
        self.numbers = numbers;
        limits.into_iter().for_each(|(key, digits)| self.limit_digits(key, digits));
        if void > 0 {
            self.notices.push(format!(
                "{void} of {} crashed or did not end, and are left out",
                count(runs.into(), "disturbed run")
            ));
        }
        Ok(())
    }

    /// Adds a finding or a note for each wrong movement that the shadow could not see. Gives those that it could
    /// have seen but for its range or its precision, as notes.
    fn accuse(&mut self, lab: &mut Lab, events: &mut Events, is_blind: bool) -> Result<Vec<Ruined>> {
        let (method, has_flips) = (self.method, events.has_flips());
        let disturbed = self.disturbed(lab, events)?;
        let zeros: BTreeSet<_> = events.zeros.iter().map(|zero| zero.finding.key()).collect();
        let (mut ruined, mut unplaced) = (Vec::new(), 0);
        for spot in wrong_spots(lab, disturbed, method.threshold) {
            let movement = &disturbed.movements[&spot];
            let (mut found, Change { difference, .. }) =
                (finding(disturbed, movement, Verdict::Wrong), &movement.worst);
            let (key, is_placed) = (found.key(), disturbed.trials.plain.series.contains_key(&spot.source));
            let earlier = events
                .findings
                .iter()
                .filter(|earlier| earlier.key() == key)
                .map(|earlier| earlier.verdict)
                .min();
            let is_real = matches!(difference, Difference::Shift(shift) if !shift.is_integer);
            let is_check = disturbed.trials.is_check(lab, &movement.worst);
            let may_be_ruined = !is_check
                && !method.arithmetic.is_disturbed()
                && (found.native.0 == 0.0 && zeros.contains(&key)
                    || (events.has_underflow || events.has_total_cancellation)
                        && movement.relative_error() > RUINED);
            let is_unseen = is_blind || earlier == Some(Verdict::Unreliable);
            if matches!(difference, Difference::Opaque) {
                let (file, reason) = (
                    found.place.file,
                    "a file whose numbers errflow cannot read, though rounding changes it".into(),
                );
                events.blind_spots.extend(is_blind.then_some(BlindSpot { file, line: 0, reason }));
                continue;
            } else if earlier.is_some_and(|verdict| verdict != Verdict::Unreliable)
                || !is_real && (has_flips || is_placed)
            {
                // The shadow has its say on this value, and steering on the decisions.
                continue;
            } else if may_be_ruined && (!is_unseen || is_tiny(movement)) {
                ruined.push(Ruined { spot, note: Finding { verdict: Verdict::Unreliable, ..found } });
                continue;
            } else if !is_unseen {
                continue;
            } else if is_check || is_tiny(movement) && disturbed.trials.form(spot) != Form::Cancellation {
                found.verdict = if is_check { Verdict::SelfCheck } else { Verdict::NoiseAroundZero };
                events.findings.extend(is_placed.then_some(found));
                continue;
            }
            unplaced += usize::from(!is_placed);
            if unplaced > MOST_UNPLACED || !disturbed.repeats(lab, spot)? {
                continue;
            }
            let seeks_cause = !is_placed
                || method.seeks_causes && lab.sources.suppression(&found, method.suppressions).is_none();
            if let Some(place) = if seeks_cause { disturbed.cause(lab, spot)? } else { None } {
                let is_known = |known: &Finding| {
                    !known.is_note() && known.causes.iter().any(|cause| cause.place.bare() == place.bare())
                };
                if !is_placed && events.findings.iter().any(is_known) {
                    continue;
                } else if !is_placed {
                    found.place = place.clone();
                }
                found.causes.push(Cause::without_operands(place, Role::Disturbed));
            }
            events.findings.push(found);
        }
        Ok(ruined)
    }

    /// A zero that moves may be a term that was lost, or two roundings that happen to cancel. A shadow with many
    /// more bits and no end to its range tells which. If it takes too long, the `ruined` stay as notes.
    fn widen(&mut self, lab: &mut Lab, run: &mut Run, ruined: Vec<Ruined>) -> Result<()> {
        if ruined.is_empty() {
            return Ok(());
        }
        let (events, usual) = (&mut run.events, lab.harness.subject.limits);
        let notes_from = events.findings.len();
        events.findings.extend(ruined.iter().map(|moved| moved.note.clone()));
        let limits = Limits { time: run.outcome.elapsed * WIDE_PATIENCE + WIDE_GRACE, ..usual };
        let variant = if self.method.seeks_causes { Variant::Traced(WIDE) } else { Variant::Untraced(WIDE) };
        let wide =
            lab.run(variant, "running with more precision", &[Request::new(self.job, limits)])?.remove(0);
        wide.outcome.discard();
        if wide.outcome.ending == run.outcome.ending && wide.outcome.ending != Ending::TimedOut {
            events.findings.truncate(notes_from);
        }
        let known: BTreeSet<_> = events.findings[..notes_from]
            .iter()
            .filter(|known| !known.is_note())
            .map(|known| known.place.bare())
            .collect();
        for mut found in wide.events.findings.into_iter().filter(|found| !found.is_note()) {
            let moved = match found.kind {
                Kind::Output => ruined.iter().find(|moved| moved.note.key() == found.key()),
                _ => {
                    ruined.iter().find(|moved| moved.note.index.is_none() && !known.contains(&found.place.bare()))
                }
            };
            let Some(moved) = moved else { continue };
            // An error below the range has no provenance, so the trace blames whatever brought it back.
            let is_unexplained = found.causes.iter().all(|cause| cause.role == Role::Born && cause.operands.contains(&Real(0.0)));
            if self.method.seeks_causes && events.has_underflow && is_unexplained {
                let place = self.disturbed(lab, events)?.cause(lab, moved.spot)?;
                found.causes = place.map_or(found.causes, |place| vec![Cause::without_operands(place, Role::Underflowed)]);
            }
            self.limit_digits(found.key(), found.ty.correct_digits(found.max_relative_error.0));
            self.rulings.remove(&found.key());
            events
                .findings
                .push(Finding { effect: found.is_flip().then(|| moved.note.effect.clone()).flatten(), ..found });
        }
        Ok(())
    }
}
