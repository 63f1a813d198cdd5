//! One slot of a frame: a native value and its precise digits.

use crate::abi::{self, HEADER_NEGATIVE, HEADER_PRESENT, NATIVE_BYTES, Precision, SPECIAL_EXPONENT};
use crate::library::*;
use crate::quick::Quick;

/// A slot points to a native value and its digits. Its methods rely on what [`Slot::new`] demands.
#[derive(Clone, Copy)]
pub struct Slot {
    native: *const u128,
    header: *mut u64,
    precision: Precision,
    bits: u32,
}

/// A number from its bits, with `limb` as its storage.
#[inline(always)]
fn unpack(bits: u128, precision: Precision, limb: &mut u64) -> Float {
    // The x87 format stores the leading bit.
    let (stored, exponent_bits, leading) = match precision {
        Precision::Single => (23, 8, 23),
        Precision::Double => (52, 11, 52),
        Precision::Extended => (64, 15, 63),
    };
    let largest = (1 << exponent_bits) - 1;
    let (biased, fraction) = ((bits >> stored) as i64 & largest, bits as u64 & ((1 << leading) - 1));
    let significand = fraction | u64::from(biased != 0) << leading;
    let zeros = significand.leading_zeros() % 64;
    *limb = significand << zeros;
    let exponent = match () {
        () if biased == largest => {
            if fraction == 0 {
                INFINITY
            } else {
                NAN
            }
        }
        () if significand == 0 => ZERO,
        () => biased.max(1) - largest / 2 - leading + 64 - i64::from(zeros),
    };
    Float {
        precision: 64,
        sign: 1 - 2 * (bits >> (stored + exponent_bits) & 1) as i32,
        exponent,
        limbs: limb,
    }
}

impl Slot {
    /// # Safety
    /// `frame` must be aligned to 8 bytes, and hold more than `index` slots of this many bits.
    #[inline(always)]
    pub unsafe fn new(frame: *const u8, index: usize, precision: Precision, bits: u32) -> Self {
        let start = frame.wrapping_add(index * (NATIVE_BYTES + 8 * abi::digit_words(bits))).cast_mut();
        Self { native: start.cast(), header: start.wrapping_add(NATIVE_BYTES).cast(), precision, bits }
    }

    fn limb_count(self) -> usize {
        self.bits.div_ceil(64) as usize
    }

    #[inline(always)]
    pub fn native(self, limb: &mut u64) -> Float {
        // SAFETY: see `new`. A read no wider than the store before it is served without a stall.
        unsafe {
            match self.precision {
                Precision::Single => unpack((*self.native.cast::<u32>()).into(), Precision::Single, limb),
                Precision::Double => unpack((*self.native.cast::<u64>()).into(), Precision::Double, limb),
                Precision::Extended => unpack(self.native.read_unaligned(), Precision::Extended, limb),
            }
        }
    }

    /// A NaN that uses this slot's limbs.
    #[inline(always)]
    pub fn blank(self) -> Float {
        Float { precision: self.bits.into(), sign: 1, exponent: NAN, limbs: self.header.wrapping_add(1) }
    }

    /// Records the sign and the exponent of a value that began as [`Self::blank`].
    #[inline(always)]
    pub fn keep(self, value: &Float) {
        let exponent =
            if value.is_regular() { value.exponent } else { SPECIAL_EXPONENT + (value.exponent - INFINITY) };
        // SAFETY: see `new`.
        unsafe {
            *self.header =
                (exponent << 2) as u64 | (u64::from(value.sign < 0) * HEADER_NEGATIVE) | HEADER_PRESENT
        };
    }

    #[inline(always)]
    pub fn precise(self) -> Float {
        let mut value = self.blank();
        // SAFETY: see `new`.
        unsafe {
            let (header, first) = (*self.header, *value.limbs);
            if header != 0 {
                let exponent = header as i64 >> 2;
                value.exponent = if exponent > SPECIAL_EXPONENT {
                    exponent
                } else {
                    INFINITY + (exponent - SPECIAL_EXPONENT)
                };
                value.sign = if header & HEADER_NEGATIVE == 0 { 1 } else { -1 };
            } else if first == 0 {
                // The other limbs are zero too.
                let native = self.native(&mut *value.limbs.add(self.limb_count() - 1));
                (value.sign, value.exponent) = (native.sign, native.exponent);
            } else {
                mpfr_add(
                    &mut value,
                    &self.native(&mut 0),
                    &unpack(first.into(), Precision::Double, &mut 0),
                    NEAREST,
                );
            }
        }
        value
    }

    /// The header and the high limb that stand for a normal `double`, and its biased exponent.
    #[inline(always)]
    fn native_digits(self) -> (u64, u64, u64) {
        // SAFETY: see `new`.
        let bits = unsafe { *self.native.cast::<u64>() };
        let biased = bits >> 52 & 0x7ff;
        (
            (biased << 2).wrapping_sub(1022 << 2) | bits >> 63 << 1 | HEADER_PRESENT,
            bits << 11 | 1 << 63,
            biased,
        )
    }

    #[inline(always)]
    fn two_limbs(self) -> [u64; 3] {
        // SAFETY: see `new`. Word by word, as they were stored.
        [0, 1, 2].map(|word| unsafe { self.header.add(word).read_volatile() })
    }

    /// The precise value of a `double` with two limbs, if it is ordinary and far from MPFR's limits.
    #[inline(always)]
    pub fn quick(self) -> Option<Quick> {
        let [mut header, low, mut high] = self.two_limbs();
        if header == 0 {
            let biased;
            (header, high, biased) = self.native_digits();
            (low == 0 && (1..0x7ff).contains(&biased)).then_some(())?;
        }
        let significand = u128::from(high) << 64 | u128::from(low);
        (header.wrapping_add(1 << 30) < 1 << 31).then_some(Quick {
            negative: header & HEADER_NEGATIVE != 0,
            exponent: header as i64 >> 2,
            significand,
        })
    }

    #[inline(always)]
    pub fn keep_quick(self, value: Quick) {
        // SAFETY: see `new`.
        unsafe {
            self.header.add(1).cast::<u128>().write_unaligned(value.significand);
            *self.header =
                (value.exponent << 2) as u64 | (u64::from(value.negative) * HEADER_NEGATIVE) | HEADER_PRESENT;
        }
    }

    /// [`Self::error`], where both values lie between the same powers of two.
    #[inline(always)]
    pub fn quick_error(self) -> Option<f64> {
        let ([header, low, high], (expected, native, biased)) = (self.two_limbs(), self.native_digits());
        (header == expected && (200..0x7ff).contains(&biased)).then(|| {
            let high = high.wrapping_sub(native).wrapping_add(low >> 63) as i64;
            let unit = f64::from_bits(header >> 1 << 63 | (biased - 127) << 52);
            (high as f64 * 18_446_744_073_709_551_616.0 + low as i64 as f64) * unit + 0.0
        })
    }

    /// Precise value less native value, never rounded to zero; or the precise value, if the native
    /// one is not finite.
    #[inline(never)]
    pub fn error(self) -> f64 {
        let mut limb = 0;
        let native = self.native(&mut limb);
        // SAFETY: see `new`.
        unsafe {
            if *self.header == 0 {
                return f64::from_bits(*self.header.add(1));
            }
            let precise = self.precise();
            if matches!(native.exponent, NAN | INFINITY) {
                return mpfr_get_d(&precise, NEAREST);
            }
            let mut storage = 0;
            let mut difference = Float { precision: 53, sign: 1, exponent: NAN, limbs: &raw mut storage };
            mpfr_sub(&mut difference, &precise, &native, NEAREST);
            match mpfr_get_d(&difference, NEAREST) {
                0.0 if difference.is_regular() => f64::from_bits(1) * f64::from(difference.sign),
                error => error + 0.0,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::abi::Calculation;

    /// The error of `z`, if it should be `x * y`.
    fn product_error(z: f64, x: f64, y: f64, bits: u32) -> f64 {
        let words = NATIVE_BYTES / 8 + abi::digit_words(bits);
        let mut frame = vec![0u64; 3 * words];
        [z, x, y].iter().enumerate().for_each(|(index, native)| frame[index * words] = native.to_bits());
        let double = Precision::Double as u32;
        // SAFETY: the frame has three slots.
        unsafe {
            crate::calculate(
                Calculation::Multiply as u32 | double << 8 | double << 16,
                bits,
                frame.as_mut_ptr().cast(),
            );
            crate::error_of(double, bits, frame.as_ptr().cast())
        }
    }

    #[test]
    fn the_error_of_a_product_is_what_fma_gives() {
        for bits in [120, 128, 300] {
            for (x, y) in
                [(0.1, 0.3), (-0.1, 10.0), (1.0 / 3.0, 3.0), (5e-324, 1e300), (0.0, 2.0), (-7.0, -0.7f64)]
            {
                assert_eq!(
                    product_error(x * y, x, y, bits),
                    x.mul_add(y, -(x * y)),
                    "{x} * {y} at {bits} bits"
                );
            }
        }
    }

    #[test]
    fn an_underflow_leaves_an_error() {
        assert!(product_error(0.0, -1e-200, 1e-200, 120) < 0.0);
    }
}
