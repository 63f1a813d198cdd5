//! Links to errflow under compilers' names, for builds that hard-code `gcc`.

use crate::failure::{OrCannot, Result};
use crate::toolchain::Toolset;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

const NAMES: [&str; 6] = ["cc", "gcc", "clang", "c++", "g++", "clang++"];

const FORTRAN_NAMES: [&str; 3] = ["gfortran", "f77", "f95"];

/// Which compiler the caller believes it is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Driver {
    pub cxx: bool,
    /// Accept what gcc 12 accepts.
    pub like_gcc: bool,
}

impl Driver {
    /// Knows plain, versioned and native triple-prefixed names. Cross compilers are left alone.
    pub fn from_shim_name(name: &OsStr) -> Option<Self> {
        Self::parse(name).and_then(|(driver, is_native)| is_native.then_some(driver))
    }

    /// Knows a cross compiler's name too.
    pub fn from_any_name(name: &OsStr) -> Option<Self> {
        Self::parse(name).map(|(driver, _)| driver)
    }

    fn parse(name: &OsStr) -> Option<(Self, bool)> {
        let mut name = name.to_str()?;
        if let Some((rest, version)) = name.rsplit_once('-')
            && version.chars().all(|c| c.is_ascii_digit() || c == '.')
        {
            name = rest;
        }
        let (triple, name) =
            name.rsplit_once('-').map_or((None, name), |(triple, name)| (Some(triple), name));
        let native =
            triple.is_none_or(|t| t.starts_with("x86_64-") && t.contains("linux") && !t.ends_with("x32"));
        let driver = Self { cxx: name.ends_with("++"), like_gcc: !name.starts_with("clang") };
        NAMES.contains(&name).then_some((driver, native))
    }
}

/// Only builds without instrumentation have such shims.
pub fn is_fortran(name: &OsStr) -> bool {
    name.to_str().and_then(|name| name.rsplit('-').next()).is_some_and(|name| FORTRAN_NAMES.contains(&name))
}

/// The compilers on `PATH` that a shim stands in for.
pub fn installed() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    entries
        .filter(|entry| Driver::from_shim_name(&entry.file_name()).is_some())
        .map(|entry| entry.path())
        .collect()
}

/// Fills `folder` with the usual names, and with those of the `installed` compilers.
pub fn install(folder: &Path, installed: &[PathBuf]) -> Result<()> {
    let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
    let names: BTreeSet<_> =
        installed.iter().filter_map(|path| path.file_name()).chain(NAMES.map(OsStr::new)).collect();
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    for shim in names.iter().map(|name| folder.join(name)) {
        symlink(&errflow, &shim).or_cannot("create", &shim)?;
    }
    Ok(())
}

/// Adds the names of a target's compilers, and its binary tools under their usual names.
pub fn install_target(folder: &Path, toolset: &Toolset, wraps_programs: bool) -> Result<()> {
    let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
    let mut links: std::collections::BTreeMap<_, _> = toolset.binutils.iter().cloned().collect();
    links.extend(NAMES.map(|name| (format!("{}-{name}", toolset.triple), errflow.clone())));
    // A build that asks whether there is Fortran must get the answer that it gets without errflow.
    let has_fortran = |name: &str| which::which(name).is_ok();
    if has_fortran("gfortran") || has_fortran(&toolset.fortran[0]) {
        let names =
            FORTRAN_NAMES.map(String::from).into_iter().chain([format!("{}-gfortran", toolset.triple)]);
        links.extend(names.map(|name| (name, errflow.clone())));
    }
    if wraps_programs {
        // A script has nothing to strip.
        links.extend(
            ["strip".into(), format!("{}-strip", toolset.triple)].map(|name| (name, "/bin/true".into())),
        );
    }
    for (shim, program) in links.iter().map(|(name, program)| (folder.join(name), program)) {
        if !shim.exists() {
            symlink(program, &shim).or_cannot("create", &shim)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_native_compilers_get_a_shim() {
        let driver = |name: &str| Driver::from_shim_name(name.as_ref()).map(|d| (d.cxx, d.like_gcc));
        assert_eq!(driver("x86_64-linux-gnu-g++-12"), Some((true, true)));
        assert_eq!(driver("clang-22"), Some((false, false)));
        for name in ["errflow", "gcc-ar-12", "c99-gcc", "aarch64-linux-gnu-gcc", "x86_64-w64-mingw32-gcc"] {
            assert_eq!(driver(name), None, "{name}");
        }
    }
}
