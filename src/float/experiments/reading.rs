//! All that one run gave as its result, and how another's differs.
//!
//! The result is how the run ended, all that it printed and wrote, and the values that the runtime saw leave.
//! Where a text only shows such a value, the value counts, since it has a place, a type and all its digits.

use super::change::{Change, Difference, Shift, Source, Spot};
use super::{binary, suite, text};
use crate::failure::{OrCannot, Result};
use crate::float::abi::{Observation, Precision, ValueRecord};
use crate::float::findings::events::{Places, identify};
use crate::float::findings::finding::{self, Finding, Kind, Place, Type};
use crate::float::findings::records::Records;
use crate::float::lab::{Run, start_of};
use crate::float::site::Form;
use crate::judge::{Comparator, Comparison, Judge, Verdict};
use crate::report::Real;
use crate::run::{Ending, Limits};
use crate::subject::Outcome;
use signal_hook::consts::SIGKILL;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{fs, path::PathBuf};

/// Larger files are only compared as wholes.
const LARGEST_FILE: u64 = 256 << 20;

/// A series is the values that left the program at one output, in order.
pub struct Series {
    /// It stands for the first value, and has all that identifies the output.
    pub first: Finding,
    pub form: Form,
    pub values: Vec<ValueRecord>,
}

/// This is a file that a run left.
pub struct Written {
    pub name: String,
    pub path: PathBuf,
}

/// A reading is the result of one run. The run's files last as long as it does.
pub struct Reading {
    pub outcome: Outcome,
    /// A function's results, encoded.
    pub samples: String,
    pub files: BTreeMap<Source, Written>,
    pub series: BTreeMap<Source, Series>,
    /// The places at which a NaN or an infinity was made, or arrived.
    pub not_finite: BTreeSet<Place>,
    tests: BTreeSet<String>,
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.outcome.discard();
    }
}

fn series_of(records: &Records, places: &Places) -> BTreeMap<Source, Series> {
    let (mut all, mut known) = (BTreeMap::<Source, Series>::new(), HashMap::new());
    for value in &records.values {
        let Some(site) = records.sites.get(&value.site) else { continue };
        let &ValueRecord { caller, index, name, .. } = value;
        let open = || {
            let (precision, native) = (value.precision as u32, [value.native, 0.0]);
            let seen = Observation {
                site: value.site,
                caller,
                index,
                name,
                precision,
                native,
                ..Observation::default()
            };
            let first = identify(&seen, site, Kind::Output, places)?;
            let source = Source::of(&first.key());
            all.entry(source).or_insert(Series { first, form: site.form(index), values: Vec::new() });
            Some(source)
        };
        let source =
            *known.entry((value.site, caller, site.forms.as_ref().map(|_| index), name)).or_insert_with(open);
        source
            .and_then(|source| all.get_mut(&source))
            .into_iter()
            .for_each(|series| series.values.push(*value));
    }
    all
}

pub fn precision_of(value: &ValueRecord) -> Precision {
    Precision::from_code(value.precision as u32).unwrap_or(Precision::Double)
}

/// Gives a value's error against its precise value, or against the last place if it shows as zero.
pub fn visible_error(value: &ValueRecord) -> f64 {
    let size = (value.native + value.error).abs().max(value.last_place);
    if value.error == 0.0 { 0.0 } else { value.error.abs() / size }
}

pub fn digits_of(value: &ValueRecord) -> u32 {
    Type::from(precision_of(value)).correct_digits(visible_error(value))
}

/// A `float` that was widened on its way out is held to a float's standard.
pub fn shift(from: &ValueRecord, to: &ValueRecord) -> Shift {
    let is_float = |value: f64| f64::from(value as f32) == value && value.to_bits() << 28 != 0;
    let precision =
        if is_float(from.native) && is_float(to.native) { Precision::Single } else { precision_of(from) };
    Shift {
        last_place: from.last_place,
        errors: Some([from.error, to.error]),
        ..Shift::new(from.native, to.native, precision)
    }
}

fn slack(number: f64, last_place: f64) -> f64 {
    if number.is_finite() { 0.501 * last_place + number.abs() * f64::EPSILON } else { 0.0 }
}

/// Whether `number` is what `value` gives when it is rounded to this place.
pub fn is_rounded(value: f64, number: f64, last_place: f64) -> bool {
    value == number
        || (value - number).abs() <= slack(number, last_place)
        || value.is_nan() && number.is_nan()
}

/// Gives the items of a sorted list that a number in a file can be the rounded form of.
pub fn near<T>(sorted: &[T], value_of: impl Fn(&T) -> f64, number: f64, last_place: f64) -> &[T] {
    let is_near = |item: &T| is_rounded(value_of(item), number, last_place);
    let start = sorted.partition_point(|item| value_of(item).total_cmp(&number).is_lt() && !is_near(item));
    &sorted[start..start + sorted[start..].partition_point(is_near)]
}

impl Reading {
    pub fn new(Run { outcome, records, events, samples }: Run) -> Self {
        let written = |(name, path): (String, PathBuf)| (Source::of(&name), Written { name, path });
        let mut files = outcome.files();
        // Where there is other output, stderr is for progress and complaints, which depend on the clock.
        if files
            .iter()
            .any(|(name, path)| name != "stderr" && path.metadata().is_ok_and(|file| file.len() > 0))
        {
            files.remove("stderr");
        }
        Self {
            not_finite: events
                .findings
                .iter()
                .filter(|seen| !seen.native.0.is_finite())
                .map(|seen| seen.place.bare())
                .collect(),
            files: files.into_iter().map(written).collect(),
            series: records.map(|records| series_of(&records, &events.places)).unwrap_or_default(),
            tests: events.tests,
            outcome,
            samples,
        }
    }

    /// Whether there is nothing that an experiment could change, but how the run ends.
    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
            && self.files.values().all(|file| file.path.metadata().is_ok_and(|file| file.len() == 0))
    }

    /// Gives the tests that fare otherwise in another run. One that has crashed shows no verdicts.
    pub fn turned(&self, other: &Self) -> suite::Turned {
        if self.tests.is_empty() || !self.is_matched_by(other) {
            return suite::Turned::default();
        }
        let printed =
            |run: &Self| ["stdout", "stderr"].map(|name| start_of(&run.outcome.files()[name])).concat();
        suite::turned(&self.tests, [&printed(self), &printed(other)])
    }

    /// Whether a run has ended by itself, or in the way that this one has. A shell reports a signal as a high status.
    pub fn is_matched_by(&self, other: &Self) -> bool {
        other.outcome.ending == self.outcome.ending || matches!(other.outcome.ending, Ending::Exited(..=128))
    }

    /// `other` may be of a build that records no values; then only its files count.
    pub fn changes(&self, other: &Self, has_values: bool, judge: &Judge) -> Result<Vec<Change>> {
        let mut changes = if has_values { self.changes_of_values(other) } else { Vec::new() };
        let mut shifted: Vec<Shift> = changes.iter().filter_map(Change::shift).copied().collect();
        shifted.sort_by(|a, b| a.from.total_cmp(&b.from));
        let shows_a_value = |shown: &Shift| {
            let is_shown = |value: &Shift| {
                // The last place of `%g` grows with the number.
                let growth = (10.0 * value.to / value.from).abs().max(1.0);
                let later_place =
                    if value.from == 0.0 { value.to.abs() / 5.0 } else { value.last_place * growth };
                is_rounded(value.from, shown.from, value.last_place)
                    && is_rounded(value.to, shown.to, later_place)
            };
            near(&shifted, |shift| shift.from, shown.from, shown.first_place).iter().take(1000).any(is_shown)
        };
        for (&source, file) in &self.files {
            let of_file = match other.files.get(&source) {
                Some(changed) => changes_of_file(source, [file, changed], judge)?,
                None if file.name == "stderr" => Vec::new(),
                None => vec![Change {
                    spot: Spot::all_of(source),
                    difference: Difference::Other("is not written".into()),
                }],
            };
            changes.extend(of_file.into_iter().filter(|change| !change.shift().is_some_and(shows_a_value)));
        }
        if other.outcome.ending != self.outcome.ending {
            let difference = Difference::Other(describe(other.outcome.ending));
            changes.push(Change { spot: Spot::all_of(Source::ENDING), difference });
        }
        Ok(changes)
    }

    fn changes_of_values(&self, other: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (&source, Series { values, .. }) in &self.series {
            let others = other.series.get(&source).map_or(&[][..], |series| &series.values);
            if others.len() != values.len() {
                let difference = Difference::Other(format!(
                    "gives {}, not {}",
                    crate::report::count(others.len() as u64, "value"),
                    values.len()
                ));
                changes.push(Change { spot: Spot::all_of(source), difference });
                continue;
            }
            let shifts = values.iter().zip(others).map(|(from, to)| shift(from, to)).enumerate();
            changes.extend(shifts.filter(|(_, shift)| shift.distance() > 0.0).map(|(index, shift)| Change {
                spot: Spot { source, line: 0, number: Some(index) },
                difference: Difference::Shift(shift),
            }));
        }
        changes
    }

    /// Makes a finding without values. It is placed at the spot's output if that is known, and else in its file.
    pub fn finding_at(&self, spot: Spot) -> Finding {
        if let Some(series) = self.series.get(&spot.source) {
            return series.first.clone();
        }
        let file = self.files.get(&spot.source).map(|file| file.name.clone()).unwrap_or_default();
        let place = Place { file, line: spot.line as u32, ..Place::default() };
        Finding::new(Kind::Output, place, finding::Verdict::Wrong, Type::Double)
    }

    /// Says in a clause what has changed, and where.
    pub fn describe(&self, Change { spot, difference }: &Change) -> String {
        let place = match (self.series.get(&spot.source), self.files.get(&spot.source)) {
            (Some(Series { first, .. }), _) if first.place.operation == "return" => {
                "the function's result".into()
            }
            (Some(Series { first, .. }), _) => {
                let place = first.called_from.as_ref().unwrap_or(&first.place);
                format!("the output at {}:{}", place.file, place.line)
            }
            (_, Some(file)) if spot.line > 0 => format!("in {}, line {},", file.name, spot.line),
            (_, Some(file)) => match spot.number {
                Some(offset) => format!("in {}, at byte {offset},", file.name),
                None => file.name.clone(),
            },
            _ => "the program".into(),
        };
        match difference {
            Difference::Shift(shift) if spot.number.is_none() => {
                format!(
                    "{place} changes by up to {}% of its peak",
                    Real(100.0 * shift.relative(shift.distance())).to_digits(2)
                )
            }
            Difference::Shift(shift) => {
                let digits = (-shift.relative(shift.distance()).log10()) as usize + 3;
                let [from, to] = [shift.from, shift.to].map(|number| {
                    Real(number).to_digits(if shift.is_integer { 17 } else { digits.clamp(6, 17) })
                });
                if place.ends_with(',') {
                    format!("{place} {from} becomes {to}")
                } else {
                    format!("{place} goes from {from} to {to}")
                }
            }
            Difference::Other(text) => format!("{place} {text}"),
            Difference::Opaque => format!("{place} has other bytes"),
        }
    }
}

fn changes_of_file(source: Source, files: [&Written; 2], judge: &Judge) -> Result<Vec<Change>> {
    let comparison = judge.compare(files[0].name.as_ref(), &files[0].path, &files[1].path)?;
    let is_small = |file: &&Written| file.path.metadata().is_ok_and(|file| file.len() <= LARGEST_FILE);
    let of_contents = |find: fn(Source, [&[u8]; 2]) -> Vec<Change>| {
        let [before, after] = files.map(|file| fs::read(&file.path).or_cannot("read", &file.name));
        Ok(find(source, [&before?, &after?]))
    };
    match comparison.comparator {
        _ if comparison.verdict != Verdict::Different => Ok(Vec::new()),
        Comparator::Text if files.iter().all(is_small) => of_contents(text::changes),
        Comparator::Bytes if files.iter().all(is_small) => of_contents(binary::changes),
        Comparator::Text | Comparator::Bytes => {
            Ok(vec![Change { spot: Spot::all_of(source), difference: Difference::Opaque }])
        }
        _ => {
            let whole = || Difference::Other(format!("changes: {}", comparison.sentence()));
            let difference = shift_of_peak(&comparison).map_or_else(whole, Difference::Shift);
            Ok(vec![Change { spot: Spot::all_of(source), difference }])
        }
    }
}

/// The largest difference in an image or a sound counts as a shift of its peak, whose last place is a level.
fn shift_of_peak(comparison: &Comparison) -> Option<Shift> {
    let metric = |name| comparison.metrics.get(name)?.as_f64();
    let largest = metric("max_level_difference")?;
    let peak = largest / metric("relative_linf").filter(|&fraction| fraction > 0.0)?;
    let last_place = if largest.fract() == 0.0 { 1.0 } else { 0.0 };
    Some(Shift { last_place, ..Shift::new(peak, peak + largest, Precision::Single) })
}

/// Tells how a trial has ended. Its limits are not the user's, so there is none to raise.
fn describe(ending: Ending) -> String {
    const KILLED: i32 = 128 + SIGKILL;
    match ending {
        Ending::TimedOut => "does not end".into(),
        Ending::TooMuchOutput => "prints far more, until it is stopped".into(),
        // The runtime kills a run that loops on NaNs.
        Ending::Signalled(SIGKILL) | Ending::Exited(KILLED) => "runs on until it is stopped".into(),
        Ending::Exited(status) => format!("exits with {status}"),
        ending => ending.describe(&Limits::default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_number_finds_the_values_that_round_to_it() {
        let values = [-0.0, 0.0, 0.1234, 0.12349, 0.1236, f64::INFINITY];
        let near = |number, last_place| super::near(&values, |&value| value, number, last_place).len();
        assert_eq!(
            [near(0.123, 1e-3), near(0.0, 0.0), near(0.5, 0.1), near(f64::INFINITY, 0.0)],
            [2, 2, 0, 1]
        );
    }

    #[test]
    fn a_trial_that_errflow_has_stopped_is_not_told_as_the_programs_own_ending() {
        for ending in [Ending::TooMuchOutput, Ending::Signalled(SIGKILL), Ending::Exited(137)] {
            assert!(describe(ending).ends_with("until it is stopped"));
        }
        assert_eq!(describe(Ending::Exited(1)), "exits with 1");
    }
}
