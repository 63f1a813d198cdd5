//! What a campaign leaves in the cache for the next: the unmutated build, and what each test executed.

use crate::failure::{OrCannot, Result};
use crate::mutate::building::builder::Level;
use crate::mutate::source::outline::UnitId;
use crate::mutate::survey::Probed;
use crate::mutate::survey::calls::{Catalogue, Numbered};
use crate::mutate::survey::probes::Probes;
use crate::mutate::survey::reach::{Definition, DefinitionId, Function, Survey};
use crate::mutate::testing::suite::{KnownTest, Suite, TestId};
use crate::run::bundle::{Bundle, Part};
use crate::subject::Program;
use crate::subject::keeping::{EditedSource, KeptBuild};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;

/// Stands for a unit that is edited or left out, and whose old functions thus never run.
const GONE: UnitId = UnitId(usize::MAX);

/// The groundwork of an earlier campaign. Its files are in a [`Bundle`].
#[derive(Serialize, Deserialize)]
pub struct Kept {
    pub build: KeptBuild,
    /// Those that errflow added to the build's own.
    pub flags: Vec<String>,
    pub build_time: std::time::Duration,
    pub test_files: BTreeSet<String>,
    pub survey: Option<KeptSurvey>,
}

/// What one test used, with all its cases.
#[derive(Serialize, Deserialize)]
pub struct Footprint {
    pub executed: BTreeSet<DefinitionId>,
    /// The build's programs and libraries.
    pub loaded: BTreeSet<OsString>,
}

/// A survey that ran every test.
#[derive(Serialize, Deserialize)]
pub struct KeptSurvey {
    pub functions: Vec<Function>,
    pub definitions: Vec<Definition>,
    /// The key of each unit, and its object with probes.
    pub units: Vec<(u64, Part)>,
    probes: usize,
    level: Level,
    pub tests: Vec<KnownTest>,
    /// One for each of the runner's tests. There are none unless those can be run apart.
    pub footprints: BTreeMap<TestId, Footprint>,
}

fn footprints(program: &Program, suite: &Suite, survey: &Survey) -> Option<BTreeMap<TestId, Footprint>> {
    let mut footprints = BTreeMap::new();
    for (id, test) in suite.all().filter(|(_, test)| test.group.is_some()) {
        let reach = survey.tests.get(&id).filter(|reach| reach.is_complete)?;
        let top =
            suite.groups_of(id).next().filter(|&group| suite.tests[group].group.is_some()).unwrap_or(id);
        let footprint =
            footprints.entry(top).or_insert(Footprint { executed: BTreeSet::new(), loaded: BTreeSet::new() });
        footprint.executed.extend(&reach.executed);
        footprint.loaded.extend(
            test.baseline.opened.as_ref()?.iter().filter(|file| program.has_made(file.as_ref())).cloned(),
        );
    }
    suite.is_divisible().then_some(footprints)
}

impl KeptSurvey {
    pub fn new(
        program: &Program,
        suite: &Suite,
        probed: &Probed,
        survey: &Survey,
        bundle: &mut Bundle,
    ) -> Option<Self> {
        let object = |(id, unit): (UnitId, &crate::toolchain::Unit)| {
            Some((unit.key, bundle.add(&fs::read(probed.objects.get(&id)?).ok()?)))
        };
        let units = (!survey.tests.is_empty())
            .then(|| UnitId::all(program.units()).map(object).collect::<Option<_>>())??;
        Some(Self {
            functions: probed.catalogue.functions.list(),
            definitions: probed.catalogue.definitions.list(),
            units,
            probes: probed.probes.end(),
            level: probed.level,
            tests: suite.tests.iter().map(|test| test.known()).collect(),
            footprints: footprints(program, suite, survey).unwrap_or_default(),
        })
    }

    /// Gives the objects that `program` can still use. Their probes stay in them, and are not counted.
    pub fn inherit(&self, program: &Program, edits: &[EditedSource], bundle: &Bundle) -> Result<Probed> {
        let (folder, mut objects, mut ids) = (program.harness.new_folder()?, BTreeMap::new(), Vec::new());
        for (key, object) in &self.units {
            let is_edited = edits.iter().any(|edit| edit.units.contains(key));
            let found = UnitId::all(program.units())
                .find(|(_, unit)| unit.key == *key && !is_edited && program.is_linked(unit));
            ids.push(found.map_or(GONE, |(id, _)| id));
            if let Some((id, _)) = found {
                let file = folder.join(format!("{}.o", id.0));
                fs::write(&file, bundle.get(object)).or_cannot("write", &file)?;
                objects.insert(id, file);
            }
        }
        let moved = |old: &Definition| Definition { unit: ids[old.unit.0], ..old.clone() };
        let catalogue = Catalogue {
            functions: Numbered::of(self.functions.clone()),
            definitions: Numbered::of(self.definitions.iter().map(moved).collect()),
        };
        Ok(Probed { probes: Probes::starting_at(self.probes), catalogue, objects, level: self.level })
    }
}
