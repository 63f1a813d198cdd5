//! How far the samples of an image or a sound are from the reference's. This file is pure.

use super::comparison::{Difference, rounded, share_that_differs};
use super::{Comparator, Comparison, Options, Verdict};
use crate::report::{Real, count};

/// The running error of a candidate's samples, in the reference's levels.
#[derive(Default)]
pub struct Deviation {
    count: u64,
    largest: f64,
    sum: f64,
    /// The distances in this sum are fractions of full scale.
    sum_of_squares: f64,
    reference_peak: f64,
    reference_sum: f64,
}

impl Deviation {
    /// Takes in one pair of samples, and says whether they differ.
    #[inline]
    pub fn add(&mut self, reference: f64, candidate: f64, full_scale: f64) -> bool {
        self.count += 1;
        if reference.is_finite() {
            self.reference_peak = self.reference_peak.max(reference.abs());
            self.reference_sum += reference.abs();
        }
        if reference == candidate || reference.is_nan() && candidate.is_nan() {
            return false;
        }
        let distance = Some((reference - candidate).abs()).filter(|d| !d.is_nan()).unwrap_or(f64::INFINITY);
        self.largest = self.largest.max(distance);
        self.sum += distance;
        self.sum_of_squares += (distance / full_scale).powi(2);
        true
    }

    pub fn largest(&self) -> f64 {
        self.largest
    }

    fn relative_l1(&self) -> f64 {
        if self.sum == 0.0 { 0.0 } else { self.sum / self.reference_sum }
    }

    fn relative_linf(&self) -> f64 {
        if self.largest == 0.0 { 0.0 } else { self.largest / self.reference_peak }
    }

    /// The peak signal-to-noise ratio, in decibels.
    fn psnr(&self) -> f64 {
        -10.0 * (self.sum_of_squares / self.count.max(1) as f64).log10()
    }

    /// `--abs` and `--rel` are alternatives, as they are for text. Each other bound must hold too.
    fn is_tolerable(&self, options: &Options) -> bool {
        let by_abs = options.abs.map(|bound| bound.admits(self.largest));
        let by_rel = options.rel.map(|bound| bound.admits(self.relative_linf()));
        let verdicts = [
            by_abs.max(by_rel),
            options.l1.map(|bound| bound.admits(self.relative_l1())),
            options.psnr.map(|bound| self.psnr() >= bound.0),
        ];
        verdicts.into_iter().flatten().min().unwrap_or(false)
    }

    /// `differing` of `all` pixels or samples differ, as `noun` calls them.
    pub fn conclude(
        &self,
        comparator: Comparator,
        options: &Options,
        first: Option<Difference>,
        (differing, all): (u64, u64),
        noun: &str,
    ) -> Comparison {
        let (l1, linf, psnr) = (self.relative_l1(), self.relative_linf(), self.psnr());
        let norms = match comparator {
            Comparator::Image => format!("PSNR {psnr:.1} dB"),
            _ => format!("relative L1 {}, L∞ {}", rounded(l1), rounded(linf)),
        };
        let share = share_that_differs(differing, all, noun);
        let extent = format!("{share} by at most {}; {norms}", Real(self.largest).to_digits(6));
        let same = format!("the same {}, stored in another way", count(all, noun));
        match first {
            None => Comparison::new(Verdict::Equivalent, comparator, same),
            Some(_) if self.is_tolerable(options) => {
                Comparison::tolerated(comparator, extent).remark("that is within the tolerance")
            }
            Some(first) => Comparison::different(comparator, &extent, first),
        }
        .metric(&format!("{noun}s"), all)
        .metric(&format!("differing_{noun}s"), differing)
        .metric("max_level_difference", Real(self.largest))
        .metric("relative_l1", Real(l1))
        .metric("relative_linf", Real(linf))
        .metric("psnr", Real(psnr))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::options::Bound;

    #[test]
    fn equal_nans_agree_but_a_nan_is_infinitely_far_from_a_number() {
        let mut deviation = Deviation::default();
        assert!(!deviation.add(f64::NAN, f64::NAN, 1.0));
        assert!(deviation.add(0.5, f64::NAN, 1.0));
        assert_eq!(deviation.largest(), f64::INFINITY);
    }

    #[test]
    fn either_of_abs_and_rel_is_enough_but_every_other_bound_must_hold() {
        let mut deviation = Deviation::default();
        deviation.add(100.0, 110.0, 100.0);
        assert!(!deviation.is_tolerable(&Options::default()));
        let either = Options { abs: Some(Bound(1.0)), rel: Some(Bound(0.1)), ..Options::default() };
        assert!(deviation.is_tolerable(&either));
        assert!(deviation.is_tolerable(&Options { psnr: Some(Bound(19.0)), ..either.clone() }));
        assert!(!deviation.is_tolerable(&Options { psnr: Some(Bound(21.0)), ..either }));
    }
}
