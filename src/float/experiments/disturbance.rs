//! Disturbed runs of one job, and how far they move each number of its result.

use super::bisection;
use super::change::{Change, Source, Spot};
use super::method::Method;
use super::reading::Reading;
use super::trials::{Repeat, Trial, Trials};
use crate::failure::{Failure, Result};
use crate::float::abi::{self, Bias};
use crate::float::choices::Arithmetic;
use crate::float::findings::events::Events;
use crate::float::findings::finding::{Pattern, Place};
use crate::float::findings::paper::list;
use crate::float::lab::{Job, Lab, Variables, Variant};
use crate::float::site;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// A movement is what the disturbed runs did to one spot.
pub struct Movement {
    /// The largest change, and the seed of its run.
    pub worst: Change,
    seed: u64,
    /// The root of the summed squares of a number's changes.
    norm: f64,
    /// The error that a number is taken to have: the root of its mean squared change. A disturbance is a few
    /// times a rounding error, so this errs on the safe side.
    pub error: f64,
}

impl Movement {
    /// Gives the error as a fraction of the number. For more than a number it is infinite.
    pub fn relative_error(&self) -> f64 {
        self.worst.shift().map_or(f64::INFINITY, |shift| shift.relative(self.error))
    }

    /// Whether the spot is wrong. A printed number may always be rounded to the next last digit.
    pub fn is_wrong(&self, threshold: Option<f64>) -> bool {
        self.worst.shift().is_none_or(|shift| {
            let is_rounding = shift.errors.is_none() && !shift.passes_last_place();
            !is_rounding
                && (shift.is_integer || shift.distance() > shift.last_place / 2.0)
                && shift.relative(self.error) > threshold.unwrap_or(shift.precision.threshold())
        })
    }
}

/// A disturbance is the set of disturbed runs of one job.
pub struct Disturbance<'j> {
    pub trials: Trials<'j>,
    pub movements: BTreeMap<Spot, Movement>,
    /// How many of the runs crashed or did not end, and so show nothing of the result.
    pub void: usize,
    /// Whether results that have underflowed are moved too.
    pub with_underflow: bool,
    threshold: Option<f64>,
    spared: Vec<u64>,
    /// The seed of the first run that has ended well, and what it has changed.
    first: Option<(u64, Vec<Change>)>,
    /// The spots that any run has changed beyond the threshold.
    unstable: HashSet<Spot>,
    /// The tests that fail in any run, and not in the plain one.
    pub broken_tests: BTreeSet<String>,
    has_biased_runs: bool,
    /// What the runs of the searches for causes have changed, by their seed and their sites.
    searched: HashMap<(u64, Range<usize>), HashMap<Spot, f64>>,
}

impl<'j> Disturbance<'j> {
    /// `first` are the events of the job's first run.
    pub fn new(lab: &mut Lab, job: &'j Job, method: &Method<'j>, first: &Events) -> Result<Self> {
        let with_underflow = first.has_underflow;
        let variant = Variant::Untraced(Arithmetic::Disturbed { with_underflow });
        let rounding = first.tricks.iter().filter(|trick| trick.pattern == Pattern::Rounding);
        let halves = rounding.flat_map(|trick| trick.begins.iter().chain([&trick.place]));
        let mut this = Self {
            trials: Trials::open(lab, job, method.judge, variant)?,
            movements: BTreeMap::new(),
            void: 0,
            with_underflow,
            threshold: method.threshold,
            spared: halves.map(|place| site::place(&place.file, place.line)).collect(),
            first: None,
            unstable: HashSet::new(),
            broken_tests: BTreeSet::new(),
            has_biased_runs: false,
            searched: HashMap::new(),
        };
        let start = method.seed.wrapping_mul(1 << 20);
        let seeds: Vec<_> = (0..u64::from(method.runs)).map(|run| start.wrapping_add(run)).collect();
        while !this.make_runs(lab, &seeds)? {
            if !std::mem::take(&mut this.with_underflow) {
                return Err(Failure::subject(
                    "the program crashes or does not end when its roundings are disturbed",
                ));
            }
            // A loop that halves a number until it underflows, as those do that probe the machine, would never end.
            this.spared.push(abi::SPARE_UNDERFLOW);
            (this.void, this.unstable) = Default::default();
        }
        if this.movements.values().any(|movement| movement.worst.matters(this.threshold)) {
            this.trials.look_again(lab)?;
        }
        this.movements.retain(|_, movement| !this.trials.is_chance(&movement.worst));
        this.drop_timings(lab)?;
        let whole = ((seeds.len() - this.void) as f64).sqrt();
        this.movements.values_mut().for_each(|movement| movement.error = movement.norm / whole);
        Ok(this)
    }

    /// Makes a run for each seed. It gives up, with `false`, if none of the first ends as the plain one does.
    fn make_runs(&mut self, lab: &mut Lab, seeds: &[u64]) -> Result<bool> {
        let mut made = 0;
        for wave in seeds.chunks(lab.harness.subject.jobs.max(2)) {
            let settings = wave.iter().map(|&seed| self.variables([seed])).collect();
            let trials =
                self.trials.run(lab, &format!("disturbed runs, {made} of {} done", seeds.len()), settings)?;
            wave.iter().zip(trials).for_each(|(&seed, trial)| self.add(seed, trial));
            made += wave.len();
            if self.void == made {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Repeats the runs of these seeds.
    fn again(&self, lab: &mut Lab, seeds: BTreeSet<u64>) -> Result<HashMap<u64, Repeat>> {
        let settings = seeds.iter().map(|&seed| self.variables([seed])).collect();
        let trials = self.trials.run(lab, "disturbed runs again", settings)?;
        Ok(seeds.into_iter().zip(trials.iter().map(|trial| Repeat::of(&trial.changes))).collect())
    }

    /// A seed repeats all that rounding does, and no timing. One run clears most spots, and the others are each
    /// tried with the seed that moved them most.
    fn drop_timings(&mut self, lab: &mut Lab) -> Result<()> {
        let (first, trials, none) = (self.first.take(), &self.trials, Repeat::default());
        let is_doubted = |worst: &Change| worst.matters(self.threshold) && trials.may_be_timing(worst, &none);
        let mut doubted = Vec::from_iter(self.movements.values().filter(|it| is_doubted(&it.worst)));
        let seeds = |doubted: &[&Movement]| BTreeSet::from_iter(doubted.iter().map(|it| it.seed));
        if let Some((seed, changes)) = first.filter(|_| seeds(&doubted).len() > 2) {
            let again = &self.again(lab, [seed].into())?[&seed];
            let sure = changes.iter().filter(|change| !trials.may_be_timing(change, again));
            let sure: HashSet<_> = sure.map(|change| change.spot).collect();
            doubted.retain(|it| !sure.contains(&it.worst.spot));
        }
        let again = self.again(lab, seeds(&doubted))?;
        let timings = doubted.iter().filter(|it| trials.may_be_timing(&it.worst, &again[&it.seed]));
        Vec::from_iter(timings.map(|it| it.worst.spot))
            .iter()
            .for_each(|spot| _ = self.movements.remove(spot));
        Ok(())
    }

    fn variables(&self, numbers: impl IntoIterator<Item = u64>) -> Variables {
        vec![
            (abi::DISTURB_VARIABLE, list(numbers.into_iter())),
            (abi::SPARE_VARIABLE, list(self.spared.iter().copied())),
        ]
    }

    fn note_unstable(&mut self, reading: &Reading, changes: &[Change]) {
        self.broken_tests.extend(self.trials.plain.turned(reading).broken);
        let threshold = self.threshold;
        self.unstable
            .extend(changes.iter().filter(|change| change.matters(threshold)).map(|change| change.spot));
    }

    fn add(&mut self, seed: u64, Trial { reading, changes }: Trial) {
        if !self.trials.plain.is_matched_by(&reading) {
            self.unstable.insert(Spot::all_of(Source::ENDING));
            self.void += 1;
            return;
        }
        self.note_unstable(&reading, &changes);
        self.first.get_or_insert_with(|| (seed, changes.clone()));
        for change in changes {
            let distance = change.shift().map_or(0.0, |shift| shift.distance());
            let movement = self.movements.entry(change.spot).or_insert(Movement {
                worst: change.clone(),
                seed,
                norm: 0.0,
                error: 0.0,
            });
            movement.norm = movement.norm.hypot(distance);
            if movement.worst.shift().is_some_and(|worst| distance > worst.distance()) {
                (movement.worst, movement.seed) = (change, seed);
            }
        }
    }

    /// Gives the spots that rounding can change. Random moves mostly cancel, where real roundings may all lean one
    /// way. So before a finding is dismissed, two more runs move every result the same way.
    pub fn unstable(&mut self, lab: &mut Lab) -> Result<&HashSet<Spot>> {
        if !std::mem::replace(&mut self.has_biased_runs, true) {
            let settings =
                [Bias::AwayFromZero, Bias::TowardZero].map(|bias| self.variables([0, bias as u64]));
            for Trial { reading, changes } in
                self.trials.run(lab, "disturbed runs, all one way", settings.into())?
            {
                if self.trials.plain.is_matched_by(&reading) {
                    self.note_unstable(&reading, &changes);
                }
            }
        }
        Ok(&self.unstable)
    }

    pub fn of_source(&self, source: Source) -> impl Iterator<Item = &Movement> {
        let all = self.movements.range(Spot::all_of(source)..).map(|(_, movement)| movement);
        all.take_while(move |movement| movement.worst.spot.source == source)
    }

    /// Gives how far a spot moves when only some sites are disturbed, or `None` if the search has used up its runs.
    fn measure(&mut self, lab: &mut Lab, spot: Spot, sites: Range<usize>) -> Result<Option<f64>> {
        let key = (self.movements[&spot].seed, sites.clone());
        if !self.searched.contains_key(&key) {
            if self.searched.len() >= self.trials.budget() {
                return Ok(None);
            }
            let id = |index| self.trials.places.keys().nth(index).copied().unwrap_or(0);
            let settings = self.variables([key.0, Bias::None as u64, id(sites.start), id(sites.end - 1)]);
            let changes = self.trials.run(lab, "searching for a cause", vec![settings])?.remove(0).changes;
            let size = |change: &Change| change.shift().map_or(1.0, |shift| shift.distance().min(f64::MAX));
            self.searched
                .insert(key.clone(), changes.iter().map(|change| (change.spot, size(change))).collect());
        }
        Ok(Some(self.searched[&key].get(&spot).copied().unwrap_or(0.0)))
    }

    /// Whether the run that moved a spot most does just the same again, as a timing would not.
    pub fn repeats(&mut self, lab: &mut Lab, spot: Spot) -> Result<bool> {
        let first = self.movements[&spot].worst.shift().map_or(1.0, |shift| shift.distance().min(f64::MAX));
        let again = self.measure(lab, spot, 0..self.trials.places.len().max(1))?;
        // With threads, the last digits may differ.
        Ok(again.is_none_or(|again| {
            again == first
                || again > 0.0
                    && !self.trials.varies(spot)
                    && self.trials.plain.series.contains_key(&spot.source)
        }))
    }

    /// Finds the operation whose disturbance moves a spot most. The `likely` ones are tried first, each in one run.
    pub fn cause(&mut self, lab: &mut Lab, spot: Spot, likely: &[Place]) -> Result<Option<Place>> {
        let count = self.trials.places.len();
        let Some(size) = self.measure(lab, spot, 0..count.max(1))? else { return Ok(None) };
        let index_of = |place: &Place| self.trials.places.values().position(|own| own.bare() == place.bare());
        let likely = Vec::from_iter(likely.iter().filter_map(index_of));
        let found = bisection::strongest(count, size, &likely, |sites| self.measure(lab, spot, sites))?;
        Ok(found.and_then(|index| self.trials.places.values().nth(index).cloned()))
    }
}
