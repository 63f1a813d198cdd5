//! Double-double arithmetic. `FMA` says whether the CPU's fused multiply-add may be used.

use core::arch::x86_64::{_mm_cvtsd_f64, _mm_fmadd_sd, _mm_set_sd, _mm_sqrt_pd};
use core::ops::{Add, Div, Mul, Neg, Sub};

/// This is a number held as the unevaluated sum of two doubles.
#[derive(Clone, Copy, Debug)]
pub struct Twofold<const FMA: bool> {
    pub high: f64,
    pub low: f64,
}

impl<const FMA: bool> Twofold<FMA> {
    #[inline(always)]
    pub const fn new(high: f64, low: f64) -> Self {
        Self { high, low }
    }

    /// A native value and its error, which may be larger than the value, or spoilt.
    #[inline(always)]
    pub fn tracked([native, error]: [f64; 2]) -> Self {
        if error == 0.0 || !(native + error).is_finite() { native.into() } else { Self::sum(native, error) }
    }

    #[inline(always)]
    pub fn sum(a: f64, b: f64) -> Self {
        let high = a + b;
        let part = high - a;
        Self::new(high, (a - (high - part)) + (b - part))
    }

    /// The same, where `a` is known to be the larger.
    #[inline(always)]
    pub fn ordered_sum(a: f64, b: f64) -> Self {
        let high = a + b;
        Self::new(high, b - (high - a))
    }

    /// `a * b + c`, fused where possible.
    #[inline(always)]
    pub fn multiply_add(a: f64, b: f64, c: f64) -> f64 {
        if FMA {
            // SAFETY: `FMA` is true only on CPUs that have it.
            unsafe { _mm_cvtsd_f64(_mm_fmadd_sd(_mm_set_sd(a), _mm_set_sd(b), _mm_set_sd(c))) }
        } else {
            a * b + c
        }
    }

    #[inline(always)]
    pub fn product(a: f64, b: f64) -> Self {
        let high = a * b;
        if FMA {
            return Self::new(high, Self::multiply_add(a, b, -high));
        }
        let halves = |x: f64| {
            let scaled = x * 134_217_729.0;
            let upper = scaled - (scaled - x);
            (upper, x - upper)
        };
        let ((a1, a2), (b1, b2)) = (halves(a), halves(b));
        Self::new(high, ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2)
    }

    /// Exact for a power of two.
    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        Self::new(self.high * factor, self.low * factor)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        // SAFETY: every x86-64 CPU has SSE2.
        let root = unsafe { _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set_sd(self.high))) };
        Self::ordered_sum(root, (self - Self::product(root, root)).high / (2.0 * root))
    }
}

impl<const FMA: bool> From<f64> for Twofold<FMA> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::new(value, 0.0)
    }
}

impl<const FMA: bool> Neg for Twofold<FMA> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        self.scaled(-1.0)
    }
}

impl<const FMA: bool> Add for Twofold<FMA> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = Self::sum(self.high, other.high);
        Self::sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<const FMA: bool> Sub for Twofold<FMA> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<const FMA: bool> Mul for Twofold<FMA> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = Self::product(self.high, other.high);
        let low =
            Self::multiply_add(self.high, other.low, Self::multiply_add(self.low, other.high, product.low));
        Self::ordered_sum(product.high, low)
    }
}

impl<const FMA: bool> Div for Twofold<FMA> {
    type Output = Self;
    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        Self::ordered_sum(quotient, (self - other * quotient.into()).high / other.high)
    }
}
