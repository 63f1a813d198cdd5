//! Lets libclang, which runs outside the sandbox, read a build's files as its compilers did.

use super::Program;
use crate::failure::{OrCannot, Result};
use crate::paths::{below, normalise};
use crate::run::sandbox::Lease;
use crate::syntax::{self, Tree};
use crate::toolchain::Unit;
use serde_json::json;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

/// A view of the files that a build left, for libclang.
pub struct ParserView<'a> {
    flags: Vec<OsString>,
    /// The view lasts for as long as this is held.
    _lease: Lease<'a>,
}

impl ParserView<'_> {
    /// The flags to add to a compiler's own, for a file that it compiled in `folder`.
    pub fn flags(&self, folder: &OsStr, is_cxx: bool) -> Vec<OsString> {
        // As a flag of the driver, this would change the folder of the whole process.
        let folder = ["-Xclang".into(), ["-working-directory".as_ref(), folder].join("=".as_ref())];
        [&self.flags[..], &folder, &[if is_cxx { "-xc++" } else { "-xc" }.into()]].concat()
    }

    /// Reads a unit with the flags that it was compiled with. `wanted` is as for [`syntax::parse_part`].
    pub fn parse(&self, unit: &Unit, wanted: &dyn Fn(&str) -> bool) -> Result<Tree> {
        syntax::parse_part(&unit.path(), &self.flags_of(unit), wanted)
    }

    /// All the flags with which to read a unit.
    pub fn flags_of(&self, unit: &Unit) -> Vec<OsString> {
        let given =
            unit.words[1..].iter().filter(|word| !word.as_encoded_bytes().starts_with(b"--driver-mode"));
        given.cloned().chain(self.flags(&unit.folder, unit.is_cxx)).collect()
    }
}

impl Program<'_> {
    pub fn parser_view(&self) -> Result<ParserView<'_>> {
        let question = [(&self.spec.toolset.cc[0]).into(), "-print-resource-dir".into()];
        let resources = self.tool(&question, self.tree())?;
        let mut flags = vec![format!("-resource-dir={}", String::from_utf8_lossy(&resources).trim()).into()];
        let mut lease = self.lease()?;
        let root = lease.outside("/".as_ref());
        if root != Path::new("/") {
            flags.extend(["-ivfsoverlay".into(), self.write_remapping(&root)?.into()]);
        }
        Ok(ParserView { flags, _lease: lease })
    }

    /// The path of a file that a unit's tree calls `origin`.
    pub fn path_of(&self, unit: &Unit, origin: &str) -> PathBuf {
        // libclang's names have lost the bytes that are not UTF-8.
        let inner = Path::new(origin).strip_prefix(&*self.tree().to_string_lossy());
        normalise(&Path::new(&unit.folder).join(inner.map_or(origin.into(), |inner| self.tree().join(inner))))
    }

    /// Writes the file that has clang look for every path below `root`.
    fn write_remapping(&self, root: &Path) -> Result<PathBuf> {
        // Clang crashes if `/` itself is remapped, and the system's headers are the same outside.
        let tops = fs::read_dir("/").into_iter().flatten().flatten().map(|entry| entry.path());
        let tops = tops.filter(|top| {
            self.tree().starts_with(top) || !["/usr", "/proc"].iter().any(|same| top == Path::new(same))
        });
        let remap = |top: PathBuf| {
            let (name, outside) = (top.to_str()?, below(root, &top));
            (top.is_dir() && !top.is_symlink())
                .then(|| json!({"type": "directory-remap", "name": name, "external-contents": outside}))
        };
        let roots: Vec<_> = tops.filter_map(remap).collect();
        let text = json!({"version": 0, "use-external-names": false, "roots": roots}).to_string();
        let file = self.harness.new_folder()?.join("remapping.json");
        fs::write(&file, text).or_cannot("write", &file).map(|()| file)
    }
}
