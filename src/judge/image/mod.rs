//! Compares images by their pixels, whatever their formats and depths.

mod bitfields;
mod overlay;
mod pages;
mod picture;
mod raster;
mod tiff;

pub use picture::draw;

use super::comparison::{Difference, Place};
use super::{Comparator, Comparison, Method, Options, deviation::Deviation, input::Input};
use super::{error::Attempt, format::Format};
use crate::report::count;
use {overlay::Overlay, pages::Pages};

pub(super) const METHOD: Method = Method {
    accepts: |inputs, _| matches!(Input::formats(inputs), [Format::Image(_), Format::Image(_)]),
    compare,
    draw: Some(picture::pictures),
};

fn compare([reference, candidate]: &[Input; 2], options: &Options) -> Attempt<Comparison> {
    let mut files = [Pages::open(reference)?, Pages::open(candidate)?];
    let (mut deviation, mut pixels, mut differing, mut first) = (Deviation::default(), 0, 0, None);
    let mut worst = None;
    for page in 1.. {
        let overlay = match [files[0].next()?, files[1].next()?] {
            [None, None] => break,
            [Some(reference), Some(candidate)] => Overlay::of(reference, candidate),
            rasters => Err(rasters.map(|raster| match raster {
                Some(_) => format!("at least {}", count(page, "page")),
                None => count(page - 1, "page"),
            })),
        };
        let overlay = match overlay {
            Ok(overlay) => overlay,
            Err(what_they_are) => return Ok(Comparison::unlike(Comparator::Image, what_they_are)),
        };
        let ((width, height), changes) = (overlay.size(), overlay.measure(&mut deviation));
        pixels += (width * height) as u64;
        differing += changes.count;
        let difference = |(x, y)| Difference::new(Some(Place::Pixel { page, x, y }), overlay.describe(x, y));
        first = first.or_else(|| changes.first.map(difference));
        worst = changes.worst.map(difference).or(worst);
    }
    Ok(deviation.conclude(Comparator::Image, options, first, (differing, pixels), "pixel").with_worst(worst))
}
