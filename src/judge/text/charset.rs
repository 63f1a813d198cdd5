//! Tells text from binary data, and how its characters are stored. This file is pure.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How the characters of a text file are encoded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    /// Without this the text is UTF-8, or Windows-1252 where it is not valid as that.
    pub utf16: Option<&'static Encoding>,
    /// The length of the byte order mark.
    pub mark: usize,
}

impl Charset {
    pub const PLAIN: Self = Self { utf16: None, mark: 0 };

    /// The encoding of a file that starts with `head`, if it is text.
    pub fn of(head: &[u8]) -> Option<Self> {
        let decode = |encoding: &'static Encoding| encoding.decode_without_bom_handling(head).0;
        match Encoding::for_bom(head) {
            Some((encoding, mark)) => {
                let text = decode(encoding);
                // The head may end within a character.
                let is_valid = !text.trim_end_matches('\u{fffd}').contains('\u{fffd}');
                let utf16 = (encoding != UTF_8).then_some(encoding);
                (!has_binary(text.as_bytes()) && (is_valid || utf16.is_none()))
                    .then_some(Self { utf16, mark })
            }
            None if has_binary(head) => {
                // Without a mark, only lines that are mostly ASCII tell UTF-16 from 16-bit samples.
                let fits = |encoding: &&'static Encoding| {
                    let text = decode(encoding);
                    let has_lines = text.contains('\n') && text.contains(|c: char| c.is_ascii_alphanumeric());
                    has_lines && !has_binary(text.as_bytes()) && is_mostly_ascii(text.as_bytes())
                };
                [UTF_16LE, UTF_16BE].into_iter().find(fits).map(|utf16| Self { utf16: Some(utf16), mark: 0 })
            }
            None => {
                let is_utf8 = str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
                (is_utf8 || is_mostly_ascii(head)).then_some(Self::PLAIN)
            }
        }
    }
}

/// Whether there is a control character that has no use in text.
pub fn has_binary(bytes: &[u8]) -> bool {
    // Without an early exit this is vectorised.
    bytes
        .iter()
        .fold(false, |found, &byte| found | (byte < 7) | (byte > b'\r') & (byte < b' ') & (byte != 0x1b))
}

fn is_mostly_ascii(bytes: &[u8]) -> bool {
    bytes.iter().filter(|byte| byte.is_ascii()).count() * 2 >= bytes.len()
}

/// The character that `bytes`, which are not empty, start with, and its length.
pub fn first_character(bytes: &[u8]) -> (char, usize) {
    if bytes[0].is_ascii() {
        return (bytes[0].into(), 1);
    }
    let valid =
        bytes[..bytes.len().min(4)].utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    let legacy =
        || WINDOWS_1252.decode_without_bom_handling(&bytes[..1]).0.chars().next().unwrap_or_default();
    valid.map_or_else(|| (legacy(), 1), |character| (character, character.len_utf8()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf16_is_known_with_or_without_a_mark() {
        assert_eq!(Charset::of(b"\xfe\xff\0a"), Some(Charset { utf16: Some(UTF_16BE), mark: 2 }));
        assert_eq!(Charset::of(b"a\0b\0\n\0"), Some(Charset { utf16: Some(UTF_16LE), mark: 0 }));
    }

    #[test]
    fn control_characters_are_binary_but_colour_codes_are_text() {
        assert_eq!(Charset::of(&[1, 0, 2, 0]), None);
        assert_eq!(Charset::of(b"\x1b[1mok\t\r\n"), Some(Charset::PLAIN));
    }

    #[test]
    fn a_byte_that_is_not_utf8_is_read_as_windows_1252() {
        assert_eq!(first_character("é!".as_bytes()), ('é', 2));
        assert_eq!(first_character(b"\xe9!"), ('é', 1));
    }
}
