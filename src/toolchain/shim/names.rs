//! Links to errflow under compilers' names, for builds that hard-code `gcc`.

use crate::failure::{OrCannot, Result};
use crate::toolchain::spec::{Languages, Places};
use crate::toolchain::targets::rustc;
use crate::toolchain::{BuildSpec, Toolset};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

const NAMES: [&str; 6] = ["cc", "gcc", "clang", "c++", "g++", "clang++"];

const FORTRAN_NAMES: [&str; 3] = ["gfortran", "f77", "f95"];
/// Flang stands in for these too.
const FLANG_NAMES: [&str; 4] = ["flang", "flang-new", "flang-22", "flang-new-22"];
pub const RUST_NAMES: [&str; 2] = ["rustc", "rustdoc"];

/// Names the real `rustc`, in a build whose `RUSTC` is errflow.
pub const RUSTC_VARIABLE: &str = "ERRFLOW_RUSTC";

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

/// Knows versioned and triple-prefixed names too.
pub fn is_fortran(name: &OsStr) -> bool {
    let name = name.to_str().unwrap_or_default();
    let bare =
        name.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('-').unwrap_or(name);
    FLANG_NAMES.contains(&name) || bare.rsplit('-').next().is_some_and(|name| FORTRAN_NAMES.contains(&name))
}

fn link_to_errflow(shim: &Path) -> Result<()> {
    match symlink(env::current_exe().or_cannot("find", "the errflow program")?, shim) {
        Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok(()),
        other => other.or_cannot("create", shim),
    }
}

/// Adds the names of the compilers for Fortran and Rust that a spec has. Gives the variables that announce them.
pub fn install_languages(folder: &Path, spec: &BuildSpec) -> Result<Vec<(&'static str, OsString)>> {
    let (mut names, mut variables) = (Vec::new(), Vec::new());
    if spec.toolset.is_flang {
        names.extend(FORTRAN_NAMES.into_iter().chain(FLANG_NAMES).map(OsString::from));
        names.extend(
            on_path(|name| is_fortran(name) && name.as_encoded_bytes().starts_with(b"gfortran-"))
                .iter()
                .filter_map(|path| Some(path.file_name()?.into())),
        );
        variables.extend(["FC", "F77"].map(|name| (name, "gfortran".into())));
    }
    if let Some(real) = (spec.languages == Languages::All && spec.instrumentation.is_some())
        .then(rustc::find)
        .and_then(Result::ok)
    {
        names.extend(RUST_NAMES.map(OsString::from));
        let [rustc, rustdoc] = RUST_NAMES.map(|name| folder.join(name).into());
        variables.extend([
            ("RUSTC", rustc),
            ("RUSTDOC", rustdoc),
            ("RUSTC_WRAPPER", "".into()),
            (RUSTC_VARIABLE, real.into()),
        ]);
    }
    names.iter().try_for_each(|name| link_to_errflow(&folder.join(name))).map(|()| variables)
}

/// Gives a path at which errflow acts as clang, also for a drop-in compiler.
pub fn linker(places: &Places) -> Result<PathBuf> {
    if places.journal.is_some() {
        return Ok(places.shims.join("clang"));
    }
    let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
    let folder = places
        .support
        .join(format!("{:016x}", xxhash_rust::xxh3::xxh3_64(errflow.as_os_str().as_encoded_bytes())));
    fs::create_dir_all(&folder).or_cannot("create", &folder)?;
    link_to_errflow(&folder.join("clang")).map(|()| folder.join("clang"))
}

/// The compilers on `PATH` that a shim stands in for.
pub fn installed() -> Vec<PathBuf> {
    on_path(|name| Driver::from_shim_name(name).is_some())
}

fn on_path(is_wanted: impl Fn(&OsStr) -> bool) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let entries = env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .flat_map(fs::read_dir)
        .flatten()
        .flatten();
    entries.filter(|entry| is_wanted(&entry.file_name())).map(|entry| entry.path()).collect()
}

/// Fills `folder` with the usual names, and with those of the `installed` compilers.
pub fn install(folder: &Path, installed: &[PathBuf]) -> Result<()> {
    let names: BTreeSet<_> =
        installed.iter().filter_map(|path| path.file_name()).chain(NAMES.map(OsStr::new)).collect();
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    names.iter().try_for_each(|name| link_to_errflow(&folder.join(name)))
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
