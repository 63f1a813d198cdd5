//! Paths as text, without asking the file system.

use std::path::{Component, Path, PathBuf};

/// Resolves `.` and `..`.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            Component::ParentDir if normal.has_root() => {}
            other => normal.push(other),
        }
    }
    normal
}

/// Whether a relative path names something within the folder that it starts from.
pub fn stays_inside(path: &Path) -> bool {
    matches!(normalise(path).components().next(), Some(Component::Normal(_)))
}

/// How to name `path` from `folder`; both are absolute. What is far away stays absolute.
pub fn relative(path: &Path, folder: &Path) -> PathBuf {
    let nearby =
        folder.ancestors().take(4).enumerate().filter(|(up, base)| *up == 0 || base.parent().is_some());
    let mut names = nearby
        .filter_map(|(up, base)| Some(PathBuf::from("../".repeat(up)).join(path.strip_prefix(base).ok()?)));
    names.next().unwrap_or_else(|| path.into())
}

/// Where an absolute path lies in a folder that is laid out like `/`.
pub fn below(folder: &Path, path: &Path) -> PathBuf {
    normalise(&folder.join(path.strip_prefix("/").unwrap_or(path)))
}

/// `#[serde(with)]` for a path, which then keeps any bytes.
pub mod any_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::{ffi::OsString, path::Path, path::PathBuf};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Spelling {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = || Spelling::Bytes(path.as_os_str().as_bytes().into());
        path.to_str().map_or_else(bytes, |text| Spelling::Text(text.into())).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Spelling::deserialize(deserializer)? {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_named_from_a_folder_only_if_it_is_near() {
        let name = |path: &str| relative(path.as_ref(), "/home/ann/project".as_ref());
        assert_eq!(name("/home/ann/project/a.c"), Path::new("a.c"));
        assert_eq!(name("/home/ann/data/a"), Path::new("../data/a"));
        assert_eq!(name("/usr/include/a.h"), Path::new("/usr/include/a.h"));
    }

    #[test]
    fn dots_do_not_hide_that_a_path_leaves_its_folder() {
        assert_eq!(
            ["a/../b", "a/../../b", "/a", "."].map(|path| stays_inside(path.as_ref())),
            [true, false, false, false]
        );
        assert_eq!(normalise("/../a/./b/..".as_ref()), Path::new("/a"));
    }
}
