//! Reads a user's source file, to quote from it.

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
