//! Compiles a subject's units from other texts than their files', and builds programs of the objects.

use super::built::Built;
use super::compiler::Compiler;
use super::{runtime, schema};
use crate::failure::{Failure, OrCannot, Result, tolerate};
use crate::llvm::{Library, Module, Value};
use crate::mutate::abi::{self, PRELUDE};
use crate::mutate::source::outline::{FileId, Outline, UnitId};
use crate::patch::Patch;
use crate::paths::normalise;
use crate::run::{Memo, pool};
use crate::subject::{Extras, Harness, Program, Relinked};
use crate::syntax::{Splice, Spliced};
use crate::toolchain::pipeline::{self, FRONT_END};
use crate::toolchain::{BuildSpec, Unit, sets_optimisation};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

/// These flags print every error on one line that starts with its true place, whatever the build has asked for.
#[rustfmt::skip]
const PLAIN_ERRORS: [&str; 9] = [
    "-ferror-limit=0", "-Wno-fatal-errors", "-fno-caret-diagnostics", "-fdiagnostics-color=never",
    "-fdiagnostics-format=clang", "-fshow-column", "-fmessage-length=0", "-Xclang", "-fno-diagnostics-use-presumed-location",
];

/// The files that the compiler reads in place of some of the sources.
pub type Texts = BTreeMap<FileId, PathBuf>;
/// The object files that take the place of some units' originals.
pub type Objects = BTreeMap<UnitId, PathBuf>;
/// A set of translation units.
pub type Units = BTreeSet<UnitId>;

/// The objects of some units, with the texts that they were compiled from.
pub struct Compiled {
    pub objects: Objects,
    pub texts: Texts,
}

/// How far instrumented code is optimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Level {
    #[default]
    O0,
    O1,
}

/// The product that a unit is compiled to.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Check,
    /// An object with the build's flags, but no debug information, which would hold a hash of the text.
    Object,
    /// The same kind of object, of a text with switches.
    Switched,
    /// Bitcode that is fit to be optimised, and is not yet.
    Bitcode,
    /// An object of bitcode that this function has rewritten.
    Instrumented(&'a (dyn Fn(&Module, &Unit) + Sync), Level),
}

/// An error that the compiler found in a spliced text.
pub struct Refusal {
    pub file: FileId,
    /// The tag of the splice that the error is in, if it is in one.
    pub tag: Option<usize>,
    pub message: String,
}

/// An error of the compiler's, or a note on the last one.
pub struct Complaint {
    pub path: PathBuf,
    /// These are 0 if it names no place.
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub is_error: bool,
}

impl Complaint {
    /// Reads them from the log of a compile in `folder`.
    pub fn all(failure: &Failure, folder: &Path) -> Vec<Self> {
        let read = |text: &str| {
            let (place, message) = text.split_once(" error: ").or(text.split_once(": note: "))?;
            let mut parts = place.trim_end_matches("fatal").trim_end_matches([':', ' ']).rsplitn(3, ':');
            let [column, line] =
                [(); 2].map(|()| parts.next().and_then(|number| number.parse().ok()).unwrap_or(0));
            let path = normalise(&folder.join(parts.next().unwrap_or_default()));
            Some(Self { path, line, column, message: message.into(), is_error: text.contains(" error: ") })
        };
        String::from_utf8_lossy(failure.log.as_deref().unwrap_or_default()).lines().filter_map(read).collect()
    }
}

/// The compiler and linker of variants of the unmutated build, in which sources have other texts.
pub struct MutantBuilder<'a> {
    pub harness: &'a Harness<'a>,
    spec: &'a BuildSpec,
    compiler: Compiler<'a>,
    /// The unmutated build.
    pub base: &'a Program<'a>,
    pub sources: &'a [Outline],
    /// The bitcode of each unit that has no other text, at each level.
    untouched: Memo<(UnitId, Level), Result<PathBuf>>,
}

impl<'a> MutantBuilder<'a> {
    pub fn new(spec: &'a BuildSpec, base: &'a Program<'a>, sources: &'a [Outline]) -> Result<Self> {
        let compiler = Compiler::new(base, &spec.toolset)?;
        Ok(Self { harness: base.harness, spec, compiler, base, sources, untouched: Memo::default() })
    }

    pub fn jobs(&self) -> usize {
        self.harness.subject.jobs
    }

    pub fn unit(&self, id: UnitId) -> &Unit {
        &self.base.units()[id]
    }

    /// Compiles one of the [`runtime`]'s parts to an object.
    pub fn runtime(&self, source: &str) -> Result<PathBuf> {
        runtime::compile(self.harness, &self.spec.toolset, source)
    }

    pub fn write(&self, text: &[u8]) -> Result<PathBuf> {
        let file = self.harness.new_folder()?.join("text");
        fs::write(&file, text).or_cannot("write", &file).map(|()| file)
    }

    pub fn splice(&self, file: FileId, splices: &[Splice]) -> Spliced {
        Spliced::new(PRELUDE, &self.sources[file].text, splices.iter().collect())
    }

    /// Compiles one unit, and returns the path of its object. A check leaves no file there.
    pub fn compile(&self, id: UnitId, texts: &Texts, goal: Goal) -> Result<PathBuf> {
        let unit = self.unit(id);
        let mut texts = texts.clone();
        texts.retain(|&file, _| self.sources[file].units.contains(&id));
        let has_patch = |text: &PathBuf| fs::read(text).is_ok_and(|text| schema::has_patch(&text));
        let to_bitcode = |flags: &[&str]| self.translate(unit, &texts, "-c", &[flags, &FRONT_END].concat());
        match goal {
            Goal::Check => self.translate(unit, &texts, "-fsyntax-only", &[]),
            Goal::Switched if texts.values().any(has_patch) => {
                self.finish(unit, &to_bitcode(&["-g0"])?, |_| {}, unit.words.clone())
            }
            Goal::Object | Goal::Switched => self.translate(unit, &texts, "-c", &["-g0"]),
            Goal::Bitcode => to_bitcode(&[&at_level(unit, Level::O1)[..], &["-g0"]].concat()),
            Goal::Instrumented(rewrite, level) => {
                // What the build does not optimise has no need of it.
                let level = if optimisation(unit).is_some() { level } else { Level::O0 };
                let (flag, bitcode) = (format!("-{level:?}"), self.bitcode(id, &texts, level)?);
                let is_machine = |word: &&OsString| {
                    word.to_str().is_some_and(|word| word.starts_with("-m") && word != "-mllvm")
                };
                let compiler = [&self.spec.toolset.cc[0], &flag, "-fPIC"].map(OsString::from).into_iter();
                let compiler = compiler.chain(unit.words.iter().filter(is_machine).cloned()).collect();
                let object = self.finish(unit, &bitcode, |module| rewrite(module, unit), compiler);
                if !texts.is_empty() {
                    let _ = fs::remove_file(&bitcode);
                }
                object
            }
        }
    }

    fn bitcode(&self, id: UnitId, texts: &Texts, level: Level) -> Result<PathBuf> {
        let unit = self.unit(id);
        let translate = || {
            self.translate(
                unit,
                texts,
                "-c",
                &[&at_level(unit, level)[..], &["-gline-tables-only"], &FRONT_END].concat(),
            )
        };
        if texts.is_empty() { self.untouched.get((id, level), translate) } else { translate() }
    }

    /// Gives a unit's own code, before any optimisation.
    pub fn plain_bitcode(&self, id: UnitId) -> Result<PathBuf> {
        self.bitcode(id, &Texts::new(), Level::O0)
    }

    fn translate(&self, unit: &Unit, texts: &Texts, stop: &str, flags: &[&str]) -> Result<PathBuf> {
        let stand_ins: Vec<_> = texts.iter().map(|(&file, text)| [&*self.sources[file].path, text]).collect();
        self.run_compiler(
            unit,
            &stand_ins,
            stop,
            &Vec::from_iter(flags.iter().chain(&["-w"]).map(Into::into)),
        )
    }

    /// Takes a unit as far as `stop`, with its warnings. Of each pair of `stand_ins`, its compiler reads
    /// the second file in place of the first.
    pub fn translate_as(
        &self,
        id: UnitId,
        stand_ins: &[[&Path; 2]],
        stop: &str,
        flags: &[OsString],
    ) -> Result<PathBuf> {
        self.run_compiler(self.unit(id), stand_ins, stop, flags)
    }

    /// Precompiles the headers of the C++ library that a unit includes, since they are most of what it parses.
    pub fn precompile_library(&self, id: UnitId) -> Result<PathBuf> {
        let (unit, output) = (self.unit(id), self.harness.new_folder()?.join("library.pch"));
        let is_standard = |path: &&PathBuf| {
            path.extension().is_none()
                && path.ancestors().nth(2).is_some_and(|top| top.ends_with("include/c++"))
        };
        let inputs = Vec::from_iter(unit.inputs().into_iter().flatten().map(|path| normalise(&path)));
        let names = inputs.iter().filter(is_standard).filter_map(|path| path.file_name());
        let header = self.write(
            String::from_iter(names.map(|name| format!("#include <{}>\n", name.display()))).as_bytes(),
        )?;
        let rest = ["-xc++-header".into(), header.into(), "-o".into(), (&output).into()];
        self.compiler.run(&[&unit.words[..], &rest].concat(), Path::new(&unit.folder)).map(|()| output)
    }

    fn run_compiler(
        &self,
        unit: &Unit,
        stand_ins: &[[&Path; 2]],
        stop: &str,
        flags: &[OsString],
    ) -> Result<PathBuf> {
        let output = self.harness.new_folder()?.join("unit.o");
        let mut words = unit.command(stop, &output);
        words.extend(flags.iter().cloned().chain(PLAIN_ERRORS.map(Into::into)));
        for [file, text] in stand_ins {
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
        let folder = self.harness.new_folder()?;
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
        units: &Units,
        goal: Goal,
        state: &mut S,
        splices: impl Fn(&S, FileId) -> Vec<Splice>,
        mut give_up: impl FnMut(&mut S, &[Refusal]) -> bool,
    ) -> Result<Compiled> {
        let (mut objects, mut texts, mut spliced) = (Objects::new(), Texts::new(), BTreeMap::new());
        let mut stale: BTreeSet<_> = self.files().collect();
        let is_to_run = matches!(goal, Goal::Switched | Goal::Instrumented(..));
        let units = &Units::from_iter(
            units.iter().copied().filter(|&id| !is_to_run || self.base.is_linked(self.unit(id))),
        );
        let mut pending = Vec::from_iter(units.iter().copied());
        while !pending.is_empty() {
            for &file in &stale {
                let in_file = splices(state, file);
                texts.remove(&file);
                if !in_file.is_empty() {
                    let text = self.splice(file, &in_file);
                    texts.insert(file, self.write(&text.text)?);
                    spliced.insert(file, text);
                }
            }
            // The largest go first, so that no core waits for it at the end.
            let size = |&unit: &UnitId| fs::metadata(&self.unit(unit).object).map_or(0, |file| file.len());
            pending.sort_by_cached_key(|unit| Reverse(size(unit)));
            let compile = |&unit: &UnitId| tolerate(self.compile(unit, &texts, goal));
            let results = pool::map(label, self.jobs(), &pending, compile)?;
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
            pending = self.units_of(stale.iter().copied()).intersection(units).copied().collect();
        }
        Ok(Compiled { objects, texts })
    }

    /// An error inside a template or a system header belongs to the first of its notes that is in a splice.
    fn refusals(
        &self,
        unit: UnitId,
        failure: &Failure,
        texts: &Texts,
        spliced: &BTreeMap<FileId, Spliced>,
    ) -> Vec<Refusal> {
        let folder = Path::new(&self.unit(unit).folder);
        let files = || texts.keys().copied().filter(|&file| self.sources[file].units.contains(&unit));
        let (mut refusals, mut open) = (Vec::new(), None);
        for Complaint { path, line, column, message, is_error } in Complaint::all(failure, folder) {
            open = is_error.then_some(message).or(open);
            let locate = || {
                let file = files().find(|&file| self.sources[file].path == path)?;
                Some((file, spliced[&file].tag_at(line, column)?))
            };
            if let Some((file, tag)) = locate().filter(|_| open.is_some()) {
                refusals.push(Refusal { file, tag: Some(tag), message: open.take().unwrap_or_default() });
            }
        }
        if refusals.is_empty() {
            let message = &failure.message;
            refusals.extend(files().map(|file| Refusal { file, tag: None, message: message.clone() }));
        }
        refusals
    }

    pub fn runs_its_programs(&self) -> bool {
        runs_its_programs(self.base)
    }

    /// Makes the subject with `objects` in place of its units' own, and with `runtimes` in every link.
    pub fn link(&self, objects: &Objects, runtimes: &[&OsStr]) -> Result<Built<'a>> {
        if objects.is_empty() {
            return Ok(Built::Linked(self.base, None));
        }
        // What a run links for itself would get the old objects. Without overlays a run works in a copy, and a
        // program that names its build's folder would load the old libraries from there.
        let can_relink = !self.base.builds_when_run() && self.harness.sandbox.has_overlays();
        match if can_relink { self.relink(objects, runtimes)? } else { None } {
            Some(relinked) => Ok(Built::Linked(self.base, Some(relinked))),
            None => self.build(objects, runtimes, Vec::new()),
        }
    }

    /// Runs the build on an edited file, with these variables.
    pub fn build_patched(&self, patch: Patch, variables: Vec<(String, OsString)>) -> Result<Built<'a>> {
        let spec = BuildSpec { variables, jobs: 1, ..self.spec.clone() };
        Ok(Built::Whole(self.harness.build_with(spec, Extras { patch, ..Extras::default() })?.into()))
    }

    /// As [`Self::link`], but always by the build command, which gets these variables.
    pub fn build(
        &self,
        objects: &Objects,
        runtimes: &[&OsStr],
        variables: Vec<(String, OsString)>,
    ) -> Result<Built<'a>> {
        let mut spec = BuildSpec { variables, ..self.spec.clone() };
        for (id, unit) in UnitId::all(self.base.units()) {
            spec.ready.insert(unit.key, objects.get(&id).unwrap_or(&unit.object).clone());
        }
        spec.linking.added.splice(..0, runtimes.iter().map(Into::into));
        let program = self.harness.build(spec)?;
        // The shim compiles a unit that it does not know again, and so without its mutants.
        let is_taken = |unit: &&Unit| program.units().iter().any(|taken| taken.key == unit.key);
        let mutated = self.units_of(self.files());
        let mut replaced = objects.keys().filter(|id| mutated.contains(id)).map(|&id| self.unit(id));
        let Some(unit) = replaced.find(|unit| !is_taken(unit)) else {
            return Ok(Built::Whole(program.into()));
        };
        Err(Failure::evidence(format!(
            "the build compiles {} differently each time, so no mutant of it would get into the program",
            self.base.relative(&unit.path())
        ))
        .help("look for a flag that holds the time or a random name, or leave the file out with --files"))
    }

    /// Links the unmutated build's programs again, if that can be done without its build command.
    pub fn relink(&self, objects: &Objects, runtimes: &[&OsStr]) -> Result<Option<Relinked>> {
        let objects = Vec::from_iter(objects.iter().map(|(&id, object)| (self.unit(id), object.clone())));
        self.base.relink(&objects, runtimes, &|words, folder| self.compiler.run(words, folder))
    }

    /// Tries without optimisation, and with it if the objects compile but the program does not build from
    /// them: an `inline` function without a definition elsewhere links only when it is optimised.
    ///
    /// That cannot be the reason unless the build optimises. Only probes and traces are built so, never
    /// what decides an outcome, and the tests must pass on the result.
    /// `attempt` returns the failure to build as its inner error, and any other as its outer one.
    pub fn unoptimised_or_not<T>(&self, mut attempt: impl FnMut(Level) -> Result<Result<T>>) -> Result<T> {
        tolerate(attempt(Level::O0)?)?.or_else(|failure| {
            if self.base.units().iter().all(|unit| optimisation(unit).is_none()) {
                return Err(failure);
            }
            log::info!(
                "{}",
                failure.notice("instrumented code is optimised, since it does not build otherwise")
            );
            tolerate(attempt(Level::O1)?)?.map_err(|_| failure)
        })
    }

    fn files(&self) -> impl Iterator<Item = FileId> {
        (0..self.sources.len()).map(FileId)
    }

    /// Gives the units that hold any of these files.
    pub fn units_of(&self, files: impl IntoIterator<Item = FileId>) -> Units {
        files.into_iter().flat_map(|file| self.sources[file].units.iter().copied()).collect()
    }

    /// Gives all the units that get into a program.
    pub fn all_units(&self) -> Units {
        UnitId::all(self.base.units())
            .filter(|(_, unit)| self.base.is_linked(unit))
            .map(|(id, _)| id)
            .collect()
    }
}

/// Whether a build has run a program of its own, such as a generator.
pub fn runs_its_programs(program: &Program) -> bool {
    program.results_of_build().with_extension(abi::UNASKED_EXTENSION).exists()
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

/// Gives a unit's `-O` flag, unless it is not optimised.
fn optimisation(unit: &Unit) -> Option<&OsString> {
    unit.words.iter().rfind(|word| sets_optimisation(word)).filter(|&flag| flag != "-O0")
}

/// Gives the flags for a level, under which the source still sees the macros of the build's own. Otherwise
/// a probe under `#ifdef __OPTIMIZE__` would vanish, and its mutant would pass for one that never runs.
fn at_level(unit: &Unit, level: Level) -> Vec<&'static str> {
    let macros: &[_] = match optimisation(unit).and_then(|flag| flag.to_str()) {
        None => &["-U__OPTIMIZE__", "-D__NO_INLINE__"],
        Some("-Os" | "-Oz") => &["-D__OPTIMIZE__", "-D__OPTIMIZE_SIZE__"],
        Some(_) => &["-D__OPTIMIZE__"],
    };
    [&[if level == Level::O0 { "-O0" } else { "-O1" }], macros].concat()
}

pub fn read_bitcode(file: &Path) -> Result<Module> {
    Module::parse(Library::load()?, &fs::read(file).or_cannot("read", file)?)
        .map_err(|error| Failure::subject(format!("cannot read clang's bitcode: {error}")))
}
