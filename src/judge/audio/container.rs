//! What WAV, AIFF and AU share: fields in either byte order, chunks, and lengths that cannot be trusted.
//!
//! A program that writes to a pipe cannot go back to its header, and a recorder that is stopped does
//! not. So every byte of a file must be either a sample or a part of a chunk that holds none.

use super::Layout;
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::{Encoding, Kind};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::{fs::File, num::NonZeroU16, ops::Range};

/// A chunk starts with its name and its length.
const CHUNK_HEADER: u64 = 8;
/// Chunks that hold samples, or a whole further file.
const WITH_SAMPLES: [&[u8; 4]; 6] = [b"data", b"SSND", b"RIFF", b"RIFX", b"RF64", b"FORM"];
const ID3V1_LENGTH: u64 = 128;

/// Whether a length is one that writers give when they cannot know it: about the largest that 31 or 32
/// bits hold. Some leave room for the header, and some round down to whole frames or further.
pub fn is_placeholder(length: u64) -> bool {
    matches!(length, 0x7eff_0000..=0x8001_0000 | 0xffff_0000..=0xffff_ffff)
}

/// An audio file whose header is being read.
pub struct Container {
    reader: BufReader<File>,
    pub size: u64,
    pub big_endian: bool,
}

/// A named part of a WAV or an AIFF file.
pub struct Chunk {
    pub name: [u8; 4],
    pub start: u64,
    /// As its header gives it.
    pub length: u64,
}

impl Chunk {
    /// Chunks start at even offsets.
    pub fn end(&self) -> u64 {
        self.start + self.length.next_multiple_of(2)
    }
}

impl Container {
    /// Reads the signature, which tells the byte order.
    pub fn open(file: File, if_big_endian: &[u8; 4]) -> io::Result<Self> {
        let mut container =
            Self { size: file.metadata()?.len(), reader: BufReader::new(file), big_endian: false };
        container.big_endian = container.bytes()? == *if_big_endian;
        Ok(container)
    }

    pub fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map(|()| bytes)
    }

    pub fn number<const N: usize>(&mut self) -> io::Result<u64> {
        let mut bytes = self.bytes::<N>()?;
        if !self.big_endian {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Reads the header of the chunk at this offset.
    pub fn chunk_at(&mut self, offset: u64) -> io::Result<Chunk> {
        self.reader.seek(SeekFrom::Start(offset))?;
        Ok(Chunk { name: self.bytes()?, length: self.number::<4>()?, start: offset + CHUNK_HEADER })
    }

    pub fn part(&mut self, range: &Range<u64>) -> io::Result<impl Read + use<'_>> {
        self.reader.seek(SeekFrom::Start(range.start))?;
        Ok((&mut self.reader).take(range.end - range.start))
    }

    pub fn into_part(mut self, range: &Range<u64>) -> io::Result<impl Read + Send + Sync + use<>> {
        self.reader.seek(SeekFrom::Start(range.start))?;
        Ok(self.reader.take(range.end - range.start))
    }

    pub fn is_zero(&mut self, range: &Range<u64>) -> io::Result<bool> {
        let first_other = BufReader::new(self.part(range)?).bytes().find(|byte| !matches!(byte, Ok(0)));
        first_other.transpose().map(|other| other.is_none())
    }

    /// Where the content of the chunk of samples really lies. A frame takes `frame` bytes.
    pub fn extent(&mut self, chunk: &Chunk, frame: u64) -> Decoded<Range<u64>> {
        let end = chunk.start.saturating_add(chunk.length);
        if end > self.size && !is_placeholder(chunk.length) {
            return Err(TRUNCATED.into());
        }
        if end <= self.size {
            let padded = chunk.end().min(self.size);
            // Not every writer pads an odd length. A last byte that could be a sample must look like padding.
            let is_padding = padded < self.size || frame > 1 || self.is_zero(&(end..padded))?;
            if is_padding && self.has_only_tags_from(padded)? || self.has_only_tags_from(end)? {
                return Ok(chunk.start..end);
            }
        }
        Ok(chunk.start..self.size)
    }

    /// Whether what follows the samples is other chunks or an ID3 tag, and not more samples.
    fn has_only_tags_from(&mut self, mut offset: u64) -> Decoded<bool> {
        let mut chunks = 0;
        while self.size.saturating_sub(offset) >= CHUNK_HEADER {
            let chunk = self.chunk_at(offset)?;
            if chunk.name.starts_with(b"TAG") && self.size - offset == ID3V1_LENGTH {
                return Ok(true);
            }
            if let [b'I', b'D', b'3', 2..=4] = chunk.name {
                let [_, _, size @ ..] = self.part(&(offset + 4..self.size)).and_then(read_array::<6>)?;
                offset += 10 + size.iter().fold(0, |size, &byte| size << 7 | u64::from(byte));
                return Ok(offset == self.size || offset + ID3V1_LENGTH == self.size);
            }
            if WITH_SAMPLES.contains(&&chunk.name) {
                return Err("another sound follows the first, as when two files are joined".into());
            }
            let is_named = chunk.name.iter().all(|byte| matches!(byte, b' '..=b'~'));
            if !is_named || chunk.start + chunk.length > self.size {
                break;
            }
            let has_padding =
                chunk.end() <= self.size && self.is_zero(&(chunk.start + chunk.length..chunk.end()))?;
            (offset, chunks) =
                (if has_padding { chunk.end() } else { chunk.start + chunk.length }, chunks + 1);
        }
        Ok(offset >= self.size || chunks > 0 && self.is_zero(&(offset..self.size))?)
    }

    /// Leaves out the byte that pads the samples of a whole file to an even length, if they have one.
    pub fn without_padding(&mut self, samples: Range<u64>, frame: u64) -> io::Result<Range<u64>> {
        let length = samples.end - samples.start;
        let is_padded = length % frame == 1
            && length.is_multiple_of(2)
            && self.is_zero(&(samples.end - 1..samples.end))?;
        Ok(samples.start..samples.end - u64::from(is_padded))
    }
}

fn read_array<const N: usize>(mut reader: impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

pub fn layout(kind: Kind, bits: u64, big_endian: bool, channels: u64) -> Decoded<Layout> {
    let channels = u16::try_from(channels).ok().and_then(NonZeroU16::new);
    Ok(Layout {
        encoding: Encoding::new(kind, bits as usize, big_endian)?,
        channels: channels.ok_or("its number of channels is impossible")?,
    })
}
