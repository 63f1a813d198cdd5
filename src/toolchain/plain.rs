//! What a shim does in a build without instrumentation: it calls the chosen compiler with the
//! chosen flags, keeps each object, and takes a ready object where it is given one.

use super::arguments::{CommandLine, Flag, Goal, Input, Item, Step};
use super::journal::{self, Event, Tool};
use super::unit::Unit;
use super::{Driver, Link, Toolset, leniency, response, shims};
use crate::failure::{Failure, OrCannot, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// Names the JSON file of an [`Order`].
pub const ORDER_VARIABLE: &str = "ERRFLOW_ORDER";

/// How those of our flags start that gfortran gets too.
const FOR_FORTRAN: [&str; 7] =
    ["-O", "-m", "-ffast-math", "-fno-fast-math", "-ffp-contract=", "-funsafe-math", "-fwrapv"];

/// How to build.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub toolset: Toolset,
    /// They come last, and so win over the build's own.
    pub flags: Vec<String>,
    /// More for Fortran, which has no units.
    pub fortran_flags: Vec<String>,
    pub linking: Linking,
    /// Objects to take instead of compiling, by [`Unit::key`].
    pub ready: BTreeMap<u64, PathBuf>,
    /// Whether a program that needs a runner is put behind a script that calls the runner.
    pub wraps_programs: bool,
    /// How many files may be compiled at a time, by errflow or by `make`.
    pub make_jobs: usize,
    /// Whether clang is to write each unit's [`Unit::header_list`].
    pub lists_headers: bool,
    pub places: Places,
}

/// What changes in every link but a probe's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Linking {
    pub added: Vec<OsString>,
    pub dropped: Vec<String>,
    /// A seed for the order of the objects.
    pub shuffle: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Places {
    /// The copy of the subject's folder, whose name differs from build to build.
    pub tree: PathBuf,
    pub objects: PathBuf,
    /// Holds errflow.h.
    pub include: PathBuf,
}

impl Order {
    pub fn new(toolset: Toolset, flags: Vec<String>) -> Self {
        let (fortran_flags, linking, ready, places) = Default::default();
        Self {
            toolset,
            flags,
            fortran_flags,
            linking,
            ready,
            wraps_programs: false,
            make_jobs: 1,
            lists_headers: false,
            places,
        }
    }

    /// A hash of its ready objects' bytes and of what it changes in links and in Fortran.
    pub fn changes(&self) -> Result<u64> {
        let mut hash = Xxh3::new();
        hash.update(format!("{:?} {:?}", self.linking, self.fortran_flags).as_bytes());
        for object in self.ready.values() {
            hash.update(&fs::read(object).or_cannot("read", object)?);
        }
        Ok(hash.digest())
    }

    /// The order of the build that started this process, if it is a plain one.
    pub fn from_environment() -> Result<Option<Self>> {
        let read = |path| {
            serde_json::from_slice(&fs::read(&path).or_cannot("read", &path)?).or_cannot("read", &path)
        };
        env::var_os(ORDER_VARIABLE).map(read).transpose()
    }

    /// Carries out one compiler command, and returns its exit status. Without a driver it is gfortran's.
    pub fn compile(&self, driver: Option<Driver>, arguments: &[OsString]) -> Result<u8> {
        let line = CommandLine::verbatim(&response::expand(arguments)?);
        let folder = env::current_dir().or_cannot("open", "the current folder")?;
        let call = Call { order: self, driver, is_probe: line.is_probe(&folder), folder, line: &line };
        if call.tool() != Tool::C && line.goal() != Goal::Query {
            journal::record(&[Event::Called(call.tool())])?;
        }
        let reads_stdin = line.inputs().any(|input| input.path == Path::new("-"));
        match line.goal() {
            _ if line.incomplete.is_some() => shims::call(&[call.compiler(), arguments.into()].concat()),
            Goal::Query => shims::call(&[call.compiler(), arguments.into()].concat()),
            Goal::Objects | Goal::Link if !call.is_probe && !reads_stdin => call.build(),
            _ => shims::call(&call.command(line.items.clone(), line.output.as_deref())),
        }
    }
}

struct Call<'a> {
    order: &'a Order,
    driver: Option<Driver>,
    line: &'a CommandLine,
    folder: PathBuf,
    is_probe: bool,
}

impl Call<'_> {
    fn tool(&self) -> Tool {
        self.driver.map_or(Tool::Fortran, |own| if own.cxx { Tool::Cxx } else { Tool::C })
    }

    fn compiler(&self) -> Vec<OsString> {
        self.order.toolset.compiler(self.tool()).iter().map(Into::into).collect()
    }

    /// The compiler, the build's words and then ours.
    fn words(&self, items: impl IntoIterator<Item = Item>) -> Vec<OsString> {
        let Order { toolset, flags, fortran_flags, places, .. } = self.order;
        let is_clang = toolset.is_clang && self.driver.is_some();
        let stands_in = is_clang && self.driver.is_some_and(|own| own.like_gcc);
        let mut words = self.compiler();
        if is_clang {
            words.push("-Qunused-arguments".into());
        }
        if stands_in {
            words.extend(leniency::opening(self.line, self.is_probe));
        }
        for item in items {
            match item {
                Item::Input(input) => input.push_to(&mut words),
                Item::Flag(flag) if flag.word == "-Qunused-arguments" => {}
                Item::Flag(flag) if stands_in && !self.is_probe => leniency::push(&mut words, &flag),
                // Another target's warnings are no reason for a build to stop.
                Item::Flag(flag) if flag.word == "-Werror" && !self.is_probe => {}
                Item::Flag(flag) => words.extend([flag.word].into_iter().chain(flag.value)),
            }
        }
        if self.driver.is_none() {
            let suits = |flag: &&String| FOR_FORTRAN.iter().any(|start| flag.starts_with(start));
            words.extend(flags.iter().chain(fortran_flags).filter(suits).map(Into::into));
            return words;
        }
        words.extend(["-idirafter".into(), (&places.include).into()]);
        // `__FILE__` must not tell one build from another.
        words.push(format!("-fmacro-prefix-map={}=.", places.tree.display()).into());
        words.extend(flags.iter().map(Into::into));
        words
    }

    fn command(&self, items: impl IntoIterator<Item = Item>, output: Option<&Path>) -> Vec<OsString> {
        let mut words = self.words(items);
        if self.line.goal() == Goal::Link {
            words.extend(self.order.toolset.ldflags.iter().map(Into::into));
        }
        words.extend(output.into_iter().flat_map(|output| ["-o".into(), output.into()]));
        words
    }

    fn build(&self) -> Result<u8> {
        let (mut rest, mut status) = (Vec::new(), 0);
        for item in &self.line.items {
            match item {
                Item::Input(source)
                    if self.driver.is_some() && source.is_source() && source.path.is_file() =>
                {
                    let unit = self.unit(source)?;
                    status = status.max(self.provide(&unit, source)?);
                    if self.line.goal() == Goal::Link {
                        rest.push(Item::Input(Input { path: unit.object, forced: None }));
                    }
                }
                other => rest.push(other.clone()),
            }
        }
        match self.line.goal() {
            _ if status != 0 => Ok(status),
            Goal::Link => self.link(rest),
            _ if rest.iter().all(|item| matches!(item, Item::Flag(_))) => Ok(0),
            _ => shims::call(&self.command(rest, self.line.output.as_deref())),
        }
    }

    fn unit(&self, source: &Input) -> Result<Unit> {
        let flags = self.line.flags().filter(|flag| flag.step != Step::Link && !flag.is_about_dependencies());
        let words = self.words(flags.filter(|flag| flag.word != "-c").cloned().map(Item::Flag));
        Unit::new(words, source, self.tool() == Tool::Cxx, &self.folder, &self.order.places)
    }

    /// Makes the unit's object, where we keep it and where the build expects it.
    fn provide(&self, unit: &Unit, source: &Input) -> Result<u8> {
        let links = self.line.goal() == Goal::Link;
        let wanted = if links { unit.object.clone() } else { self.line.object(source) };
        let copy = |from: &Path, to: &Path| fs::copy(from, to).map(drop).or_cannot("write", to);
        if let Some(ready) = self.order.ready.get(&unit.key) {
            copy(ready, &unit.object)?;
            if !links {
                copy(ready, &wanted)?;
            }
            // Builds move this file into place, and fail without it.
            if let Some(file) = self.line.dependency_file(&wanted).filter(|_| !links) {
                let rule = [wanted.as_os_str(), source.path.as_os_str()].join(": ".as_ref());
                fs::write(&file, [rule.as_bytes(), b"\n"].concat()).or_cannot("write", &file)?;
            }
        } else {
            let mut words = unit.command("-c", &wanted);
            let dependencies = self.line.flags().filter(|flag| flag.is_about_dependencies()).cloned();
            words.extend(dependencies.flat_map(|Flag { word, value, .. }| [word].into_iter().chain(value)));
            if self.order.lists_headers {
                words.extend(["-Xclang", "-header-include-file", "-Xclang"].map(Into::into));
                words.push(unit.header_list().into());
            }
            match shims::call(&words)? {
                0 if links => {}
                0 if wanted.is_file() => copy(&wanted, &unit.object)?,
                status => return Ok(status),
            }
        }
        journal::record(&[Event::Compiled, Event::Unit(unit.clone())]).map(|()| 0)
    }

    fn link(&self, mut items: Vec<Item>) -> Result<u8> {
        let Linking { added, dropped, shuffle } = &self.order.linking;
        if let Some(seed) = shuffle {
            shuffle_objects(&mut items, *seed);
        }
        let mut words = self.command(items, self.line.output.as_deref());
        if self.line.has(&["-r", "-Wl,-r"]) {
            return shims::call(&words);
        }
        words.retain(|word| dropped.iter().all(|dropped| word != dropped.as_str()));
        words.extend(added.iter().cloned());
        let exe = &self.order.toolset.exe;
        let named = self.line.output.clone().unwrap_or(if exe.is_empty() { "a.out" } else { "a" }.into());
        // MinGW adds the suffix to a name that has none.
        let lacks_suffix = named.extension().is_none() && !exe.is_empty();
        let status = shims::call(&words)?;
        let suffixed = PathBuf::from([named.as_os_str(), exe.as_ref()].into_iter().collect::<OsString>());
        let made = if lacks_suffix && suffixed.is_file() { suffixed } else { named };
        if status == 0 && made.is_file() {
            let bytes = fs::read(&made).or_cannot("read", &made)?;
            let (folder, hash, size) = ((&self.folder).into(), xxh3_64(&bytes), bytes.len() as u64);
            journal::record(&[Event::Linked(Link { words, folder, hash, size })])?;
            if self.order.wraps_programs && !self.line.has(&["-shared"]) {
                wrap(&self.folder.join(made), &self.order.toolset)?;
            }
        }
        Ok(status)
    }
}

fn shuffle_objects(items: &mut [Item], seed: u64) {
    let is_object = |item: &Item| matches!(item, Item::Input(input) if input.path.extension().is_some_and(|own| own == "o" || own == "obj"));
    let places: Vec<_> = (0..items.len()).filter(|&at| is_object(&items[at])).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    for last in 1..places.len() {
        // The final object always moves, so that the order is never the build's own.
        let choices = if last + 1 == places.len() { last } else { last + 1 };
        items.swap(places[last], places[random.usize(..choices)]);
    }
}

/// Puts a script where a Makefile written for this machine expects the program.
fn wrap(program: &Path, toolset: &Toolset) -> Result<()> {
    let bytes = program.as_os_str().as_bytes();
    let (script, real) = match bytes.strip_suffix(toolset.exe.as_bytes()).filter(|_| !toolset.exe.is_empty())
    {
        Some(bare) => (PathBuf::from(std::ffi::OsStr::from_bytes(bare)), program.to_owned()),
        None => {
            // It stays in its folder, for a library path that starts there.
            let real =
                PathBuf::from([program.as_os_str(), ".real".as_ref()].into_iter().collect::<OsString>());
            fs::rename(program, &real).or_cannot("write", &real)?;
            (program.to_owned(), real)
        }
    };
    let naming = toolset.naming_flag.as_ref().map(|flag| format!("{flag} \"$0\" ")).unwrap_or_default();
    let quoted = shlex::bytes::try_quote(real.as_os_str().as_bytes())
        .map_err(|error| Failure::usage(format!("cannot run {}: {error}", real.display())))?;
    let start = format!("#!/bin/sh\nexec {} {naming}", toolset.runner_text());
    fs::write(&script, [start.as_bytes(), &quoted, b" \"$@\"\n"].concat())
        .and_then(|()| fs::set_permissions(&script, fs::Permissions::from_mode(0o755)))
        .or_cannot("write", &script)
}
