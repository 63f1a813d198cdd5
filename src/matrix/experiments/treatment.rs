//! Turns a set of remedies into the specification of a build. No object is compiled twice.

use super::sources::Sources;
use crate::failure::{OrCannot, Result, tolerate};
use crate::matrix::catalogue::{Remedies, Remedy, Stage};
use crate::matrix::remedies::rewrite::{self, Rewrite, Spot};
use crate::matrix::remedies::stubs::{self, Stub};
use crate::run::Memo;
use crate::subject::{Harness, Program};
use crate::toolchain::{BuildSpec, Unit};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// With these the linker adds code that flushes tiny numbers to zero.
const FLUSHES_TO_ZERO: [&str; 3] = ["-Ofast", "-ffast-math", "-funsafe-math-optimizations"];

/// Holds one remedy back from the start of a program, to find the first place that needs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub remedy: Remedy,
    /// The first unit that gets it.
    pub unit: usize,
    /// Instead of all of that unit, its sites from this one on.
    pub site: Option<usize>,
}

/// A rewrite, from one of its sites on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Partial {
    rewrite: Rewrite,
    /// If the rewrite changes types, this counts the lines of the whole program instead of one unit's sites.
    first: usize,
}

/// What is done to one unit.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Change {
    /// This is the unit's key.
    unit: u64,
    flags: Vec<String>,
    rewrites: Vec<Partial>,
}

/// Applies remedies to the units of one build, and remembers each object that it compiles.
pub struct Treater<'a> {
    harness: &'a Harness<'a>,
    program: Arc<Program<'a>>,
    /// This is the specification that built the program.
    base: BuildSpec,
    stubs: Arc<Stubs>,
    sources: Sources<'a>,
    objects: Memo<Change, Result<PathBuf>>,
}

/// The stubs that all builds share.
pub struct Stubs {
    /// It holds the headers that stubs put before the system's.
    folder: PathBuf,
    objects: Memo<Vec<String>, Result<PathBuf>>,
}

impl Stubs {
    pub fn new(harness: &Harness) -> Result<Self> {
        let folder = harness.new_folder()?;
        stubs::provide(&folder).map(|()| Self { folder, objects: Memo::default() })
    }
}

fn words(flags: &[impl AsRef<str>]) -> impl Iterator<Item = OsString> {
    flags.iter().map(|flag| flag.as_ref().into())
}

fn call(program: &Program, unit: &Unit, words: impl Iterator<Item = OsString>) -> Result<()> {
    program.tool(&words.collect::<Vec<_>>(), Path::new(&unit.folder)).map(drop)
}

impl<'a> Treater<'a> {
    pub fn new(
        harness: &'a Harness<'a>,
        program: Arc<Program<'a>>,
        base: BuildSpec,
        stubs: Arc<Stubs>,
    ) -> Self {
        let sources = Sources::new(harness, Arc::clone(&program), base.toolset.triple.clone());
        Self { harness, program, base, stubs, sources, objects: Memo::default() }
    }

    /// The specification of the program with `remedies` applied.
    pub fn spec(&self, remedies: &Remedies, scope: Option<Scope>) -> Result<BuildSpec> {
        let mut spec = self.base.clone();
        for (index, unit) in self.program.units().iter().enumerate() {
            spec.ready.insert(unit.key, self.object(unit, &self.change(index, remedies, scope))?);
        }
        let (mut definitions, mut link_flags) = (Vec::new(), Vec::new());
        for (&remedy, entry) in remedies.iter().map(|remedy| (remedy, remedy.entry())) {
            let by_site = scope.is_some_and(|scope| scope.remedy == remedy) && entry.rewrite.is_some();
            // The whole program gets the C locale from its environment.
            if let Some(stub) = entry.stub.filter(|&stub| by_site || stub != Stub::CLocale) {
                definitions.extend(stub.definitions(by_site));
                link_flags.extend(stub.link_flags());
            }
            link_flags.extend(entry.link_flags.iter().map(ToString::to_string));
            for flag in entry.flags.iter().filter(|flag| flag.starts_with("-fsanitize")) {
                link_flags.push(flag.to_string());
                // A sanitizer's runtime needs the dynamic linker.
                spec.linking.dropped.push("-static".into());
            }
        }
        if !definitions.is_empty() {
            spec.linking.added.push(self.stub(definitions)?.into());
        }
        spec.linking.added.extend(words(&link_flags));
        if remedies.contains(&Remedy::NoFastMath) {
            spec.linking.dropped.extend(FLUSHES_TO_ZERO.map(String::from));
        }
        Ok(spec)
    }

    fn change(&self, index: usize, remedies: &Remedies, scope: Option<Scope>) -> Change {
        let mut change = Change { unit: self.program.units()[index].key, ..Change::default() };
        for (&remedy, entry) in remedies.iter().map(|remedy| (remedy, remedy.entry())) {
            change.flags.extend(entry.stub.iter().flat_map(|stub| stub.program_flags(&self.stubs.folder)));
            let is_source = entry.stage == Stage::Source;
            let is_everywhere = entry.rewrite.is_some_and(Rewrite::changes_types);
            let (has_flags, first) = match scope.filter(|scope| scope.remedy == remedy) {
                Some(Scope { unit, .. }) if index < unit => (false, None),
                Some(Scope { unit, site: Some(site), .. }) if index == unit || is_everywhere => {
                    (is_source, Some(site))
                }
                _ if is_source => (true, Some(0)),
                _ if !entry.flags.is_empty() => (true, None),
                None if entry.stub.is_some() => (false, None),
                _ => (false, Some(0)),
            };
            change.flags.extend(entry.flags.iter().filter(|_| has_flags).map(ToString::to_string));
            change
                .rewrites
                .extend(entry.rewrite.zip(first).map(|(rewrite, first)| Partial { rewrite, first }));
        }
        change
    }

    /// The places of the sites that `scope.site` counts.
    pub fn spots(&self, remedies: &Remedies, scope: Scope) -> Result<Vec<Spot>> {
        let Some(rewrite) = scope.remedy.entry().rewrite else { return Ok(Vec::new()) };
        if rewrite.changes_types() {
            return Ok(self.sources.lines(rewrite)?.to_vec());
        }
        let change = self.change(scope.unit, remedies, Some(Scope { site: Some(0), ..scope }));
        let parsed = self.sources.parse(&self.program.units()[scope.unit], &change.flags)?;
        let origins = self.sources.origins(rewrite)?;
        Ok(rewrite.sites(&parsed, origins.as_deref()).into_iter().map(|site| site.spot).collect())
    }

    fn object(&self, unit: &Unit, change: &Change) -> Result<PathBuf> {
        self.objects.get(change.clone(), || self.compile(unit, change))
    }

    fn compile(&self, unit: &Unit, change: &Change) -> Result<PathBuf> {
        if change.rewrites.is_empty() && change.flags.is_empty() {
            return Ok(unit.object.clone());
        } else if change.rewrites.is_empty() {
            let object = self.harness.new_folder()?.join("treated.o");
            let command = unit.command("-c", &object).into_iter().chain(words(&change.flags));
            return call(&self.program, unit, command.chain(words(&["-w"]))).map(|()| object);
        } else if let Ok(Some(object)) = tolerate(self.compile_rewritten(unit, change))? {
            return Ok(object);
        }
        // A rewrite whose text does not compile has, in effect, no sites in this file.
        let with = |rewrites| Change { rewrites, ..change.clone() };
        let (plain, mut sound) = (self.object(unit, &with(Vec::new()))?, Vec::new());
        for &partial in change.rewrites.iter().filter(|_| change.rewrites.len() > 1) {
            sound.extend((self.object(unit, &with(vec![partial]))? != plain).then_some(partial));
        }
        if sound.len() == change.rewrites.len() { Ok(plain) } else { self.object(unit, &with(sound)) }
    }

    fn compile_rewritten(&self, unit: &Unit, change: &Change) -> Result<Option<PathBuf>> {
        let (parsed, mut sites) = (self.sources.parse(unit, &change.flags)?, Vec::new());
        for &Partial { rewrite, first } in &change.rewrites {
            let origins = self.sources.origins(rewrite)?;
            let all = rewrite.sites(&parsed, origins.as_deref()).into_iter();
            if rewrite.changes_types() && first > 0 {
                let held: HashSet<_> =
                    self.sources.lines(rewrite)?.iter().take(first).map(Spot::line_key).collect();
                sites.extend(all.filter(|site| !held.contains(&site.spot.line_key())));
            } else {
                sites.extend(all.skip(first));
            }
            sites.extend(rewrite.supports(&parsed, origins.as_deref()));
        }
        if sites.is_empty() {
            return Ok(None);
        }
        let object = self.harness.new_folder()?.join("rewritten.o");
        let source = object.with_extension(if unit.is_cxx { "ii" } else { "i" });
        fs::write(&source, rewrite::apply(&parsed.text, &sites)).or_cannot("write", &source)?;
        let start = unit.words.iter().cloned().chain(words(&change.flags)).chain(words(&["-w", "-c", "-o"]));
        call(&self.program, unit, start.chain([(&object).into(), source.into()])).map(|()| Some(object))
    }

    fn stub(&self, definitions: Vec<String>) -> Result<PathBuf> {
        let base = &self.base;
        let is_abi = |flag: &&String| flag.starts_with("-m");
        let flags: Vec<_> = base.flags.iter().filter(is_abi).cloned().chain(definitions).collect();
        self.stubs.objects.get([&base.toolset.cc[..], &flags].concat(), || {
            let flags = flags.iter().map(String::as_str).chain(["-O1", "-w", "-fno-builtin"]);
            Ok(self.harness.compile_runtime(&base.toolset, flags, &stubs::FILES)?.remove(0))
        })
    }
}
