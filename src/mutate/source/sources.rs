//! The subject's own files, as the build's compiler saw them.

use super::outline::{Outline, UnitId};
use super::walk;
use crate::failure::Result;
use crate::paths::normalise;
use crate::run::{lock, pool};
use crate::subject::Program;
use crate::syntax::Node;
use crate::toolchain::{Language, is_system};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// Names the subject's own files that the build compiled or included.
pub fn compiled_files(program: &Program) -> Result<BTreeSet<String>> {
    let subject = program.harness.subject;
    let (mut paths, mut names) = (BTreeSet::new(), BTreeSet::new());
    for unit in program.units().iter().chain(program.modules()) {
        names.insert(program.relative(&unit.path()));
        paths.extend(unit.inputs().into_iter().flatten());
    }
    // Without the compiler's list, any header may have been included.
    if program.units().iter().chain(program.modules()).any(|unit| !unit.list_of_inputs().exists()) {
        let all = program.lease()?.files_in(program.tree()).into_iter();
        paths.extend(all.filter(|file| Language::of_file(file) == Language::Header));
    }
    let included = paths.iter().filter(|path| !is_system(path)).map(|path| program.relative(path));
    names.extend(included.filter(|name| Path::new(name).is_relative()));
    names.retain(|name| subject.root.join(name).is_file());
    Ok(names)
}

/// Only files that are `wanted` are outlined.
pub fn read(program: &Program, wanted: &(dyn Fn(&str) -> bool + Sync)) -> Result<Vec<Outline>> {
    read_units(program, wanted, &|_| true)
}

/// The same, as if the build had only the units that are `chosen`.
pub fn read_units(
    program: &Program,
    wanted: &(dyn Fn(&str) -> bool + Sync),
    chosen: &dyn Fn(UnitId) -> bool,
) -> Result<Vec<Outline>> {
    let subject = program.harness.subject;
    // For each file's name, these keep the units that hold it, and its outline as the first of them saw it.
    let holders: Mutex<BTreeMap<String, BTreeSet<UnitId>>> = Mutex::default();
    let outlines: Mutex<BTreeMap<String, Outline>> = Mutex::default();
    // Modules get the numbers after the units'.
    let units = (0..).map(UnitId).zip(program.units().iter().chain(program.modules()));
    let units: Vec<_> = units.filter(|&(id, _)| chosen(id)).collect();
    let view = program.parser_view()?;
    pool::map("reading the source", subject.jobs, &units, |&(index, unit)| {
        let locate = |origin: &str| {
            let path = program.path_of(unit, origin);
            (program.relative(&path), path)
        };
        let is_wanted = |origin: &str| {
            let (name, path) = locate(origin);
            // What the build generates is not the user's to edit, nor is what lies elsewhere.
            (Path::new(&name).is_relative() || path == normalise(&unit.path()))
                && wanted(&name)
                && subject.root.join(&name).is_file()
        };
        if unit.inputs().is_some_and(|inputs| !inputs.iter().any(|path| is_wanted(&path.to_string_lossy()))) {
            return Ok(());
        }
        let is_first = |origin: &str| {
            is_wanted(origin) && {
                let mut holders = lock(&holders);
                let units = holders.entry(locate(origin).0).or_default();
                units.insert(index);
                units.first() == Some(&index)
            }
        };
        // libclang does not look into what is exported, but it does look into this.
        let for_module = (index.0 >= program.units().len()).then(|| r#"-Dexport=extern "C++""#.into());
        let mut unit = unit.clone();
        unit.words.extend(for_module);
        let tree = view.parse(&unit, &is_first)?;
        let mut by_file: BTreeMap<&str, Vec<&Node>> =
            tree.macros.iter().map(|(file, _)| (&**file, Vec::new())).collect();
        tree.declarations.iter().for_each(|node| by_file.entry(&node.origin).or_default().push(node));
        for (origin, declarations) in by_file {
            let (name, path) = locate(origin);
            let mut outline = Outline {
                units: vec![index],
                is_cxx: unit.is_cxx,
                ..outline_of(program, name.clone(), path)?
            };
            let macros =
                tree.macros.iter().filter(|(file, _)| &**file == origin).map(|(_, range)| range.clone());
            walk::fill(&mut outline, origin, &declarations, macros.collect());
            // The first unit decides, whichever is read first.
            let mut outlines = lock(&outlines);
            if outlines.get(&name).is_none_or(|known| index < known.units[0]) {
                outlines.insert(name, outline);
            }
        }
        Ok(())
    })?;
    let holders = lock(&holders);
    let complete = |outline: Outline| {
        let is_unit = |id: &UnitId| id.0 < program.units().len();
        let (units, modules): (Vec<_>, Vec<_>) = holders[&outline.name].iter().copied().partition(is_unit);
        let is_cxx = outline.is_cxx || units.iter().any(|&unit| program.units()[unit].is_cxx);
        Outline { is_cxx, is_in_module: !modules.is_empty(), units, ..outline }
    };
    Ok(std::mem::take(&mut *lock(&outlines)).into_values().map(complete).collect())
}

/// Adds files that hold no code of their own, such as a header of macros. Any unit may include one.
pub fn add_named<'a>(
    sources: &mut Vec<Outline>,
    program: &Program,
    names: impl Iterator<Item = &'a String>,
) -> Result<()> {
    for name in names {
        let path = normalise(&program.tree().join(name));
        if program.read(&path).is_ok() && sources.iter().all(|outline| outline.name != *name) {
            let units = (0..program.units().len()).map(UnitId).collect();
            sources.push(Outline { units, ..outline_of(program, name.clone(), path)? });
        }
    }
    Ok(())
}

fn outline_of(program: &Program, name: String, path: PathBuf) -> Result<Outline> {
    let text = program.read(&path)?;
    Ok(Outline::new(name, path, text))
}
