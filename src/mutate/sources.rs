//! The subject's own files, as the build's compiler saw them.

use super::outline::Outline;
use super::walk;
use crate::failure::{OrCannot, Result};
use crate::paths::normalise;
use crate::run::{lock, pool};
use crate::subject::{Program, Subject};
use crate::syntax::{self, Node};
use crate::toolchain::Unit;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub type Sources = Vec<Outline>;

/// `resources` is the folder of clang's own headers. Only files that are `wanted` are outlined.
pub fn read(
    subject: &Subject,
    program: &Program,
    resources: &str,
    wanted: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Sources> {
    // By each file's name: the units that hold it, and its outline as the first of them saw it.
    let holders: Mutex<BTreeMap<String, BTreeSet<usize>>> = Mutex::default();
    let outlines: Mutex<BTreeMap<String, Outline>> = Mutex::default();
    let units: Vec<_> = program.units().iter().enumerate().collect();
    pool::map("reading the source", subject.jobs, &units, |&(index, unit)| {
        let locate = |origin: &str| {
            let path = normalise(&Path::new(&unit.folder).join(origin));
            (program.relative(&path), path)
        };
        let is_wanted = |origin: &str| {
            let (name, path) = locate(origin);
            // What the build generates is not the user's to edit, nor is what lies elsewhere.
            (Path::new(&name).is_relative() || path == normalise(&unit.path()))
                && wanted(&name)
                && subject.root.join(&name).is_file()
        };
        // A backslash is clang's escape, for a name that cannot be told here.
        let has_nothing = |list: String| !list.contains('\\') && !list.lines().any(is_wanted);
        if !is_wanted(&unit.source.to_string_lossy())
            && fs::read_to_string(unit.header_list()).is_ok_and(has_nothing)
        {
            return Ok(());
        }
        let is_first = |origin: &str| {
            is_wanted(origin) && {
                let mut holders = lock(&holders);
                let own = holders.entry(locate(origin).0).or_default();
                own.insert(index);
                own.first() == Some(&index)
            }
        };
        let tree = syntax::parse_part(&unit.path(), &flags(unit, resources), &is_first)?;
        let mut by_file: BTreeMap<&str, Vec<&Node>> =
            tree.macros.iter().map(|(file, _)| (&**file, Vec::new())).collect();
        tree.declarations.iter().for_each(|node| by_file.entry(&node.origin).or_default().push(node));
        for (origin, declarations) in by_file {
            let (name, path) = locate(origin);
            let mut outline = Outline { units: vec![index], ..outline_of(name.clone(), path)? };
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
        let units: Vec<_> = holders[&outline.name].iter().copied().collect();
        Outline { is_cxx: units.iter().any(|&unit| program.units()[unit].is_cxx), units, ..outline }
    };
    Ok(std::mem::take(&mut *lock(&outlines)).into_values().map(complete).collect())
}

/// Adds files that hold no code of their own, such as a header of macros. Any unit may include one.
pub fn add_named<'a>(
    sources: &mut Sources,
    program: &Program,
    names: impl Iterator<Item = &'a String>,
) -> Result<()> {
    for name in names {
        let path = normalise(&program.locate(name));
        if path.is_file() && sources.iter().all(|outline| outline.name != *name) {
            sources.push(Outline {
                units: (0..program.units().len()).collect(),
                ..outline_of(name.clone(), path)?
            });
        }
    }
    Ok(())
}

fn outline_of(name: String, path: PathBuf) -> Result<Outline> {
    let text = fs::read(&path).or_cannot("read", &name)?;
    Ok(Outline::new(name, path, text))
}

fn flags(unit: &Unit, resources: &str) -> Vec<String> {
    let own = unit.words[1..].iter().map(|word| word.to_string_lossy().into_owned());
    // As a flag of the driver, this would change the folder of the whole process.
    let folder = ["-Xclang".into(), format!("-working-directory={}", unit.folder.display())];
    let rest = [format!("-resource-dir={resources}"), if unit.is_cxx { "-xc++" } else { "-xc" }.into()];
    own.filter(|word| !word.starts_with("--driver-mode")).chain(folder).chain(rest).collect()
}
