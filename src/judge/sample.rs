//! How one sample of an image or a sound is stored. This file is pure.

use audio_codec_algorithms::{decode_alaw, decode_ulaw};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    MuLaw,
    ALaw,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Encoding {
    pub kind: Kind,
    pub bits: usize,
    pub big_endian: bool,
}

impl Encoding {
    /// Integers are limited to those that a double holds exactly.
    pub fn new(kind: Kind, bits: usize, big_endian: bool) -> Result<Self, String> {
        match (kind, bits) {
            (Kind::Unsigned, 1..=8)
            | (Kind::Signed | Kind::Unsigned, 8 | 16 | 24 | 32)
            | (Kind::Float, 32 | 64)
            | (Kind::MuLaw | Kind::ALaw, 8) => Ok(Self { kind, bits, big_endian }),
            _ => Err(format!("{kind:?} samples of {bits} bits are not supported").to_lowercase()),
        }
    }

    /// The sample at `index`. Those smaller than a byte fill it from the top.
    #[inline]
    pub fn read(self, bytes: &[u8], index: usize) -> f64 {
        match (self.kind, self.bits) {
            // Most images, which are worth a short cut.
            (Kind::Unsigned, 8) => bytes[index].into(),
            _ => self.unpack(bytes, index),
        }
    }

    fn unpack(self, bytes: &[u8], index: usize) -> f64 {
        let start = index * self.bits;
        let stored = bytes[start / 8..(start + self.bits).div_ceil(8)].iter();
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        let word =
            if self.big_endian || self.bits < 8 { stored.fold(0, append) } else { stored.rfold(0, append) };
        let at_top = word >> ((start + self.bits).wrapping_neg() % 8) << (64 - self.bits);
        match self.kind {
            Kind::Signed => (at_top as i64 >> (64 - self.bits)) as f64,
            Kind::Unsigned => (at_top >> (64 - self.bits)) as f64,
            Kind::Float if self.bits == 32 => f32::from_bits(word as u32).into(),
            Kind::Float => f64::from_bits(word),
            Kind::MuLaw => decode_ulaw(word as u8).into(),
            Kind::ALaw => decode_alaw(word as u8).into(),
        }
    }
}
