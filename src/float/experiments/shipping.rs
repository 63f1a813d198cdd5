//! Compares the strict build that is analysed with the fast-math build that the user ships.

use super::change::{Change, Difference, Shift, Source, Spot};
use super::inquiry::Inquiry;
use super::reading::{Reading, Series, is_rounded, near, precision_of, shift};
use super::trials::Trial;
use crate::failure::Result;
use crate::float::abi::ValueRecord;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{Effect, Experiment, Finding};
use crate::float::lab::{Lab, Variant};
use crate::report::Real;

/// So many numbers that have no place in the source are reported.
const MOST_UNPLACED: usize = 3;

/// Turns a change of a number in a file into that of the recorded value that it shows, if there is one.
fn traced_back(change: Change, recorded: &[(Source, usize, &ValueRecord)]) -> Change {
    let Some(&shown) = change.shift().filter(|shift| shift.errors.is_none()) else { return change };
    let alike = near(recorded, |(.., value)| value.native, shown.from, shown.first_place);
    match alike.iter().take(1000).find(|(.., value)| is_rounded(value.native, shown.from, value.last_place)) {
        None => change,
        Some((source, index, value)) => {
            let spot = Spot { source: *source, line: 0, number: Some(*index) };
            // The shipped number counts as exact, so that it matters only if it is further from the precise one.
            let errors = Some([value.error, 0.0]);
            let shift = Shift { precision: precision_of(value), errors, ..shown };
            Change { spot, difference: Difference::Shift(shift) }
        }
    }
}

/// Compares a function's results with those that the shipping build gave.
fn changes_of_results(plain: &Reading, shipped: &[f64]) -> Vec<Change> {
    let is_result = |(_, series): &(_, &Series)| {
        series.first.place.operation == "return" && series.values.len() == shipped.len()
    };
    let Some((&source, series)) = plain.series.iter().find(is_result) else { return Vec::new() };
    let change = |(index, (strict, &native)): (usize, (&ValueRecord, _))| Change {
        spot: Spot { source, line: 0, number: Some(index) },
        difference: Difference::Shift(shift(strict, &ValueRecord { native, error: 0.0, ..*strict })),
    };
    series.values.iter().zip(shipped).enumerate().map(change).collect()
}

fn finding(plain: &Reading, change: &Change, flags: &str) -> Finding {
    let mut found = plain.finding_at(change.spot);
    if let Some(shift) = change.shift() {
        (found.native, found.precise) =
            (Real(shift.to), Real(shift.from + shift.errors.map_or(0.0, |[error, _]| error)));
    }
    let description = format!("built with {flags}, {}", plain.describe(change));
    let effect = Effect { experiment: Experiment::FastMath, change: Real(change.size()), description };
    Finding { max_relative_error: effect.change, effect: Some(effect), ..found }
}

impl Inquiry<'_> {
    pub fn compare_with_shipping(&mut self, lab: &mut Lab, events: &mut Events) -> Result<()> {
        let Some(flags) = self.method.fast_math.as_ref().filter(|_| self.has_ended) else { return Ok(()) };
        let mut trials = self.take_shadowed(lab)?;
        let Trial { reading, mut changes } =
            trials.run_other(lab, Variant::Shipping, "running with fast-math", vec![Vec::new()])?.remove(0);
        if let Some(sampler) = &lab.sampler {
            changes.extend(changes_of_results(&trials.plain, &sampler.natives(&reading.samples)?));
        }
        if changes.iter().any(|change| change.matters(self.method.threshold)) {
            trials.look_again(lab)?;
        }
        let series = trials.plain.series.iter();
        let mut recorded: Vec<_> = series
            .flat_map(|(&source, series)| {
                series.values.iter().enumerate().map(move |(index, value)| (source, index, value))
            })
            .collect();
        recorded.sort_by(|a, b| a.2.native.total_cmp(&b.2.native));
        // Rounding for print can make a last digit of any change at all.
        let shows = |change: &Change| change.shift().is_none_or(|shift| shift.passes_last_place());
        let changes =
            changes.into_iter().filter(shows).map(|change| traced_back(change, &recorded)).collect();
        let mut changes = trials.sift(lab, changes, self.method.threshold);
        // A decision that rounding flips is judged by itself.
        changes.retain(|change| !events.has_flips() || change.shift().is_some_and(|shift| !shift.is_integer));
        self.lower_digits(&trials.plain, &changes);
        let known: Vec<_> = events.findings.iter().map(Finding::key).collect();
        let (placed, unplaced): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| trials.plain.series.contains_key(&change.spot.source));
        let found = placed
            .into_iter()
            .chain(unplaced.into_iter().take(MOST_UNPLACED))
            .map(|change| finding(&trials.plain, change, flags));
        events.findings.extend(found.filter(|found| !known.contains(&found.key())));
        Ok(())
    }
}
