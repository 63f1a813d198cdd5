//! Tells autoconf, CMake and Meson which target they build for, so that a plain build command works.

use super::clang::real_compiler;
use crate::failure::{Failure, OrCannot, Result};
use crate::toolchain::Toolset;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::{fs, path::Path};

/// Writes their files into the folder of shims, and returns the variables for the build.
///
/// `wraps_programs` if programs need no emulator, since they start it themselves.
pub fn announce(
    toolset: &Toolset,
    shims: &Path,
    wraps_programs: bool,
) -> Result<Vec<(&'static str, OsString)>> {
    if !toolset.is_cross {
        return Ok(Vec::new());
    }
    let write = |name: &str, text: String| {
        let file = shims.join(name);
        fs::write(&file, text)
            .and_then(|()| fs::set_permissions(&file, fs::Permissions::from_mode(0o755)))
            .or_cannot("write", &file)?;
        Ok::<_, Failure>(file)
    };
    let runner = if wraps_programs { &[] } else { &toolset.runner[..] };
    let mut variables = vec![("host_alias", (&toolset.triple).into())];
    if std::env::var_os("CMAKE_TOOLCHAIN_FILE").is_none() {
        variables
            .push(("CMAKE_TOOLCHAIN_FILE", write("target.cmake", cmake(&toolset.triple, runner))?.into()));
    }
    if let Ok(real) = which::which("meson") {
        write("target.ini", meson(&toolset.triple, runner))?;
        let real = shlex::try_quote(&real.to_string_lossy()).unwrap_or_default().into_owned();
        let setup = format!(
            "if [ \"$1\" = setup ]; then shift; exec {real} setup --cross-file \"${{0%/*}}/target.ini\" \"$@\"; fi"
        );
        write("meson", format!("#!/bin/sh\n{setup}\nexec {real} \"$@\"\n"))?;
    }
    // For the generators that a build compiles and runs.
    if let Some(gcc) = real_compiler("gcc".as_ref()) {
        variables.extend(["CC_FOR_BUILD", "BUILD_CC", "HOSTCC"].map(|name| (name, gcc.clone().into())));
    }
    Ok(variables)
}

/// The triple's processor, and its system as CMake spells it.
fn parts(triple: &str) -> (&str, &'static str) {
    let system = match triple {
        _ if triple.contains("mingw") || triple.contains("windows") => "Windows",
        _ if triple.contains("linux") => "Linux",
        _ => "Generic",
    };
    (triple.split('-').next().unwrap_or_default(), system)
}

fn cmake(triple: &str, runner: &[String]) -> String {
    let (processor, system) = parts(triple);
    let emulator: Vec<_> =
        runner.iter().map(String::as_str).chain(runner.is_empty().then_some("env")).collect();
    let settings = [
        ("SYSTEM_NAME", system),
        ("SYSTEM_PROCESSOR", processor),
        ("RC_COMPILER", &format!("{triple}-windres")),
        // Where Debian keeps a cross compiler's own libraries.
        ("SYSTEM_PREFIX_PATH", &format!("/usr/{triple}")),
        ("CROSSCOMPILING_EMULATOR", &emulator.join(";")),
    ];
    settings.map(|(name, value)| format!("set(CMAKE_{name} [==[{value}]==])\n")).concat()
}

fn meson(triple: &str, runner: &[String]) -> String {
    let (processor, system) = parts(triple);
    let family = match processor {
        "i386" | "i586" | "i686" => "x86",
        "powerpc" => "ppc",
        other => other,
    };
    let is_big = ["powerpc", "sparc", "mips", "s390", "m68k"].iter().any(|name| processor.starts_with(name));
    let endian =
        if is_big && !processor.ends_with("le") && !processor.ends_with("el") { "big" } else { "little" };
    let words = runner.iter().map(|word| format!("'{}'", word.replace('\'', "\\'"))).collect::<Vec<_>>();
    let wrapper =
        if words.is_empty() { String::new() } else { format!("exe_wrapper = [{}]\n", words.join(", ")) };
    format!(
        "[binaries]\nc = 'cc'\ncpp = 'c++'\nar = 'ar'\nstrip = 'strip'\n{wrapper}\
         [host_machine]\nsystem = '{}'\ncpu_family = '{family}'\ncpu = '{processor}'\nendian = '{endian}'\n",
        system.to_lowercase()
    )
}
