//! The headers of WAV and AU, in both byte orders, of which Symphonia reads only RIFF.

use super::{Layout, Sound};
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::{Encoding, Kind};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::{fs::File, num::NonZeroU16};

/// The length that a writer gives when it cannot know it, as when it writes to a pipe.
const UNKNOWN: u64 = u32::MAX as u64;
const UNKNOWN_TO_SOX: u64 = 0x7fff_f000;

struct Header {
    reader: BufReader<File>,
    size: u64,
    big_endian: bool,
}

impl Header {
    /// Reads the signature, which tells the byte order.
    fn open(file: File, if_big_endian: &[u8; 4]) -> io::Result<Self> {
        let mut header =
            Self { size: file.metadata()?.len(), reader: BufReader::new(file), big_endian: false };
        header.big_endian = header.bytes()? == *if_big_endian;
        Ok(header)
    }

    fn bytes<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes).map(|()| bytes)
    }

    fn number<const N: usize>(&mut self) -> io::Result<u64> {
        let mut bytes = self.bytes::<N>()?;
        if !self.big_endian {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn layout(&self, kind: Kind, bits: u64, channels: u64) -> Decoded<Layout> {
        let channels = u16::try_from(channels).ok().and_then(NonZeroU16::new);
        Ok(Layout {
            encoding: Encoding::new(kind, bits as usize, self.big_endian)?,
            channels: channels.ok_or("its number of channels is impossible")?,
        })
    }

    /// The samples from here on: `length` bytes, or else all that are left.
    fn samples(mut self, layout: Layout, rate: u64, length: Option<u64>) -> Decoded<Sound> {
        let left = self.size.checked_sub(self.reader.stream_position()?).ok_or(TRUNCATED)?;
        let length = Some(length.unwrap_or(left)).filter(|&length| length <= left).ok_or(TRUNCATED)?;
        layout.read(self.reader, length, Some(rate as u32))
    }
}

pub fn au(file: File) -> Decoded<Sound> {
    let mut header = Header::open(file, b".snd")?;
    let (start, length) = (header.number::<4>()?, header.number::<4>()?);
    let (kind, bits) = match header.number::<4>()? {
        1 => (Kind::MuLaw, 8),
        code @ 2..=5 => (Kind::Signed, 8 * (code - 1)),
        6 => (Kind::Float, 32),
        7 => (Kind::Float, 64),
        27 => (Kind::ALaw, 8),
        code => return Err(format!("its encoding, number {code}, is not supported").into()),
    };
    let (rate, channels) = (header.number::<4>()?, header.number::<4>()?);
    let layout = header.layout(kind, bits, channels)?;
    header.reader.seek(SeekFrom::Start(start))?;
    header.samples(layout, rate, Some(length).filter(|length| ![0, UNKNOWN].contains(length)))
}

/// `None` if the samples are compressed.
pub fn wav(file: File) -> Decoded<Option<Sound>> {
    let mut header = Header::open(file, b"RIFX")?;
    let (whole_length, _form) = (header.number::<4>()?, header.bytes::<4>()?);
    let (mut format, mut rf64_length) = (None, None);
    loop {
        let (name, length) = (header.bytes()?, header.number::<4>()?);
        let start = header.reader.stream_position()?;
        match &name {
            b"fmt " => match wav_format(&mut header)? {
                None => return Ok(None),
                known => format = known,
            },
            b"ds64" => rf64_length = Some(header.bytes::<8>().and_then(|_whole| header.number::<8>())?),
            b"data" => {
                let (layout, rate) = format.ok_or("it gives no format before its samples")?;
                let length = match length {
                    UNKNOWN if whole_length == UNKNOWN => rf64_length,
                    UNKNOWN_TO_SOX if header.size < UNKNOWN_TO_SOX => None,
                    // The writer never came back to its header, and the samples must not go unseen.
                    0 if whole_length <= start => None,
                    length => Some(length),
                };
                return header.samples(layout, rate, length).map(Some);
            }
            _ => {}
        }
        let read = header.reader.stream_position()? - start;
        let unread =
            length.next_multiple_of(2).checked_sub(read).ok_or("a chunk of its header is too short")?;
        header.reader.seek_relative(unread as i64)?;
    }
}

/// The layout and the rate.
fn wav_format(header: &mut Header) -> Decoded<Option<(Layout, u64)>> {
    const EXTENSIBLE: u64 = 0xfffe;
    let (mut code, channels, rate) = (header.number::<2>()?, header.number::<2>()?, header.number::<4>()?);
    header.bytes::<6>()?;
    // Fewer bits stand at the top of whole bytes.
    let bits = header.number::<2>()?.max(1).next_multiple_of(8);
    if code == EXTENSIBLE {
        header.bytes::<8>()?;
        // Writers of RIFX disagree on which half of this word holds the code.
        code = header.number::<2>()? | header.number::<2>()?;
    }
    let kind = match code {
        1 if bits == 8 => Kind::Unsigned,
        1 => Kind::Signed,
        3 => Kind::Float,
        6 => Kind::ALaw,
        7 => Kind::MuLaw,
        _ => return Ok(None),
    };
    Ok(Some((header.layout(kind, bits, channels)?, rate)))
}
