//! Links a build's programs again with some objects replaced, without running the build.

use super::{Program, Workshop, scratch};
use crate::failure::{OrCannot, Result};
use crate::toolchain::{Link, Unit};
use object::read::archive::ArchiveFile;
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Programs and libraries that stand in for a build's own during a run.
#[derive(Default)]
pub struct Overlay {
    /// Each file of the build, and what replaces it.
    pub(super) files: Vec<(PathBuf, PathBuf)>,
    folder: Option<PathBuf>,
}

impl Drop for Overlay {
    fn drop(&mut self) {
        self.folder.iter().for_each(|folder| scratch::remove(folder));
    }
}

/// What each link took in, and where its result ended up.
pub(super) struct Wiring(Vec<(Vec<Ingredient>, Vec<PathBuf>)>);

struct Ingredient {
    /// Its place among the link's words.
    word: usize,
    is_archive: bool,
    /// The hashes of the objects that it is or holds.
    objects: HashSet<u64>,
}

fn ingredient(word: usize, file: &Path) -> Option<Ingredient> {
    let bytes = fs::read(file).ok()?;
    let Ok(archive) = ArchiveFile::parse(&*bytes) else {
        return Some(Ingredient { word, is_archive: false, objects: [xxh3_64(&bytes)].into() });
    };
    let hash = |member: object::read::archive::ArchiveMember| match member.is_thin() {
        true => Some(xxh3_64(&fs::read(file.parent()?.join(str::from_utf8(member.name()).ok()?)).ok()?)),
        false => Some(xxh3_64(member.data(&*bytes).ok()?)),
    };
    Some(Ingredient {
        word,
        is_archive: true,
        objects: archive.members().flatten().filter_map(hash).collect(),
    })
}

impl Wiring {
    /// A build may have moved or copied what it linked, so that is sought by its content.
    fn of(links: &[Link], candidates: impl Iterator<Item = PathBuf>) -> Self {
        let mut copies: HashMap<u64, Vec<PathBuf>> = HashMap::new();
        for file in candidates
            .filter(|file| file.metadata().is_ok_and(|own| links.iter().any(|link| link.size == own.len())))
        {
            copies.entry(xxh3_64(&fs::read(&file).unwrap_or_default())).or_default().push(file);
        }
        let wire = |link: &Link| {
            let ingredients = link.inputs().into_iter().filter_map(|(word, file)| ingredient(word, &file));
            (ingredients.collect(), copies.get(&link.hash).cloned().unwrap_or_default())
        };
        Self(links.iter().map(wire).collect())
    }
}

impl Workshop<'_> {
    /// `None` if only the build itself can do it: its objects are gone, or it changes what it links.
    pub fn relink(&self, program: &Program, objects: &[(&Unit, PathBuf)]) -> Result<Option<Overlay>> {
        program.restore()?;
        let build = &program.build;
        let Wiring(wiring) = program.wiring.get_or_init(|| {
            let files = scratch::walk(&build.tree).filter(|entry| entry.file_type().is_file());
            Wiring::of(&build.links, files.map(|entry| entry.into_path()).chain([build.program_file()]))
        });
        let mut replaced = Vec::new();
        for (unit, object) in objects {
            let Some(own) = program.units().iter().find(|own| own.key == unit.key) else { return Ok(None) };
            replaced.push((xxh3_64(&fs::read(&own.object).or_cannot("read", &own.object)?), object));
        }
        let folder = self.new_folder()?;
        let mut overlay = Overlay { files: Vec::new(), folder: Some(folder.clone()) };
        for (index, (link, (ingredients, copies))) in build.links.iter().zip(wiring).enumerate() {
            let Some(mut words) = substitute(link, ingredients, &replaced) else { continue };
            let output = folder.join(index.to_string());
            words.extend(["-Wl,--allow-multiple-definition".into(), "-o".into(), (&output).into()]);
            if copies.is_empty() || self.tool(&words, Path::new(&link.folder), &[]).is_err() {
                return crate::run::interrupt::check().map(|()| None);
            }
            overlay.files.extend(copies.iter().map(|copy| (copy.clone(), output.clone())));
        }
        Ok((!overlay.files.is_empty()).then_some(overlay))
    }
}

/// The link's words with the new objects, if it takes any of the old ones.
fn substitute(
    link: &Link,
    ingredients: &[Ingredient],
    replaced: &[(u64, &PathBuf)],
) -> Option<Vec<OsString>> {
    let mut words: Vec<Vec<OsString>> = link.words.iter().map(|word| vec![word.clone()]).collect();
    let mut is_changed = false;
    for (hash, object) in replaced {
        if let Some(ingredient) = ingredients.iter().find(|ingredient| ingredient.objects.contains(hash)) {
            // An object that comes first keeps the archive's member from being needed.
            let word = &mut words[ingredient.word];
            word.truncate(if ingredient.is_archive { word.len() } else { 0 });
            word.insert(0, object.into());
            is_changed = true;
        }
    }
    is_changed.then(|| words.concat())
}
