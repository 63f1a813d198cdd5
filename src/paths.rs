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
