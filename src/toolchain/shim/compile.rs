//! Makes the object of one source: from a ready one, from the cache, or by compiling.

use super::{Call, linked};
use crate::failure::{Failure, OrCannot, Result};
use crate::toolchain::cache::{Cache, Entry, Key, rules};
use crate::toolchain::command_line::{Goal, Input};
use crate::toolchain::journal::{Event, Tool};
use crate::toolchain::spec::Bitcode;
use crate::toolchain::{Instrumenter, Notice, Unit, pipeline};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::SystemTime;
use std::{env, fs};

/// How a source's compile ended.
enum Made {
    Compiled,
    Reused,
    /// With the compiler's exit status.
    Refused(u8),
}

/// One source on its way to an object.
struct Job<'a> {
    unit: &'a Unit,
    object: &'a Path,
    /// The flags that have the compiler list what it reads, and the file that they name.
    listing: (Vec<OsString>, Option<PathBuf>),
    /// The cache and the key of the command, if the compile can be cached.
    cache: Option<(Cache, Key)>,
}

impl Job<'_> {
    /// The file is empty if the cache has lost the bitcode, and has only the object.
    fn keep_bitcode(&self, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        if self.unit.back_end.is_some() { put_in_place(&self.unit.bitcode(), &bytes()?) } else { Ok(()) }
    }
}

/// Readers see the old file or the new one, since several runs of one build may compile at once.
fn put_in_place(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.with_file_name("")).or_cannot("write", path)?;
    file.write_all(bytes).and_then(|()| Ok(file.persist(path).map(drop)?)).or_cannot("write", path)
}

impl Call<'_> {
    /// Returns the exit status and the object. `index` tells the source from others of the command.
    pub(super) fn provide(&mut self, source: &Input, index: usize) -> Result<(u8, PathBuf)> {
        let (plan, places) = (self.plan, &self.plan.spec.places);
        let mut unit = Unit::new(plan.unit_words(), source, plan.tool() == Tool::Cxx, &self.folder, places);
        unit.strictness = plan.line.strictness();
        let is_recorded = places.journal.is_some() && source.path.is_file();
        let object = match plan.line.goal() {
            Goal::Link if is_recorded && !unit.object.exists() => unit.object.clone(),
            _ => self.object_for(source, index)?,
        };
        let made = if let Some(ready) = plan.spec.ready.get(&unit.key) {
            fs::write(&object, fs::read(ready).or_cannot("read", ready)?).or_cannot("write", &object)?;
            // Builds move this file into place, and fail without it.
            if let Some(file) = plan.line.dependency_file(&object).filter(|_| plan.line.goal() != Goal::Link)
            {
                let rule = [object.as_os_str(), source.path.as_os_str()].join(": ".as_ref());
                fs::write(&file, [rule.as_bytes(), b"\n"].concat()).or_cannot("write", &file)?;
            }
            Made::Compiled
        } else {
            let spare = (is_recorded && plan.spec.toolset.is_known)
                .then(|| self.temporary_file("inputs.d"))
                .transpose()?;
            let listing = plan.listing(source, spare);
            let is_plain = is_recorded && listing.1.is_some() && plan.line.values("-MJ").is_empty();
            let is_wanted = places.cache.is_some() || plan.spec.bitcode == Bitcode::Kept;
            // A command without a key has more to it than its bitcode shows.
            let key = (is_plain && is_wanted).then(|| Key::of_command(&unit, &places.support)).flatten();
            let cache = places.cache.as_ref().map(|folder| Cache(folder.into())).zip(key);
            if key.is_some() && plan.spec.bitcode == Bitcode::Kept {
                unit.back_end = Some(plan.back_end_words().split_off(plan.spec.toolset.cc.len()));
            }
            self.is_in_unit = is_recorded;
            let made = self.compile(&Job { unit: &unit, object: &object, listing, cache });
            self.is_in_unit = false;
            made?
        };
        let (status, event): (_, fn(Unit) -> Event) = match made {
            Made::Compiled => (0, Event::Unit),
            Made::Reused => (0, Event::Reused),
            Made::Refused(status) => (status, Event::Refused),
        };
        if is_recorded && (status != 0 || object.is_file()) {
            if status == 0 && object != unit.object {
                put_in_place(&unit.object, &fs::read(&object).or_cannot("read", &object)?)?;
            }
            self.events.push(event(unit));
        }
        Ok((status, object))
    }

    pub(super) fn object_for(&mut self, source: &Input, index: usize) -> Result<PathBuf> {
        match self.plan.line.goal() {
            // It keeps the source's name, which the linker's errors show.
            Goal::Link => self.temporary_file(&format!(
                "{}-{index}.o",
                source.path.file_stem().unwrap_or_default().display()
            )),
            _ => Ok(self.plan.line.object(source)),
        }
    }

    fn compile(&mut self, job: &Job) -> Result<Made> {
        let mut front = job.unit.command("-c", job.object);
        let bitcode = self.temporary_file("module.bc")?;
        let mut added_flags = Vec::new();
        if let Some(instrumenter) = self.instrumenter {
            // Asking for remarks, even none, makes clang keep lines and columns in the IR without `-g`,
            // and still write no debug info to the object.
            let flags =
                pipeline::FRONT_END.into_iter().chain(["-Xclang", "-disable-O0-optnone", "-Rpass=^$"]);
            added_flags.extend(flags.chain(instrumenter.flags()).map(OsString::from));
            front = job.unit.command("-c", &bitcode);
        }
        let translation = if self.instrumenter.is_some() { &bitcode } else { job.object };
        let cache = job.cache.as_ref().map(|(cache, command)| (cache, command.with_all(&added_flags)));
        let look_up = |key: Option<Key>| cache?.0.get(&key?);
        let keep = |key: Option<Key>, entry: &Entry| {
            cache.zip(key).into_iter().for_each(|((cache, _), key)| cache.put(&key, entry))
        };

        // Only a command that was seen before is worth the time that it takes to list its inputs.
        let mut key = match cache.filter(|(cache, command)| cache.has(command)) {
            Some((_, command)) => self.list_inputs(job, command)?,
            None => None,
        };
        let translated = || look_up(key.filter(|_| self.instrumenter.is_some()));
        if let Some(entry) = look_up(key.and_then(|key| self.object_key(key))) {
            job.keep_bitcode(|| Ok(translated().unwrap_or_default().product))?;
            return self.deliver(entry, job.object).map(|()| Made::Reused);
        }
        let mut entry = match translated() {
            Some(entry) => entry,
            None => {
                let (began, words) =
                    (SystemTime::now(), [front, added_flags, job.listing.0.clone()].concat());
                let (status, warnings) = self
                    .execute_with(&words, if cache.is_some() { Stdio::piped() } else { Stdio::inherit() })?;
                if status != 0 {
                    let _ = io::stderr().write_all(&warnings);
                    return Ok(Made::Refused(status));
                }
                key = self
                    .take_inputs(job, cache.map(|(_, command)| command), began)?
                    .filter(|_| translation.is_file());
                let product = if key.is_some() {
                    fs::read(translation).or_cannot("read", translation)?
                } else {
                    Vec::new()
                };
                let entry = Entry { product, warnings, notices: Vec::new() };
                keep(key, &entry);
                entry
            }
        };
        keep(key.and(cache).map(|(_, command)| command), &Entry::default());
        let _ = io::stderr().write_all(&entry.warnings);
        let Some(instrumenter) = self.instrumenter else { return Ok(Made::Compiled) };

        if !entry.product.is_empty() {
            fs::write(&bitcode, &entry.product).or_cannot("write", &bitcode)?;
        }
        job.keep_bitcode(|| fs::read(&bitcode).or_cannot("read", &bitcode))?;
        entry.notices =
            self.instrument(instrumenter, &bitcode, self.plan.line.optimised()).map_err(|failure| {
                Failure { message: format!("{}: {}", job.unit.source.display(), failure.message), ..failure }
            })?;
        self.events.extend(entry.notices.iter().cloned().map(Event::Notice));
        match self.compile_rewritten(self.plan.back_end_words(), &bitcode, job.object)? {
            0 if key.is_some() && job.object.is_file() => {
                entry.product = fs::read(job.object).or_cannot("read", job.object)?;
                keep(key.and_then(|key| self.object_key(key)), &entry);
            }
            0 => {}
            status => return Ok(Made::Refused(status)),
        }
        Ok(Made::Compiled)
    }

    /// Runs the back end, and returns its exit status. `words` are clang and its flags.
    pub(super) fn compile_rewritten(
        &mut self,
        mut words: Vec<OsString>,
        bitcode: &Path,
        object: &Path,
    ) -> Result<u8> {
        words.extend(
            self.instrumenter.iter().flat_map(|instrumenter| instrumenter.back_end_flags()).map(Into::into),
        );
        self.execute(&pipeline::back_end(words, bitcode, object))
    }

    /// The key of the object, from that of what the front end makes.
    pub(super) fn object_key(&self, translation: Key) -> Option<Key> {
        let Some(instrumentation) = &self.plan.spec.instrumentation else { return Some(translation) };
        let key = translation.with(&instrumentation.analysis).with(instrumentation.settings.to_string());
        key.with_program(&env::current_exe().ok()?)
    }

    pub(super) fn deliver(&mut self, entry: Entry, object: &Path) -> Result<()> {
        let _ = io::stderr().write_all(&entry.warnings);
        self.events.extend(entry.notices.into_iter().map(Event::Notice));
        fs::write(object, entry.product).or_cannot("write", object)
    }

    /// Has the preprocessor find the inputs anew, since a new header may come before an old one.
    fn list_inputs(&mut self, job: &Job, command: Key) -> Result<Option<Key>> {
        let (began, mut words) = (SystemTime::now(), job.unit.command("-M", "/dev/null".as_ref()));
        words.extend(job.listing.0.iter().filter(|word| *word != "-MD").cloned());
        match self.execute_with(&words, Stdio::null())?.0 {
            0 => self.take_inputs(job, Some(command), began),
            _ => Ok(None),
        }
    }

    /// Keeps the compiler's list of inputs beside the unit, and adds them to the command's key.
    fn take_inputs(&self, job: &Job, command: Option<Key>, began: SystemTime) -> Result<Option<Key>> {
        let text = job.listing.1.as_ref().and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let inputs = rules::prerequisites(&text);
        // Some names cannot be written in a rule.
        if inputs.is_empty() || !inputs.iter().all(|input| input.is_file()) {
            return Ok(None);
        }
        put_in_place(&job.unit.list_of_inputs(), &Unit::list(&inputs))?;
        let spec = self.plan.spec;
        Ok(command.and_then(|command| {
            command.with_inputs(job.unit, &inputs, &spec.places.support, spec.toolset.is_clang, began)
        }))
    }

    pub(super) fn instrument(
        &self,
        instrumenter: &dyn Instrumenter,
        bitcode: &Path,
        is_optimised: bool,
    ) -> Result<Vec<Notice>> {
        pipeline::rewrite(bitcode, bitcode, |module| {
            module.append_assembly(&format!(
                ".pushsection {},\"\",@progbits\n.byte 1\n.popsection\n",
                linked::SECTION
            ));
            let rewritten = instrumenter.instrument(module, is_optimised);
            rewritten.and_then(|notices| module.verify().map(|()| notices)).map_err(|error| {
                Failure::subject(format!("internal error while instrumenting: {error}"))
                    .help("please report it, with the output of `errflow cc -E` for this file")
            })
        })
    }
}
