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
        Ok(Self {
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
        [self.reference.pixel(x, y), candidate]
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

    /// How many pixels differ, and where the first is.
    pub fn measure(&self, deviation: &mut Deviation) -> (u64, Option<(usize, usize)>) {
        let (width, height) = self.size();
        let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        let differing = places.filter(|&(x, y)| self.add(self.pixels(x, y), deviation));
        differing.fold((0, None), |(count, first), place| (count + 1, first.or(Some(place))))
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
        assert_eq!(overlay.measure(&mut Deviation::default()), (1, Some((1, 0))));
        assert_eq!(overlay.describe(1, 0), ["(7)", "(8)"]);
    }

    #[test]
    fn images_of_two_sizes_do_not_fit() {
        let sizes = Overlay::of(grey(1, 8, &[0]), grey(2, 8, &[0, 0])).err().unwrap();
        assert_eq!(sizes, ["1 by 1 pixels", "2 by 1 pixels"]);
    }
}
