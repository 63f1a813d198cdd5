//! How one sample of an image or a sound is stored. This file is pure.

use audio_codec_algorithms::{decode_alaw, decode_ulaw};

/// How the bits of a sample stand for its level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    MuLaw,
    ALaw,
}

/// The kind, width and byte order of a stored sample.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Kind, bits: usize, big_endian: bool, bytes: &[u8], index: usize) -> f64 {
        Encoding::new(kind, bits, big_endian).unwrap().read(bytes, index)
    }

    #[test]
    fn samples_keep_their_sign_in_both_byte_orders() {
        assert_eq!(read(Kind::Signed, 24, false, &[0, 0, 0, 0xfe, 0xff, 0xff], 1), -2.0);
        assert_eq!(read(Kind::Signed, 16, true, &[0x80, 0x01], 0), -32767.0);
        assert_eq!(read(Kind::Float, 32, true, &1.5f32.to_be_bytes(), 0), 1.5);
    }

    #[test]
    fn small_samples_fill_a_byte_from_the_top() {
        assert_eq!(
            [0, 1, 2, 3].map(|index| read(Kind::Unsigned, 2, false, &[0b1110_0100], index)),
            [3.0, 2.0, 1.0, 0.0]
        );
    }

    #[test]
    fn integers_that_a_double_would_round_are_refused() {
        assert!(Encoding::new(Kind::Signed, 64, false).is_err());
    }
}
