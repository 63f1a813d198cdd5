//! Keeps a whole build for a later run of errflow, which then need not run the build command.
//!
//! `premises` says whether a kept build still serves, and `renewal` brings edited sources into it.

mod premises;
mod renewal;

pub use premises::Listing;
pub use renewal::Need;

use super::program::Record;
use super::{Harness, Program};
use crate::failure::{OrCannot, Result};
use crate::paths::any_bytes;
use crate::run::Memo;
use crate::run::bundle::{Bundle, Part};
use crate::run::sandbox::PackedLayer;
use crate::toolchain::cache::Key;
use crate::toolchain::{BuildSpec, Link, Unit, is_system};
use premises::Premises;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
struct KeptUnit {
    unit: Unit,
    object: Part,
    list_of_inputs: Part,
}

/// One of the subject's files that was only compiled, with the text that it had.
#[derive(Serialize, Deserialize)]
struct Source {
    #[serde(with = "any_bytes")]
    path: PathBuf,
    text: Part,
    /// The keys of the units that read it.
    units: Vec<u64>,
}

/// A finished build, whose files are in a [`Bundle`].
#[derive(Serialize, Deserialize)]
pub struct KeptBuild {
    premises: Premises,
    sources: Vec<Source>,
    layer: PackedLayer,
    units: Vec<KeptUnit>,
    links: Vec<Link>,
    /// Its folder of objects, and what its spec added to each link. Both are elsewhere in the next run.
    objects: OsString,
    added: Vec<OsString>,
}

/// A source whose text is no longer the one that a kept build compiled.
pub struct EditedSource<'a> {
    pub path: &'a Path,
    pub old: &'a [u8],
    pub new: Vec<u8>,
    /// The keys that the units which read it had.
    pub units: &'a [u64],
}

impl Harness<'_> {
    /// Names the kept build of this subject. There is none for a build that could leave anything elsewhere.
    pub fn key_of_build(&self) -> Option<Key> {
        let recipe = &self.subject.recipe;
        let can_keep = recipe.build.is_some()
            && recipe.run.is_some()
            && self.sandbox.has_overlays()
            && self.settings.writable.is_empty();
        let key = Key::of_errflow()?.with(&self.subject.root).with(self.sandbox.scratch.path());
        can_keep.then(|| key.with(self.subject.digest().to_string()))
    }
}

impl Program<'_> {
    /// Packs it, if another build can be made from it by compiling and linking alone. `listing` was taken
    /// before the build, and what its watched runs have read counts too.
    pub fn keep(&self, listing: &Listing, bundle: &mut Bundle) -> Option<KeptBuild> {
        let (harness, files_read) = (self.harness, &self.harness.sandbox.files_read);
        let is_plain =
            self.modules().is_empty() && self.unrepeatable_files().is_empty() && self.edits.is_empty();
        if !is_plain || self.builds_when_run() || files_read.is_blind() {
            return None;
        }
        let layer = self.layer.as_ref()?.pack(bundle)?;
        let written: BTreeSet<_> = layer.files(bundle).map(|(name, _)| name.to_owned()).collect();
        let (mut units, mut readers, real) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), Memo::default());
        let mut read = BTreeSet::from_iter(files_read.after(0));
        for unit in self.units() {
            for input in unit.inputs()? {
                let file =
                    real.get(input.clone(), || input.canonicalize().ok().filter(|_| !is_system(&input)));
                file.into_iter().for_each(|file| readers.entry(file).or_default().push(unit.key));
                read.extend(Some(input).filter(|input| !input.starts_with(harness.sandbox.scratch.path())));
            }
            let [object, list_of_inputs] = [unit.object.clone(), unit.list_of_inputs()]
                .map(|file| Some(bundle.add(&fs::read(file).ok()?)));
            units.push(KeptUnit { unit: unit.clone(), object: object?, list_of_inputs: list_of_inputs? });
        }
        readers
            .retain(|path, _| listing.has(path) && !written.contains(path) && !files_read.is_consulted(path));
        if let Some(editable) = &self.record.editable {
            readers.retain(|path, _| editable.contains(path));
        }
        let source = |(path, units): (PathBuf, _)| {
            Some(Source { text: bundle.add(&fs::read(&path).ok()?), path, units })
        };
        let sources: Vec<_> = readers.into_iter().map(source).collect::<Option<_>>()?;
        let editable = sources.iter().map(|source| &*source.path).collect();
        let premises = Premises::new(harness, listing, read, &editable);
        let (objects, added) = (self.spec.places.objects.clone().into(), self.spec.linking.added.clone());
        // A file that was saved meanwhile may be in the build, or may not.
        (Listing::take(harness)? == *listing).then(|| KeptBuild {
            premises,
            sources,
            layer,
            units,
            links: self.links().into(),
            objects,
            added,
        })
    }
}

impl KeptBuild {
    /// Gives the sources that were edited since. It is `None` if anything else has changed.
    pub fn edits<'a>(&'a self, listing: &Listing, bundle: &'a Bundle) -> Option<Vec<EditedSource<'a>>> {
        let mut edits = Vec::new();
        for Source { path, text, units } in &self.sources {
            let (old, new) = (bundle.get(text), fs::read(path).ok().filter(|_| !path.is_symlink())?);
            edits.extend((old != new).then_some(EditedSource { path, old, new, units }));
        }
        self.premises
            .hold(listing, &self.sources.iter().map(|source| &*source.path).collect())
            .then_some(edits)
    }

    /// Lays it out as it was, without the edits. `spec` must be like the one that it was built by.
    pub fn restore<'a>(
        &self,
        harness: &'a Harness<'a>,
        spec: BuildSpec,
        bundle: &Bundle,
    ) -> Result<Program<'a>> {
        let mut program = self.restore_record(harness, spec, bundle)?;
        program.layer = Some(self.layer.unpack(&harness.sandbox, bundle, &HashMap::new())?);
        harness.sandbox.files_read.add(self.premises.read.iter().map(Into::into));
        Ok(program)
    }

    /// Gives a program that has its units and its links, and an empty layer.
    fn restore_record<'a>(
        &self,
        harness: &'a Harness<'a>,
        spec: BuildSpec,
        bundle: &Bundle,
    ) -> Result<Program<'a>> {
        let mut program = harness.set_up(spec, &[])?;
        let BuildSpec { places, linking, .. } = &program.spec;
        let moved = |word: &OsString| match Path::new(word).strip_prefix(&self.objects) {
            Ok(name) => places.objects.join(name).into(),
            Err(_) => self
                .added
                .iter()
                .zip(&linking.added)
                .find(|(old, _)| *old == word)
                .map_or(word, |(_, new)| new)
                .clone(),
        };
        let mut units = Vec::new();
        for KeptUnit { unit, object, list_of_inputs } in &self.units {
            let mut unit = unit.clone();
            unit.object = moved(&unit.object.into()).into();
            for (file, part) in [(&unit.object, object), (&unit.list_of_inputs(), list_of_inputs)] {
                fs::write(file, bundle.get(part)).or_cannot("write", file)?;
            }
            units.push(unit);
        }
        let links = self
            .links
            .iter()
            .map(|link| Link { words: link.words.iter().map(moved).collect(), ..link.clone() });
        let editable = Some(self.sources.iter().map(|source| source.path.clone()).collect());
        program.record = Record { units, links: links.collect(), editable, ..Record::default() };
        Ok(program)
    }
}
