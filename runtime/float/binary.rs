//! Powers of two and exponents, without libm.

/// 2 to the power `exponent`, clamped to the normal range.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

/// The floor of log2 |x|; -1023 for zero and 1024 for infinity.
pub fn exponent(x: f64) -> i32 {
    (x.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

/// The floor of log2 (x / y) for positive numbers, as a rule without a division. Beyond 60 it may be too small.
#[inline(always)]
pub fn exponent_of_ratio(x: f64, y: f64) -> i32 {
    if x < power_of_two(-960) {
        return exponent(x / y);
    }
    ((x.to_bits() as i64).wrapping_sub(y.to_bits() as i64) >> 52) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ratio_has_the_exponent_of_the_quotient() {
        let numbers = [5e-324, 3e-310, 1e-300, 0.1, 0.75, 1.0, 1.5, 2.0, 3.0, 1e17];
        for (x, y) in numbers.into_iter().flat_map(|x| numbers.map(|y| (x, y))) {
            let clamped = |exponent: i32| exponent.clamp(-1000, 60);
            assert_eq!(clamped(exponent_of_ratio(x, y)), clamped(exponent(x / y)), "{x} / {y}");
        }
    }
}
