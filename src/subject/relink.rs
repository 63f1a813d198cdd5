//! Links a build's programs again with some objects replaced, without running the build.

use super::Program;
use super::program::read_all;
use super::wiring::{Ingredient, Names, WiredLink, Wiring};
use crate::failure::{OrCannot, Result, tolerate};
use crate::run::lock;
use crate::run::sandbox::{Layer, Lease};
use crate::run::scratch::Folder;
use crate::toolchain::{Link, Mention, Unit};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSymbol, SymbolKind};
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Programs and libraries that stand in for a build's own during a run.
pub struct Relinked {
    /// Each file of the build, and what replaces it.
    pub(super) files: Vec<[PathBuf; 2]>,
    /// It shows them in their places, which spares each run a copy.
    pub(super) layer: Option<Layer>,
    _folder: Folder,
}

/// Runs a compiler's command in a folder, among the files that the build left.
pub type Tool<'a> = &'a (dyn Fn(&[OsString], &Path) -> Result<()> + Sync);

/// `None` if it has been stripped of them.
pub(super) fn names_in(file: &object::File) -> Option<Names> {
    let is_telling = |symbol: &object::Symbol| {
        symbol.kind() == SymbolKind::File
            || symbol.kind() == SymbolKind::Text
                && symbol.is_definition()
                && symbol.is_global()
                && !symbol.is_weak()
    };
    let names =
        file.symbols().filter(is_telling).filter_map(|symbol| Some(symbol.name_bytes().ok()?.to_vec()));
    // Every program has its own `main`.
    Some(names.filter(|name| name != b"main" && !name.is_empty()).collect())
        .filter(|_| file.symbol_table().is_some())
}

/// A unit's object: its hash, and the names by which it is known in a program.
fn identify(unit: &Unit) -> Result<(u64, Names)> {
    let bytes = fs::read(&unit.object).or_cannot("read", &unit.object)?;
    Ok((xxh3_64(&bytes), object::File::parse(&*bytes).ok().as_ref().and_then(names_in).unwrap_or_default()))
}

impl Program<'_> {
    pub(super) fn wiring(&self) -> Result<&Wiring> {
        self.wiring.get_or_init(|| self.trace_wiring()).as_ref().map_err(Clone::clone)
    }

    pub(super) fn trace_wiring(&self) -> Result<Wiring> {
        let (links, mut copies) = (&self.record.links, HashMap::<u64, Vec<PathBuf>>::new());
        for [name, file] in
            self.layer.iter().flat_map(|layer| layer.files()).chain([[(); 2].map(|()| self.program_file())])
        {
            if file.metadata().is_ok_and(|file| links.iter().any(|link| link.size == file.len())) {
                copies.entry(xxh3_64(&fs::read(&file).unwrap_or_default())).or_default().push(name);
            }
        }
        let (mut lease, mut wired, mut known) = (self.lease()?, Vec::new(), HashMap::new());
        for link in links {
            let (mut ingredients, mut is_complete, words) = (Vec::new(), true, link.spelt_out());
            for mention in link.mentions() {
                let (word, key) = (mention.word, (mention.candidates.clone(), mention.is_whole));
                // Most links name the same libraries.
                let found =
                    known.entry(key).or_insert_with(|| self.ingredient(&mut lease, mention)).clone()?;
                let is_object =
                    Path::new(&words[word]).extension().is_some_and(|ending| ending == "o" || ending == "a");
                is_complete &= found.is_some() || !is_object;
                ingredients.extend(found.map(|found| Ingredient { word, ..found }));
            }
            let copies = copies.get(&link.hash).cloned().unwrap_or_default();
            wired.push(WiredLink { ingredients, copies, is_complete });
        }
        let describe = |name: &PathBuf| {
            let bytes = fs::read(self.layer().product(name)?).ok()?;
            let file =
                object::File::parse(&*bytes).ok().filter(|file| file.kind() != ObjectKind::Relocatable)?;
            Some((name.clone(), names_in(&file)))
        };
        Ok(Wiring { links: wired, loaded: lock(&self.harness.loaded).iter().filter_map(describe).collect() })
    }

    fn ingredient(
        &self,
        lease: &mut Lease,
        Mention { word, candidates, is_whole }: Mention,
    ) -> Result<Option<Ingredient>> {
        let mut read = |path: &Path| lease.open(path).and_then(read_all).ok();
        let Some((path, bytes)) =
            candidates.into_iter().find_map(|path| read(&path).map(|bytes| (path, bytes)))
        else {
            return Ok(None);
        };
        let Ok(archive) = ArchiveFile::parse(&*bytes) else {
            return Ok(Some(Ingredient {
                word,
                hashes: vec![xxh3_64(&bytes)],
                files: vec![path],
                is_whole: true,
            }));
        };
        let (mut hashes, mut files, is_built) = (Vec::new(), Vec::new(), !crate::toolchain::is_system(&path));
        for member in archive.members().flatten() {
            let content = match member.is_thin() {
                true => read(&path.with_file_name(OsStr::from_bytes(member.name()))),
                false => member.data(&*bytes).ok().map(Vec::from),
            };
            let Some(content) = content else { return Ok(None) };
            hashes.push(xxh3_64(&content));
            if is_whole || is_built {
                let file = self.harness.new_folder()?.join("member.o");
                fs::write(&file, content).or_cannot("write", &file)?;
                files.push(file);
            }
        }
        Ok(Some(Ingredient { word, hashes, files, is_whole }))
    }

    /// Whether a program or library that the runs use holds a unit's code, as far as can be told
    /// without its link.
    fn holds(&self, wiring: &Wiring, loaded: &Path, unit: &Names) -> bool {
        let is_known = || {
            wiring
                .links
                .iter()
                .flat_map(|link| &link.copies)
                .any(|copy| self.layer().original(copy) == loaded)
        };
        wiring.loaded[loaded].as_ref().map_or_else(|| !is_known(), |names| !names.is_disjoint(unit))
    }

    /// False only if the watched runs are known to have used nothing that holds the unit.
    pub fn may_run(&self, unit: &Unit) -> Result<bool> {
        if !self.harness.subject.runs_in_shell()
            || self.builds_when_run()
            || self.harness.sandbox.files_read.is_blind()
        {
            return Ok(true);
        }
        let (wiring, (hash, names)) = (self.wiring()?, identify(unit)?);
        let takers = wiring.links.iter().filter(|link| link.hashes().any(|taken| taken == hash));
        let is_linked = takers
            .flat_map(|link| &link.copies)
            .any(|copy| wiring.loaded.contains_key(&self.layer().original(copy)));
        Ok(is_linked || wiring.loaded.keys().any(|loaded| self.holds(wiring, loaded, &names)))
    }

    /// `None` if only the build itself can do it: its objects are gone, it changes what it links, or
    /// the runs use a program that got an old object in some other way.
    /// Each link that is made again also gets the `added` words.
    pub fn relink(
        &self,
        objects: &[(&Unit, PathBuf)],
        added: &[&OsStr],
        tool: Tool,
    ) -> Result<Option<Relinked>> {
        let (wiring, mut replaced, mut names) = (self.wiring()?, Vec::new(), Names::new());
        for (unit, object) in objects {
            let Some(ours) = self.units().iter().find(|ours| ours.key == unit.key) else { return Ok(None) };
            let (hash, more) = identify(ours)?;
            replaced.push((hash, object));
            names.extend(more);
        }
        let folder = self.harness.sandbox.scratch.adopt(self.harness.new_folder()?);
        let (mut files, mut archives) = (Vec::new(), HashMap::new());
        for (index, (link, WiredLink { ingredients, copies, .. })) in
            self.record.links.iter().zip(&wiring.links).enumerate()
        {
            let Some(mut words) = self.substitute(link, ingredients, &replaced, &mut archives)? else {
                continue;
            };
            // They go before what the spec added, which may be an archive that they need.
            let end = words.len().saturating_sub(self.spec.linking.added.len()).max(1);
            words.splice(end..end, added.iter().map(Into::into));
            let output = folder.path.join(index.to_string());
            words.extend(["-o".into(), (&output).into()]);
            if copies.is_empty() || tolerate(tool(&words, Path::new(&link.folder)))?.is_err() {
                return Ok(None);
            }
            files.extend(copies.iter().map(|copy| [copy.clone(), output.clone()]));
        }
        let is_replaced =
            |loaded: &PathBuf| files.iter().any(|[place, _]| self.layer().original(place) == *loaded);
        let is_stale =
            wiring.loaded.keys().any(|loaded| !is_replaced(loaded) && self.holds(wiring, loaded, &names));
        if files.is_empty() || is_stale {
            return Ok(None);
        }
        let sandbox = &self.harness.sandbox;
        let layer = self.layer.as_ref().filter(|_| sandbox.has_overlays() && self.has_build_command());
        let layer = layer.map(|layer| layer.covered(sandbox, &files)).transpose()?;
        let _ = archives.values().try_for_each(fs::remove_file);
        Ok(Some(Relinked { files, layer, _folder: folder }))
    }

    /// The link's words with the new objects, if it takes any of the old ones. An archive is made anew, so
    /// that the link takes the same members as it did, and `archives` keeps it for other links.
    pub(super) fn substitute(
        &self,
        link: &Link,
        ingredients: &[Ingredient],
        replaced: &[(u64, &PathBuf)],
        archives: &mut HashMap<Vec<u64>, PathBuf>,
    ) -> Result<Option<Vec<OsString>>> {
        let new = |hash: &u64| replaced.iter().find(|(old, _)| old == hash).map(|(_, object)| *object);
        let changed = ingredients.iter().filter(|found| found.hashes.iter().any(|hash| new(hash).is_some()));
        let mut words: Vec<Vec<OsString>> = link.spelt_out().into_iter().map(|word| vec![word]).collect();
        for Ingredient { word, hashes, files, is_whole } in changed.clone() {
            let members = hashes.iter().zip(files).map(|(hash, file)| new(hash).unwrap_or(file));
            if !is_whole && !archives.contains_key(hashes) {
                let file = self.harness.new_folder()?.join("members.a");
                let objects = members.clone().map(|member| fs::read(member).or_cannot("read", member));
                fs::write(&file, self.archive(&objects.collect::<Result<Vec<_>>>()?)?)
                    .or_cannot("write", &file)?;
                archives.insert(hashes.clone(), file);
            }
            words[*word] =
                if *is_whole { members.map(Into::into).collect() } else { vec![(&archives[hashes]).into()] };
        }
        Ok((changed.count() > 0).then(|| words.concat()))
    }
}
