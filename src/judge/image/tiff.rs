//! TIFF. The decoder lacks palettes, reversed bits and Group 3 fax, which are added around it.

use super::raster::{Colour, Raster};
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::{Encoding, Kind};
use std::{io::Cursor, ops::Range};
use tiff::decoder::{ChunkType, Decoder, Limits};
use tiff::tags::{ByteOrder, CompressionMethod, PhotometricInterpretation as Photometric, Tag, Type};

/// Some fax rows take one bit, however wide they are.
const MOST_PIXELS_PER_BYTE: u64 = 1 << 16;
/// The kind of extra sample by which the colours have been multiplied.
const ASSOCIATED_ALPHA: u16 = 1;

/// A TIFF file that is being decoded page by page.
pub struct Tiff {
    decoder: Decoder<Cursor<Vec<u8>>>,
    pages_read: usize,
}

impl Tiff {
    pub fn open(bytes: Vec<u8>) -> Decoded<Self> {
        let mut limits = Limits::default();
        limits.intermediate_buffer_size = bytes.len();
        Ok(Self { decoder: Decoder::new(Cursor::new(bytes))?.with_limits(limits), pages_read: 0 })
    }

    pub fn next(&mut self) -> Decoded<Option<Raster>> {
        if self.pages_read > 0 {
            if !self.decoder.more_images() {
                return Ok(None);
            }
            self.decoder.next_image()?;
        }
        let raster = self.read_page()?;
        self.pages_read += 1;
        Ok(Some(raster))
    }

    fn read_page(&mut self) -> Decoded<Raster> {
        let compression = CompressionMethod::from_u16_exhaustive(self.tag(Tag::Compression, 1)?);
        let photometric = Photometric::from_u16(self.tag(Tag::PhotometricInterpretation, 1)?);
        let chunks = self.chunks()?;
        let mut raster = self.blank_raster(compression)?;
        raster.colour = match (photometric, raster.channels) {
            (Some(Photometric::RGBPalette), 1 | 2) => self.palette(raster.encoding)?,
            (Some(Photometric::YCbCr), 3) if compression == CompressionMethod::ModernJPEG => Colour::YCbCr,
            (Some(Photometric::YCbCr), _) => Colour::Other("YCbCr"),
            (Some(Photometric::CMYK), _) => Colour::Other("CMYK"),
            (Some(Photometric::CIELab), _) => Colour::Other("CIE Lab"),
            (Some(Photometric::IccLab | Photometric::ItuLab), _) => Colour::Other("unsigned Lab"),
            _ => Colour::Direct,
        };
        if self.tag(Tag::FillOrder, 1)? == 2 && compression != CompressionMethod::ModernJPEG {
            for chunk in &chunks {
                self.bytes()[chunk.clone()].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
            }
        }
        if compression == CompressionMethod::Fax3 {
            self.read_group3(&chunks, photometric == Some(Photometric::WhiteIsZero), &mut raster)?;
            return Ok(raster);
        }
        // The decoder inverts only some depths.
        let is_inverted = photometric == Some(Photometric::WhiteIsZero)
            && raster.encoding.kind == Kind::Unsigned
            && raster.channels == 1;
        if is_inverted || !matches!(photometric, Some(Photometric::WhiteIsZero | Photometric::YCbCr)) {
            self.relabel_as_grey()?;
        }
        if raster.is_planar && raster.channels > 1 && self.decoder.get_chunk_type() == ChunkType::Tile {
            self.read_planes_of_tiles(&mut raster)?;
        } else {
            self.decoder.read_image_bytes(&mut raster.data)?;
        }
        if is_inverted {
            raster.data.iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(raster)
    }

    /// The decoder cuts off the rows below the image only in the first plane.
    fn read_planes_of_tiles(&mut self, raster: &mut Raster) -> Decoded<()> {
        let size @ (width, height) = self.decoder.chunk_dimensions();
        let most_pixels = self.bytes().len() as u64 * MOST_PIXELS_PER_BYTE;
        let mut tile =
            Raster { is_planar: true, ..Raster::new(size, raster.channels, raster.encoding, most_pixels)? };
        if !(tile.width * tile.encoding.bits).is_multiple_of(8) || width == 0 || height == 0 {
            return Err("the size of its tiles is impossible".into());
        }
        let (row_bytes, mut index) = (raster.row_bytes(), 0);
        let planes = raster.data.chunks_mut(row_bytes * raster.height);
        for band in planes.flat_map(|plane| plane.chunks_mut(row_bytes * height as usize)) {
            for left in (0..row_bytes).step_by(tile.row_bytes()) {
                self.decoder.read_chunk_bytes(index, &mut tile.data)?;
                let decoded = tile.data.chunks(tile.row_bytes().min(row_bytes - left));
                for (row, part) in band.chunks_mut(row_bytes).zip(decoded) {
                    row[left..][..part.len()].copy_from_slice(part);
                }
                index += 1;
            }
        }
        Ok(())
    }

    fn bytes(&mut self) -> &mut [u8] {
        self.decoder.inner().get_mut()
    }

    /// The first value of a tag.
    fn tag(&mut self, tag: Tag, default: u16) -> Decoded<u16> {
        let values = self.decoder.find_tag_unsigned_vec(tag)?;
        Ok(values.and_then(|values| values.first().copied()).unwrap_or(default))
    }

    /// Where the strips or tiles lie.
    fn chunks(&mut self) -> Decoded<Vec<Range<usize>>> {
        let [offsets, counts] = match self.decoder.get_chunk_type() {
            ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
            ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
        }
        .map(|tag| self.decoder.find_tag_unsigned_vec::<usize>(tag).map(Option::unwrap_or_default));
        let size = self.bytes().len();
        let range = |(start, count): (usize, usize)| {
            Some(start..start.checked_add(count).filter(|&end| end <= size)?)
        };
        Ok(offsets?.into_iter().zip(counts?).map(range).collect::<Option<_>>().ok_or(TRUNCATED)?)
    }

    fn blank_raster(&mut self, compression: CompressionMethod) -> Decoded<Raster> {
        let kind = match self.tag(Tag::SampleFormat, 1)? {
            1 | 4 => Kind::Unsigned,
            2 => Kind::Signed,
            3 => Kind::Float,
            _ => return Err("complex samples are not supported".into()),
        };
        let (bits, channels) = (self.tag(Tag::BitsPerSample, 1)?, self.tag(Tag::SamplesPerPixel, 1)?);
        if channels > 4 || bits == 24 {
            return Err(format!("pixels of {channels} times {bits} bits are not supported").into());
        }
        let encoding = Encoding::new(kind, bits.into(), cfg!(target_endian = "big"))?;
        let per_byte = if compression == CompressionMethod::None { 8 } else { MOST_PIXELS_PER_BYTE };
        let most_pixels = self.bytes().len() as u64 * per_byte;
        Ok(Raster {
            is_planar: self.tag(Tag::PlanarConfiguration, 1)? == 2,
            is_premultiplied: matches!(channels, 2 | 4)
                && self.tag(Tag::ExtraSamples, 0)? == ASSOCIATED_ALPHA,
            orientation: Some(self.tag(Tag::Orientation, 1)?).filter(|&number| number <= 8).unwrap_or(1),
            ..Raster::new(self.decoder.dimensions()?, channels.into(), encoding, most_pixels)?
        })
    }

    fn palette(&mut self, indices: Encoding) -> Decoded<Colour> {
        let mut levels = self.decoder.get_tag_u16_vec(Tag::ColorMap)?;
        let count = levels.len() / 3;
        if indices.kind != Kind::Unsigned || count < 1 << indices.bits {
            return Err("its palette is too short for its pixels".into());
        }
        // Writers widen 8 bits to 16 by repeating them, by shifting them, or not at all.
        if levels.iter().all(|level| level % 257 == 0) || levels.iter().all(|level| level % 256 == 0) {
            levels.iter_mut().for_each(|level| *level >>= 8);
        }
        let full_scale = if levels.iter().all(|&level| level < 256) { 255.0 } else { 65535.0 };
        let entries = (0..count).map(|index| [0, 1, 2].map(|channel| levels[channel * count + index]));
        Ok(Colour::Palette { entries: entries.collect(), full_scale })
    }

    /// Rewrites this page's colour tag in memory, so that the decoder hands over every sample as it is.
    fn relabel_as_grey(&mut self) -> Decoded<()> {
        let is_big_endian = self.decoder.byte_order() == ByteOrder::BigEndian;
        let short = |value: u16| if is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
        let directory = self.decoder.ifd_pointer().ok_or("it has no directory")?.0 as usize;
        let is_bigtiff = self.bytes()[2..4] == short(43);
        let (entries_start, entry_size, value_start) = if is_bigtiff { (8, 20, 12) } else { (2, 12, 8) };
        let mut entries = self.bytes()[directory + entries_start..].chunks_exact_mut(entry_size);
        if let Some(entry) =
            entries.find(|entry| entry[..2] == short(Tag::PhotometricInterpretation.to_u16()))
        {
            entry[2..4].copy_from_slice(&short(Type::SHORT.to_u16()));
            entry[value_start..][..2].copy_from_slice(&short(Photometric::BlackIsZero.to_u16()));
        }
        Ok(self.decoder.seek_to_image(self.pages_read)?)
    }

    fn read_group3(
        &mut self,
        strips: &[Range<usize>],
        white_is_zero: bool,
        raster: &mut Raster,
    ) -> Decoded<()> {
        const T4_OPTIONS: Tag = Tag::Unknown(292);
        /// A fax ends with six of these, which TIFF leaves out. The decoder also reads ahead.
        const END_OF_LINE: [u8; 2] = [0, 1];
        let is_plain =
            self.decoder.get_chunk_type() == ChunkType::Strip && raster.channels * raster.encoding.bits == 1;
        if self.tag(T4_OPTIONS, 0)? & 1 != 0 || !is_plain {
            return Err("Group 3 fax is supported only in its one-dimensional form, in strips".into());
        }
        let (width, row_bytes) = (u16::try_from(raster.width)?, raster.row_bytes());
        let mut rows = raster.data.chunks_mut(row_bytes);
        for strip in strips {
            let encoded = self.bytes()[strip.clone()].iter().copied().chain(END_OF_LINE.repeat(8));
            let mut is_whole = true;
            let ended = fax::decoder::decode_g3(encoded, |changes| {
                is_whole &= changes.last() == Some(&width);
                let Some(row) = rows.next() else { return };
                for (x, colour) in fax::decoder::pels(changes, width).enumerate() {
                    row[x / 8] |= u8::from((colour == fax::Color::White) == white_is_zero) << (7 - x % 8);
                }
            });
            ended.filter(|()| is_whole).ok_or("a fax row is damaged")?;
        }
        if rows.next().is_some() { Err(TRUNCATED.into()) } else { Ok(()) }
    }
}
