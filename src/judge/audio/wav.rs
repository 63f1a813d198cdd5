//! WAV as RIFF, RIFX and RF64. Only compressed samples are left to Symphonia.

use super::container::{self, Chunk, Container};
use super::{Layout, Sound, coded};
use crate::judge::error::Decoded;
use crate::judge::sample::{Encoding, Kind};
use std::io::{self, BufReader, Cursor, Read};
use std::{fs::File, ops::Range};

/// The signature, the whole length and `WAVE` come before it.
const FIRST_CHUNK: u64 = 12;
const EXTENSIBLE: u64 = 0xfffe;
/// The chunk of the format has at least these bytes, and has its length in two of them.
const FORMAT_LENGTHS: Range<u64> = 16..1 << 17;

/// What the chunk of the format says.
struct Format {
    /// `None` if the samples are compressed.
    layout: Option<Layout>,
    rate: u32,
    /// The bytes of a frame, or of a compressed block.
    block: u64,
    content: Range<u64>,
}

pub fn open(file: File) -> Decoded<Sound> {
    let mut file = Container::open(file, b"RIFX")?;
    let (mut format, mut rf64_length, mut chunk) = (None, None, file.chunk_at(FIRST_CHUNK)?);
    while &chunk.name != b"data" {
        match &chunk.name {
            b"fmt " => format = Some(read_format(&mut file, &chunk)?),
            b"ds64" => rf64_length = Some(file.bytes::<8>().and_then(|_whole| file.number::<8>())?),
            _ => {}
        }
        chunk = file.chunk_at(chunk.end())?;
    }
    let format = format.ok_or("it gives no format before its samples")?;
    if let Some(length) =
        rf64_length.filter(|&length| chunk.length == u64::from(u32::MAX) && length < i64::MAX as u64)
    {
        chunk.length = length;
    }
    let mut samples = file.extent(&chunk, format.block)?;
    // Where a frame is one byte, zero is full scale. At the even end of a stream it is padding.
    let is_even_stream =
        samples.end - samples.start != chunk.length && (samples.end - samples.start).is_multiple_of(2);
    if format.block == 1
        && is_even_stream
        && !samples.is_empty()
        && file.is_zero(&(samples.end - 1..samples.end))?
    {
        samples.end -= 1;
    }
    match format.layout {
        Some(layout) => uncompressed(file, layout, &format, samples),
        None => compressed(file, &format, samples),
    }
}

fn read_format(file: &mut Container, chunk: &Chunk) -> Decoded<Format> {
    if !FORMAT_LENGTHS.contains(&chunk.length) {
        return Err("the length of its format is impossible".into());
    }
    let (mut code, channels, rate) = (file.number::<2>()?, file.number::<2>()?, file.number::<4>()? as u32);
    let (_bytes_a_second, block) = (file.bytes::<4>()?, file.number::<2>()?);
    // Fewer bits stand at the top of whole bytes.
    let bits = file.number::<2>()?.max(1).next_multiple_of(8);
    if code == EXTENSIBLE {
        file.bytes::<8>()?;
        // Writers of RIFX disagree on which half of this word holds the code.
        code = file.number::<2>()? | file.number::<2>()?;
    }
    let kind = match code {
        1 if bits == 8 => Some(Kind::Unsigned),
        1 => Some(Kind::Signed),
        3 => Some(Kind::Float),
        6 => Some(Kind::ALaw),
        7 => Some(Kind::MuLaw),
        _ => None,
    };
    let layout = kind.map(|kind| container::layout(kind, bits, file.big_endian, channels)).transpose()?;
    Ok(Format { layout, rate, block: block.max(1), content: chunk.start..chunk.start + chunk.length })
}

fn uncompressed(mut file: Container, layout: Layout, format: &Format, samples: Range<u64>) -> Decoded<Sound> {
    let Layout { encoding, channels } = layout;
    let stored_bits = 8 * format.block as usize / usize::from(channels.get());
    // A block of any other size is a slip of the writer's, which players overlook.
    let is_widened =
        encoding.kind == Kind::Signed && stored_bits > encoding.bits && matches!(stored_bits, 24 | 32);
    let stored = if is_widened { Encoding { bits: stored_bits, ..encoding } } else { encoding };
    let samples = file.without_padding(samples, stored.bits as u64 / 8 * u64::from(channels.get()))?;
    let length = samples.end - samples.start;
    let is_low = is_widened && lie_in_low_bits(file.part(&samples)?, stored, encoding.bits)?;
    let mut sound =
        Layout { encoding: stored, channels }.read(file.into_part(&samples)?, length, Some(format.rate))?;
    if is_widened {
        sound.full_scale = (1u64 << (encoding.bits - 1)) as f64;
    }
    if is_low {
        let (mut read_words, gain) = (sound.read_block, (1u64 << (stored.bits - encoding.bits)) as f64);
        sound.read_block = Box::new(move |samples| {
            read_words(samples)?;
            // A sign that was not extended leaves a negative level beyond full scale.
            samples
                .iter_mut()
                .for_each(|level| *level = *level * gain - if *level * gain < 1.0 { 0.0 } else { 2.0 });
            Ok(())
        });
    }
    Ok(sound)
}

/// The format puts a sample at the top of a wider word, but ALSA's recorder puts it at the bottom, and
/// the header is the same. It is at the bottom if the bits above it never hold more than its sign.
fn lie_in_low_bits(words: impl Read, stored: Encoding, bits: usize) -> io::Result<bool> {
    let (mut words, mut buffer) = (BufReader::new(words), [0; 4]);
    let (word, full_scale) = (&mut buffer[..stored.bits / 8], (1u64 << (bits - 1)) as f64);
    let (mut is_signed, mut is_unsigned) = (true, true);
    while is_signed || is_unsigned {
        match words.read_exact(word) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(true),
            other => other?,
        }
        is_signed &= (-full_scale..full_scale).contains(&stored.read(word, 0));
        is_unsigned &= (0.0..2.0 * full_scale).contains(&stored.read(word, 0));
    }
    Ok(false)
}

/// Symphonia believes the lengths and drops a last block that is short, so it gets a new header and whole blocks.
fn compressed(mut file: Container, format: &Format, samples: Range<u64>) -> Decoded<Sound> {
    if file.big_endian {
        return Err("compressed samples are not supported in RIFX".into());
    }
    let mut description = Vec::new();
    file.part(&format.content)?.read_to_end(&mut description)?;
    description.resize(description.len().next_multiple_of(2), 0);
    let samples = file.without_padding(samples, format.block)?;
    let length = (samples.end - samples.start).next_multiple_of(format.block);
    let field = |length: u64| u32::try_from(length).map(u32::to_le_bytes);
    let (described, whole) =
        (field(description.len() as u64)?, field(20 + description.len() as u64 + length)?);
    let header =
        [b"RIFF", &whole[..], b"WAVEfmt ", &described, &description, b"data", &field(length)?].concat();
    coded::open(Cursor::new(header).chain(file.into_part(&samples)?.chain(io::repeat(0)).take(length)))
}
