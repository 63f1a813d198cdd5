//! The `double`s that ran, in groups that can only become `float`s together, and the texts that make them so.

use crate::approx::abi::Kind;
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::table::{Declaration, Nature};
use crate::approx::results::Declared;
use crate::patch::Patch;
use crate::syntax::declarations::{Declarator, Edits, Source};
use crate::toolchain::Language;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::{fs, path::Path};

/// How many of the subject's files are looked through for headers.
const MOST_FILES: usize = 20_000;

/// Variables that point to the same memory, and so must have the same type.
#[derive(Default)]
pub struct Group {
    pub names: BTreeSet<String>,
    pub keys: HashSet<u64>,
    pub declarations: Vec<(Declared, Declarator)>,
}

/// All that tuning can change, and the files in which it is declared.
#[derive(Default)]
pub struct Candidates {
    pub groups: Vec<Group>,
    /// The variables whose declarations cannot be changed.
    pub fixed: Vec<String>,
    sources: BTreeMap<String, Source>,
}

/// Sets of declarations, where each that ran has the names and the keys of its places.
fn tied<'a>(recordings: &[&'a Recording]) -> Vec<(BTreeSet<&'a Declaration>, Group)> {
    let mut sets: Vec<(BTreeSet<&Declaration>, Group)> = Vec::new();
    for tape in recordings.iter().map(|recording| &recording.tape) {
        let (places, uses) = (&tape.table.places, tape.uses());
        for (place, used) in places.iter().zip(uses).filter(|(place, _)| {
            place.kind == Kind::F64 as u8 && !matches!(place.nature, Nature::Result | Nature::Return)
        }) {
            let aliases = [Some(place), Some(&places[used.alias as usize]).filter(|_| used.alias != 0)];
            if used.count == 0 && used.alias == 0 {
                continue;
            }
            let mut set = (
                aliases.into_iter().flatten().map(|alias| &alias.declaration).collect::<BTreeSet<_>>(),
                Group::default(),
            );
            set.1.keys.insert(place.key);
            set.1.names.extend((used.count > 0 && place.nature != Nature::Hidden).then(|| place.full_name()));
            for (declarations, group) in
                sets.extract_if(.., |other| !other.0.is_disjoint(&set.0)).collect::<Vec<_>>()
            {
                set.0.extend(declarations);
                set.1.keys.extend(group.keys);
                set.1.names.extend(group.names);
            }
            sets.push(set);
        }
    }
    sets.retain(|set| !set.1.names.is_empty());
    sets.sort_by_key(|set| set.0.first().copied());
    sets
}

impl Candidates {
    pub fn find(lab: &Lab, recordings: &[&Recording]) -> Self {
        let (mut all, root) = (Self::default(), &lab.harness.subject.root);
        for (declarations, group) in tied(recordings) {
            let mut locate = |Declaration { file, line, name }: &Declaration| {
                let file = lab.program.relative(file);
                let declarator = all.read(root, &file)?.declarator(*line, name)?;
                Some((Declared { file, line: *line, name: name.clone() }, declarator))
            };
            match declarations.into_iter().map(&mut locate).collect() {
                Some(declarations) => all.groups.push(Group { declarations, ..group }),
                None => all.fixed.extend(group.names),
            }
        }
        // Prototypes are in the headers, and in the files that call the functions.
        let entries =
            walkdir::WalkDir::new(root).into_iter().flatten().take(MOST_FILES).map(|entry| entry.into_path());
        let ran = recordings
            .iter()
            .flat_map(|recording| recording.tape.table.files.clone())
            .filter(|file| !crate::toolchain::is_system(file));
        for file in entries.filter(|file| Language::of_file(file) == Language::Header).chain(ran) {
            all.read(root, &lab.program.relative(&file));
        }
        all
    }

    fn read(&mut self, root: &Path, name: &str) -> Option<&Source> {
        if !self.sources.contains_key(name) && Path::new(name).is_relative() && root.join(name).is_file() {
            self.sources.insert(name.into(), Source::new(fs::read(root.join(name)).ok()?));
        }
        self.sources.get(name)
    }

    /// The patch that makes `float`s of these groups.
    pub fn lower(&self, chosen: &[usize]) -> Patch {
        let declarations = || chosen.iter().flat_map(|&group| &self.groups[group].declarations);
        self.sources.iter().fold(Patch::default(), |patch, (name, source)| {
            let (mut edits, here) = (Edits::new(), declarations().filter(|(place, _)| place.file == *name));
            source.lower(&here.map(|(_, declarator)| declarator).collect::<Vec<_>>(), &mut edits);
            for parameter in declarations().flat_map(|(_, declarator)| &declarator.parameter) {
                source.lower_in_prototypes(parameter, &mut edits);
            }
            patch.with(name, &source.text, source.in_bytes(edits))
        })
    }
}
