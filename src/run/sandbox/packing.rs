//! Packs what a build left, so that a later run of errflow can lay it out again.

use super::{Layer, Sandbox};
use crate::failure::{OrCannot, Result};
use crate::paths::{any_bytes, below};
use crate::run::bundle::{Bundle, Part};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A larger layer takes about as long to copy as to build from the cache's objects.
const MOST_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
enum Content {
    Folder,
    Link(OsString),
    /// It has the time from the build's start to the file's writing, or else the file's older time.
    File(Part, std::result::Result<Duration, SystemTime>),
}

#[derive(Serialize, Deserialize)]
struct Packed {
    #[serde(with = "any_bytes")]
    name: PathBuf,
    mode: u32,
    content: Content,
}

/// The entries of a layer, each folder before what it holds.
#[derive(Serialize, Deserialize)]
pub struct PackedLayer(Vec<Packed>);

/// Whether an overlay has marked a folder as one that hides the real one, or stands for another.
fn is_marked(folder: &Path, real: &Path) -> bool {
    let has = |mark: &str| {
        let is_set =
            |space| rustix::fs::lgetxattr(folder, format!("{space}.overlay.{mark}"), &mut [0; 0]).is_ok();
        ["trusted", "user"].into_iter().any(is_set)
    };
    has("redirect") || has("opaque") && real.exists()
}

impl Layer {
    /// It is `None` if the layer is too large, holds a secret, or hides any of the user's files.
    pub fn pack(&self, bundle: &mut Bundle) -> Option<PackedLayer> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for entry in walkdir::WalkDir::new(&self.folder.path).min_depth(1) {
            let path = entry.ok()?.into_path();
            let (name, details) = (self.original(&path), path.symlink_metadata().ok()?);
            bytes += details.len();
            let content = if details.is_dir() && !is_marked(&path, &name) {
                Content::Folder
            } else if details.is_symlink() {
                Content::Link(fs::read_link(&path).ok()?.into())
            } else if details.is_file() && bytes <= MOST_BYTES {
                let (text, time) = (fs::read(&path).ok()?, details.modified().ok()?);
                let part = (!crate::secrets::holds_sensitive(&text)).then(|| bundle.add(&text))?;
                Content::File(part, time.duration_since(self.created).map_err(|_| time))
            } else {
                return None;
            };
            entries.push(Packed { name, mode: details.permissions().mode(), content });
        }
        Some(PackedLayer(entries))
    }
}

impl PackedLayer {
    /// Gives each file's name and bytes.
    pub fn files<'a>(&'a self, bundle: &'a Bundle) -> impl Iterator<Item = (&'a Path, &'a [u8])> {
        self.0.iter().filter_map(|Packed { name, content, .. }| match content {
            Content::File(part, _) => Some((&**name, bundle.get(part))),
            _ => None,
        })
    }

    /// Lays it out, with the bytes of `changed` for the files that that names.
    pub fn unpack(
        &self,
        sandbox: &Sandbox,
        bundle: &Bundle,
        changed: &HashMap<PathBuf, Vec<u8>>,
    ) -> Result<Layer> {
        let layer = Layer::new(sandbox)?;
        let lay = |Packed { name, mode, content }: &Packed| -> io::Result<()> {
            let path = below(&layer.folder.path, name);
            match content {
                Content::Link(target) => symlink(target, path),
                Content::Folder => {
                    fs::create_dir(&path)?;
                    fs::set_permissions(path, fs::Permissions::from_mode(mode | 0o700))
                }
                Content::File(part, time) => {
                    let mut file = File::create(path)?;
                    file.write_all(changed.get(name).map_or(bundle.get(part), |bytes| bytes))?;
                    file.set_permissions(fs::Permissions::from_mode(*mode))?;
                    // For `make`, products keep their order and are newer than any source, yet not in the future.
                    file.set_modified(time.map_or_else(|old| old, |after| layer.created + after / 100_000))
                }
            }
        };
        self.0.iter().try_for_each(|entry| lay(entry).or_cannot("restore", &entry.name))?;
        Ok(layer)
    }
}
