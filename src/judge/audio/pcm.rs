//! Samples without compression: as every decoder gives them, and as some files hold them.

use crate::judge::error::Decoded;
use crate::judge::sample::{Encoding, Kind};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{io::Read, num::NonZeroU16, str::FromStr};

const SAMPLES_PER_BLOCK: usize = 8192;

/// Fills an empty list with the next samples, from -1 to 1. At the end it stays empty.
pub type ReadBlock = dyn FnMut(&mut Vec<f64>) -> Decoded<()>;

/// An open audio file, which gives its samples a block at a time.
pub struct Sound {
    /// Raw audio has none.
    pub rate: Option<u32>,
    pub channels: u64,
    /// In the file's own levels.
    pub full_scale: f64,
    pub read_block: Box<ReadBlock>,
}

/// How uncompressed audio is stored: the encoding of a sample, and the number of channels.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Layout {
    pub encoding: Encoding,
    pub channels: NonZeroU16,
}

impl Layout {
    /// The sound in the next `length` bytes.
    pub fn read(self, reader: impl Read + 'static, length: u64, rate: Option<u32>) -> Decoded<Sound> {
        let Self { encoding, channels } = self;
        let (width, channels) = (encoding.bits / 8, u64::from(channels.get()));
        let frame = width as u64 * channels;
        if !length.is_multiple_of(frame) {
            return Err(format!("its {length} bytes of samples are not whole frames of {frame} bytes").into());
        }
        let full_scale = match encoding.kind {
            Kind::Float => 1.0,
            Kind::MuLaw | Kind::ALaw => 32768.0,
            Kind::Signed | Kind::Unsigned => (1u64 << (encoding.bits - 1)) as f64,
        };
        let silence = if encoding.kind == Kind::Unsigned { full_scale } else { 0.0 };
        let (mut reader, mut bytes) = (reader.take(length), Vec::new());
        let read_block = move |samples: &mut Vec<f64>| {
            bytes.resize(reader.limit().min((SAMPLES_PER_BLOCK * width) as u64) as usize, 0);
            reader.read_exact(&mut bytes)?;
            samples
                .extend(bytes.chunks(width).map(|sample| (encoding.read(sample, 0) - silence) / full_scale));
            Ok(())
        };
        Ok(Sound { rate, channels, full_scale, read_block: Box::new(read_block) })
    }
}

/// Such as `s16le`, `u8`, `ulaw` or `f32be,2`.
impl FromStr for Layout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, channels) = text.split_once(',').unwrap_or((text, "1"));
        let layout = encoding_named(&name.to_lowercase()).zip(channels.trim().parse().ok());
        layout.map(|(encoding, channels)| Self { encoding, channels }).ok_or(
            "expected u8, s8, ulaw or alaw, or else s16, s24, s32, u16, u24, u32, f32 or f64 with le or be; \
             then perhaps a comma and the number of channels",
        )
    }
}

impl TryFrom<String> for Layout {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

fn encoding_named(name: &str) -> Option<Encoding> {
    let (kind, size) = match name.split_at_checked(1)? {
        ("u", "law") => (Kind::MuLaw, "8"),
        ("a", "law") => (Kind::ALaw, "8"),
        ("s", size) => (Kind::Signed, size),
        ("u", size) => (Kind::Unsigned, size),
        ("f", size) => (Kind::Float, size),
        _ => return None,
    };
    let bits = size.strip_suffix("le").or(size.strip_suffix("be")).or((size == "8").then_some(size))?;
    Encoding::new(kind, bits.parse().ok().filter(|&bits| bits >= 8)?, size.ends_with("be")).ok()
}
