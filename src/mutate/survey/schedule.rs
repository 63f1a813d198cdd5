//! Which tests a mutant needs, and in which order. No I/O.

use super::probes::Probe;
use super::reach::{Reach, Survey};
use crate::mutate::building::placement::{Trial, TrialId};
use crate::mutate::source::outline::{AnchorId, Form, Outline};
use crate::mutate::testing::suite::{Suite, TestId};
use std::collections::BTreeSet;

/// Starting a test costs about as much as this many calls.
const CALLS_FOR_A_START: f64 = 50_000.0;

/// What the survey leaves to be done for one mutant.
#[derive(Default)]
pub struct Schedule {
    /// The tests that it may fail, in the order in which to run them.
    pub tests: Vec<TestId>,
    /// The tests without parts that are known to run its code, or else the groups.
    pub reached_by: Vec<TestId>,
    /// Whether it may change what the build itself makes.
    pub needs_build: bool,
}

/// The probes that tell whether a run could show a mutant.
struct Sight {
    /// The run must reach all of these. With none, nothing is known.
    on_the_way: Vec<Probe>,
    infection: Option<Probe>,
}

/// For a mutant in a table, gives the probe that shows whether the table is used.
pub fn table_probe(outline: &Outline, Trial { edit, placement, .. }: &Trial) -> Option<Probe> {
    let Form::Element(table, _) = outline.anchors[placement.slot?].form else { return None };
    Some(Probe::Table(edit.file, table))
}

impl Sight {
    fn is_reached(&self, reach: &Reach) -> bool {
        !reach.is_complete || self.on_the_way.iter().all(|probe| reach.tallies.contains_key(probe))
    }

    /// Counts the infections. Until the first, a mutant does what the original does.
    fn infections(&self, reach: &Reach) -> u64 {
        let tally = |probe: &Probe| reach.tallies.get(probe);
        let seen = match self.infection {
            _ if !self.is_reached(reach) => 0,
            Some(probe) => tally(&probe).map_or(0, |tally| tally.infections),
            None => self.on_the_way.first().and_then(tally).map_or(1, |tally| tally.executions),
        };
        seen.max((!reach.is_complete).into())
    }
}

impl Survey {
    fn sight(&self, outline: &Outline, id: TrialId, trial: &Trial, is_switched: bool) -> Sight {
        let Trial { edit, placement, .. } = trial;
        // What does not fit a switch can matter without running, unless it is a small edit within code.
        let is_local =
            |anchor: &AnchorId| placement.is_exact && outline.anchors[*anchor].form != Form::Declaration;
        let anchor = if is_switched { placement.slot } else { placement.anchor.filter(is_local) };
        let table = table_probe(outline, trial).filter(|_| is_switched);
        let probes = anchor.map(|anchor| Probe::Anchor(edit.file, anchor)).into_iter().chain(table);
        Sight {
            on_the_way: probes.filter(|probe| self.counts.contains_key(probe)).collect(),
            infection: self.tested(id).map(|_| Probe::Infection(id)),
        }
    }

    /// With `runs_all`, the survey spares the mutant no test.
    pub fn schedule(
        &self,
        suite: &Suite,
        outline: &Outline,
        id: TrialId,
        trial: &Trial,
        is_switched: bool,
        runs_all: bool,
    ) -> Schedule {
        let sight = self.sight(outline, id, trial, is_switched);
        let needs_build = outline.is_in_module
            || self.build.as_ref().is_some_and(|reach| match sight.on_the_way.is_empty() {
                true => {
                    !reach.is_complete || outline.units.iter().any(|&unit| self.may_have_used(reach, unit))
                }
                false => sight.infections(reach) > 0,
            });
        let is_blind = needs_build || runs_all;
        let infections = |test: TestId| {
            self.tests.get(&test).map_or(1, |reach| sight.infections(reach)).max(is_blind.into())
        };
        let mut tests: Vec<_> =
            suite.leaves().map(|(test, _)| test).filter(|&test| infections(test) > 0).collect();
        // Counts decide within each class of time, so that every campaign names the same killer.
        let merit = |test: TestId| {
            let calls = self.tests.get(&test).map_or(0, |reach| reach.calls) as f64;
            let class = (suite.tests[test].baseline.elapsed.as_millis() / 250).checked_ilog(8);
            (class, ((CALLS_FOR_A_START + calls) / (infections(test) as f64).ln_1p()) as u64)
        };
        tests.sort_by_cached_key(|&test| (merit(test), &suite.tests[test].name));

        // A group runs after its parts if they may not show all that it would.
        let covered: BTreeSet<_> = tests.iter().flat_map(|&test| suite.groups_of(test)).collect();
        let mut entangled = BTreeSet::new();
        for &test in &tests {
            let shares_memory = self.tests.get(&test).is_none_or(|reach| reach.writes_globals);
            let is_case = |&group: &TestId| suite.tests[test].is_case_of(&suite.tests[group]);
            let leaves_files = suite.tests[test].baseline.leaves_files;
            entangled.extend(
                suite.groups_of(test).filter(|group| leaves_files || shares_memory && is_case(group)),
            );
        }
        let mut groups: Vec<_> = suite.active().filter(|(_, test)| test.is_group).collect();
        groups.retain(|(group, test)| {
            let has_several = || {
                suite
                    .leaves()
                    .filter(|&(leaf, _)| suite.groups_of(leaf).any(|other| other == *group))
                    .nth(1)
                    .is_some()
            };
            let is_missed = !covered.contains(group) || !test.inseparable.is_empty();
            is_missed && infections(*group) > 0 || entangled.contains(group) && has_several()
        });
        tests.extend(groups.iter().rev().map(|&(group, _)| group));

        let anchor = trial.placement.anchor.map(|anchor| Probe::Anchor(trial.edit.file, anchor));
        let nearest = anchor.or(sight.on_the_way.first().copied());
        let reaches = |test: &TestId| {
            self.tests.get(test).zip(nearest).is_some_and(|(reach, probe)| reach.tallies.contains_key(&probe))
        };
        let mut reached_by: Vec<_> = suite.leaves().map(|(test, _)| test).filter(reaches).collect();
        if reached_by.is_empty() {
            reached_by.extend(suite.all().map(|(test, _)| test).filter(reaches));
        }
        Schedule { tests, reached_by, needs_build }
    }
}
