//! Links a program or a library, and records how.

use super::{Call, linked};
use crate::failure::{Failure, OrCannot, Result};
use crate::toolchain::command_line::Item;
use crate::toolchain::journal::Event;
use crate::toolchain::spec::Languages;
use crate::toolchain::{Link, Toolset};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

impl Call<'_> {
    /// `items` are the command's, with objects in place of its sources.
    pub(super) fn link(&mut self, mut items: Vec<Item>) -> Result<u8> {
        let (spec, line) = (self.plan.spec, self.plan.line);
        if let Some(seed) = spec.linking.shuffle {
            shuffle_objects(&mut items, seed);
        }
        let has_rust = spec.languages == Languages::All && self.compile_bitcode(&mut items)?;
        let mut words = self.plan.link(items, &self.runtime());
        words.extend(
            self.instrumenter
                .filter(|_| has_rust)
                .into_iter()
                .flat_map(|instrumenter| instrumenter.flags_for_rust())
                .map(Into::into),
        );
        let status = self.execute(&words)?;
        if status != 0 {
            return Ok(status);
        }
        if self.instrumenter.is_some() {
            self.events.extend(linked::foreign_inputs(line).into_iter().map(Event::Notice));
        }
        let exe = &spec.toolset.exe;
        let named = line.output.clone().unwrap_or(if exe.is_empty() { "a.out" } else { "a" }.into());
        // MinGW adds the suffix to a name that has none.
        let lacks_suffix = named.extension().is_none() && !exe.is_empty();
        let suffixed = PathBuf::from([named.as_os_str(), exe.as_ref()].into_iter().collect::<OsString>());
        let made = if lacks_suffix && suffixed.is_file() { suffixed } else { named };
        if spec.places.journal.is_some() && made.is_file() && !line.is_partial_link() {
            let bytes = fs::read(&made).or_cannot("read", &made)?;
            let (folder, hash, size) = ((&self.folder).into(), xxh3_64(&bytes), bytes.len() as u64);
            self.events.push(Event::Linked(Link { words, folder, hash, size }));
            if spec.wraps_programs && !line.has(&["-shared"]) {
                wrap(&self.folder.join(made), &spec.toolset)?;
            }
        }
        Ok(0)
    }
}

fn shuffle_objects(items: &mut [Item], seed: u64) {
    let is_object = |item: &Item| matches!(item, Item::Input(input) if input.path.extension().is_some_and(|suffix| suffix == "o" || suffix == "obj"));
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
