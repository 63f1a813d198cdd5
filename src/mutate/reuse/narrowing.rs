//! Finds the tests that a change can concern, by what each executed before it. A test that ran none of the
//! edited functions does just what it did, and so cannot reach a mutant in them.

use super::kept::KeptSurvey;
use super::touched::Touched;
use crate::failure::Result;
use crate::mutate::source::changes::Changes;
use crate::mutate::source::outline::UnitId;
use crate::mutate::source::sources;
use crate::mutate::survey::reach::DefinitionId;
use crate::mutate::testing::suite::TestId;
use crate::paths::normalise;
use crate::subject::Program;
use crate::subject::keeping::{EditedSource, Need};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The part of a kept build and of its suite that a campaign needs.
pub struct Narrowing {
    pub need: Need,
    pub tests: BTreeSet<TestId>,
}

/// Gives the units that read one of the subject's files, under that name.
fn holders(program: &Program, name: &str) -> Vec<UnitId> {
    let path = normalise(&program.tree().join(name));
    let holds = |(_, unit): &(UnitId, &crate::toolchain::Unit)| {
        unit.inputs().is_some_and(|inputs| inputs.contains(&path))
    };
    UnitId::all(program.units()).filter(holds).map(|(id, _)| id).collect()
}

/// `program` is the kept build as it was, and the `changes` are the lines that get mutants. It is `None` if
/// every test may be concerned.
pub fn narrow(
    program: &Program,
    survey: &KeptSurvey,
    edits: &[EditedSource],
    changes: &Changes,
) -> Result<Option<Narrowing>> {
    let edits: BTreeMap<_, _> = edits.iter().map(|edit| (program.relative(edit.path), edit)).collect();
    let files: BTreeMap<_, _> =
        edits.keys().chain(changes.keys()).map(|name| (name, holders(program, name))).collect();
    let firsts: BTreeSet<_> = files.values().filter_map(|holders| holders.first().copied()).collect();
    let outlines = sources::read_units(program, &|name| files.contains_key(&name.to_owned()), &|unit| {
        firsts.contains(&unit)
    })?;
    let mut touched = BTreeMap::new();
    for (&name, holders) in &files {
        let (edit, outline) = (edits.get(name), outlines.iter().find(|outline| outline.name == *name));
        // Through a link, its functions are known by another name.
        let has_one_name = edit.is_none_or(|edit| edit.units.len() == holders.len());
        let found = outline.filter(|_| has_one_name).and_then(|outline| {
            Touched::find(
                outline,
                edit.map_or(&outline.text, |edit| edit.old),
                changes.get(name).unwrap_or(&BTreeSet::new()),
            )
        });
        let Some(found) = found else { return Ok(None) };
        touched.insert(name, found);
    }
    let is_touched = |id: DefinitionId| {
        let function = &survey.functions[survey.definitions[id].function];
        touched.get(&function.file).is_some_and(|touched| touched.has(function.line as usize))
    };
    let concerned: HashSet<_> =
        DefinitionId::all(&survey.definitions).map(|(id, _)| id).filter(|&id| is_touched(id)).collect();
    let footprints = || survey.footprints.iter().map(|(&id, footprint)| (id, &footprint.executed));
    let mut tests: BTreeSet<_> = footprints()
        .filter(|(_, executed)| executed.iter().any(|id| concerned.contains(id)))
        .map(|(id, _)| id)
        .collect();

    let mut units = BTreeSet::new();
    for (name, holders) in files {
        // One test shows that the file gets into what runs.
        let users = footprints().filter(|(_, executed)| {
            executed.iter().any(|&id| holders.contains(&survey.definitions[id].unit))
        });
        let best = users.map(|(id, _)| id).min_by_key(|id| (!tests.contains(id), survey.tests[id.0].elapsed));
        let Some(test) = best else { return Ok(None) };
        tests.insert(test);
        // A mutant may compile under one set of flags, or in one instance of a template, and not in another.
        let mut flags = HashSet::new();
        for &id in &holders {
            let unit = &program.units()[id];
            let has_instance =
                unit.is_cxx && concerned.iter().any(|&definition| survey.definitions[definition].unit == id);
            if flags.insert((&unit.words, &unit.strictness))
                || has_instance
                || program.relative(&unit.path()) == *name
            {
                units.insert(unit.key);
            }
        }
    }
    let loaded = tests.iter().flat_map(|test| &survey.footprints[test].loaded).map(Into::into).collect();
    Ok((!tests.is_empty()).then_some(Narrowing { need: Need { loaded, units }, tests }))
}
