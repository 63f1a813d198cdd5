//! AIFF, and AIFF-C without compression.

use super::container::{self, Chunk, Container, is_placeholder};
use super::{Layout, Sound};
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::Kind;
use std::{fs::File, ops::Range};

/// The signature, the whole length and the form come before it.
const FIRST_CHUNK: u64 = 12;
/// The chunk of samples starts with their offset and the size of a block.
const SOUND_HEADER: u64 = 8;

/// What the common chunk says.
struct Common {
    layout: Layout,
    frames: u64,
    rate: u32,
}

pub fn open(file: File) -> Decoded<Sound> {
    let mut file = Container::open(file, b"FORM")?;
    let (_whole_length, form) = (file.bytes::<4>()?, file.bytes::<4>()?);
    let (mut common, mut sound, mut offset) = (None, None, FIRST_CHUNK);
    // The two may come in either order, and a sound without frames needs no chunk of samples.
    while common.is_none() || sound.is_none() && offset < file.size {
        let chunk = file.chunk_at(offset)?;
        offset = chunk.end();
        match &chunk.name {
            b"COMM" => common = Some(read_common(&mut file, &form == b"AIFC")?),
            b"SSND" => sound = Some(chunk),
            _ => {}
        }
    }
    let Common { layout, frames, rate } = common.ok_or(TRUNCATED)?;
    let frame = layout.encoding.bits as u64 / 8 * u64::from(layout.channels.get());
    let samples = match sound {
        Some(chunk) => samples(&mut file, &chunk, frames, frame)?,
        None if frames == 0 && offset <= file.size + 1 => 0..0,
        None => return Err(TRUNCATED.into()),
    };
    layout.read(file.into_part(&samples)?, samples.end - samples.start, Some(rate))
}

fn read_common(file: &mut Container, has_codec: bool) -> Decoded<Common> {
    let (channels, frames) = (file.number::<2>()?, file.number::<4>()?);
    // Fewer bits stand at the top of whole bytes.
    let bits = file.number::<2>()?.max(1).next_multiple_of(8);
    // The rate is a float of 80 bits, whose significand has its leading one.
    let (exponent, significand) = (file.number::<2>()?, file.number::<8>()?);
    let rate = (significand as f64 * 2f64.powi(exponent as i32 - 16383 - 63)).round() as u32;
    let codec = if has_codec { file.bytes()? } else { *b"NONE" };
    let (kind, bits, big_endian) = match &codec.map(|letter| letter.to_ascii_lowercase()) {
        b"none" | b"twos" => (Kind::Signed, bits, true),
        b"sowt" => (Kind::Signed, bits, false),
        b"raw " => (Kind::Unsigned, bits, true),
        b"in24" => (Kind::Signed, 24, true),
        b"42ni" | b"42n1" => (Kind::Signed, 24, false),
        b"in32" => (Kind::Signed, 32, true),
        b"23ni" => (Kind::Signed, 32, false),
        b"fl32" => (Kind::Float, 32, true),
        b"fl64" => (Kind::Float, 64, true),
        b"ulaw" => (Kind::MuLaw, 8, true),
        b"alaw" => (Kind::ALaw, 8, true),
        _ => return Err(format!("its codec, `{}`, is not supported", codec.escape_ascii()).into()),
    };
    Ok(Common { layout: container::layout(kind, bits, big_endian, channels)?, frames, rate })
}

/// Where the samples lie, if the header counts `frames` frames of `frame` bytes.
fn samples(file: &mut Container, chunk: &Chunk, frames: u64, frame: u64) -> Decoded<Range<u64>> {
    file.chunk_at(chunk.start - SOUND_HEADER)?;
    let (offset, block) = (file.number::<4>()?, file.number::<4>()?);
    // A length that was never filled in may not even count these two fields.
    let chunk = Chunk { length: chunk.length.max(SOUND_HEADER), ..*chunk };
    let (start, end) = (chunk.start + SOUND_HEADER + offset, file.extent(&chunk, frame)?.end);
    let (counted, is_complete) = (start + frames * frame, end == chunk.start + chunk.length);
    if start > end || counted > end && !is_placeholder(frames * frame) && !is_placeholder(frames) {
        return Err(TRUNCATED.into());
    }
    // What the count leaves over is padding, unless it looks like samples that nobody came back to count.
    let is_counted = counted <= end
        && frames > 0
        && is_complete
        && (end - counted < frame.max(block) || file.is_zero(&(counted..end))?);
    Ok(if is_counted { start..counted } else { file.without_padding(start..end, frame)? })
}
