//! The subject's own files, as the build's compiler saw them.

use super::outline::Outline;
use super::walk;
use crate::failure::{OrCannot, Result};
use crate::paths::normalise;
use crate::run::{lock, pool};
use crate::subject::{Program, Subject};
use crate::syntax::{self, Node};
use crate::toolchain::Unit;
use std::collections::BTreeMap;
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
    let found: Mutex<BTreeMap<String, Outline>> = Mutex::default();
    let units: Vec<_> = program.units().iter().enumerate().collect();
    pool::map("reading the source", subject.jobs, &units, |&(index, unit)| {
        let tree = syntax::parse(&unit.path(), &flags(unit, resources))?;
        let mut by_file: BTreeMap<&str, Vec<&Node>> =
            tree.macros.iter().map(|(file, _)| (&**file, Vec::new())).collect();
        tree.declarations.iter().for_each(|node| by_file.entry(&node.origin).or_default().push(node));
        for (origin, declarations) in by_file {
            let path = normalise(&Path::new(&unit.folder).join(origin));
            let name = program.relative(&path);
            // What the build generates is not the user's to edit, nor is what lies elsewhere.
            let is_own = subject.root.join(&name).is_file()
                && (Path::new(&name).is_relative() || path == normalise(&unit.path()));
            if !is_own || !wanted(&name) {
                continue;
            }
            let mut found = lock(&found);
            let mut units = found.get(&name).map(|known| known.units.clone()).unwrap_or_default();
            // The first unit decides, whichever is read first.
            if units.iter().all(|&other| index < other) {
                let mut outline = outline_of(name.clone(), path)?;
                let macros =
                    tree.macros.iter().filter(|(file, _)| &**file == origin).map(|(_, range)| range.clone());
                walk::fill(&mut outline, origin, &declarations, macros.collect());
                found.insert(name.clone(), outline);
            }
            units.push(index);
            found.entry(name).and_modify(|outline| {
                (outline.units, outline.is_cxx) = (units, outline.is_cxx || unit.is_cxx)
            });
        }
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&found)).into_values().collect())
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
