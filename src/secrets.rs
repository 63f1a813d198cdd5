//! Keeps the values of errflow's environment out of results, which CI publishes.
//!
//! Programs get the whole environment, since no one can tell what they will ask for. So what they
//! write is searched on its way into a result, and a value there becomes `${NAME}`.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};
use std::{fs, io};

/// A shorter value would be found by chance, unless its name is before it.
const SHORTEST: usize = 8;
/// So would a number. That is worth it for a variable with a word in its name that ends so.
const SENSITIVE: [&str; 8] = ["KEY", "TOKEN", "SECRET", "PASS", "PASSWORD", "PASSWD", "CREDENTIALS", "AUTH"];
const SHORTEST_SENSITIVE: usize = 4;
/// Of a word this long in a value, any [`SHORTEST`] bytes are hidden in a quote.
const TOKEN_LENGTH: usize = 12;

/// The values of an environment, and what finds them. Few runs need the finders of parts and pieces.
struct Secrets {
    values: AhoCorasick,
    /// What stands for each of the values.
    masks: Vec<String>,
    /// The name and the value of each variable that is hidden even without its name.
    telling: Vec<(String, Vec<u8>)>,
    /// The values of those whose names say that they are secret.
    sensitive: Vec<Vec<u8>>,
    /// Finds any [`TOKEN_LENGTH`] bytes of a word in such a value.
    parts: OnceLock<AhoCorasick>,
    /// The name of the variable that each piece is from.
    pieces: OnceLock<HashMap<[u8; SHORTEST], String>>,
    /// All values, with zeros between.
    text: Vec<u8>,
}

static SECRETS: LazyLock<Secrets> = LazyLock::new(|| Secrets::of(std::env::vars_os()));

/// Not a DFA, which takes seconds to build for a long value that repeats itself.
fn finder(patterns: impl IntoIterator<Item = impl AsRef<[u8]>>) -> AhoCorasick {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
    builder.build(patterns).expect("an environment is far smaller than the limit")
}

impl Secrets {
    fn of(variables: impl Iterator<Item = (OsString, OsString)>) -> Self {
        let (mut values, mut masks, mut telling, mut text) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut sensitive = Vec::new();
        for (name, whole) in variables.filter(|(_, value)| !value.is_empty()) {
            let (name, value) = (name.to_string_lossy().into_owned(), whole.as_encoded_bytes());
            values.push([name.as_bytes(), b"=", value].concat());
            masks.push(format!("{name}=${{{name}}}"));
            text.extend([name.as_bytes(), b"=", value, b"\0"].concat());
            // Messages must be able to name files, and HOME and PWD are the start of most.
            let is_path =
                value.starts_with(b"/") && std::env::split_paths(&whole).any(|path| Path::exists(&path));
            let is_sensitive =
                name.split('_').any(|word| SENSITIVE.iter().any(|part| word.to_uppercase().ends_with(part)));
            let is_number = value.iter().all(|byte| b"0123456789.+-".contains(byte));
            let shortest = if is_sensitive { SHORTEST_SENSITIVE } else { SHORTEST };
            let is_telling = value.len() >= shortest && (is_sensitive || !is_number);
            if is_telling && !is_path {
                values.push(value.into());
                masks.push(format!("${{{name}}}"));
                sensitive.extend(is_sensitive.then(|| value.to_vec()));
                telling.push((name, value.to_vec()));
            }
        }
        Self {
            values: finder(values),
            masks,
            telling,
            sensitive,
            parts: OnceLock::new(),
            pieces: OnceLock::new(),
            text,
        }
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        let parts = || {
            let is_break = |byte: &u8| byte.is_ascii_whitespace() || b"/:".contains(byte);
            let words = self.telling.iter().flat_map(|(_, value)| value.split(is_break));
            finder(words.flat_map(|word| word.windows(TOKEN_LENGTH)).collect::<HashSet<_>>())
        };
        self.values.is_match(bytes) || self.parts.get_or_init(parts).is_match(bytes)
    }

    fn cut_pieces(&self) -> HashMap<[u8; SHORTEST], String> {
        let pieces = self.telling.iter().flat_map(|(name, value)| {
            let tokens = value.split(u8::is_ascii_whitespace).filter(|word| word.len() >= TOKEN_LENGTH);
            tokens
                .flat_map(|word| word.windows(SHORTEST))
                .filter_map(|piece| Some((piece.try_into().ok()?, name.clone())))
        });
        pieces.collect()
    }

    fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        self.values.replace_all_bytes(bytes, &self.masks)
    }

    fn mask_pieces(&self, bytes: &[u8]) -> Vec<u8> {
        let (bytes, mut masked, mut hidden_to) = (self.mask(bytes), Vec::new(), 0);
        let pieces = self.pieces.get_or_init(|| self.cut_pieces());
        for at in 0..bytes.len() {
            if let Some(name) = bytes[at..].first_chunk().and_then(|piece| pieces.get(piece)) {
                masked.extend(if at >= hidden_to { format!("${{{name}}}") } else { String::new() }.bytes());
                hidden_to = at + SHORTEST;
            } else if at >= hidden_to {
                masked.push(bytes[at]);
            }
        }
        masked
    }
}

/// For a log, which is long, and in which a value stands whole.
pub fn mask(text: &str) -> String {
    String::from_utf8_lossy(&SECRETS.mask(text.as_bytes())).into()
}

/// For a short quote, which may hold just a part of a value.
pub fn mask_quote(text: &str) -> String {
    String::from_utf8_lossy(&SECRETS.mask_pieces(text.as_bytes())).into()
}

/// Whether a word could have been cut from a variable.
pub fn could_be_part(word: &str) -> bool {
    memchr::memmem::find(&SECRETS.text, word.as_bytes()).is_some()
}

/// Whether bytes hold the value of a variable whose name says that it is secret.
pub fn holds_sensitive(bytes: &[u8]) -> bool {
    SECRETS.sensitive.iter().any(|value| memchr::memmem::find(bytes, value).is_some())
}

/// Whether a file holds a value, or much of one.
pub fn is_in_file(path: &Path) -> bool {
    map(path).is_ok_and(|bytes| SECRETS.is_in(&bytes))
}

fn map(path: &Path) -> io::Result<memmap2::Mmap> {
    // SAFETY: the run that wrote it has ended.
    unsafe { memmap2::Mmap::map(&fs::File::open(path)?) }
}

/// What a file would be with its values hidden; `None` if it holds none.
pub fn masked_file(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let bytes = map(path)?;
    Ok(SECRETS.is_in(&bytes).then(|| SECRETS.mask_pieces(&bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quote(text: &str) -> String {
        let variables =
            [("DEPLOY", "made-up-value-4711"), ("N", "42"), ("DB_PASSWORD", "hunt"), ("HOME", "/usr/share")];
        let secrets = Secrets::of(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        String::from_utf8(secrets.mask_pieces(text.as_bytes())).unwrap()
    }

    #[test]
    fn a_value_is_hidden_whole_or_in_part() {
        assert_eq!(quote("got made-up-value-4711!"), "got ${DEPLOY}!");
        assert_eq!(quote("`e-up-value-4` became 1"), "`${DEPLOY}` became 1");
        assert_eq!(quote("N=42 hunt"), "N=${N} ${DB_PASSWORD}");
    }

    #[test]
    fn short_values_and_folders_stay() {
        assert_eq!(quote("42 in /usr/share/a.c"), "42 in /usr/share/a.c");
    }
}
