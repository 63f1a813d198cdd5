//! Compiles a subject's units from other texts than their files', and builds programs of the objects.

use super::compiler::Compiler;
use super::{runtime, schema};
use crate::failure::{Failure, Kind, OrCannot, Result, tolerate};
use crate::llvm::{Module, Value};
use crate::mutate::abi::PRELUDE;
use crate::mutate::source::outline::Outline;
use crate::paths::normalise;
use crate::run::{Memo, pool};
use crate::subject::{Program, Workshop};
use crate::syntax::{Splice, Spliced};
use crate::toolchain::pipeline::{self, FRONT_END};
use crate::toolchain::{BuildSpec, Unit, support};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Every error, on one line that starts with its true place, whatever style the build has asked for.
#[rustfmt::skip]
const PLAIN_ERRORS: [&str; 10] = [
    "-w", "-ferror-limit=0", "-Wno-fatal-errors", "-fno-caret-diagnostics", "-fdiagnostics-color=never",
    "-fdiagnostics-format=clang", "-fshow-column", "-fmessage-length=0", "-Xclang", "-fno-diagnostics-use-presumed-location",
];

/// The files that stand in for some of the sources, by their index.
pub type Texts = BTreeMap<usize, PathBuf>;
/// By the index of their unit.
pub type Objects = BTreeMap<usize, PathBuf>;

/// What a unit is compiled to.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Check,
    /// With the build's own flags, but no debug information, which would hold a hash of the text.
    Object,
    /// The same, for a text with switches.
    Switched,
    /// Rewritten before it is compiled, and optimised only if the build needs that to link.
    Instrumented(&'a (dyn Fn(&Module, &Unit) + Sync), bool),
}

/// What the compiler refused in a spliced text.
pub struct Refusal {
    pub file: usize,
    /// `None` if it is in no splice.
    pub tag: Option<usize>,
    pub message: String,
}

pub struct Forge<'a> {
    pub workshop: &'a Workshop<'a>,
    order: &'a BuildSpec,
    compiler: Compiler<'a>,
    /// The unmutated build.
    pub base: &'a Program<'a>,
    pub sources: &'a [Outline],
    /// The bitcode of each unit that has no other text, by whether it is to be optimised.
    untouched: Memo<(usize, bool), Result<PathBuf>>,
}

impl<'a> Forge<'a> {
    pub fn new(
        workshop: &'a Workshop<'a>,
        order: &'a BuildSpec,
        base: &'a Program<'a>,
        sources: &'a [Outline],
    ) -> Result<Self> {
        let compiler = Compiler::new(base, &order.toolset)?;
        Ok(Self { workshop, order, compiler, base, sources, untouched: Memo::default() })
    }

    /// Compiles one of the [`runtime`]'s parts to an object.
    pub fn runtime(&self, source: &str) -> Result<PathBuf> {
        let flags = ["-O2", "-ftls-model=initial-exec"];
        Ok(self.workshop.compile_runtime(&self.order.toolset, flags, &runtime::files(source))?.remove(0))
    }

    pub fn write(&self, text: &[u8]) -> Result<PathBuf> {
        let file = self.workshop.new_folder()?.join("text");
        fs::write(&file, text).or_cannot("write", &file).map(|()| file)
    }

    pub fn splice(&self, file: usize, splices: &[Splice]) -> Spliced {
        Spliced::new(PRELUDE, &self.sources[file].text, splices.iter().collect())
    }

    /// Returns the object, unless the goal is only to check.
    pub fn compile(&self, index: usize, texts: &Texts, goal: Goal) -> Result<PathBuf> {
        let unit = &self.base.units()[index];
        let own: Vec<_> = texts
            .iter()
            .filter(|(file, _)| self.sources[**file].units.contains(&index))
            .map(|(&file, text)| (&*self.sources[file].path, &**text))
            .collect();
        let has_patch =
            |(_, text): &(&Path, &Path)| fs::read(text).is_ok_and(|text| schema::has_patch(&text));
        match goal {
            Goal::Check => self.translate(unit, &own, "-fsyntax-only", &[]),
            Goal::Switched if own.iter().any(has_patch) => {
                let bitcode = self.translate(unit, &own, "-c", &[&["-g0"], &FRONT_END[..]].concat())?;
                self.finish(unit, &bitcode, |_| {}, unit.words.clone())
            }
            Goal::Object | Goal::Switched => self.translate(unit, &own, "-c", &["-g0"]),
            Goal::Instrumented(rewrite, is_optimised) => {
                let level = if is_optimised { "-O1" } else { "-O0" };
                let translate = || {
                    self.translate(
                        unit,
                        &own,
                        "-c",
                        &[&[level, "-gline-tables-only"], &FRONT_END[..]].concat(),
                    )
                };
                let bitcode = if own.is_empty() {
                    self.untouched.get((index, is_optimised), translate)
                } else {
                    translate()
                }?;
                let is_machine = |word: &&OsString| {
                    word.to_str().is_some_and(|word| word.starts_with("-m") && word != "-mllvm")
                };
                let compiler = [&self.order.toolset.cc[0], level, "-fPIC"].map(OsString::from).into_iter();
                let compiler = compiler.chain(unit.words.iter().filter(is_machine).cloned()).collect();
                let object = self.finish(unit, &bitcode, |module| rewrite(module, unit), compiler);
                if !own.is_empty() {
                    let _ = fs::remove_file(&bitcode);
                }
                object
            }
        }
    }

    /// Takes a unit as far as `stop`. Of each pair of `texts`, the second is read in place of the first.
    fn translate(
        &self,
        unit: &Unit,
        texts: &[(&Path, &Path)],
        stop: &str,
        flags: &[&str],
    ) -> Result<PathBuf> {
        let output = self.workshop.new_folder()?.join("unit.o");
        let mut words = unit.command(stop, &output);
        words.extend(PLAIN_ERRORS.iter().chain(flags).map(Into::into));
        for (file, text) in texts {
            words.extend(self.base.remapping(file, text)?);
        }
        self.compiler.run(&words, Path::new(&unit.folder)).map(|()| output)
    }

    /// Makes an object of the bitcode, once that is rewritten.
    fn finish(
        &self,
        unit: &Unit,
        bitcode: &Path,
        rewrite: impl Fn(&Module),
        mut compiler: Vec<OsString>,
    ) -> Result<PathBuf> {
        let folder = self.workshop.new_folder()?;
        let (object, source) = (folder.join("unit.o"), folder.join("unit.bc"));
        pipeline::rewrite(bitcode, &source, |module| {
            unfold_patched_tables(module);
            rewrite(module);
            module.run_passes("strip").map_err(Failure::subject)
        })?;
        compiler.push("-g0".into());
        self.compiler.run(&pipeline::back_end(compiler, &source, &object), Path::new(&unit.folder))?;
        let _ = fs::remove_file(&source);
        Ok(object)
    }

    /// Compiles `units` with each file's splices, and again for as long as `give_up` drops what is refused.
    ///
    /// `splices` and `give_up` share `state`. `give_up` returns whether it changed anything.
    pub fn settle<S>(
        &self,
        label: &str,
        (units, goal): (&BTreeSet<usize>, Goal),
        state: &mut S,
        splices: impl Fn(&S, usize) -> Vec<Splice>,
        give_up: impl Fn(&mut S, &[Refusal]) -> bool,
    ) -> Result<(Objects, Texts)> {
        let (mut objects, mut texts, mut spliced) = (Objects::new(), Texts::new(), BTreeMap::new());
        let (mut stale, mut pending): (BTreeSet<_>, Vec<_>) =
            ((0..self.sources.len()).collect(), units.iter().copied().collect());
        while !pending.is_empty() {
            for &file in &stale {
                let own = splices(state, file);
                texts.remove(&file);
                if !own.is_empty() {
                    let text = self.splice(file, &own);
                    texts.insert(file, self.write(&text.text)?);
                    spliced.insert(file, text);
                }
            }
            // The largest first, so that no core waits for it at the end.
            let size =
                |&unit: &usize| fs::metadata(&self.base.units()[unit].object).map_or(0, |own| own.len());
            pending.sort_by_cached_key(|unit| Reverse(size(unit)));
            let results = pool::map(label, self.workshop.subject.jobs, &pending, |&unit| {
                tolerate(self.compile(unit, &texts, goal))
            })?;
            let (mut refusals, mut last_failure) = (Vec::new(), None);
            for (&unit, result) in pending.iter().zip(results) {
                match result {
                    Ok(object) => _ = objects.insert(unit, object),
                    Err(failure) => {
                        refusals.extend(self.refusals(unit, &failure, &texts, &spliced));
                        last_failure = Some(failure);
                    }
                }
            }
            if let Some(failure) = last_failure.filter(|_| !give_up(state, &refusals)) {
                return Err(failure);
            }
            stale = refusals.iter().map(|refusal| refusal.file).collect();
            pending = units
                .iter()
                .copied()
                .filter(|unit| stale.iter().any(|&file| self.sources[file].units.contains(unit)))
                .collect();
        }
        Ok((objects, texts))
    }

    /// An error inside a template or a system header belongs to the first of its notes that is in a splice.
    fn refusals(
        &self,
        unit: usize,
        failure: &Failure,
        texts: &Texts,
        spliced: &BTreeMap<usize, Spliced>,
    ) -> Vec<Refusal> {
        let folder = Path::new(&self.base.units()[unit].folder);
        let own = || texts.keys().copied().filter(|&file| self.sources[file].units.contains(&unit));
        let (mut refusals, mut open) = (Vec::new(), None);
        for line in String::from_utf8_lossy(failure.log.as_deref().unwrap_or_default()).lines() {
            let Some((place, message)) = line.split_once(" error: ").or(line.split_once(": note: ")) else {
                continue;
            };
            if line.contains(" error: ") {
                open = Some(message.to_owned());
            }
            let locate = || {
                let mut parts = place.trim_end_matches("fatal").trim_end_matches([':', ' ']).rsplitn(3, ':');
                let (column, line, path) = (
                    parts.next()?.parse().ok()?,
                    parts.next()?.parse().ok()?,
                    normalise(&folder.join(parts.next()?)),
                );
                let file = own().find(|&file| self.sources[file].path == path)?;
                Some((file, spliced[&file].tag_at(line, column)?))
            };
            if let Some((file, tag)) = locate().filter(|_| open.is_some()) {
                refusals.push(Refusal { file, tag: Some(tag), message: open.take().unwrap_or_default() });
            }
        }
        if refusals.is_empty() {
            refusals.extend(own().map(|file| Refusal { file, tag: None, message: failure.message.clone() }));
        }
        refusals
    }

    /// Runs the build with `objects` in place of its units' own, and with `runtimes` in every link.
    pub fn build(&self, objects: &Objects, runtimes: &[&Path]) -> Result<Program<'a>> {
        let mut order = self.order.clone();
        for (index, unit) in self.base.units().iter().enumerate() {
            order.ready.insert(unit.key, objects.get(&index).unwrap_or(&unit.object).clone());
        }
        order.linking.added.extend(runtimes.iter().map(Into::into));
        order.linking.added.push(support::runtime_archive(&self.workshop.support()).into());
        let program = self.workshop.build(order)?;
        // The shim compiles a unit that it does not know again, and so without its mutants.
        let is_taken = |unit: &&Unit| program.units().iter().any(|taken| taken.key == unit.key);
        let mutated = self.units_of(0..self.sources.len());
        match objects
            .keys()
            .filter(|index| mutated.contains(index))
            .map(|&index| &self.base.units()[index])
            .find(|unit| !is_taken(unit))
        {
            Some(unit) => Err(Failure::evidence(format!(
                "the build compiles {} differently each time, so no mutant of it would get into the program",
                self.base.relative(&unit.path())
            ))
            .help(
                "look for a flag that holds the time or a random name, or leave the file out with --files",
            )),
            None => Ok(program),
        }
    }

    /// The units that hold any of these files.
    pub fn units_of(&self, files: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        files.into_iter().flat_map(|file| self.sources[file].units.iter().copied()).collect()
    }

    pub fn all_units(&self) -> BTreeSet<usize> {
        (0..self.base.units().len()).collect()
    }
}

/// Makes each table that a mutant writes over a variable, so that the optimiser does not fold it.
fn unfold_patched_tables(module: &Module) {
    let patches =
        ["errflow_patch", "\u{1}errflow_patch"].into_iter().filter_map(|name| module.function(name));
    for call in patches.flat_map(Value::users).filter(|user| user.is_call()) {
        let bases = std::iter::successors(Some(call.operand(1)), |place| {
            place.is_indexing().then(|| place.operand(0))
        });
        bases.last().into_iter().for_each(Value::make_writable);
    }
}

/// An `inline` function without a definition elsewhere links only when it is optimised.
pub fn unoptimised_or_not<T>(mut attempt: impl FnMut(bool) -> Result<T>) -> Result<T> {
    match attempt(false) {
        Err(Failure { kind: Kind::Subject, message, .. }) if message.contains("undefined") => attempt(true),
        other => other,
    }
}
