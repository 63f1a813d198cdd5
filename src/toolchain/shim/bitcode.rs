//! Makes objects of the bitcode that flang and rustc write, or that a build has kept. Rust's comes to the linker,
//! also inside archives.

use super::{Call, linked};
use crate::failure::{Failure, OrCannot, Result};
use crate::toolchain::cache::{Cache, Entry, Key};
use crate::toolchain::command_line::{Input, Item};
use crate::toolchain::journal::Event;
use crate::toolchain::sets_optimisation;
use object::read::{ReadCache, ReadRef, archive::ArchiveFile};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAGIC: &[u8] = b"BC\xc0\xde";

/// Gives the name and the bytes of each member of an archive that is bitcode.
fn members(archive: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let Some(data) = linked::open(archive) else { return Vec::new() };
    let all = ArchiveFile::parse(&data)
        .into_iter()
        .flat_map(|archive| archive.members().map_while(|member| member.ok()));
    let bitcode = all.filter(|member| !member.is_thin() && starts_as_bitcode(&data, member.file_range().0));
    bitcode
        .filter_map(|member| Some((OsStr::from_bytes(member.name()).into(), member.data(&data).ok()?.into())))
        .collect()
}

fn starts_as_bitcode(data: &ReadCache<File>, offset: u64) -> bool {
    data.read_bytes_at(offset, MAGIC.len() as u64) == Ok(MAGIC)
}

impl Call<'_> {
    /// Instruments a file of bitcode if the build does, and compiles it with these flags. Returns the exit status.
    pub(super) fn finish_bitcode(&mut self, bitcode: &Path, flags: &[OsString], object: &Path) -> Result<u8> {
        let mut words: Vec<OsString> =
            self.plan.spec.toolset.cc.iter().map(Into::into).chain(flags.iter().cloned()).collect();
        words.extend(["-fPIC", "-ffp-contract=off", "-ffunction-sections"].map(Into::into));
        let is_optimised =
            flags.iter().rfind(|flag| sets_optimisation(flag)).is_some_and(|flag| flag != "-O0");
        self.back_end(words, is_optimised, bitcode, object)
    }

    /// Makes the object of a unit whose bitcode another build has kept.
    pub(super) fn finish_kept(&mut self, kept: &Input) -> Result<u8> {
        let (plan, copy) = (self.plan, self.temporary_file("module.bc")?);
        fs::copy(&kept.path, &copy).or_cannot("read", &kept.path)?;
        self.back_end(plan.back_end_words(), plan.line.optimised(), &copy, &plan.line.object(kept))
    }

    /// `words` are clang and its flags. The bitcode is instrumented in place.
    fn back_end(
        &mut self,
        words: Vec<OsString>,
        is_optimised: bool,
        bitcode: &Path,
        object: &Path,
    ) -> Result<u8> {
        let spec = self.plan.spec;
        let key = Key::default().with_bytes(&fs::read(bitcode).or_cannot("read", bitcode)?).with_all(&words);
        let key = key
            .with_program(words[0].as_ref())
            .and_then(|key| if self.instrumenter.is_some() { self.object_key(key) } else { Some(key) });
        let cache = spec.places.cache.as_ref().map(|folder| Cache(folder.into())).zip(key);
        if let Some(entry) = cache.as_ref().and_then(|(cache, key)| cache.get(key)) {
            return self.deliver(entry, object).map(|()| 0);
        }
        let notices =
            self.instrumenter.map(|instrumenter| self.instrument(instrumenter, bitcode, is_optimised));
        let notices = notices.transpose()?.unwrap_or_default();
        self.events.extend(notices.iter().cloned().map(Event::Notice));
        let status = self.compile_rewritten(words, bitcode, object)?;
        if let Some((cache, key)) = cache.filter(|_| status == 0) {
            cache.put(
                &key,
                &Entry {
                    product: fs::read(object).or_cannot("read", object)?,
                    warnings: Vec::new(),
                    notices,
                },
            );
        }
        Ok(status)
    }

    /// The flags for Rust's bitcode follow from those that rustc has meant for the linker's own LLVM.
    fn flags_for_rust(&self) -> Vec<OsString> {
        let lists = self.plan.line.values("-Wl,").into_iter().filter_map(OsStr::to_str);
        let options =
            lists.flat_map(|list| list.split(',')).filter_map(|word| word.strip_prefix("-plugin-opt=O"));
        ["-O2".into()].into_iter().chain(options.map(|level| format!("-O{level}").into())).collect()
    }

    fn object_from(&mut self, bitcode: &[u8], object: &Path) -> Result<()> {
        let file = self.temporary_file("module.bc")?;
        fs::write(&file, bitcode).or_cannot("write", &file)?;
        match self.finish_bitcode(&file, &self.flags_for_rust(), object)? {
            0 => Ok(()),
            _ => Err(Failure::subject(format!(
                "clang cannot compile {}",
                object.file_name().unwrap_or_default().display()
            ))),
        }
    }

    /// Gives a file to link in place of one that holds bitcode. `index` tells it from the link's others.
    fn without_bitcode(&mut self, input: &Path, index: usize) -> Result<Option<PathBuf>> {
        let is_bitcode = linked::open(input).is_some_and(|data| starts_as_bitcode(&data, 0));
        let members = if is_bitcode { Vec::new() } else { members(input) };
        if !is_bitcode && members.is_empty() {
            return Ok(None);
        }
        let folder = self.temporary_file(&format!("input-{index}"))?;
        fs::create_dir(&folder).or_cannot("create", &folder)?;
        let copy = folder.join(input.file_name().unwrap_or_default());
        if is_bitcode {
            return self.object_from(&fs::read(input).or_cannot("read", input)?, &copy).map(|()| Some(copy));
        }
        fs::copy(input, &copy).or_cannot("write", &copy)?;
        let mut words = vec!["ar".into(), "rs".into(), copy.clone().into_os_string()];
        for (name, bitcode) in members {
            let object = folder.join(name.file_name().unwrap_or_default());
            self.object_from(&bitcode, &object)?;
            words.push(object.into());
        }
        match self.execute(&words)? {
            0 => Ok(Some(copy)),
            _ => Err(Failure::subject(format!("cannot rewrite a copy of {}", input.display()))),
        }
    }

    /// Puts objects in place of the bitcode among a link's items. Returns whether there was any.
    pub(super) fn compile_bitcode(&mut self, items: &mut [Item]) -> Result<bool> {
        let mut has_any = false;
        for (index, item) in items.iter_mut().enumerate() {
            let file = match item {
                Item::Input(input) => Some(input.path.clone()),
                Item::Flag(flag) => {
                    flag.value_of("-l").and_then(|name| linked::find_library(name, self.plan.line))
                }
            };
            let Some(file) = file.filter(|file| !linked::is_standard(file)) else { continue };
            if let Some(path) = self.without_bitcode(&file, index)? {
                (*item, has_any) = (Item::Input(Input { path, forced: None }), true);
            }
        }
        Ok(has_any)
    }
}
