//! Reads a user's source file, to quote from it, and writes a change to one.

use std::{fs, path::Path};

/// None if the file cannot be read.
pub fn source_lines(path: &Path) -> Vec<String> {
    let bytes = if path.is_file() { fs::read(path).unwrap_or_default() } else { Vec::new() };
    lines_of(&bytes)
}

pub fn lines_of(bytes: &[u8]) -> Vec<String> {
    // One byte for each that is not UTF-8, so that columns stay right.
    let text: String = bytes
        .utf8_chunks()
        .flat_map(|chunk| [chunk.valid().into(), "?".repeat(chunk.invalid().len())])
        .collect();
    text.replace("\r\n", "\n").split(['\n', '\r']).map(String::from).collect()
}

/// For `patch -p1` or `git apply` in the subject's folder.
pub fn patch(file: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let (difference, mut patch) = (similar::TextDiff::from_lines(old, new), Vec::new());
    let written =
        difference.unified_diff().header(&format!("a/{file}"), &format!("b/{file}")).to_writer(&mut patch);
    written.map(|()| patch).unwrap_or_default()
}
