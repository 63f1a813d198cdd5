//! Makes findings of the numbers that disturbed runs move, where the shadow could not see their error.

use super::change::{Difference, Source, Spot};
use super::disturbance::{Disturbance, Movement};
use super::method::Method;
use crate::failure::Result;
use crate::float::findings::coverage::BlindSpot;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{Cause, Effect, Experiment, Finding, Place, Role, Verdict};
use crate::float::lab::Lab;
use crate::float::site::Form;
use crate::report::Real;
use std::collections::{BTreeMap, BTreeSet};

/// A result that underflow or absorption has ruined moves by at least this fraction.
const RUINED: f64 = 1e-3;
/// So many numbers that have no place in the source are followed to their causes.
const MOST_UNPLACED: usize = 8;
/// So many known causes are tried before a search.
const MOST_LIKELY: usize = 2;

/// A charge says what a wrong movement amounts to.
enum Charge {
    /// The shadow or a steered run has judged it.
    Judged,
    /// The shadow may have lost it for want of range or of bits.
    Ruined,
    Note(Verdict),
    Wrong,
}

pub fn effect(disturbed: &Disturbance, movement: &Movement) -> Effect {
    let description =
        format!("when roundings are disturbed, {}", disturbed.trials.plain.describe(&movement.worst));
    Effect { experiment: Experiment::Disturbed, change: Real(movement.worst.size()), description }
}

/// Makes a finding of a movement.
fn finding(disturbed: &Disturbance, movement: &Movement) -> Finding {
    let (plain, spot) = (&disturbed.trials.plain, movement.worst.spot);
    let (series, mut found) = (plain.series.get(&spot.source), plain.finding_at(spot));
    if let Some(shift) = movement.worst.shift() {
        (found.native, found.precise, found.ty) = (Real(shift.from), Real(shift.to), shift.precision.into());
        found.index = series.and_then(|series| Some(series.values.get(spot.number?)?.index));
    }
    let (doubt, effect) = (Some(Real(movement.error)), Some(effect(disturbed, movement)));
    Finding { max_relative_error: Real(movement.relative_error()), doubt, effect, ..found }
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

/// `found` is the movement as a finding.
fn charge(
    lab: &Lab,
    disturbed: &Disturbance,
    events: &Events,
    movement: &Movement,
    found: &Finding,
    is_blind: bool,
) -> Charge {
    let (key, spot) = (found.key(), movement.worst.spot);
    let earlier = events
        .findings
        .iter()
        .filter(|earlier| events.has_shadows && earlier.key() == key)
        .map(|earlier| earlier.verdict)
        .min();
    let is_unreliable = earlier == Some(Verdict::Unreliable);
    let is_real = movement.worst.shift().is_some_and(|shift| !shift.is_integer);
    let is_placed = disturbed.trials.plain.series.contains_key(&spot.source);
    if earlier.is_some() && !is_unreliable || !is_real && (is_placed || events.has_flips()) {
        return Charge::Judged;
    }
    if disturbed.trials.is_check(lab, &movement.worst) {
        return if is_blind || is_unreliable { Charge::Note(Verdict::SelfCheck) } else { Charge::Judged };
    }
    let is_zero =
        found.native.0 == 0.0 && (is_unreliable || events.zeros.iter().any(|zero| zero.finding.key() == key));
    let may_have_vanished =
        (events.has_underflow || events.has_total_cancellation) && movement.relative_error() > RUINED;
    if events.has_shadows && (is_zero || may_have_vanished) && (!is_blind || is_tiny(movement)) {
        Charge::Ruined
    } else if !is_blind && !is_unreliable {
        Charge::Judged
    } else if is_tiny(movement) && disturbed.trials.form(spot) != Form::Cancellation {
        Charge::Note(Verdict::NoiseAroundZero)
    } else {
        Charge::Wrong
    }
}

/// Gives the first few places at which the errors of the findings so far are born.
fn births(events: &Events) -> Vec<Place> {
    let causes = events.findings.iter().filter(|known| !known.is_note()).flat_map(|known| &known.causes);
    let mut seen = BTreeSet::new();
    let places = causes.filter(|cause| cause.role != Role::Amplified).map(|cause| &cause.place);
    places.filter(|place| seen.insert(place.bare())).take(MOST_LIKELY).cloned().collect()
}

/// Adds a finding or a note for each wrong movement that the shadow could not see. Gives those that a wider
/// shadow can tell more about, as notes.
pub fn accuse(
    lab: &mut Lab,
    disturbed: &mut Disturbance,
    method: &Method,
    events: &mut Events,
    is_blind: bool,
) -> Result<Vec<Finding>> {
    let (mut ruined, mut unplaced) = (Vec::new(), 0);
    for spot in wrong_spots(lab, disturbed, method.threshold) {
        let (movement, is_placed) =
            (&disturbed.movements[&spot], disturbed.trials.plain.series.contains_key(&spot.source));
        let mut found = finding(disturbed, movement);
        if matches!(movement.worst.difference, Difference::Opaque) {
            let reason = "a file whose numbers errflow cannot read, though rounding changes it".into();
            events.blind_spots.extend(is_blind.then_some(BlindSpot {
                file: found.place.file,
                line: 0,
                reason,
            }));
            continue;
        }
        match charge(lab, disturbed, events, movement, &found, is_blind) {
            Charge::Judged => {}
            Charge::Ruined => ruined.push(Finding { verdict: Verdict::Unreliable, ..found }),
            Charge::Note(verdict) => {
                events.findings.extend(is_placed.then_some(Finding { verdict, ..found }))
            }
            Charge::Wrong if is_placed => {
                let seeks_cause =
                    method.seeks_causes && lab.sources.suppression(&found, method.suppressions).is_none();
                if disturbed.repeats(lab, spot)? {
                    let cause = if seeks_cause { disturbed.cause(lab, spot, &births(events))? } else { None };
                    found.causes.extend(cause.map(|place| Cause::without_operands(place, Role::Disturbed)));
                    events.findings.push(found);
                }
            }
            Charge::Wrong => {
                unplaced += 1;
                if unplaced <= MOST_UNPLACED && disturbed.repeats(lab, spot)? {
                    let cause = disturbed.cause(lab, spot, &births(events))?;
                    add_at_its_cause(events, found, cause);
                }
            }
        }
    }
    Ok(ruined)
}

/// A number that has no place of its own is reported at its cause, unless another finding has that cause.
fn add_at_its_cause(events: &mut Events, found: Finding, cause: Option<Place>) {
    let Some(place) = cause else { return events.findings.push(found) };
    let causes = events.findings.iter().filter(|known| !known.is_note()).flat_map(|known| &known.causes);
    if !causes.map(|cause| cause.place.bare()).any(|known| known == place.bare()) {
        let causes = vec![Cause::without_operands(place.clone(), Role::Disturbed)];
        events.findings.push(Finding { place, causes, ..found });
    }
}
