//! The frames of MP3, which has no signature and need not state its length.

use crate::judge::error::{Decoded, TRUNCATED};
use std::{fs::File, os::unix::fs::FileExt};

/// Whether these bytes start an MP3 file. Other data can look like one frame, but hardly like two.
pub fn starts(head: &[u8]) -> bool {
    let second = || frame_length(head.get(frame_length(head)?..)?);
    tag_length(head).or_else(second).is_some()
}

/// Fails if the last frame is cut short, which the decoder would take for the end.
pub fn check_end(file: &File) -> Decoded<()> {
    let (size, mut start) = (file.metadata()?.len(), 0);
    let mut header = [0; 10];
    while file.read_exact_at(&mut header, start).is_ok() {
        // Tags may follow the frames.
        let Some(length) = frame_length(&header).or(tag_length(&header)) else { return Ok(()) };
        start += length as u64;
    }
    if start == size { Ok(()) } else { Err(TRUNCATED.into()) }
}

/// The length of the ID3v2 tag that `bytes` start with.
fn tag_length(bytes: &[u8]) -> Option<usize> {
    let [b'I', b'D', b'3', 2..=4, 0, _flags, digits @ ..] = *bytes.first_chunk::<10>()? else { return None };
    Some(10 + digits.iter().fold(0, |length, &digit| length << 7 | usize::from(digit)))
}

/// The length of the layer III frame that `bytes` start with.
fn frame_length(bytes: &[u8]) -> Option<usize> {
    const MPEG1_KILOBITS: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
    const MPEG2_KILOBITS: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
    let [0xff, version, rates, ..] = *bytes else { return None };
    let (kilobits, samples, rate_divisor) = match version & !1 {
        0xfa => (MPEG1_KILOBITS, 1152, 1),
        0xf2 => (MPEG2_KILOBITS, 576, 2),
        0xe2 => (MPEG2_KILOBITS, 576, 4),
        _ => return None,
    };
    let bytes_per_second = kilobits.get(usize::from(rates >> 4).checked_sub(1)?)? * 1000 / 8;
    let rate = [44100, 48000, 32000].get(usize::from(rates >> 2 & 3))? / rate_divisor;
    Some(samples * bytes_per_second / rate + usize::from(rates >> 1 & 1))
}
