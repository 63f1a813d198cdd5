//! Draws where two images differ: in red, the stronger the more, over a faded reference.

use super::{overlay::Overlay, pages::Pages};
use crate::failure::{Failure, OrCannot};
use crate::judge::{deviation::Deviation, input::Input, setback::Attempt};
use image::{ImageFormat, Rgb, RgbImage};
use std::{fs, io, path::Path};

/// Of several pages it draws the first that differs, or else the last.
pub fn draw([reference, candidate]: &[Input; 2], path: &Path) -> Attempt<()> {
    let mut files = [Pages::open(reference)?, Pages::open(candidate)?];
    let mut picture = None;
    while let (Some(reference), Some(candidate)) = (files[0].next()?, files[1].next()?)
        && let Ok(overlay) = Overlay::of(reference, candidate)
    {
        let mut whole = Deviation::default();
        overlay.measure(&mut whole);
        picture = Some(paint(&overlay, whole.largest()));
        if whole.largest() > 0.0 {
            break;
        }
    }
    let picture =
        picture.ok_or_else(|| Failure::usage("a picture needs images of one size and colour space"))?;
    let mut png = io::Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).map_err(io::Error::other).or_cannot("draw", path)?;
    Ok(fs::write(path, png.get_ref()).or_cannot("write", path)?)
}

fn paint(overlay: &Overlay, largest: f64) -> RgbImage {
    let (width, height) = overlay.size();
    RgbImage::from_fn(width as u32, height as u32, |x, y| {
        let (pixels, mut own) = (overlay.pixels(x as usize, y as usize), Deviation::default());
        if overlay.add(pixels, &mut own) {
            let pale = (128.0 * (1.0 - own.largest() / largest)) as u8;
            return Rgb([255, pale, pale]);
        }
        let brightness = pixels[0][..3].iter().sum::<f64>() / 3.0 / overlay.full_scale;
        Rgb([(192.0 + 63.0 * brightness.clamp(0.0, 1.0)) as u8; 3])
    })
}
