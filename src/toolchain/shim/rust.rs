//! What errflow does when it is called as `rustc` or `rustdoc`.
//!
//! Every crate is left as unoptimised bitcode, and errflow is the linker. Only there is it known whether a
//! library goes into the program, or into a build script or a macro.

use super::names;
use crate::failure::{OrCannot, Result};
use crate::toolchain::command_line::{Input, Language};
use crate::toolchain::journal::{self, Event};
use crate::toolchain::targets::rustc;
use crate::toolchain::{BuildSpec, Unit};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::{env, process::Command};
use xxhash_rust::xxh3::xxh3_64;

/// If this is set, the linker adds no instrumentation.
pub const HOST_VARIABLE: &str = "ERRFLOW_FOR_HOST";

/// One unit of code has every generic function beside the code that uses it.
const AS_BITCODE: [&str; 6] = [
    "-Ccodegen-units=1",
    "-Cembed-bitcode=yes",
    "-Clto=off",
    "-Clinker-plugin-lto",
    "-Cno-prepopulate-passes",
    "-Clinker-flavor=gcc",
];

/// These are the words of one call.
struct Words<'a>(&'a [OsString]);

impl Words<'_> {
    /// Gives each value of an option, whether that is joined to it, follows `=` or is the next word.
    fn values(&self, name: &str) -> Vec<&str> {
        let texts = || self.0.iter().map(|word| word.to_str().unwrap_or_default());
        let value = |(word, next)| match str::strip_prefix(word, name)? {
            "" => Some(next),
            rest if name.starts_with("--") => rest.strip_prefix('='),
            rest => Some(rest),
        };
        texts().zip(texts().skip(1).chain([""])).filter_map(value).collect()
    }

    fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|word| word == wanted)
    }

    fn source(&self) -> Option<&Path> {
        self.0.iter().map(Path::new).find(|word| Language::of_file(word) == Language::Rust && word.is_file())
    }

    fn makes_code(&self) -> bool {
        let emits = self.values("--emit");
        self.source().is_some()
            && self.values("--print").is_empty()
            && (emits.is_empty() || emits.iter().any(|kinds| kinds.contains("link")))
            && self.values("--target").iter().all(|target| *target == "x86_64-unknown-linux-gnu")
    }

    fn is_for_host(&self) -> bool {
        self.values("--crate-type").contains(&"proc-macro")
            || self.values("--crate-name").iter().any(|name| name.starts_with("build_script_"))
    }

    /// The cache of an incremental build would hold code that was made without errflow.
    fn without_incremental(&self) -> Vec<OsString> {
        let is_its =
            |word: &OsString| word.to_string_lossy().trim_start_matches("-C").starts_with("incremental=");
        let starts_it = |index: usize| self.0[index] == "-C" && self.0.get(index + 1).is_some_and(is_its);
        (0..self.0.len())
            .filter(|&index| !is_its(&self.0[index]) && !starts_it(index))
            .map(|index| self.0[index].clone())
            .collect()
    }
}

/// Runs `tool`, which is the real `rustc` or its `rustdoc`, and returns its exit status.
pub fn carry_out(spec: &BuildSpec, tool: &Path, arguments: &[OsString]) -> Result<u8> {
    let (given, is_rustdoc) = (Words(arguments), tool.ends_with("rustdoc"));
    let mut command = Command::new(tool);
    let mut makes_code = given.makes_code() && (!is_rustdoc || given.has("--test"));
    if makes_code
        && let Err(failure) =
            rustc::check(&if is_rustdoc { tool.with_file_name("rustc") } else { tool.into() })
    {
        // A build may also have C, to which its Rust is then foreign. If it has none, errflow says why.
        spec.places.journal.as_ref().ok_or(failure)?;
        makes_code = false;
    }
    if makes_code {
        command.args(given.without_incremental()).args(AS_BITCODE);
        command.arg(["-Clinker=".as_ref(), names::linker(&spec.places)?.as_os_str()].join("".as_ref()));
        let has_lines = given.has("-g")
            || given
                .values("-C")
                .iter()
                .any(|option| option.starts_with("debuginfo=") && !option.ends_with('0'));
        // Findings need lines. Only someone who drives the build may want more.
        command.args(
            (!has_lines || spec.places.journal.is_some())
                .then_some("-Cdebuginfo=line-tables-only")
                .filter(|_| !given.has("-g")),
        );
        command.envs(given.is_for_host().then_some((HOST_VARIABLE, "1")));
    } else {
        command.args(arguments);
    }
    let status = command.status().or_cannot("start", tool)?.code().unwrap_or(1) as u8;
    if given.has("-vV") && status == 0 {
        // Cargo rebuilds all when this answer changes.
        let settings =
            spec.instrumentation.iter().map(|instrumentation| instrumentation.settings.to_string());
        let _ = writeln!(io::stdout(), "errflow: {:016x}", xxh3_64(settings.collect::<String>().as_bytes()));
    }
    let mut events =
        vec![Event::Ran([tool.as_os_str()].into_iter().chain(command.get_args()).map(Into::into).collect())];
    if let Some(source) = given.source().filter(|_| makes_code && status == 0 && !given.is_for_host()) {
        let (input, folder) = (
            Input { path: source.into(), forced: None },
            env::current_dir().or_cannot("open", "the current folder")?,
        );
        events.push(Event::Unit(Unit::new(vec![tool.into()], &input, false, &folder, &spec.places)));
    }
    journal::record(spec.places.journal.as_ref(), &events).map(|()| status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_read_in_each_spelling() {
        let words = "--crate-name build_script_build --emit=dep-info,link -C incremental=x -Copt-level=3 -C strip=none";
        let words = Vec::from_iter(words.split(' ').map(OsString::from));
        assert_eq!(Words(&words).values("-C"), ["incremental=x", "opt-level=3", "strip=none"]);
        assert_eq!(Words(&words).values("--emit"), ["dep-info,link"]);
        assert!(Words(&words).is_for_host() && Words(&words).without_incremental().len() == words.len() - 2);
    }
}
