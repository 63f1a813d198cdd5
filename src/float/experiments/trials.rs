//! Runs one build on one job with other variables, and gives what that changes and chance does not.

use super::change::{Change, Spot};
use super::reading::Reading;
use crate::failure::Result;
use crate::float::abi;
use crate::float::findings::checks::Labels;
use crate::float::findings::events::Places;
use crate::float::lab::{Job, Lab, Request, Variables, Variant, labels_of};
use crate::float::site::Form;
use crate::judge::Judge;
use crate::run::Limits;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

/// A trial that takes this many times as long as the plain run, and the grace, is taken not to end.
const PATIENCE: u32 = 10;
/// It may always take this many times as long as the job's first run, since the plain one may have been lucky.
const PATIENCE_BY_FIRST: u32 = 3;
const GRACE: Duration = Duration::from_secs(3);
/// The same holds for what it prints.
const GRACE_BYTES: u64 = 4 << 20;
/// A number that varies by itself must change by this many times as much to count.
const BEYOND_CHANCE: f64 = 16.0;
/// One that varies by more than this share of itself is a timing or the like, and never counts.
const CLOCK: f64 = 1e-4;
/// So many outputs that repeat are a result, whatever else varies.
const MANY_OUTPUTS: usize = 8;
/// A search makes as many runs as fit into this time, but stays within these bounds.
const SEARCH_TIME: Duration = Duration::from_secs(120);
const SEARCH_RUNS: [usize; 2] = [32, 400];

/// Trials are the runs of one build that are compared with its plain run.
pub struct Trials<'j> {
    pub plain: Reading,
    /// The sites that the plain run has named.
    pub places: Places,
    job: &'j Job<'j>,
    judge: &'j Judge,
    variant: Variant,
    limits: Limits,
    keeps_written: bool,
    labels: Labels,
    /// How much each spot has been seen to vary between plain runs, as a clock does.
    varying: HashMap<Spot, f64>,
}

/// A trial is one such run.
pub struct Trial {
    pub reading: Reading,
    pub changes: Vec<Change>,
}

/// A repeat is what another run with the same variables has made of each spot.
#[derive(Default)]
pub struct Repeat(HashSet<(Spot, Option<u64>)>);

impl Repeat {
    pub fn of(changes: &[Change]) -> Self {
        Self(changes.iter().map(Change::outcome).collect())
    }
}

impl<'j> Trials<'j> {
    /// Makes the plain run.
    pub fn open(lab: &mut Lab, job: &'j Job, judge: &'j Judge, variant: Variant) -> Result<Self> {
        let first = lab.first_time(job);
        let usual = lab.harness.subject.limits;
        let variables = vec![(abi::VALUES_VARIABLE, "1".into())];
        let request = Request { variables, keeps_written: true, ..Request::new(job, usual) };
        let run = lab.run(variant, "running again", &[request])?.remove(0);
        let files = run.outcome.files();
        let printed: u64 =
            ["stdout", "stderr"].iter().flat_map(|&name| files[name].metadata()).map(|file| file.len()).sum();
        let limits = Limits {
            time: ((run.outcome.elapsed * PATIENCE).max(first * PATIENCE_BY_FIRST) + GRACE)
                .min(usual.time * 2),
            output: (printed * u64::from(PATIENCE) + GRACE_BYTES).min(usual.output),
            ..usual
        };
        let (places, labels) = (run.events.places.clone(), labels_of(&run.outcome));
        let declared = &lab.harness.subject.outputs;
        let is_declared = |name: &str| {
            ["stdout", "stderr"].contains(&name)
                || declared.iter().any(|path| Path::new(name).starts_with(path))
        };
        let keeps_written = files.keys().any(|name| !is_declared(name));
        let (plain, varying) = (Reading::new(run), HashMap::new());
        Ok(Self { plain, places, job, judge, variant, limits, keeps_written, labels, varying })
    }

    /// How many runs a search may make.
    pub fn budget(&self) -> usize {
        (SEARCH_TIME.div_duration_f64(self.plain.outcome.elapsed) as usize)
            .clamp(SEARCH_RUNS[0], SEARCH_RUNS[1])
    }

    /// A search for all culprits may need two runs for each suspect.
    pub fn budget_for(&self, suspects: usize) -> usize {
        self.budget().max(2 * suspects).min(SEARCH_RUNS[1])
    }

    /// Makes one run for each set of variables. The changes are not yet [sifted](Self::sift).
    pub fn run(&self, lab: &mut Lab, label: &str, settings: Vec<Variables>) -> Result<Vec<Trial>> {
        self.run_other(lab, self.variant, label, settings)
    }

    pub fn run_other(
        &self,
        lab: &mut Lab,
        variant: Variant,
        label: &str,
        settings: Vec<Variables>,
    ) -> Result<Vec<Trial>> {
        let request = |mut variables: Variables| {
            variables.push((abi::VALUES_VARIABLE, "1".into()));
            Request { job: self.job, limits: self.limits, variables, keeps_written: self.keeps_written }
        };
        let runs = lab.run(variant, label, &Vec::from_iter(settings.into_iter().map(request)))?;
        let trial = |run| {
            let reading = Reading::new(run);
            Ok(Trial {
                changes: self.plain.changes(&reading, variant != Variant::Shipping, self.judge)?,
                reading,
            })
        };
        runs.into_iter().map(trial).collect()
    }

    /// Makes the plain run again, to learn what varies by itself. It comes after the trials, so that a clock
    /// which has ticked before one of them has also ticked before this.
    pub fn look_again(&mut self, lab: &mut Lab) -> Result<()> {
        for change in self.run(lab, "running again", vec![Vec::new()])?.remove(0).changes {
            let known = self.varying.entry(change.spot).or_default();
            *known = known.max(change.size());
        }
        Ok(())
    }

    /// Whether most of the values differ from run to run, as with a seed from the clock. A benchmark's timings
    /// may outnumber its results, but then many outputs still repeat what has been computed with rounding.
    pub fn is_erratic(&self) -> bool {
        let is_erratic =
            |(spot, size): (&Spot, &f64)| self.plain.series.contains_key(&spot.source) && *size > CLOCK;
        let values: usize = self.plain.series.values().map(|series| series.values.len()).sum();
        let varying: HashSet<_> = self.varying.keys().map(|spot| spot.source).collect();
        let steady = self.plain.series.iter().filter(|(source, series)| {
            !varying.contains(source) && series.values.iter().any(|value| value.error != 0.0)
        });
        2 * self.varying.iter().filter(|&entry| is_erratic(entry)).count() > values
            && steady.count() < MANY_OUTPUTS
    }

    /// Whether some number differs so much between plain runs that it is no matter of rounding.
    pub fn has_clock(&self) -> bool {
        self.varying.values().any(|&size| size > CLOCK)
    }

    /// A coarse timing may be the same in both plain runs. So beside a clock, a change counts only if it comes `again`.
    pub fn may_be_timing(&self, change: &Change, again: &Repeat) -> bool {
        !self.varies(change.spot) && !again.0.contains(&change.outcome()) && self.has_clock()
    }

    pub fn varies(&self, spot: Spot) -> bool {
        self.varying.contains_key(&spot) || self.varying.contains_key(&spot.whole())
    }

    pub fn is_chance(&self, change: &Change) -> bool {
        let explains = |spot| {
            self.varying.get(&spot).is_some_and(|&size| size > CLOCK || change.size() <= size * BEYOND_CHANCE)
        };
        explains(change.spot) || explains(change.spot.whole())
    }

    pub fn form(&self, spot: Spot) -> Form {
        self.plain.series.get(&spot.source).map_or(Form::Unknown, |series| series.form)
    }

    /// Whether a change is only in the noise of a check that the program makes on itself.
    pub fn is_check(&self, lab: &Lab, change: &Change) -> bool {
        change.shift().filter(|shift| shift.is_slight()).is_some_and(|shift| {
            match self.plain.series.get(&change.spot.source) {
                Some(series) => lab.sources.is_check(&series.first, series.form, shift.from, &self.labels),
                None => shift.is_labelled,
            }
        })
    }

    /// Keeps the changes that make another result.
    pub fn sift(&self, lab: &Lab, mut changes: Vec<Change>, threshold: Option<f64>) -> Vec<Change> {
        changes.retain(|change| {
            change.matters(threshold) && !self.is_chance(change) && !self.is_check(lab, change)
        });
        changes
    }
}
