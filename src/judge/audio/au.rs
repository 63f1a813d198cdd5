//! Sun's AU, in both byte orders.

use super::Sound;
use super::container::{self, Container, is_placeholder};
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::Kind;
use std::fs::File;

pub fn open(file: File) -> Decoded<Sound> {
    let mut file = Container::open(file, b".snd")?;
    let (start, length) = (file.number::<4>()?, file.number::<4>()?);
    let (kind, bits) = match file.number::<4>()? {
        1 => (Kind::MuLaw, 8),
        code @ 2..=5 => (Kind::Signed, 8 * (code - 1)),
        6 => (Kind::Float, 32),
        7 => (Kind::Float, 64),
        27 => (Kind::ALaw, 8),
        code => return Err(format!("its encoding, number {code}, is not supported").into()),
    };
    let (rate, channels) = (file.number::<4>()?, file.number::<4>()?);
    let layout = container::layout(kind, bits, file.big_endian, channels)?;
    // Nothing but samples follows the header, however few that counts.
    let left = file.size.checked_sub(start).filter(|&left| length <= left || is_placeholder(length));
    let (left, samples) = (left.ok_or(TRUNCATED)?, start..file.size);
    layout.read(file.into_part(&samples)?, left, Some(rate as u32))
}
