//! Reads all the code that a patch must agree with.

use crate::failure::{Failure, Result};
use crate::run::pool;
use crate::subject::Program;
use crate::syntax::items::{Form, Items};
use crate::syntax::{parse_items, retype::Project, without_openmp};
use crate::toolchain::{Language, Unit};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, sync::Arc};
use walkdir::WalkDir;

/// Only so many of the folder's files are searched for code that the build leaves out.
const MOST_FILES: usize = 20_000;

fn has_flag(unit: &Unit, flags: &[&str]) -> bool {
    unit.words.iter().any(|word| flags.iter().any(|flag| word == flag))
}

/// The sources and headers of the folder that are not among these, nor named as one is, as a copy would be.
fn bystanders(root: &Path, compiled: &BTreeSet<Arc<str>>) -> BTreeMap<String, Vec<u8>> {
    let names: BTreeSet<_> = compiled.iter().filter_map(|file| Path::new(&**file).file_name()).collect();
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    let entries = entries
        .filter_entry(|entry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let sources = entries.flatten().take(MOST_FILES).filter(|entry| {
        let is_source =
            matches!(Language::of_file(entry.path()), Language::C | Language::Cxx | Language::Header);
        is_source && entry.file_type().is_file() && !names.contains(entry.file_name())
    });
    let read =
        |path: &Path| Some((path.strip_prefix(root).ok()?.to_string_lossy().into(), fs::read(path).ok()?));
    sources.filter_map(|entry| read(entry.path())).collect()
}

/// With `is_library`, all that the code exports may have users that errflow does not see.
pub fn read(program: &Program, is_library: bool) -> Result<Project> {
    let (subject, view) = (program.harness.subject, program.parser_view()?);
    // A build system's probes are gone by now.
    let units: Vec<_> = program.units().iter().filter(|unit| program.read(&unit.path()).is_ok()).collect();
    let parsed = pool::map("reading the source", subject.jobs, &units, |unit| {
        let name = |origin: &str| program.relative(&program.path_of(unit, origin));
        parse_items(&unit.path(), &without_openmp(view.flags_of(unit)), &name).map_err(|failure| Failure {
            message: format!("libclang cannot read {}", program.relative(&unit.path())),
            ..failure
        })
    })?;
    let files_of = |items: &Items| -> BTreeSet<_> {
        let spans = items.declarations.iter().map(|item| &item.span).chain(&items.macro_definitions);
        spans.map(|span| Arc::clone(&span.file)).collect()
    };
    let has_main = parsed
        .iter()
        .flat_map(|items| &items.declarations)
        .any(|item| item.form == Form::Function && item.name == "main");
    let mut project = Project::default();
    for (unit, items) in units.iter().zip(&parsed) {
        let defined = unit
            .words
            .iter()
            .filter_map(|word| word.to_str()?.trim_start_matches("-D").strip_suffix("=double"));
        project.double_macros.extend(defined.map(String::from));
        if is_library
            || !has_main
            || has_flag(unit, &["-fPIC", "-fpic", "-shared"]) && subject.runs_in_shell()
        {
            project.library_files.extend(files_of(items));
        }
    }
    let compiled: BTreeSet<_> = parsed
        .iter()
        .flat_map(files_of)
        .chain(units.iter().map(|unit| program.relative(&unit.path()).into()))
        .collect();
    // What the build generates or changes is not the user's to patch.
    let text = |name: &Arc<str>| {
        let text = fs::read(subject.root.join(&**name))
            .ok()
            .filter(|_| crate::paths::stays_inside(name.as_ref().as_ref()))?;
        (program.read(&program.tree().join(&**name)).ok()? == text).then(|| (Arc::clone(name), text))
    };
    (project.files, project.bystanders) =
        (compiled.iter().filter_map(text).collect(), bystanders(&subject.root, &compiled));
    Ok(Project { units: parsed, ..project })
}
