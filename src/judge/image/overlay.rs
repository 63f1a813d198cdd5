//! Two images of one size, laid over each other. This file is pure.

use super::raster::{Pixel, Raster};
use crate::judge::{deviation::Deviation, sample::Kind};
use crate::report::Real;

/// A reference image and a candidate of the same size and colour space.
pub struct Overlay {
    reference: Raster,
    candidate: Raster,
    /// This is the reference's full scale. Both images are given in its levels.
    pub full_scale: f64,
    /// These are the channels that either image uses.
    channels: Vec<usize>,
    /// A float cannot hold a level such as 1/255 exactly, so the nearest must count as equal.
    mixes_floats_and_levels: bool,
    /// Where only one image has its colours multiplied by alpha, the other's are multiplied too. The
    /// first had to round that product, by up to this much.
    rounding_of_product: Option<f64>,
}

/// The pixels of one page that differ. Places are x and y.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    pub count: u64,
    pub first: Option<(usize, usize)>,
    /// There is none if an earlier page had one as bad.
    pub worst: Option<(usize, usize)>,
}

impl Overlay {
    /// Lays the images over each other. If they do not fit, the error says what each of them is.
    pub fn of(reference: Raster, candidate: Raster) -> Result<Self, [String; 2]> {
        let both = [&reference, &candidate];
        if reference.size() != candidate.size() {
            return Err(both.map(Raster::size).map(|(width, height)| format!("{width} by {height} pixels")));
        }
        if reference.colour_space() != candidate.colour_space() {
            return Err(both.map(|raster| format!("in {}", raster.colour_space())));
        }
        let [in_reference, in_candidate] = both.map(Raster::used_channels);
        let is_float = both.map(|raster| raster.encoding.kind == Kind::Float);
        let level = |raster: &Raster| match raster.encoding.kind {
            Kind::Float => f64::from(f32::EPSILON),
            _ => 1.0 / raster.full_scale(),
        };
        let is_mixed = reference.is_premultiplied != candidate.is_premultiplied;
        let rounding = level(&reference).max(level(&candidate)) / 2.0 * reference.full_scale();
        Ok(Self {
            rounding_of_product: is_mixed.then_some(rounding),
            full_scale: reference.full_scale(),
            channels: (0..4).filter(|&channel| in_reference[channel] || in_candidate[channel]).collect(),
            mixes_floats_and_levels: is_float[0] != is_float[1],
            reference,
            candidate,
        })
    }

    pub fn size(&self) -> (usize, usize) {
        self.reference.size()
    }

    #[inline]
    pub fn pixels(&self, x: usize, y: usize) -> [Pixel; 2] {
        let (mut candidate, candidate_scale) = (self.candidate.pixel(x, y), self.candidate.full_scale());
        if candidate_scale != self.full_scale {
            candidate = candidate.map(|level| level * self.full_scale / candidate_scale);
        }
        let pixels = [self.reference.pixel(x, y), candidate];
        self.rounding_of_product.map_or(pixels, |rounding| self.premultiply(pixels, rounding))
    }

    #[cold]
    fn premultiply(&self, mut pixels: [Pixel; 2], rounding: f64) -> [Pixel; 2] {
        let straight = usize::from(self.reference.is_premultiplied);
        let (opacity, other) = (pixels[straight][3] / self.full_scale, pixels[1 - straight]);
        for (level, other) in pixels[straight][..3].iter_mut().zip(other) {
            let is_rounded = opacity < 1.0 && (*level * opacity - other).abs() <= rounding;
            *level = if is_rounded { other } else { *level * opacity };
        }
        pixels
    }

    /// Says whether the pixels differ.
    #[inline]
    pub fn add(&self, [reference, candidate]: [Pixel; 2], deviation: &mut Deviation) -> bool {
        self.channels.iter().fold(false, |differ, &channel| {
            let (a, b) = (reference[channel], candidate[channel]);
            let is_nearest = self.mixes_floats_and_levels
                && (a - b).abs() <= a.abs().min(b.abs()) * f64::from(f32::EPSILON);
            differ | deviation.add(a, if is_nearest { a } else { b }, self.full_scale)
        })
    }

    pub fn measure(&self, deviation: &mut Deviation) -> Changes {
        let ((width, height), mut changes, mut largest) =
            (self.size(), Changes::default(), deviation.largest());
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            if self.add(self.pixels(x, y), deviation) {
                changes.count += 1;
                changes.first.get_or_insert((x, y));
                if deviation.largest() > largest {
                    (changes.worst, largest) = (Some((x, y)), deviation.largest());
                }
            }
        }
        changes
    }

    /// The levels of each at a place.
    pub fn describe(&self, x: usize, y: usize) -> [String; 2] {
        self.pixels(x, y).map(|pixel| {
            let levels: Vec<_> =
                self.channels.iter().map(|&channel| Real(pixel[channel]).to_digits(10)).collect();
            format!("({})", levels.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::sample::Encoding;

    fn grey(width: u32, bits: usize, data: &[u8]) -> Raster {
        let encoding = Encoding::new(Kind::Unsigned, bits, true).unwrap();
        Raster { data: data.into(), ..Raster::new((width, 1), 1, encoding, 100).unwrap() }
    }

    #[test]
    fn a_deeper_image_is_compared_in_the_levels_of_the_reference() {
        let overlay = Overlay::of(grey(3, 8, &[255, 7, 9]), grey(3, 16, &[255, 255, 8, 8, 9, 9])).unwrap();
        assert_eq!(
            overlay.measure(&mut Deviation::default()),
            Changes { count: 1, first: Some((1, 0)), worst: Some((1, 0)) }
        );
        assert_eq!(overlay.describe(1, 0), ["(7)", "(8)"]);
    }

    #[test]
    fn premultiplied_colours_are_compared_with_the_others_times_their_alpha() {
        let pixel =
            |data: [u8; 2], is_premultiplied| Raster { channels: 2, is_premultiplied, ..grey(1, 8, &data) };
        let changed = |a, b| Overlay::of(a, b).unwrap().measure(&mut Deviation::default()).count;
        assert_eq!(changed(pixel([200, 128], false), pixel([100, 128], true)), 0);
        assert_eq!(changed(pixel([100, 128], true), pixel([200, 128], false)), 0);
        assert_eq!(changed(pixel([100, 128], true), pixel([100, 128], false)), 1);
        assert_eq!(changed(pixel([200, 128], false), pixel([101, 128], true)), 1);
    }

    #[test]
    fn images_of_two_sizes_do_not_fit() {
        let sizes = Overlay::of(grey(1, 8, &[0]), grey(2, 8, &[0, 0])).err().unwrap();
        assert_eq!(sizes, ["1 by 1 pixels", "2 by 1 pixels"]);
    }
}
