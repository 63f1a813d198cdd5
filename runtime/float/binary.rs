//! Powers of two and exponents, without libm.

/// 2 to the power `exponent`, clamped to the normal range.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1023) + 1023) as u64) << 52)
}

/// The floor of log2 |x|; -1023 for zero and 1024 for infinity.
pub fn exponent(x: f64) -> i32 {
    (x.to_bits() >> 52 & 0x7ff) as i32 - 1023
}
