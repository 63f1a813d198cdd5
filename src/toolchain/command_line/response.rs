//! Response files (`@file`), in the quoting that gcc and clang share.

use crate::failure::{Failure, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const DEEPEST: usize = 32;

/// Replaces each `@file` by its words. As in clang, one that cannot be read stays as it is.
pub fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    expand_into(&mut expanded, words, 0)?;
    Ok(expanded)
}

fn expand_into(expanded: &mut Vec<OsString>, words: &[OsString], depth: usize) -> Result<()> {
    for word in words {
        match word.as_bytes().strip_prefix(b"@").map(|path| std::fs::read(OsStr::from_bytes(path))) {
            Some(Ok(_)) if depth == DEEPEST => {
                let message = format!("the response file {} includes itself", word.display());
                return Err(Failure::usage(message).help("remove the `@` line that closes the loop"));
            }
            Some(Ok(text)) => expand_into(expanded, &split(&text), depth + 1)?,
            _ => expanded.push(word.clone()),
        }
    }
    Ok(())
}

/// Unlike in a shell, `#` starts no comment and a backslash escapes inside single quotes too.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.extend(bytes.next()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => quote = Some(byte),
            (_, None) if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).map(OsString::from_vec).collect()
}

pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        for &byte in word.as_bytes() {
            if byte.is_ascii_whitespace() || b"\\\"'".contains(&byte) {
                text.push(b'\\');
            }
            text.push(byte);
        }
        text.push(b'\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_survive_a_round_trip() {
        let words = split(b"-c 'a b.c'\r\n\"-DX=\\\"#\\\"\"  it\\'s");
        assert_eq!(words, ["-c", "a b.c", "-DX=\"#\"", "it's"]);
        assert_eq!(split(&join(&words)), words);
    }

    #[test]
    fn a_file_that_includes_itself_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let word = format!("@{}", file.path().display());
        std::fs::write(&file, &word).unwrap();
        assert!(expand(&[word.into()]).is_err());
    }
}
