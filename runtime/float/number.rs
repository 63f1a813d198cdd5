//! A native value with its error, in one form for all three types.

use crate::abi::{self, Mode, Operand, Precision};
use crate::binary::{exponent, power_of_two};
use crate::provenance::Provenance;

/// A number is a native value of any of the three types, with its error.
#[derive(Clone, Copy, Debug)]
pub struct Number {
    pub high: f64,
    pub low: f64,
    /// Precise value less native value; NaN if an infinity has spoilt the shadow.
    pub error: f64,
    pub precision: Precision,
    /// `None` in a build that is not traced.
    pub provenance: Option<Provenance>,
    /// The MPFR engine's precision, or 0.
    pub bits: i32,
    /// Its precise value, which `error` cannot give where it is far smaller than the native one.
    pub exact: Option<f64>,
}

impl Number {
    pub fn from_operand(operand: &Operand, mode: Mode) -> Option<Self> {
        Some(Self {
            high: operand.high,
            low: operand.low,
            error: operand.error,
            precision: Precision::from_code(operand.precision)?,
            provenance: (mode.traced != 0).then(|| Provenance::from_words(operand.provenance)),
            bits: mode.bits.into(),
            exact: from_leading(operand.leading).filter(|_| mode.bits != 0),
        })
    }

    pub fn precise(&self) -> f64 {
        if self.high.is_finite() && self.error.is_finite() {
            self.exact.unwrap_or(self.high + (self.low + self.error))
        } else {
            self.high
        }
    }

    /// The precise value, rounded to a `float` if this is one.
    pub fn nearest(&self) -> f64 {
        if self.precision == Precision::Single { f64::from(self.precise() as f32) } else { self.precise() }
    }

    pub fn relative_error(&self) -> f64 {
        match self.error {
            0.0 => 0.0,
            error if error.is_finite() => (error / self.precise()).abs(),
            _ => 0.0,
        }
    }

    /// How far the precise value may itself be off, at worst.
    pub fn doubt(&self) -> f64 {
        let lost_in_sum = if self.exact.is_some() { 0.0 } else { self.error.abs() * power_of_two(-50) };
        self.provenance.map_or(self.noise(), |provenance| {
            lost_in_sum
                .max(provenance.noise(self.error) * f64::from(!provenance.is_sure() || self.exact.is_none()))
        })
    }

    /// How much of the error to put down to the shadow's own rounding.
    pub fn noise(&self) -> f64 {
        let assumed = self.error.abs() * power_of_two((8 - self.shadow_bits() / 2).max(-50));
        let carried = self.provenance.map_or(0.0, |provenance| 8.0 * provenance.noise(self.error));
        // A shadow that has drifted far from an ordinary value may be off, but the value surely is.
        let is_far = self.high != 0.0 && self.error.abs() > power_of_two(-26);
        if is_far { assumed } else { assumed.max(carried) }
    }

    /// How many bits of a shadow to rely on after a long computation or a call to libm. The error of
    /// a `float` arrives here as a `float` in either engine.
    pub fn shadow_bits(&self) -> i32 {
        match self.precision {
            Precision::Single => 42,
            _ if self.bits > 0 => self.bits - self.bits.min(192) / 8,
            Precision::Double => 72,
            Precision::Extended => 96,
        }
    }
}

impl Precision {
    /// The largest relative error of one rounding.
    pub fn unit(self) -> f64 {
        power_of_two(-self.bits())
    }
}

/// The MPFR engine's digits as a `double`, if they are in its range.
pub fn from_leading([header, limb]: [u64; 2]) -> Option<f64> {
    let sign = if header & abi::HEADER_NEGATIVE == 0 { 1.0 } else { -1.0 };
    let exponent = header as i64 >> 2;
    (header != 0 && exponent.abs() < 950).then(|| sign * limb as f64 * power_of_two(exponent as i32 - 64))
}

pub fn floor(x: f64) -> f64 {
    if exponent(x) >= 52 {
        return x;
    }
    let truncated = x as i64 as f64;
    truncated - f64::from(truncated > x)
}

/// Gives a number's bits as the sum of two doubles, or `None` if it is finite and beyond their range.
pub fn decode(bits: u128, precision: Precision) -> Option<(f64, f64)> {
    match precision {
        Precision::Single => Some((f32::from_bits(bits as u32).into(), 0.0)),
        Precision::Double => Some((f64::from_bits(bits as u64), 0.0)),
        Precision::Extended => split_extended(bits),
    }
}

/// Gives the bits of a finite value in a type.
pub fn encode(value: f64, precision: Precision) -> u128 {
    let bits = u128::from(value.to_bits());
    match precision {
        Precision::Single => (value as f32).to_bits().into(),
        Precision::Double => bits,
        Precision::Extended if exponent(value) == -1023 => 0,
        Precision::Extended => {
            bits >> 63 << 79
                | ((exponent(value) + 16383) as u128) << 64
                | 1 << 63
                | bits << 11 & u128::from(u64::MAX)
        }
    }
}

/// An x87 number as the sum of two doubles, or `None` if it is finite and beyond their range.
pub fn split_extended(bits: u128) -> Option<(f64, f64)> {
    let significand = bits as u64;
    let sign = if bits >> 79 & 1 == 1 { -1.0 } else { 1.0 };
    match (bits >> 64 & 0x7fff) as i32 - 16383 {
        16384 if significand << 1 == 0 => Some((sign * f64::INFINITY, 0.0)),
        16384 => Some((f64::NAN, 0.0)),
        1000.. => None,
        ..-950 => Some((0.0, 0.0)),
        exponent => {
            let unit = sign * power_of_two(exponent - 63);
            Some(((significand & !0x7ff) as f64 * unit, (significand & 0x7ff) as f64 * unit))
        }
    }
}
