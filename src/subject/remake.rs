//! Instruments a finished build in another way, from the bitcode that it has kept. That takes neither the build
//! command nor a front end.

use super::archive::objects_in;
use super::{Program, Relinked};
use crate::failure::{OrCannot, Result, tolerate};
use crate::run::sandbox::is_compiled;
use crate::run::{Task, pool};
use crate::toolchain::shim::is_instrumented;
use crate::toolchain::spec::{Bitcode, Instrumentation, Places, SPEC_FILE, SPEC_VARIABLE};
use crate::toolchain::{BuildSpec, Language, Unit};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// Gives the bytes of a file of compiled code, and reads little of any other.
fn compiled(file: &Path) -> Option<Vec<u8>> {
    let mut start = [0; 8];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).ok()?;
    is_compiled(&start).then(|| fs::read(file).ok())?
}

fn size_of_bitcode(unit: &Unit) -> u64 {
    unit.back_end.as_ref().and_then(|_| unit.bitcode().metadata().ok()).map_or(0, |file| file.len())
}

impl Program<'_> {
    /// Gives the units that its programs and libraries take, or else why new objects for those would not be enough.
    fn units_to_remake(&self) -> Result<std::result::Result<Vec<&Unit>, String>> {
        let is_c =
            |unit: &Unit| !matches!(Language::of_file(&unit.path()), Language::Fortran | Language::Rust);
        let links = Vec::from_iter(self.wiring()?.links.iter().filter(|link| !link.copies.is_empty()));
        if !self.units().iter().all(is_c) || !links.iter().all(|link| link.is_complete) {
            return Ok(Err("it has linked objects that it has not kept".into()));
        }
        let mut units = BTreeMap::new();
        for unit in self.units() {
            units.insert(xxh3_64(&fs::read(&unit.object).or_cannot("read", &unit.object)?), unit);
        }
        let known: HashSet<_> =
            self.links().iter().map(|link| link.hash).chain(units.keys().copied()).collect();
        let is_stray = |bytes: &&[u8]| is_instrumented(bytes) && !known.contains(&xxh3_64(bytes));
        let has_stray = |[_, file]: &[PathBuf; 2]| {
            compiled(file).is_some_and(|bytes| objects_in(&bytes).iter().any(is_stray))
        };
        if let Some([name, _]) = self.layer.iter().flat_map(|layer| layer.files()).find(has_stray) {
            return Ok(Err(format!("it has made {} in a way of its own", self.relative(&name))));
        }
        let taken: HashSet<_> = links.iter().flat_map(|link| link.hashes()).collect();
        let mut units =
            Vec::from_iter(units.into_iter().filter(|(hash, _)| taken.contains(hash)).map(|(_, unit)| unit));
        // The longest compile starts first.
        units.sort_by_cached_key(|unit| Reverse(size_of_bitcode(unit)));
        Ok(match units.last().filter(|unit| size_of_bitcode(unit) == 0) {
            Some(unit) => Err(format!("it has not kept the bitcode of {}", self.relative(&unit.path()))),
            None => Ok(units),
        })
    }

    /// `spec` names the file with the specification that the shim is to follow.
    fn remake_unit(&self, unit: &Unit, spec: &Path) -> Result<PathBuf> {
        let object = self.harness.new_folder()?.join(unit.object.file_name().unwrap_or_default());
        let mut words: Vec<OsString> = vec![self.spec.places.shims.join("clang").into()];
        words.extend(unit.back_end.iter().flatten().cloned());
        words.extend(["-c".into(), unit.bitcode().into(), "-o".into(), (&object).into()]);
        let mut task = Task { folder: unit.folder.clone(), is_watched: false, ..self.task(words)? };
        task.set(SPEC_VARIABLE, spec);
        self.step(self.lease()?, &task, "compiling the kept bitcode", "").map(|()| object)
    }

    /// Gives its programs and libraries with another instrumentation, which needs these `libraries`.
    /// It is `None` if only the build command can make them.
    pub fn remake(
        &self,
        label: &str,
        instrumentation: Instrumentation,
        libraries: &[&str],
    ) -> Result<Option<Relinked>> {
        let give_up = |reason: &str| {
            log::info!("the subject is built again, since {reason}");
            Ok(None)
        };
        if self.builds_when_run() || self.harness.shares_folders() {
            return give_up("code may be made during a run, or outside the sandbox");
        }
        let units = match self.units_to_remake()? {
            Ok(units) => units,
            Err(reason) => return give_up(&reason),
        };
        let places = Places { journal: None, ..self.spec.places.clone() };
        let spec = BuildSpec {
            instrumentation: Some(instrumentation),
            bitcode: Bitcode::Given,
            places,
            ..self.spec.clone()
        };
        let file = self.harness.new_folder()?.join(SPEC_FILE);
        fs::write(&file, serde_json::to_vec(&spec).or_cannot("write", &file)?).or_cannot("write", &file)?;
        self.harness.has_compiled.store(true, std::sync::atomic::Ordering::Relaxed);

        let made = pool::map(label, spec.jobs, &units, |&unit| Ok((unit, self.remake_unit(unit, &file)?)));
        let objects = match tolerate(made)? {
            Ok(objects) => objects,
            Err(failure) => return give_up(&failure.message),
        };
        let libraries = Vec::from_iter(libraries.iter().map(OsStr::new));
        match self.relink(&objects, &libraries, &|words, folder| self.tool(words, folder).map(drop))? {
            None => give_up("its links cannot be repeated"),
            relinked => Ok(relinked),
        }
    }
}
