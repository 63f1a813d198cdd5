//! Runs each test of the unmutated program with probes, which measure every mutant's execution and infection.

pub mod calls;
pub mod entropy;
pub mod probes;
pub mod reach;
pub mod schedule;
pub mod table_use;

use super::abi::{self, Calls};
use super::building::builder::{Goal, Level, MutantBuilder, Objects, Refusal};
use super::building::built::Built;
use super::building::placement::Trial;
use super::building::runtime;
use super::source::outline::{FileId, Outline, UnitId};
use super::testing::suite::TestId;
use super::testing::tester::{Kill, Tester};
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::llvm::Module;
use crate::run::{lock, pool};
use crate::syntax::Splice;
use crate::toolchain::Unit;
use calls::Catalogue;
use probes::{Probe, ProbeId, Probes, Test};
use reach::{FILE_BYTES, Profile, Recording, Survey};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// The program with probes, as far as it is built. Another survey compiles only the units that get more.
#[derive(Default)]
pub struct Probed {
    pub probes: Probes,
    pub catalogue: Catalogue,
    pub objects: Objects,
    pub level: Level,
}

/// The builder and runner of the program with probes.
pub struct Surveyor<'a> {
    builder: &'a MutantBuilder<'a>,
    tester: &'a Tester<'a>,
    /// A folder that runs may write to.
    shared: &'a Path,
    pub probed: Probed,
    /// The probes that the compiler has not refused.
    live: BTreeSet<ProbeId>,
}

impl<'a> Surveyor<'a> {
    pub fn new(
        builder: &'a MutantBuilder<'a>,
        tester: &'a Tester<'a>,
        shared: &'a Path,
        probed: Probed,
    ) -> Self {
        Self { builder, tester, shared, probed, live: BTreeSet::new() }
    }

    /// Builds with the `wanted` probes added, and runs each test.
    pub fn take(&mut self, wanted: BTreeSet<Probe>, trials: &[Trial]) -> Result<Survey> {
        tolerate(self.attempt(wanted, trials))?.or_else(|failure| {
            // A test of infection evaluates code twice, which a volatile read would notice. The others do not.
            let (before, probes) = (self.live.len(), &self.probed.probes);
            self.live.retain(|&id| !matches!(probes[id], Probe::Infection(_)));
            if self.live.len() == before {
                return Err(failure);
            }
            log::info!("{}", failure.notice("only execution is measured, and not infection"));
            self.probed.objects.clear();
            self.attempt(BTreeSet::new(), trials)
        })
    }

    fn attempt(&mut self, wanted: BTreeSet<Probe>, trials: &[Trial]) -> Result<Survey> {
        let of_build = self.shared.join("survey-of-build");
        let built = self.build(wanted, trials, &of_build)?;
        let (functions, definitions) =
            (self.probed.catalogue.functions.list(), self.probed.catalogue.definitions.list());
        let calls = blank(self.shared.join("calls"), functions.len().max(1) * size_of::<Calls>())?;
        let counts = self.live.iter().map(|&id| (self.probed.probes[id], Default::default())).collect();
        let state = Mutex::new((Survey { counts, ..Survey::default() }, Profile::default()));
        // A group adds to the counts only what none of its parts has reached.
        for is_group in [false, true] {
            let tests: Vec<_> =
                self.tester.suite.active().filter(|(_, test)| test.is_group == is_group).collect();
            let is_new = |probe| lock(&state).0.never_reached(probe);
            let unreached: BTreeSet<_> =
                self.probed.probes.all().map(|(_, probe)| probe).filter(|&probe| is_new(probe)).collect();
            pool::map("running with probes", self.builder.jobs(), &tests, |&(id, _)| {
                let recording = self.record(&built, id, (!is_group).then_some(&calls))?;
                let (reach, (survey, profile)) =
                    (recording.reach(&self.probed.probes, &definitions), &mut *lock(&state));
                recording.count(&self.probed.probes, &mut survey.counts, |probe| unreached.contains(&probe));
                (!is_group).then(|| profile.add(&recording, &definitions));
                survey.tests.insert(id, reach);
                Ok(())
            })?;
        }
        let (mut survey, profile) = std::mem::take(&mut *lock(&state));
        if self.builder.runs_its_programs() {
            let recording = Recording::read(&of_build).or_cannot("read", &of_build)?;
            recording.count(&self.probed.probes, &mut survey.counts, |_| true);
            survey.build = Some(recording.reach(&self.probed.probes, &definitions));
        }
        if survey.tests.values().chain(&survey.build).all(|reach| reach.executed.is_empty()) {
            return Err(Failure::evidence("the run executed none of the code that the build compiled")
                .help("check that the run command starts the program in the subject's folder, and not an installed one, and that --build compiles it"));
        }
        let flows = reach::flows(&calls, &functions).or_cannot("read", &calls)?;
        Ok(Survey { flows, folded: profile.fold(&functions, self.builder.sources), definitions, ..survey })
    }

    /// Runs one test with probes. `calls` is the file that takes samples of its calls.
    fn record(&self, built: &Built, test: TestId, calls: Option<&PathBuf>) -> Result<Recording> {
        let file = self.shared.join(format!("survey-{}", test.0));
        let run = || {
            let mut variables = vec![(abi::SURVEY_VARIABLE.into(), blank(file.clone(), FILE_BYTES)?.into())];
            variables.extend(calls.map(|calls| (abi::CALLS_VARIABLE.into(), calls.into())));
            self.tester.observe(built.with(None), test, variables)
        };
        if let Some(Kill { detail, names, .. }) = self.tester.insist(test, run)? {
            let name = self.tester.suite.tests[test]
                .group
                .map_or("the program".into(), |_| format!("`{}`", names[0]));
            return Err(Failure::subject(format!("with probes {name} behaves otherwise: {detail}")));
        }
        Recording::read(&file).or_cannot("read", &file).inspect(|_| _ = fs::remove_file(&file))
    }

    /// Programs that run during the build write to `of_build`.
    fn build(&mut self, mut wanted: BTreeSet<Probe>, trials: &[Trial], of_build: &Path) -> Result<Built<'a>> {
        let file_of = |probe: &Probe| probe.file(trials);
        let Self { builder, live, probed: Probed { probes, catalogue, objects, level }, .. } = self;
        probes.all().for_each(|(_, probe)| _ = wanted.remove(&probe));
        let changed = builder.units_of(wanted.iter().map(file_of));
        live.extend(wanted.into_iter().map(|probe| probes.add(probe)));
        let exposed = Mutex::new(BTreeSet::new());
        let rewrite = |module: &Module, unit: &Unit| {
            for (id, probe) in probes.all() {
                let Probe::Table(file, table) = probe else { continue };
                let Outline { units, tables, .. } = &builder.sources[file];
                let is_here = units.iter().any(|&holder| builder.unit(holder).key == unit.key);
                if is_here && !table_use::probe(module, &tables[table].name, id) {
                    lock(&exposed).insert(id);
                }
            }
            let id = UnitId(builder.base.units().iter().position(|other| other.key == unit.key).unwrap_or(0));
            calls::instrument(module, id, catalogue, |path| {
                builder.base.relative(&Path::new(&unit.folder).join(path))
            })
        };
        let in_file = |live: &BTreeSet<ProbeId>, file: FileId| -> Vec<_> {
            live.iter().map(|&id| (id, probes[id])).filter(|(_, probe)| file_of(probe) == file).collect()
        };
        let splices = |live: &_, file| write(&builder.sources[file], in_file(live, file), trials);
        let give_up = |live: &mut BTreeSet<ProbeId>, refusals: &[Refusal]| {
            let before = live.len();
            for &Refusal { file, tag, .. } in refusals {
                // An error outside any probe is first blamed on the tests, which can make a constant unfit for its use.
                let is_test = |probe: Probe| matches!(probe, Probe::Infection(_));
                let has_tests = in_file(live, file).into_iter().any(|(_, probe)| is_test(probe));
                let is_suspect = |probe: Probe| file_of(&probe) == file && (!has_tests || is_test(probe));
                live.retain(|&id| tag.map_or(!is_suspect(probes[id]), |tag| ProbeId(tag) != id));
            }
            live.len() < before
        };
        let runtime = builder.runtime(runtime::SURVEY)?;
        // A program is linked against its old libraries, which do not ask for the variable that they are to share.
        let added = [runtime.as_os_str(), "-Wl,--export-dynamic-symbol=errflow_context".as_ref()];
        builder.unoptimised_or_not(|least| {
            if least == Level::O1 && std::mem::replace(level, least) != least {
                objects.clear();
            }
            let mut units = builder.all_units();
            units.retain(|unit| changed.contains(unit) || !objects.contains_key(unit));
            let goal = Goal::Instrumented(&rewrite, *level);
            let compiled = builder.settle("building with probes", &units, goal, live, splices, give_up)?;
            objects.extend(compiled.objects);
            live.retain(|id| !lock(&exposed).contains(id));
            if !builder.runs_its_programs() {
                return Ok(builder.link(objects, &added));
            }
            let variables = vec![(abi::SURVEY_VARIABLE.into(), blank(of_build.into(), FILE_BYTES)?.into())];
            Ok(builder.build(objects, &added, variables))
        })
    }
}

fn write(outline: &Outline, probes: Vec<(ProbeId, Probe)>, trials: &[Trial]) -> Vec<Splice> {
    let (mut splices, mut operations) = (Vec::new(), BTreeMap::new());
    for (id, probe) in probes {
        match probe {
            Probe::Anchor(_, anchor) => splices.extend(probes::execution(outline, anchor, id)),
            Probe::Table(..) => {}
            Probe::Infection(mutant) => {
                let edit = &trials[mutant].edit;
                match probes::test_for(outline, edit) {
                    Some(Test::Chain(range)) => splices.push(probes::chain(outline, range, edit, id)),
                    Some(Test::Operation(at)) => {
                        operations.entry(at.operator.start).or_insert((at, Vec::new())).1.push((id, edit))
                    }
                    None => {}
                }
            }
        }
    }
    // An operation takes its text apart, so it must be the innermost splice of its range.
    splices.extend(operations.into_values().map(|(at, mutants)| probes::operation(outline, at, &mutants)));
    splices
}

/// Makes a sparse file of zeros.
fn blank(file: PathBuf, size: usize) -> Result<PathBuf> {
    let _ = fs::remove_file(&file);
    fs::File::create(&file)
        .and_then(|file| file.set_len(size as u64))
        .or_cannot("write", &file)
        .map(|()| file)
}
