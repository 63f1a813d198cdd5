//! Decides whether a difference between a value and its shadow matters. This file is pure.

use crate::abi::{self, Precision, Purpose, Rounding, Verdict, relation};
use crate::binary::power_of_two;
use crate::format::Shown;
use crate::number::{Number, floor};

/// The threshold is the relative error from which a value counts as wrong.
#[derive(Clone, Copy)]
pub struct Threshold(pub f64);

impl Threshold {
    /// The user's, or half of the type's digits.
    fn of(self, precision: Precision) -> f64 {
        if self.0 > 0.0 { self.0 } else { precision.threshold() }
    }
}

/// Judges a finite value that leaves the program.
pub fn output(value: &Number, shown: Shown, threshold: Threshold) -> Option<Verdict> {
    let (native, precise) = (value.high.abs(), value.precise().abs());
    if !value.error.is_finite() {
        return Some(Verdict::Unreliable);
    }
    if value.relative_error() <= threshold.of(value.precision)
        || is_beyond_range(value)
        || value.error.abs() <= shown.last_place(native.max(precise)) / 2.0
    {
        return None;
    }
    Some(if value.error.abs() <= value.noise() {
        Verdict::Unreliable
    } else if is_noise_around_zero(value) {
        Verdict::NoiseAroundZero
    } else if may_be_shadow_noise(value) {
        Verdict::Unsure
    } else if abi::is_slight(native, value.error.abs(), value.precision) {
        Verdict::Slight
    } else {
        Verdict::Wrong
    })
}

/// No number of its type is closer to a precise value that is too small for the type.
fn is_beyond_range(value: &Number) -> bool {
    // Bits are compared, since arithmetic down there would flag an underflow.
    let least: f64 =
        if value.precision == Precision::Single { f32::from_bits(1).into() } else { f64::from_bits(1) };
    value.error.abs().to_bits() <= least.to_bits()
}

/// The relative error of an output. A value that its format shows as zero is measured against the last place.
pub fn visible_error(value: &Number, shown: Shown) -> f64 {
    let least = if let Shown::Decimals(_) = shown { shown.last_place(1.0) } else { 0.0 };
    let size = value.precise().abs().max(least);
    if value.error.abs() > value.noise() && !is_beyond_range(value) { value.error.abs() / size } else { 0.0 }
}

/// A small value whose precise counterpart is zero as far as a shadow can tell, or a value near
/// the rounding unit whose counterpart is much smaller: what a solver's residual looks like.
fn is_noise_around_zero(value: &Number) -> bool {
    let bits = value.precision.bits();
    let (native, precise) = (value.high.abs(), value.precise().abs());
    let vanishes = precise <= native * power_of_two(12 - bits.min(53)) || precise <= value.noise();
    vanishes && native <= power_of_two(-bits / 5)
        || precise < native / 4.0 && native <= power_of_two(12 - bits)
}

/// Native arithmetic gave exactly zero, and what the shadow holds is so small that it may be the
/// shadow's own rounding. Without a provenance there is no telling.
pub fn may_be_shadow_noise(value: &Number) -> bool {
    let limit = power_of_two(-value.shadow_bits());
    value.provenance.is_none() && value.high == 0.0 && value.error != 0.0 && value.error.abs() < limit
}

/// An ordinary quotient whose divisor has no correct digits. What has used up the native digits
/// can go on to use up the shadow's, and both may then agree on a wrong value.
pub fn outgrows_residual(quotient: &Number, divisor: &Number) -> bool {
    let is_ordinary = |value: &Number| {
        value.high.is_finite() && value.high.abs().min(value.precise().abs()) > power_of_two(-10)
    };
    [quotient, divisor].into_iter().all(|value| is_ordinary(value) && value.relative_error() > 0.5)
}

/// Differences below this are beyond the shadow.
fn resolution(value: &Number) -> f64 {
    value.noise().max(value.high.abs() * power_of_two(-value.shadow_bits()))
}

fn relation_to_zero(difference: f64, resolution: f64) -> u32 {
    if difference.abs() <= resolution {
        relation::EQUAL
    } else if difference > 0.0 {
        relation::GREATER
    } else {
        relation::LESS
    }
}

/// The precise `x` less the precise `y`, as far as the shadow can tell them apart.
pub fn gap(x: &Number, y: &Number) -> f64 {
    let gap = (x.high - y.high) + (x.low - y.low) + (x.error - y.error);
    // What the shadow cannot tell from zero is zero, and so is less than even the tiniest constant.
    let vanishes = |value: &Number| value.precise().abs() <= resolution(value);
    match (vanishes(x), vanishes(y)) {
        _ if !gap.is_finite() => gap,
        (true, false) if y.error == 0.0 => -y.high,
        (false, true) if x.error == 0.0 => x.high,
        _ if gap.abs() <= resolution(x).max(resolution(y)) => 0.0,
        _ => gap,
    }
}

pub fn tests_equality(relations: u32) -> bool {
    (relations & relation::GREATER == 0) == (relations & relation::LESS == 0)
}

/// Gives `value` with `expected` as its precise value, if that is what correct rounding would have made of it.
pub fn rounded_to(value: &Number, expected: &Number) -> Option<Number> {
    let is_missed = expected.error == 0.0 && value.high != expected.high && value.nearest() == expected.high;
    is_missed.then_some(Number { error: expected.high - value.high, exact: None, ..*value })
}

/// Judges a comparison that holds for `relations`.
pub fn comparison(
    relations: u32,
    purpose: Purpose,
    x: &Number,
    y: &Number,
    threshold: Threshold,
) -> Option<Verdict> {
    let native = (x.high - y.high) + (x.low - y.low);
    let precise = gap(x, y);
    let holds = |difference| relation_to_zero(difference, 0.0) & relations != 0;
    if !precise.is_finite() {
        return None;
    }
    if holds(native) == holds(precise) {
        return x.provenance.map(|_| Verdict::Dismissed);
    }
    let limit = threshold.of(x.precision);
    let accurate = x.relative_error().max(y.relative_error()) <= limit;
    let tests_equality = tests_equality(relations);
    // A small, positive bound on a magnitude.
    let bounds = |bound: &Number, size: &Number| {
        bound.high > 0.0
            && bound.high <= power_of_two(-bound.precision.bits() / 4)
            && bound.relative_error() <= limit
            && size.high >= 0.0
            && size.precise() >= -size.noise()
            && size.relative_error() > 16.0 * size.precision.unit()
    };
    let tiny = |value: &Number| {
        value.high.abs().max(value.precise().abs()) <= power_of_two(12 - value.precision.bits())
    };
    Some(match purpose {
        Purpose::RelativeTolerance if x.relative_error().min(y.relative_error()) <= limit => {
            Verdict::Convergence
        }
        Purpose::LoopExit if !tests_equality && (bounds(x, y) || bounds(y, x)) => Verdict::Convergence,
        // Iterating until nothing changes, or until a term no longer counts.
        Purpose::LoopExit if tests_equality && (native == 0.0 && accurate || tiny(x) && tiny(y)) => {
            Verdict::Convergence
        }
        Purpose::Picks if accurate || tiny(x) && tiny(y) => Verdict::Tie,
        _ if may_be_shadow_noise(x) || may_be_shadow_noise(y) => Verdict::Unsure,
        _ => Verdict::Wrong,
    })
}

/// Rounds `high + rest`, taking a value within `resolution` of a boundary to be on it.
fn round(rounding: Rounding, high: f64, rest: f64, resolution: f64) -> f64 {
    let base = floor(high + rest);
    // The sum above may have rounded up to a whole number, so this may be just below zero.
    let fraction = (high - base) + rest;
    let beyond = |boundary: f64| relation_to_zero((high - base - boundary) + rest, resolution);
    let (below, above) = match beyond(0.0) {
        relation::EQUAL => return base,
        _ if beyond(1.0) == relation::EQUAL => return base + 1.0,
        relation::LESS => (base - 1.0, base),
        _ => (base, base + 1.0),
    };
    let up = match (rounding, if fraction < 0.0 { relation::GREATER } else { beyond(0.5) }) {
        (Rounding::Down, _) => false,
        (Rounding::Up, _) => true,
        (Rounding::TowardZero, _) => below < 0.0,
        (Rounding::HalfAway, relation::EQUAL) => below >= 0.0,
        (Rounding::HalfEven, relation::EQUAL) => floor(below / 2.0) * 2.0 != below,
        (_, side) => side == relation::GREATER,
    };
    if up { above } else { below }
}

/// This is the verdict on a conversion, with the whole number that it gave.
pub struct Rounded {
    pub verdict: Verdict,
    pub native: f64,
    /// The precise whole number less the native one. Their sum may be no `double`.
    pub excess: f64,
}

/// Judges the rounding of a finite value to a whole number.
pub fn conversion(rounding: Rounding, value: &Number, threshold: Threshold) -> Option<Rounded> {
    if !value.error.is_finite() {
        return None;
    }
    // A double this large is whole, and an even part of it can stay out of the rounding.
    let kept = if value.high < 0.0 { -power_of_two(20) } else { power_of_two(20) };
    let is_huge = value.high.abs() >= power_of_two(52) && value.error.abs() < value.high.abs() / 2.0;
    let (high, rounding) = match rounding {
        Rounding::TowardZero if is_huge && value.high < 0.0 => (kept, Rounding::Up),
        Rounding::TowardZero if is_huge => (kept, Rounding::Down),
        _ => (if is_huge { kept } else { value.high }, rounding),
    };
    let excess = round(rounding, high, value.low + value.error, resolution(value).min(0.25))
        - round(rounding, high, value.low, 0.0);
    // From here on the type holds only whole numbers, so the conversion itself loses nothing.
    let is_whole = value.high.abs() >= power_of_two(value.precision.bits() - 1);
    let verdict = if excess == 0.0 {
        value.provenance.map(|_| Verdict::Dismissed)?
    } else if is_whole && value.relative_error() <= threshold.of(value.precision) {
        Verdict::Slight
    } else if may_be_shadow_noise(value) {
        Verdict::Unsure
    } else {
        Verdict::Wrong
    };
    Some(Rounded { verdict, native: round(rounding, value.high, value.low, 0.0), excess })
}

/// Judges a NaN or infinity made from finite operands, given what precise operands give.
pub fn birth(precise: f64, precision: Precision) -> Verdict {
    let fits = match precision {
        Precision::Single => (precise as f32).is_finite(),
        _ => precise.is_finite(),
    };
    if fits { Verdict::Wrong } else { Verdict::NotFromRounding }
}

#[cfg(test)]
mod tests {
    use super::*;
    use relation::{EQUAL, GREATER, LESS};

    const DEFAULT: Threshold = Threshold(0.0);

    fn double(high: f64, error: f64) -> Number {
        Number { high, low: 0.0, error, precision: Precision::Double, provenance: None, bits: 0, exact: None }
    }

    #[test]
    fn an_output_is_wrong_when_half_of_its_shown_digits_are() {
        let judge = |high, error, shown| output(&double(high, error), shown, DEFAULT);
        assert_eq!(judge(1.0, 1e-9, Shown::All), None);
        assert_eq!(judge(1.0, 1e-7, Shown::All), Some(Verdict::Wrong));
        assert_eq!(judge(1.0, 1e-7, Shown::Digits(6)), None);
        assert_eq!(judge(1.0, 1e-4, Shown::Decimals(3)), None);
        assert_eq!(judge(1.0, 1e-2, Shown::Decimals(3)), Some(Verdict::Wrong));
        assert_eq!(judge(1.0, f64::NAN, Shown::All), Some(Verdict::Unreliable));
    }

    #[test]
    fn a_residual_is_noise_but_a_swamped_result_is_wrong() {
        let judge = |high, error| output(&double(high, error), Shown::All, DEFAULT);
        assert_eq!(judge(4e-16, -4e-16), Some(Verdict::NoiseAroundZero));
        assert_eq!(judge(6e-6, 9e-14 - 6e-6), Some(Verdict::Wrong));
        assert_eq!(judge(2.0, -2.0), Some(Verdict::Wrong));
        assert_eq!(judge(0.0, 5e-17), Some(Verdict::Slight));
        assert_eq!(judge(0.0, 3e-33), Some(Verdict::Unsure));
    }

    #[test]
    fn an_extra_step_is_wrong_but_a_late_convergence_is_not() {
        let judge = |relations, x, y| comparison(relations, Purpose::LoopExit, &x, &y, DEFAULT);
        let clock = double(0.9999999999999999, 1.6e-16);
        assert_eq!(judge(LESS, clock, double(1.0, 0.0)), Some(Verdict::Wrong));
        assert_eq!(judge(GREATER, double(1.4e-16, -2e-16), double(0.0, 0.0)), Some(Verdict::Wrong));
        assert_eq!(judge(GREATER, double(4e-16, -3.9e-16), double(1e-16, 0.0)), Some(Verdict::Convergence));
        assert_eq!(judge(EQUAL, double(1.5, 1e-17), double(1.5, 0.0)), Some(Verdict::Convergence));
        assert_eq!(judge(LESS, double(1.0, -1e-32), double(1.0, 0.0)), None);
        assert_eq!(judge(LESS, double(-4e-16, 4.00000000000001e-16), double(f64::MIN_POSITIVE, 0.0)), None);
    }

    #[test]
    fn a_gap_that_is_the_shadows_own_rounding_is_none() {
        assert_eq!(gap(&double(-2e-16, 1.9999999999999996e-16), &double(0.0, 0.0)), 0.0);
        assert_eq!(gap(&double(1.0, -1e-18), &double(1.0, 0.0)), -1e-18);
    }

    #[test]
    fn a_huge_number_is_rounded_to_the_unit() {
        let excess =
            |rounding, high, error| conversion(rounding, &double(high, error), DEFAULT).unwrap().excess;
        assert_eq!(excess(Rounding::Down, 3e17, 21.3), 21.0);
        assert_eq!(excess(Rounding::TowardZero, -3e17, 21.3), 22.0);
        assert_eq!(excess(Rounding::TowardZero, 3e25, -4e8 - 0.5), -4e8 - 1.0);
    }

    #[test]
    fn rounding_sees_errors_far_below_the_last_place() {
        let rounded = |rounding, high, rest| round(rounding, high, rest, 1e-25);
        assert_eq!(rounded(Rounding::TowardZero, 10.0, -1e-20), 9.0);
        assert_eq!(rounded(Rounding::TowardZero, -10.0, 1e-20), -9.0);
        assert_eq!(rounded(Rounding::TowardZero, 10.0, -1e-30), 10.0);
        assert_eq!(rounded(Rounding::Up, 10.0, 1e-20), 11.0);
        assert_eq!(rounded(Rounding::Down, 0.0, -1e-20), -1.0);
        assert_eq!(rounded(Rounding::HalfAway, 2.5, -1e-20), 2.0);
        assert_eq!(rounded(Rounding::HalfAway, -2.5, 0.0), -3.0);
        assert_eq!(rounded(Rounding::HalfEven, 2.5, 0.0), 2.0);
        assert_eq!(rounded(Rounding::HalfEven, 3.0, -1e-20), 3.0);
    }
}
