//! BMP with channels of more than 8 bits, of which the decoder would drop the low ones. This file is pure.

use super::raster::Raster;
use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::{Encoding, Kind};

/// The offsets of the fields in a file.
const PIXELS_OFFSET: usize = 10;
const HEADER_LENGTH: usize = 14;
const WIDTH: usize = 18;
const HEIGHT: usize = 22;
const DEPTH: usize = 28;
const COMPRESSION: usize = 30;
const MASKS: usize = 54;

const BIT_FIELDS: u32 = 3;
/// From this length on, a header has a mask for alpha.
const LENGTH_WITH_ALPHA: u32 = 56;

fn field(bmp: &[u8], offset: usize) -> Option<u32> {
    bmp.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// The masks of red, green, blue and perhaps alpha, if one of them is wide.
pub fn wide_masks(bmp: &[u8]) -> Option<Vec<u32>> {
    let length = field(bmp, HEADER_LENGTH)?;
    let channels = 3 + usize::from(length >= LENGTH_WITH_ALPHA && field(bmp, MASKS + 12)? != 0);
    let masks = (0..channels).map(|channel| field(bmp, MASKS + 4 * channel)).collect::<Option<Vec<_>>>()?;
    let has_fields = matches!(length, 40 | 52 | 56 | 108 | 124) && field(bmp, COMPRESSION)? == BIT_FIELDS;
    (has_fields && masks.iter().any(|mask| mask.count_ones() > 8)).then_some(masks)
}

/// Each channel is scaled to 16 bits, or to 32 if one has more.
pub fn decode(bmp: &[u8], masks: &[u32]) -> Decoded<Raster> {
    let [start, width, height, depth] =
        [PIXELS_OFFSET, WIDTH, HEIGHT, DEPTH].map(|at| field(bmp, at).unwrap_or(0));
    let (rows, is_upside_down) = (height.cast_signed().unsigned_abs(), height.cast_signed() > 0);
    let pixel_bytes = usize::from(depth as u16 / 8);
    if !matches!(pixel_bytes, 2 | 4) || width == 0 || rows == 0 {
        return Err("its size or its depth is impossible".into());
    }
    let bits = if masks.iter().any(|mask| mask.count_ones() > 16) { 32 } else { 16 };
    let encoding = Encoding::new(Kind::Unsigned, bits, false)?;
    let mut raster = Raster::new((width, rows), masks.len(), encoding, bmp.len() as u64)?;
    let stride = (raster.width * pixel_bytes).next_multiple_of(4);
    let stored =
        bmp.get(start as usize..).and_then(|rest| rest.get(..stride * raster.height)).ok_or(TRUNCATED)?;
    let pixels = stored.chunks(stride).flat_map(|row| row.chunks(pixel_bytes).take(width as usize));
    let words = pixels.map(|pixel| pixel.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    let shares =
        words.flat_map(|word| masks.iter().map(move |&mask| f64::from(word & mask) / f64::from(mask.max(1))));
    let full_scale = raster.full_scale();
    for (sample, share) in raster.data.chunks_mut(bits / 8).zip(shares) {
        sample.copy_from_slice(&((share * full_scale).round() as u32).to_le_bytes()[..bits / 8]);
    }
    Ok(Raster { orientation: if is_upside_down { 4 } else { 1 }, ..raster })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One column, from the bottom up.
    fn bmp(masks: [u32; 3], pixels: &[u32]) -> Vec<u8> {
        let header = [0, 0, 66, 40, 1, pixels.len() as u32, 32 << 16 | 1, BIT_FIELDS, 0, 0, 0, 0, 0];
        let words = header.iter().chain(&masks).chain(pixels).flat_map(|word| word.to_le_bytes());
        b"BM".iter().copied().chain(words).collect()
    }

    #[test]
    fn the_lowest_of_ten_bits_is_kept() {
        let file = bmp([0x3ff << 20, 0x3ff << 10, 0x3ff], &[0x3ff << 20, 1]);
        let raster = decode(&file, &wide_masks(&file).unwrap()).unwrap();
        assert_eq!(
            [raster.pixel(0, 0), raster.pixel(0, 1)],
            [[0.0, 0.0, 64.0, 65535.0], [65535.0, 0.0, 0.0, 65535.0]]
        );
        assert!(decode(&file[..file.len() - 1], &wide_masks(&file).unwrap()).is_err());
        assert_eq!(wide_masks(&bmp([0xff << 16, 0xff << 8, 0xff], &[0])), None);
    }
}
