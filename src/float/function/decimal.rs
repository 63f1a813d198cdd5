//! Writes precise values in decimal. This file is pure.

use crate::float::abi::{HEADER_NEGATIVE, SPECIAL_EXPONENT};
use num_bigint::{BigInt, BigUint, Sign};

/// Values beyond 2 to this power, or below its inverse, are shown as infinity or zero.
const LARGEST_EXPONENT: i64 = 1 << 17;

/// A number without rounding.
pub enum Exact {
    /// An integer times a power of two.
    Finite(BigInt, i64),
    Special(f64),
}

impl Exact {
    pub fn sum(terms: &[f64]) -> Self {
        if terms.iter().any(|term| !term.is_finite()) {
            return Self::Special(terms.iter().sum());
        }
        let parts = terms.iter().filter(|&&term| term != 0.0).map(|term| {
            let (biased, fraction) =
                ((term.to_bits() >> 52 & 0x7ff) as i64, (term.to_bits() & ((1 << 52) - 1)) as i64);
            (
                BigInt::from((fraction | i64::from(biased != 0) << 52) * term.signum() as i64),
                biased.max(1) - 1075,
            )
        });
        let least = parts.clone().map(|(_, exponent)| exponent).min().unwrap_or(0);
        Self::Finite(parts.map(|(integer, exponent)| integer << (exponent - least)).sum(), least)
    }

    /// Of the MPFR engine; `None` if they say "native plus residual".
    pub fn from_digits(bytes: &[u8], bits: u32) -> Option<Self> {
        let (header, limbs) = bytes.split_first_chunk()?;
        let (header, limbs) = (i64::from_le_bytes(*header), limbs.get(..8 * bits.div_ceil(64) as usize)?);
        let (sign, unit) =
            if header as u64 & HEADER_NEGATIVE == 0 { (Sign::Plus, 1.0) } else { (Sign::Minus, -1.0) };
        Some(match header >> 2 {
            _ if header == 0 => return None,
            exponent if exponent == SPECIAL_EXPONENT - 1 => Self::Special(f64::NAN),
            SPECIAL_EXPONENT | LARGEST_EXPONENT.. => Self::Special(unit * f64::INFINITY),
            exponent if exponent < -LARGEST_EXPONENT => Self::sum(&[]),
            exponent => Self::Finite(BigInt::from_bytes_le(sign, limbs), exponent - 8 * limbs.len() as i64),
        })
    }

    /// In scientific notation, with this many digits.
    pub fn to_decimal(&self, digits: usize) -> String {
        let (integer, exponent) = match self {
            Self::Special(value) => return value.to_string().to_lowercase(),
            Self::Finite(integer, _) if integer.bits() == 0 => {
                return format!("0.{}e0", "0".repeat(digits - 1));
            }
            Self::Finite(integer, exponent) => (integer, *exponent),
        };
        // The first guess at the power of ten may be one too low.
        let mut power =
            ((integer.bits() as i64 - 1 + exponent) as f64 * std::f64::consts::LOG10_2).floor() as i64;
        loop {
            let scale = digits as i64 - 1 - power;
            let factor = |tens: i64, twos: i64| BigUint::from(10u8).pow(tens.max(0) as u32) << twos.max(0);
            let (top, bottom) = (integer.magnitude() * factor(scale, exponent), factor(-scale, -exponent));
            let text = ((top * 2u8 + &bottom) / (bottom * 2u8)).to_string();
            if text.len() <= digits {
                return format!(
                    "{}{}.{}e{power}",
                    if integer.sign() == Sign::Minus { "-" } else { "" },
                    &text[..1],
                    &text[1..]
                );
            }
            power += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_double_is_written_as_the_standard_library_writes_it() {
        for value in [0.1, -1e300, 5e-324, 1e23, 1000.0, 0.0] {
            assert_eq!(Exact::sum(&[value]).to_decimal(36), format!("{value:.35e}"));
        }
    }

    #[test]
    fn a_residual_supplies_the_later_digits() {
        assert_eq!(Exact::sum(&[1.0, -(2f64.powi(-70))]).to_decimal(25), "9.999999999999999999991530e-1");
    }
}
