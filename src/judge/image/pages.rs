//! The images in one file, decoded one at a time.

use super::{bitfields, raster::Raster, tiff::Tiff};
use crate::judge::error::{Attempt, Decoded, TRUNCATED};
use crate::judge::format::{Format, ImageFormat};
use crate::judge::sample::{Encoding, Kind};
use crate::judge::{Comparator, input::Input};
use image::codecs::{bmp::BmpDecoder, jpeg::JpegDecoder, png::PngDecoder, pnm::PnmDecoder};
use image::{ImageDecoder, ImageError, Limits};
use std::error::Error;
use std::io::{self, Cursor, Read};

const LARGEST_FILE: u64 = 1 << 30;

/// An open image file, which decodes its pages one at a time.
pub struct Pages<'a> {
    input: &'a Input,
    rest: Rest,
}

enum Rest {
    Encoded(ImageFormat, Cursor<Vec<u8>>),
    Tiff(Box<Tiff>),
    Nothing,
}

impl<'a> Pages<'a> {
    pub fn open(input: &'a Input) -> Attempt<Self> {
        let Format::Image(format) = input.format else {
            let flaw = format!("is {}, and not a TIFF, PNG, JPEG, PNM or BMP image", input.format);
            return Err(input.unusable(Comparator::Image, flaw));
        };
        let mut file = input.reader()?;
        let rest = input.decode(Comparator::Image, || {
            if input.size > LARGEST_FILE {
                return Err(format!("it is larger than the limit of {} MiB", LARGEST_FILE >> 20).into());
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(match format {
                ImageFormat::Tiff => Rest::Tiff(Box::new(Tiff::open(bytes)?)),
                _ => Rest::Encoded(format, Cursor::new(bytes)),
            })
        })?;
        Ok(Self { input, rest })
    }

    pub fn next(&mut self) -> Attempt<Option<Raster>> {
        self.input.decode(Comparator::Image, || match &mut self.rest {
            Rest::Nothing => Ok(None),
            Rest::Tiff(tiff) => tiff.next(),
            Rest::Encoded(format, bytes) => {
                let raster = decode(*format, bytes).map_err(cause)?;
                if *format != ImageFormat::Pnm || !another_pnm_follows(bytes)? {
                    self.rest = Rest::Nothing;
                }
                Ok(Some(raster))
            }
        })
    }
}

/// In each format a byte can stand for only so many pixels, which exposes a false header before any
/// memory is taken for it.
fn decode(format: ImageFormat, bytes: &mut Cursor<Vec<u8>>) -> Decoded<Raster> {
    let size = bytes.get_ref().len() as u64;
    match format {
        ImageFormat::Png if !png_has_end(bytes.get_ref()) => Err(TRUNCATED.into()),
        ImageFormat::Png => match PngDecoder::with_limits(bytes, Limits::default())? {
            decoder if decoder.is_apng()? => Err("animations are not supported".into()),
            decoder => read(decoder, size * 1032 * 8),
        },
        // The decoder would make up what is missing.
        ImageFormat::Jpeg if !jpeg_has_end(bytes.get_ref()) => Err(TRUNCATED.into()),
        ImageFormat::Jpeg => read(JpegDecoder::new(bytes)?, size * 512),
        ImageFormat::Pnm => read(PnmDecoder::new(bytes)?, size * 8),
        _ => match bitfields::wide_masks(bytes.get_ref()) {
            Some(masks) => bitfields::decode(bytes.get_ref(), &masks),
            None => read(BmpDecoder::new(bytes)?, size << 14),
        },
    }
}

fn read(decoder: impl ImageDecoder, most_pixels: u64) -> Decoded<Raster> {
    let colour = decoder.color_type();
    let channels = usize::from(colour.channel_count());
    let bits = usize::from(colour.bits_per_pixel()) / channels;
    let encoding = Encoding::new(Kind::Unsigned, bits, cfg!(target_endian = "big"))?;
    let mut raster = Raster::new(decoder.dimensions(), channels, encoding, most_pixels)?;
    decoder.read_image(&mut raster.data)?;
    Ok(raster)
}

/// Brings out an early end of the file, which has a wording of its own.
fn cause(complaint: Box<dyn Error>) -> Box<dyn Error> {
    match complaint.downcast_ref() {
        Some(ImageError::IoError(error)) => io::Error::from(error.kind()).into(),
        _ => complaint,
    }
}

fn png_has_end(png: &[u8]) -> bool {
    memchr::memmem::rfind(png, b"IEND\xae\x42\x60\x82").is_some()
}

/// A thumbnail has an end marker of its own, so the segments before the first scan are skipped.
fn jpeg_has_end(jpeg: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = &jpeg[2..];
    loop {
        let skipped = match *rest {
            [] | [0xff, START_OF_SCAN, ..] => return memchr::memmem::rfind(rest, b"\xff\xd9").is_some(),
            [0xff, 0xc0..=0xfe, high, low, ..] => 2 + usize::from(u16::from_be_bytes([high, low])),
            _ => 1,
        };
        rest = rest.get(skipped..).unwrap_or_default();
    }
}

/// Moves to the next image of a PNM stream, if there is one.
fn another_pnm_follows(bytes: &mut Cursor<Vec<u8>>) -> Decoded<bool> {
    let mut rest = bytes.get_ref()[bytes.position() as usize..].trim_ascii_start();
    while let [b'#', comment @ ..] = rest {
        rest = comment[memchr::memchr(b'\n', comment).unwrap_or(comment.len())..].trim_ascii_start();
    }
    match rest {
        [] => Ok(false),
        [b'P', b'1'..=b'7', ..] => {
            bytes.set_position((bytes.get_ref().len() - rest.len()) as u64);
            Ok(true)
        }
        _ => Err("it holds more than its header says, as when it is written in text mode on Windows".into()),
    }
}
