//! One decoded image, kept as its decoder left it and read a pixel at a time.

use crate::judge::error::{Decoded, TRUNCATED};
use crate::judge::sample::{Encoding, Kind};

const MOST_BYTES: u64 = 1 << 30;
const MOST_PIXELS: u64 = 1 << 28;

/// Red, green, blue and alpha, or the channels of a [`Colour::Other`], from 0 to full scale.
pub type Pixel = [f64; 4];

/// What the channels of a raster mean.
pub enum Colour {
    /// Grey or RGB, perhaps with alpha, as the number of channels says.
    Direct,
    Palette {
        entries: Vec<[u16; 3]>,
        full_scale: f64,
    },
    /// As JPEG stores RGB.
    YCbCr,
    /// Channels such as CMYK, whose differences a conversion to RGB could hide.
    Other(&'static str),
}

/// The samples of one image, and how they are laid out.
pub struct Raster {
    /// As stored, before `orientation`.
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub encoding: Encoding,
    pub colour: Colour,
    /// Whether each channel is a whole image of its own.
    pub is_planar: bool,
    /// Whether its colours are stored multiplied by its alpha.
    pub is_premultiplied: bool,
    /// As TIFF numbers them: 1 is upright.
    pub orientation: u16,
    /// Each row starts at a new byte.
    pub data: Vec<u8>,
}

impl Raster {
    /// A black image, if a file that can hold at most `most_pixels` could be one of this size.
    pub fn new(
        (width, height): (u32, u32),
        channels: usize,
        encoding: Encoding,
        most_pixels: u64,
    ) -> Decoded<Self> {
        let pixels = u64::from(width) * u64::from(height);
        let row = (u64::from(width) * encoding.bits as u64).div_ceil(8);
        let bytes = (row * channels as u64).saturating_mul(height.into());
        let claim = format!("{width} by {height} pixels");
        if pixels > most_pixels {
            return Err(format!("{TRUNCATED}: {claim}").into());
        }
        if pixels > MOST_PIXELS || bytes > MOST_BYTES {
            let limits = format!("{MOST_PIXELS} pixels or {} MiB", MOST_BYTES >> 20);
            return Err(format!("its header claims {claim}, beyond the limit of {limits}").into());
        }
        let data = bytemuck::allocation::try_zeroed_vec(bytes as usize)
            .map_err(|()| format!("there is not enough memory for the {claim} that its header claims"))?;
        let (width, height, colour) = (width as usize, height as usize, Colour::Direct);
        Ok(Self {
            width,
            height,
            channels,
            encoding,
            colour,
            is_planar: false,
            is_premultiplied: false,
            orientation: 1,
            data,
        })
    }

    /// Width and height, as shown.
    pub fn size(&self) -> (usize, usize) {
        if self.orientation > 4 { (self.height, self.width) } else { (self.width, self.height) }
    }

    pub fn colour_space(&self) -> &'static str {
        if let Colour::Other(name) = self.colour { name } else { "RGB" }
    }

    #[inline]
    pub fn full_scale(&self) -> f64 {
        match (&self.colour, self.encoding.kind) {
            (Colour::Palette { full_scale, .. }, _) => *full_scale,
            (_, Kind::Float) => 1.0,
            (_, Kind::Signed) => ((1u64 << (self.encoding.bits - 1)) - 1) as f64,
            _ => ((1u64 << self.encoding.bits) - 1) as f64,
        }
    }

    /// Which channels of a [`Pixel`] hold something of their own.
    pub fn used_channels(&self) -> [bool; 4] {
        let has_colours = self.channels > 2 || matches!(self.colour, Colour::Palette { .. });
        [true, has_colours, has_colours, self.has_alpha()]
    }

    #[inline]
    fn has_alpha(&self) -> bool {
        matches!(self.channels, 2 | 4)
    }

    #[inline]
    pub fn row_bytes(&self) -> usize {
        let samples = if self.is_planar { self.width } else { self.width * self.channels };
        (samples * self.encoding.bits).div_ceil(8)
    }

    /// The pixel shown at a place.
    #[inline]
    pub fn pixel(&self, x: usize, y: usize) -> Pixel {
        let (x, y) = if self.orientation > 4 { (y, x) } else { (x, y) };
        let x = if matches!(self.orientation, 2 | 3 | 7 | 8) { self.width - 1 - x } else { x };
        let y = if matches!(self.orientation, 3 | 4 | 6 | 7) { self.height - 1 - y } else { y };
        let stride = self.row_bytes();
        let sample = |channel: usize| match self.is_planar {
            true => self.encoding.read(&self.data[(channel * self.height + y) * stride..], x),
            false => self.encoding.read(&self.data[y * stride..], x * self.channels + channel),
        };
        let [red, green, blue] = match &self.colour {
            Colour::Palette { entries, .. } => entries[sample(0) as usize].map(f64::from),
            Colour::YCbCr => to_rgb([0, 1, 2].map(sample)),
            _ if self.channels < 3 => [sample(0); 3],
            _ => [sample(0), sample(1), sample(2)],
        };
        [red, green, blue, if self.has_alpha() { sample(self.channels - 1) } else { self.full_scale() }]
    }
}

/// The conversion of JFIF, for 8 bits.
fn to_rgb([luma, blue, red]: [f64; 3]) -> [f64; 3] {
    let (blue, red) = (blue - 128.0, red - 128.0);
    let chroma = [1.402 * red, -0.344136 * blue - 0.714136 * red, 1.772 * blue];
    chroma.map(|chroma| (luma + chroma).round().clamp(0.0, 255.0))
}
