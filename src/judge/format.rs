//! Tells what a file is from its first bytes. This file is pure.

use super::{audio::mp3, text::Charset};
use std::fmt;

/// What a file holds, judged by its first bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Binary,
    Text(Charset),
    Image(ImageFormat),
    Audio(AudioFormat),
}

/// A file format that the image comparator decodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageFormat {
    Bmp,
    Jpeg,
    Png,
    Pnm,
    Tiff,
}

/// A file format that the audio comparator decodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AudioFormat {
    Aiff,
    Au,
    Flac,
    Mp3,
    Wav,
}

impl Format {
    /// How many bytes [`Self::of`] wants.
    pub const HEAD: usize = 4096;

    /// Text can start with any letters, so those alone make no signature.
    pub fn of(head: &[u8]) -> Self {
        let form = head.get(8..12).unwrap_or_default();
        match head {
            [0x89, b'P', b'N', b'G', ..] => Self::Image(ImageFormat::Png),
            [0xff, 0xd8, 0xff, 0xc0..=0xfe, ..] => Self::Image(ImageFormat::Jpeg),
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Image(ImageFormat::Tiff),
            [b'B', b'M', ..] if matches!(head.get(14..18), Some([12..=124, 0, 0, 0])) => {
                Self::Image(ImageFormat::Bmp)
            }
            [b'P', kind, rest @ ..] if is_pnm(*kind, rest) => Self::Image(ImageFormat::Pnm),
            [b'R', b'I', b'F', b'F' | b'X', ..] | [b'R', b'F', b'6', b'4', ..] if form == b"WAVE" => {
                Self::Audio(AudioFormat::Wav)
            }
            [b'F', b'O', b'R', b'M', ..] if matches!(form, b"AIFF" | b"AIFC") => {
                Self::Audio(AudioFormat::Aiff)
            }
            [b'.', b's', b'n', b'd', 0, ..]
            | [b'd', b'n', b's', b'.', _, _, _, 0, ..]
            | [0, b'd', b's', b'.', ..] => Self::Audio(AudioFormat::Au),
            [b'f', b'L', b'a', b'C', _, 0, ..] => Self::Audio(AudioFormat::Flac),
            _ if mp3::starts(head) => Self::Audio(AudioFormat::Mp3),
            _ => Charset::of(head).map_or(Self::Binary, Self::Text),
        }
    }
}

/// Whether what follows "P" and `kind` is a header. Lines such as "P1 3 4" and "P2 5 6" are not.
fn is_pnm(kind: u8, rest: &[u8]) -> bool {
    let uncommented =
        rest.split(|byte| b"\r\n".contains(byte)).flat_map(|line| line.split(|&b| b == b'#').next());
    let mut fields =
        uncommented.flat_map(|line| line.split(u8::is_ascii_whitespace)).filter(|f| !f.is_empty());
    let is_integer = |field: &[u8]| field.iter().all(u8::is_ascii_digit);
    let sizes = if matches!(kind, b'1' | b'4') { 2 } else { 3 };
    rest.first().is_some_and(|&byte| byte.is_ascii_whitespace() || byte == b'#')
        && match kind {
            b'1'..=b'3' => fields.clone().count() >= sizes && fields.all(is_integer),
            b'4'..=b'6' => fields.take(sizes).filter(|field| is_integer(field)).count() == sizes,
            b'7' => fields.any(|field| field == b"ENDHDR"),
            _ => false,
        }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Binary => f.write_str("binary data"),
            Self::Text(_) => f.write_str("text"),
            Self::Image(format) => write!(f, "a {} image", format!("{format:?}").to_uppercase()),
            Self::Audio(format) => write!(f, "{} audio", format!("{format:?}").to_uppercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signatures_name_the_format() {
        assert_eq!(Format::of(b"\x89PNG\r\n"), Format::Image(ImageFormat::Png));
        assert_eq!(Format::of(b"P5 # grey\n2 1 255\n\0\0"), Format::Image(ImageFormat::Pnm));
        assert_eq!(Format::of(b"RIFF\0\0\0\0WAVE"), Format::Audio(AudioFormat::Wav));
        assert_eq!(Format::of(b"RIFF\0\0\0\0AVI "), Format::Binary);
    }

    #[test]
    fn text_that_starts_like_a_signature_stays_text() {
        for text in ["BMI of the patients: 22.5\n", "P1 3 4\nP2 5 6\n", "FORM of the solution\n", ""] {
            assert_eq!(Format::of(text.as_bytes()), Format::Text(Charset::PLAIN), "{text}");
        }
    }
}
