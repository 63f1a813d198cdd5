//! The `double`s that ran, in groups that can only become `float`s together, and the texts that make them so.

use crate::approx::abi::{Kind, PlaceKey};
use crate::approx::recording::lab::{Lab, Recording};
use crate::approx::recording::table::{Declaration, Nature};
use crate::approx::results::Declared;
use crate::failure::{OrCannot, Result};
use crate::patch::Patch;
use crate::run::{lock, pool};
use crate::syntax::declarations::{Declarator, Source};
use std::collections::{BTreeMap, BTreeSet, HashSet, btree_map::Entry};
use std::{fs, path::Path, sync::Mutex};

/// The position of a [`Group`] among the candidates.
#[derive(Clone, Copy, PartialEq)]
pub struct GroupId(pub usize);

/// Variables that point to the same memory, and so must have the same type.
#[derive(Default)]
pub struct Group {
    pub names: BTreeSet<String>,
    pub keys: HashSet<PlaceKey>,
    /// Their declarations, as the debug information has them.
    recorded: BTreeSet<Declaration>,
    pub declarations: Vec<Located>,
}

/// A declaration, as results name it and as its file has it.
pub struct Located {
    pub declared: Declared,
    declarator: Declarator,
}

/// All that tuning can change, and the files in which it is declared.
#[derive(Default)]
pub struct Candidates {
    pub groups: Vec<Group>,
    /// The variables whose declarations cannot be changed.
    pub fixed: Vec<String>,
    sources: BTreeMap<String, Source>,
}

/// Groups the `double`s that ran by the declarations that they share.
fn tied(recordings: &[&Recording]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for tape in recordings.iter().map(|recording| &recording.tape) {
        let places = &tape.table.places;
        for (place, used) in places.iter().zip(tape.uses()) {
            let is_variable = !matches!(place.nature, Nature::Result | Nature::Return);
            if place.kind != Kind::F64 as u8 || !is_variable || used.count == 0 && used.alias == 0 {
                continue;
            }
            let mut group = Group { keys: [place.key].into(), ..Group::default() };
            let alias = (used.alias != 0).then(|| &places[used.alias as usize]);
            group.recorded.extend(alias.into_iter().chain([place]).map(|place| place.declaration.clone()));
            group.names.extend((used.count > 0 && place.nature != Nature::Hidden).then(|| place.full_name()));
            for other in groups
                .extract_if(.., |other| !other.recorded.is_disjoint(&group.recorded))
                .collect::<Vec<_>>()
            {
                group.recorded.extend(other.recorded);
                group.keys.extend(other.keys);
                group.names.extend(other.names);
            }
            groups.push(group);
        }
    }
    groups.retain(|group| !group.names.is_empty());
    groups.sort_by(|one, other| one.recorded.first().cmp(&other.recorded.first()));
    groups
}

/// Reads the subject's files that the build compiled. A prototype may be in one that never ran.
fn read_sources(lab: &Lab) -> Result<BTreeMap<String, Source>> {
    let (program, root) = (&lab.program, &lab.harness.subject.root);
    let (view, sources) = (program.parser_view()?, Mutex::new(BTreeMap::new()));
    pool::map("reading the source", lab.jobs(), program.units(), |unit| {
        let name = |origin: &str| program.relative(&program.path_of(unit, origin));
        let is_subjects = |name: String| Path::new(&name).is_relative() && root.join(name).is_file();
        let tree = view.parse(unit, &|origin| is_subjects(name(origin)))?;
        for origin in tree.declarations.iter().map(|node| &*node.origin).collect::<BTreeSet<_>>() {
            let path = root.join(name(origin));
            match lock(&sources).entry(name(origin)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Source::new(fs::read(&path).or_cannot("read", &path)?)),
            }
            .learn(&tree, origin);
        }
        Ok(())
    })?;
    Ok(std::mem::take(&mut *lock(&sources)))
}

impl Candidates {
    pub fn find(lab: &Lab, recordings: &[&Recording]) -> Result<Self> {
        let mut all = Self { sources: read_sources(lab)?, ..Self::default() };
        for group in tied(recordings) {
            let locate = |Declaration { file, line, name }: &Declaration| {
                let file = lab.program.relative(file);
                let declarator = all.sources.get(&file)?.declarator(*line, name)?.clone();
                Some(Located { declared: Declared { file, line: *line, name: name.clone() }, declarator })
            };
            match group.recorded.iter().map(locate).collect() {
                Some(declarations) => all.groups.push(Group { declarations, ..group }),
                None => all.fixed.extend(group.names),
            }
        }
        Ok(all)
    }

    /// The patch that makes `float`s of these groups.
    pub fn lower(&self, chosen: &[GroupId]) -> Patch {
        let chosen: Vec<_> = chosen.iter().flat_map(|group| &self.groups[group.0].declarations).collect();
        self.sources.iter().fold(Patch::default(), |patch, (name, source)| {
            let changes = |any: &Declarator, Located { declared, declarator }: &Located| {
                any == declarator && declared.file == *name || any.repeats(declarator)
            };
            patch.with(name, &source.text, source.lower(|any| chosen.iter().any(|one| changes(any, one))))
        })
    }
}
