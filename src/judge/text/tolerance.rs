//! How far a number may be from the reference's, and how far one is. This file is pure.

use super::number::{Distance, Number};
use crate::judge::options::{Bound, Limits};

/// The bounds for some numbers, ready to be tested millions of times.
#[derive(Clone, Copy)]
pub struct Tolerance {
    limits: Limits,
    /// The inverses of the two bounds, which are infinite where there is none.
    inverses: Distance,
    pub has_exact_integers: bool,
}

impl Tolerance {
    pub fn new(limits: Limits, has_exact_integers: bool) -> Self {
        let inverse = |bound: Option<Bound>| 1.0 / bound.map_or(0.0, |bound| bound.0.abs());
        let inverses = Distance { absolute: inverse(limits.abs), relative: inverse(limits.rel) };
        Self { limits, inverses, has_exact_integers }
    }

    pub fn is_relative(&self) -> bool {
        self.limits.rel.is_some()
    }

    #[inline]
    pub fn admits(&self, distance: Distance, reference: &Number, candidate: &Number) -> bool {
        let Limits { abs, rel, ulps } = self.limits;
        let is_near = abs.is_some_and(|bound| bound.admits(distance.absolute))
            || rel.is_some_and(|bound| bound.admits(distance.relative))
            || ulps.is_some_and(|most| reference.ulps(candidate).is_some_and(|ulps| ulps <= most));
        is_near && !(self.has_exact_integers && reference.is_integer() && candidate.is_integer())
    }

    /// The distance as a multiple of the more generous of the absolute and the relative bound.
    #[inline]
    pub fn share_of(&self, distance: Distance) -> f64 {
        (distance.absolute * self.inverses.absolute).min(distance.relative * self.inverses.relative)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_around_zero_is_measured_by_the_absolute_bound() {
        let limits = Limits { abs: Some(Bound(0.5)), rel: Some(Bound(0.25)), ulps: None };
        let share =
            |absolute, relative| Tolerance::new(limits, false).share_of(Distance { absolute, relative });
        assert_eq!([share(0.25, f64::INFINITY), share(100.0, 0.5)], [0.5, 2.0]);
    }
}
