//! Turns a set of remedies into the specification of a build. No object is compiled twice.

use crate::failure::{OrCannot, Result, tolerate};
use crate::matrix::catalogue::{Remedies, Remedy};
use crate::matrix::remedies::rewrite::{self, Rewrite, Site};
use crate::matrix::remedies::stubs::{self, Stub};
use crate::run::Memo;
use crate::subject::{Harness, Program};
use crate::syntax::{self, Node};
use crate::toolchain::{BuildSpec, Unit};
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

/// What is done to one unit.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Change {
    /// This is the unit's key.
    unit: u64,
    flags: Vec<String>,
    /// Each rewrite comes with the index of the first site that it applies to.
    rewrites: Vec<(Rewrite, usize)>,
}

struct Parsed {
    text: Vec<u8>,
    declarations: Vec<Node>,
}

/// Applies remedies to a program's units, and remembers each object that it compiles.
pub struct Treater<'a> {
    harness: &'a Harness<'a>,
    stub_folder: PathBuf,
    parsed: Memo<Change, Result<Arc<Parsed>>>,
    objects: Memo<Change, Result<PathBuf>>,
    stubs: Memo<Vec<String>, Result<PathBuf>>,
}

fn words(flags: &[impl AsRef<str>]) -> impl Iterator<Item = OsString> {
    flags.iter().map(|flag| flag.as_ref().into())
}

fn call(program: &Program, unit: &Unit, words: impl Iterator<Item = OsString>) -> Result<()> {
    program.tool(&words.collect::<Vec<_>>(), Path::new(&unit.folder)).map(drop)
}

impl<'a> Treater<'a> {
    pub fn new(harness: &'a Harness<'a>) -> Result<Self> {
        let (stub_folder, (parsed, objects, stubs)) = (harness.new_folder()?, Default::default());
        stubs::provide(&stub_folder)?;
        Ok(Self { harness, stub_folder, parsed, objects, stubs })
    }

    /// The specification of `program` with `remedies` applied. `base` is the one that built it.
    pub fn spec(
        &self,
        base: &BuildSpec,
        program: &Program,
        remedies: &Remedies,
        scope: Option<Scope>,
    ) -> Result<BuildSpec> {
        let mut spec = base.clone();
        for (index, unit) in program.units().iter().enumerate() {
            let change = self.change(unit, index, remedies, scope);
            let compile = || self.compile(program, unit, &change, &base.toolset.triple);
            spec.ready.insert(unit.key, self.objects.get(change.clone(), compile)?);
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
            spec.linking.added.push(self.stub(base, definitions)?.into());
        }
        spec.linking.added.extend(words(&link_flags));
        if remedies.contains(&Remedy::NoFastMath) {
            spec.linking.dropped.extend(FLUSHES_TO_ZERO.map(String::from));
        }
        Ok(spec)
    }

    fn change(&self, unit: &Unit, index: usize, remedies: &Remedies, scope: Option<Scope>) -> Change {
        let mut change = Change { unit: unit.key, ..Change::default() };
        for (&remedy, entry) in remedies.iter().map(|remedy| (remedy, remedy.entry())) {
            change.flags.extend(entry.stub.iter().flat_map(|stub| stub.program_flags(&self.stub_folder)));
            match scope.filter(|scope| scope.remedy == remedy) {
                Some(Scope { unit, .. }) if index < unit => {}
                Some(Scope { unit, site: Some(site), .. }) if index == unit => {
                    change.rewrites.extend(entry.rewrite.map(|rewrite| (rewrite, site)));
                }
                _ if !entry.flags.is_empty() => change.flags.extend(entry.flags.iter().map(|&f| f.into())),
                None if entry.stub.is_some() => {}
                _ => change.rewrites.extend(entry.rewrite.map(|rewrite| (rewrite, 0))),
            }
        }
        change
    }

    /// The sites that `scope.site` counts.
    pub fn sites(
        &self,
        base: &BuildSpec,
        program: &Program,
        remedies: &Remedies,
        scope: Scope,
    ) -> Result<Vec<Site>> {
        let Some(rewrite) = scope.remedy.entry().rewrite else { return Ok(Vec::new()) };
        let unit = &program.units()[scope.unit];
        let change = self.change(unit, scope.unit, remedies, Some(Scope { site: Some(0), ..scope }));
        let parsed = self.parse(program, unit, &change.flags, &base.toolset.triple)?;
        Ok(rewrite.sites(&parsed.declarations, &parsed.text, unit.is_cxx))
    }

    /// Macros and headers are gone from preprocessed text, so that any expression can be rewritten.
    fn parse(&self, program: &Program, unit: &Unit, flags: &[String], triple: &str) -> Result<Arc<Parsed>> {
        self.parsed.get(Change { unit: unit.key, flags: flags.to_vec(), rewrites: Vec::new() }, || {
            let file = self.harness.new_folder()?.join("whole");
            call(program, unit, unit.command("-E", &file).into_iter().chain(words(flags)))?;
            let is_kept = |word: &&str| word.starts_with("-std=") || ["-m32", "-m64", "-ansi"].contains(word);
            let dialect = unit.words.iter().filter_map(|word| word.to_str()).filter(is_kept);
            let (target, language) =
                (format!("--target={triple}"), if unit.is_cxx { "-xc++" } else { "-xc" });
            let flags: Vec<_> =
                [&target, language, "-undef"].into_iter().chain(dialect).map(String::from).collect();
            let declarations = syntax::parse(&file, &flags)?.declarations;
            Ok(Arc::new(Parsed { text: fs::read(&file).or_cannot("read", &file)?, declarations }))
        })
    }

    fn compile(&self, program: &Program, unit: &Unit, change: &Change, triple: &str) -> Result<PathBuf> {
        if change.rewrites.is_empty() && change.flags.is_empty() {
            return Ok(unit.object.clone());
        } else if change.rewrites.is_empty() {
            let object = self.harness.new_folder()?.join("treated.o");
            let command = unit.command("-c", &object).into_iter().chain(words(&change.flags));
            return call(program, unit, command.chain(words(&["-w"]))).map(|()| object);
        }
        match tolerate(self.compile_rewritten(program, unit, change, triple))? {
            Ok(Some(object)) => Ok(object),
            // A file whose rewritten text does not compile has, in effect, no sites.
            _ => {
                let plain = Change { rewrites: Vec::new(), ..change.clone() };
                self.objects.get(plain.clone(), || self.compile(program, unit, &plain, triple))
            }
        }
    }

    fn compile_rewritten(
        &self,
        program: &Program,
        unit: &Unit,
        change: &Change,
        triple: &str,
    ) -> Result<Option<PathBuf>> {
        let Parsed { text, declarations } = &*self.parse(program, unit, &change.flags, triple)?;
        let of = |&(rewrite, first): &(Rewrite, usize)| {
            rewrite.sites(declarations, text, unit.is_cxx).into_iter().skip(first)
        };
        let sites: Vec<_> = change.rewrites.iter().flat_map(of).collect();
        if sites.is_empty() {
            return Ok(None);
        }
        let object = self.harness.new_folder()?.join("rewritten.o");
        let source = object.with_extension(if unit.is_cxx { "ii" } else { "i" });
        fs::write(&source, rewrite::apply(text, &sites)).or_cannot("write", &source)?;
        let start = unit.words.iter().cloned().chain(words(&change.flags)).chain(words(&["-w", "-c", "-o"]));
        call(program, unit, start.chain([(&object).into(), source.into()])).map(|()| Some(object))
    }

    fn stub(&self, base: &BuildSpec, definitions: Vec<String>) -> Result<PathBuf> {
        let is_abi = |flag: &&String| flag.starts_with("-m");
        let flags: Vec<_> = base.flags.iter().filter(is_abi).cloned().chain(definitions).collect();
        self.stubs.get([&base.toolset.cc[..], &flags].concat(), || {
            let flags = flags.iter().map(String::as_str).chain(["-O1", "-w", "-fno-builtin"]);
            Ok(self.harness.compile_runtime(&base.toolset, flags, &stubs::FILES)?.remove(0))
        })
    }
}
