//! Brings edited sources into a restored build, by its recorded commands.

use super::{EditedSource, KeptBuild};
use crate::failure::{Failure, OrCannot, Result};
use crate::run::bundle::Bundle;
use crate::run::sandbox::is_compiled;
use crate::run::{lock, pool};
use crate::subject::Program;
use crate::subject::archive::objects_in;
use crate::subject::relink::{Tool, names_in};
use crate::subject::wiring::{Names, WiredLink, Wiring};
use crate::toolchain::cache::rules;
use crate::toolchain::{Link, Unit};
use object::{Object, ObjectSymbol};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// The part of a build that a run of errflow will use.
pub struct Need {
    /// The programs and libraries that its tests load.
    pub loaded: BTreeSet<PathBuf>,
    /// The keys of more units, which it will only compile.
    pub units: BTreeSet<u64>,
}

/// A unit that was compiled again.
struct Renewed {
    old_hash: u64,
    object: PathBuf,
    /// The names by which the old object is known in a program.
    names: Names,
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).or_cannot("read", path)
}

/// A build may list these for the linker, or for a program of its own.
fn exports(object: &[u8]) -> Option<BTreeSet<&[u8]>> {
    let file = object::File::parse(object).ok()?;
    let exported =
        file.symbols().filter(|symbol| symbol.is_global() && !symbol.is_undefined() && !symbol.is_weak());
    exported.map(|symbol| symbol.name_bytes().ok()).collect()
}

fn beyond_renewal(reason: impl std::fmt::Display) -> Failure {
    Failure::subject(format!("only the build command can take in the edits, since {reason}"))
}

impl<'a> Program<'a> {
    /// Compiles the units that hold an edit, and links what takes them. With a `need`, all else is left out.
    /// It fails where the build command might make something else.
    pub fn renew(
        &self,
        kept: &KeptBuild,
        bundle: &Bundle,
        edits: &[EditedSource],
        need: Option<&Need>,
        tool: Tool,
    ) -> Result<Self> {
        let wiring = self.trace_wiring()?;
        let is_wanted = |wired: &WiredLink| {
            need.is_none_or(|need| wired.copies.iter().any(|copy| need.loaded.contains(copy)))
        };
        let linked: HashSet<_> =
            wiring.links.iter().filter(|wired| is_wanted(wired)).flat_map(WiredLink::hashes).collect();
        let hashes =
            self.units().iter().map(|unit| Ok(xxh3_64(&read(&unit.object)?))).collect::<Result<Vec<_>>>()?;
        let mut program = kept.restore_record(self.harness, self.spec.clone(), bundle)?;
        let mut units: Vec<_> = program.record.units.drain(..).zip(hashes.iter().copied()).collect();
        units.retain(|(unit, hash)| {
            need.is_none_or(|need| linked.contains(hash) || need.units.contains(&unit.key))
        });

        let is_edited = |unit: &Unit| edits.iter().any(|edit| edit.units.contains(&unit.key));
        let stale: Vec<_> = units.iter().filter(|(unit, _)| is_edited(unit)).collect();
        let renewed =
            pool::map("compiling what has changed", self.spec.jobs, &stale, |(unit, _)| compile(unit, tool))?;
        // Links know an object only by its bytes.
        let mut fates = HashMap::new();
        for (unit, hash) in &units {
            let fate = xxh3_64(&read(&unit.object)?);
            if *fates.entry(hash).or_insert(fate) != fate {
                return Err(beyond_renewal("two units no longer give the same object"));
            }
        }
        let renewed: Vec<_> =
            renewed.into_iter().filter(|new| fates[&new.old_hash] != new.old_hash).collect();
        let mut changed = self.renew_objects(kept, bundle, &renewed)?;
        self.check_strays(kept, bundle, &wiring, &hashes, &renewed)?;

        let (replaced, mut archives) =
            (Vec::from_iter(renewed.iter().map(|new| (new.old_hash, &new.object))), HashMap::new());
        let mut links = Vec::new();
        for ((old, link), wired) in self.links().iter().zip(program.record.links.drain(..)).zip(&wiring.links)
        {
            if !is_wanted(wired) {
                program.record.outdated.extend(wired.copies.iter().cloned());
                continue;
            }
            let words = self.substitute(old, &wired.ingredients, &replaced, &mut archives)?;
            let Some(mut words) = words else {
                links.push(link);
                continue;
            };
            let output = self.harness.new_folder()?.join("linked");
            words.extend(["-o".into(), (&output).into()]);
            tool(&words, Path::new(&link.folder))?;
            let bytes = read(&output)?;
            links.push(Link { hash: xxh3_64(&bytes), size: bytes.len() as u64, ..link });
            changed.extend(wired.copies.iter().map(|copy| (copy.clone(), bytes.clone())));
        }
        for (unit, hash) in &mut units {
            let source = unit.path().canonicalize().unwrap_or_default();
            edits
                .iter()
                .filter(|edit| edit.path == source)
                .for_each(|edit| unit.take_edit(edit.old, &edit.new));
            program.record.unlinked.extend((need.is_some() && !linked.contains(hash)).then_some(unit.key));
        }
        units.sort_by_cached_key(|(unit, _)| (unit.path(), unit.key));
        (program.record.units, program.record.links) =
            (units.into_iter().map(|(unit, _)| unit).collect(), links);
        program.layer = Some(kept.layer.unpack(&self.harness.sandbox, bundle, &changed)?);
        Ok(program)
    }

    /// Gives the new bytes of the build's objects and archives that hold a renewed unit.
    fn renew_objects(
        &self,
        kept: &KeptBuild,
        bundle: &Bundle,
        renewed: &[Renewed],
    ) -> Result<HashMap<PathBuf, Vec<u8>>> {
        let new = |old: &[u8]| {
            let hash = xxh3_64(old);
            renewed.iter().find(|new| new.old_hash == hash).map(|new| read(&new.object))
        };
        let mut changed = HashMap::new();
        for (name, bytes) in kept.layer.files(bundle).filter(|(_, bytes)| is_compiled(bytes)) {
            if let Some(object) = new(bytes) {
                changed.insert(name.into(), object?);
            } else if objects_in(bytes).into_iter().any(|member| new(member).is_some()) {
                let members =
                    objects_in(bytes).into_iter().map(|member| new(member).unwrap_or(Ok(member.into())));
                changed.insert(name.into(), self.archive(&members.collect::<Result<Vec<_>>>()?)?);
            }
        }
        Ok(changed)
    }

    /// Fails if the build has put a renewed unit into a file by other means than a recorded link, as by `strip`.
    fn check_strays(
        &self,
        kept: &KeptBuild,
        bundle: &Bundle,
        wiring: &Wiring,
        units: &[u64],
        renewed: &[Renewed],
    ) -> Result<()> {
        let links = self.links().iter().zip(&wiring.links).filter(|(_, wired)| wired.is_complete);
        let known: HashSet<_> = links.map(|(link, _)| link.hash).chain(units.iter().copied()).collect();
        let holds_renewed = |bytes: &[u8]| {
            let names = object::File::parse(bytes).ok().as_ref().and_then(names_in);
            renewed.iter().any(|new| names.as_ref().is_none_or(|names| !names.is_disjoint(&new.names)))
        };
        let is_stray =
            |bytes: &[u8]| is_compiled(bytes) && !known.contains(&xxh3_64(bytes)) && holds_renewed(bytes);
        match kept
            .layer
            .files(bundle)
            .find(|(_, bytes)| is_compiled(bytes) && objects_in(bytes).into_iter().any(is_stray))
        {
            Some((name, _)) => {
                Err(beyond_renewal(format!("it made {} in a way of its own", self.relative(name))))
            }
            None => Ok(()),
        }
    }

    /// Whether its watched runs have used a program or a library that a [`Need`] left without the edits.
    pub fn has_run_outdated(&self) -> bool {
        lock(&self.harness.loaded).iter().any(|file| self.record.outdated.contains(file))
    }

    /// Whether any of its programs takes a unit. Only a [`Need`] leaves one out.
    pub fn is_linked(&self, unit: &Unit) -> bool {
        !self.record.unlinked.contains(&unit.key)
    }
}

/// Replaces a unit's object, and its list of inputs.
fn compile(unit: &Unit, tool: Tool) -> Result<Renewed> {
    let (old, rule) = (read(&unit.object)?, unit.object.with_extension("d"));
    let listing = ["-MD".into(), "-MF".into(), rule.clone().into(), "-MT".into(), "object".into()];
    tool(&[&unit.command("-c", &unit.object)[..], &listing].concat(), unit.folder.as_ref())?;
    if exports(&old).is_none() || exports(&old) != exports(&read(&unit.object)?) {
        return Err(beyond_renewal(format!("{} defines other symbols", unit.source.display())));
    }
    let inputs = rules::prerequisites(&read(&rule)?);
    fs::write(unit.list_of_inputs(), Unit::list(&inputs)).or_cannot("write", unit.list_of_inputs())?;
    let names = object::File::parse(&*old).ok().as_ref().and_then(names_in).unwrap_or_default();
    Ok(Renewed { old_hash: xxh3_64(&old), object: unit.object.clone(), names })
}
