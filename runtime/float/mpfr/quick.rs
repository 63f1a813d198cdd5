//! Sums and products of ordinary numbers at the usual precision, with MPFR's results bit for bit.
//! A call into the library costs several times as much. This file is pure.

/// The precisions that fill two limbs and leave room for the bits that decide a rounding.
pub const BITS: core::ops::RangeInclusive<u32> = 65..=124;

/// This number is `significand`, which has its top bit set, times 2 to the power `exponent - 128`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quick {
    pub negative: bool,
    pub exponent: i64,
    pub significand: u128,
}

impl Quick {
    /// To the nearest, with ties to even. The lowest bit stands for all that were lost below it.
    #[inline(always)]
    fn rounded(self, bits: u32) -> Self {
        let spare = 128 - bits;
        let half = (1u64 << (spare - 1)) - 1 + (self.significand as u64 >> spare & 1);
        match self.significand.overflowing_add(half.into()) {
            (sum, false) => Self { significand: sum & !u128::from((1u64 << spare) - 1), ..self },
            (_, true) => Self { significand: 1 << 127, exponent: self.exponent + 1, ..self },
        }
    }

    #[inline(always)]
    pub fn times(self, other: Self, bits: u32) -> Self {
        let halves = |x: u128| (x >> 64, u128::from(x as u64));
        let ((a, b), (c, d)) = (halves(self.significand), halves(other.significand));
        let first = a * d + ((b * d) >> 64);
        let second = b * c + u128::from(first as u64);
        let top = a * c + (first >> 64) + (second >> 64);
        let lost = second as u64 | (b * d) as u64 != 0;
        let is_short = top >> 127 == 0;
        Self {
            negative: self.negative != other.negative,
            exponent: self.exponent + other.exponent - i64::from(is_short),
            significand: if is_short { top << 1 } else { top } | u128::from(lost),
        }
        .rounded(bits)
    }

    /// `None` if the sum is zero.
    #[inline(always)]
    pub fn plus(self, other: Self, bits: u32) -> Option<Self> {
        let is_larger = (self.exponent, self.significand) >= (other.exponent, other.significand);
        let (large, small) = if is_larger { (self, other) } else { (other, self) };
        // One more place leaves room for a carry.
        let distance = (large.exponent - small.exponent + 1) as u64;
        let aligned = if distance <= u64::from(128 - bits) {
            // Only the spare bits, which are zero, fall off.
            small.significand >> (distance & 63)
        } else {
            let distance = distance.min(127);
            let aligned = small.significand >> distance;
            aligned | u128::from(aligned << distance != small.significand)
        };
        let sum = if large.negative == small.negative {
            (large.significand >> 1) + aligned
        } else {
            (large.significand >> 1) - aligned
        };
        let (zeros, significand) = match sum >> 126 {
            2.. => (0, sum),
            1 => (1, sum << 1),
            _ if sum == 0 => return None,
            _ => (sum.leading_zeros(), sum << sum.leading_zeros()),
        };
        Some(
            Self { negative: large.negative, exponent: large.exponent + 1 - i64::from(zeros), significand }
                .rounded(bits),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    type Operation = unsafe extern "C" fn(&mut Float, &Float, &Float, i32);

    fn by_mpfr(operation: Operation, x: Quick, y: Quick, bits: u32) -> Option<Quick> {
        let mut limbs = [0, x.significand, y.significand];
        let start = limbs.as_mut_ptr();
        let view = |index, like: Quick| Float {
            precision: bits.into(),
            sign: if like.negative { -1 } else { 1 },
            exponent: like.exponent,
            limbs: start.wrapping_add(index).cast(),
        };
        let mut z = view(0, x);
        // SAFETY: each has two limbs.
        unsafe { operation(&mut z, &view(1, x), &view(2, y), NEAREST) };
        z.is_regular().then_some(Quick { negative: z.sign < 0, exponent: z.exponent, significand: limbs[0] })
    }

    /// Long runs of zeros and ones make ties, carries and cancellations likely.
    fn numbers() -> impl Strategy<Value = (bool, i64, u128)> {
        let runs = (any::<u128>(), 0..128u32, 0..128u32, any::<bool>());
        let significand =
            runs.prop_map(|(bits, low, high, ones)| (bits << low >> high) ^ if ones { u128::MAX } else { 0 });
        (any::<bool>(), prop_oneof![-2..2i64, -140..140i64], significand)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 30_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn results_are_those_of_mpfr(x in numbers(), y in numbers(), bits in prop_oneof![BITS, 120..=124u32]) {
            let [x, y] = [x, y].map(|(negative, exponent, digits)| {
                Quick { negative, exponent, significand: (digits | 1 << 127) >> (128 - bits) << (128 - bits) }
            });
            prop_assert_eq!(x.plus(y, bits), by_mpfr(mpfr_add, x, y, bits));
            prop_assert_eq!(Some(x.times(y, bits)), by_mpfr(mpfr_mul, x, y, bits));
        }
    }
}
