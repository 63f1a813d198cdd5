//! Draws where two images differ: in red, the stronger the more, over a faded reference.

use super::{overlay::Overlay, pages::Pages};
use crate::failure::{Failure, OrCannot, Result};
use crate::judge::{deviation::Deviation, error::Attempt, input::Input};
use crate::report::figure::{Drawing, Picture};
use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, Rgb, RgbImage};
use std::{fs, io, path::Path};

/// A report shows no more pixels than this along a side.
const SHOWN: usize = 480;

/// Of several pages the first that differs, or else the last. It comes with its largest difference.
fn page([reference, candidate]: &[Input; 2]) -> Attempt<(Overlay, f64)> {
    let (mut files, mut found) = ([Pages::open(reference)?, Pages::open(candidate)?], None);
    while let (Some(reference), Some(candidate)) = (files[0].next()?, files[1].next()?)
        && let Ok(overlay) = Overlay::of(reference, candidate)
    {
        let mut whole = Deviation::default();
        overlay.measure(&mut whole);
        found = Some((overlay, whole.largest()));
        if whole.largest() > 0.0 {
            break;
        }
    }
    Ok(found.ok_or_else(|| Failure::usage("a picture needs images of one size and colour space"))?)
}

fn encode(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut png = io::Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).map_err(io::Error::other).or_cannot("draw", "a picture")?;
    Ok(png.into_inner())
}

pub fn draw(inputs: &[Input; 2], path: &Path) -> Attempt<()> {
    let (overlay, largest) = page(inputs)?;
    Ok(fs::write(path, encode(&paint(&overlay, largest))?).or_cannot("write", path)?)
}

/// Both images and their difference, shrunk so that no differing pixel is lost.
pub fn pictures(inputs: &[Input; 2]) -> Attempt<Drawing> {
    let (overlay, largest) = page(inputs)?;
    let ((width, height), whole) = (overlay.size(), paint(&overlay, largest));
    let step = width.max(height).div_ceil(SHOWN).max(1);
    let shrunk = |pixel: &dyn Fn(usize, usize) -> Rgb<u8>| {
        let [width, height] = [width, height].map(|length| length.div_ceil(step) as u32);
        let picture = RgbImage::from_fn(width, height, |x, y| pixel(x as usize * step, y as usize * step));
        encode(&picture).map(|png| STANDARD.encode(png))
    };
    let plain = |which: usize| {
        shrunk(&|x, y| {
            let pixel = overlay.pixels(x, y)[which];
            Rgb([0, 1, 2].map(|channel| (255.0 * pixel[channel] / overlay.full_scale).round() as u8))
        })
    };
    let reddest = |x: usize, y: usize| {
        let block = (y..height.min(y + step)).flat_map(|y| (x..width.min(x + step)).map(move |x| (x, y)));
        let pixels = block.map(|(x, y)| whole[(x as u32, y as u32)]);
        pixels.max_by_key(|pixel| pixel[0] - pixel[1]).unwrap_or(Rgb([0; 3]))
    };
    let pictures = [("reference", plain(0)?), ("this cell", plain(1)?), ("difference", shrunk(&reddest)?)];
    Ok(Drawing::Pictures { pictures: pictures.map(|(caption, png)| Picture { caption, png }).into() })
}

fn paint(overlay: &Overlay, largest: f64) -> RgbImage {
    let (width, height) = overlay.size();
    RgbImage::from_fn(width as u32, height as u32, |x, y| {
        let (pixels, mut deviation) = (overlay.pixels(x as usize, y as usize), Deviation::default());
        if overlay.add(pixels, &mut deviation) {
            let pale = (128.0 * (1.0 - deviation.largest() / largest)) as u8;
            return Rgb([255, pale, pale]);
        }
        let brightness = pixels[0][..3].iter().sum::<f64>() / 3.0 / overlay.full_scale;
        Rgb([(192.0 + 63.0 * brightness.clamp(0.0, 1.0)) as u8; 3])
    })
}
