//! Links to errflow under compilers' names, for builds that hard-code `gcc`.

use crate::failure::{OrCannot, Result};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::{env, fs, path::Path};

/// Names the folder of shims while errflow drives a build.
pub const SHIMS_VARIABLE: &str = "ERRFLOW_SHIMS";

const NAMES: [&str; 6] = ["cc", "gcc", "clang", "c++", "g++", "clang++"];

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
        (native && NAMES.contains(&name))
            .then(|| Self { cxx: name.ends_with("++"), like_gcc: !name.starts_with("clang") })
    }
}

/// Fills `folder` with the usual names, and with every other compiler's name on `PATH`.
pub fn install(folder: &Path) -> Result<()> {
    let errflow = env::current_exe().or_cannot("find", "the errflow program")?;
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&path).flat_map(fs::read_dir).flatten().flatten().map(|e| e.file_name());
    let names: BTreeSet<OsString> = installed
        .filter(|name| Driver::from_shim_name(name).is_some())
        .chain(NAMES.map(Into::into))
        .collect();
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    for shim in names.iter().map(|name| folder.join(name)) {
        std::os::unix::fs::symlink(&errflow, &shim).or_cannot("create", &shim)?;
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
