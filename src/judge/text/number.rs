//! The distance between two printed numbers, without first rounding them. This file is pure.

use super::digits;
use num_bigint::BigInt;

/// Two integers of this many digits can be added in 128 bits.
const FEW_DIGITS: usize = 38;
/// And of this many in 64.
const SHORT_DIGITS: usize = 18;
/// The powers of ten that a double holds.
const EXACT_POWERS: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
    1e19, 1e20, 1e21, 1e22,
];

/// A number as it was printed in a text.
#[derive(Clone, Copy)]
pub enum Number<'a> {
    Decimal(Decimal<'a>),
    /// NaN, infinity or a hexadecimal float.
    Binary(f64),
}

/// A decimal number, kept as its digits so that nothing is rounded.
#[derive(Clone, Copy)]
pub struct Decimal<'a> {
    pub negative: bool,
    /// As printed, without the sign.
    pub text: &'a [u8],
    pub integer_digits: u16,
    pub fraction_digits: u16,
    pub exponent: i16,
}

/// The absolute and the relative distance between two numbers. Both are positive.
#[derive(Clone, Copy, Default)]
pub struct Distance {
    pub absolute: f64,
    /// This is a fraction of the reference.
    pub relative: f64,
}

impl Number<'_> {
    /// From this reference to a candidate; `None` if they are equal. All NaNs are, and both zeros.
    pub fn distance(&self, candidate: &Self) -> Option<Distance> {
        let (absolute, relative) = match (self, candidate) {
            (Self::Decimal(reference), Self::Decimal(candidate)) => reference.distance(candidate)?,
            _ => match (self.nearest_double(), candidate.nearest_double()) {
                (Some(a), Some(b)) if a == b || a.is_nan() && b.is_nan() => return None,
                (Some(a), Some(b)) if a.is_finite() && b.is_finite() => ((a - b).abs(), ((a - b) / a).abs()),
                _ => (f64::INFINITY, f64::INFINITY),
            },
        };
        let least = 0f64.next_up();
        Some(Distance { absolute: absolute.max(least), relative: relative.max(least) })
    }

    /// How many doubles apart they are, if both are finite as doubles.
    pub fn ulps(&self, other: &Self) -> Option<u64> {
        let rank = |number: &Self| {
            let double = number.nearest_double().filter(|double| double.is_finite())?;
            Some(double.abs().to_bits() as i64 * double.signum() as i64)
        };
        Some(rank(self)?.abs_diff(rank(other)?))
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Decimal(decimal) => Self::Decimal(Decimal { negative: !decimal.negative, ..decimal }),
            Self::Binary(value) => Self::Binary(-value),
        }
    }

    /// Whether it was printed with neither a point nor an exponent.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Decimal(decimal) if decimal.text.len() == usize::from(decimal.integer_digits))
    }

    /// `None` if it is too large for one.
    pub fn nearest_double(&self) -> Option<f64> {
        match self {
            Self::Binary(value) => Some(*value),
            Self::Decimal(decimal) => {
                let as_printed = str::from_utf8(decimal.text).ok().and_then(|text| text.parse().ok());
                let size = as_printed.unwrap_or_else(|| parse(&decimal.digits(0), decimal.scale()));
                size.is_finite().then_some(if decimal.negative { -size } else { size })
            }
        }
    }
}

impl Decimal<'_> {
    /// The digits before and after the point.
    fn parts(&self) -> (&[u8], &[u8]) {
        let (integer, rest) = self.text.split_at(self.integer_digits.into());
        (integer, rest.get(1..=self.fraction_digits.into()).unwrap_or_default())
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i32 {
        i32::from(self.exponent) - i32::from(self.fraction_digits)
    }

    /// All digits, followed by `zeros`.
    fn digits(&self, zeros: usize) -> String {
        let (integer, fraction) = self.parts();
        String::from_utf8_lossy(&[integer, fraction, &vec![b'0'; zeros]].concat()).into()
    }

    /// The same as an integer, if they are few.
    #[inline(always)]
    fn few_digits(&self, zeros: usize) -> Option<u128> {
        let (integer, fraction) = self.parts();
        if integer.len() + fraction.len() + zeros > FEW_DIGITS {
            return None;
        }
        Some(digits::shift(digits::append(digits::append(0, integer), fraction), zeros))
    }

    /// All digits as an integer, if they are fewer still.
    #[inline(always)]
    fn short_digits(&self) -> Option<i64> {
        let (integer, fraction) = self.parts();
        (integer.len() + fraction.len() <= SHORT_DIGITS)
            .then(|| digits::append_short(digits::append_short(0, integer), fraction) as i64)
    }

    /// Absolute and relative. The subtraction is exact, in units of the finer last digit.
    fn distance(&self, other: &Self) -> Option<(f64, f64)> {
        // Most pairs were printed by one format, with no more digits than 64 bits hold.
        if self.scale() == other.scale()
            && let (Some(a), Some(b)) = (self.short_digits(), other.short_digits())
            && let Some(&unit) = EXACT_POWERS.get(self.scale().unsigned_abs() as usize)
        {
            let gap = if self.negative == other.negative { (a - b).abs() } else { a + b } as f64;
            return (gap > 0.0)
                .then(|| (if self.scale() < 0 { gap / unit } else { gap * unit }, gap / a as f64));
        }
        let scale = self.scale().min(other.scale());
        let zeros = [(self.scale() - scale) as usize, (other.scale() - scale) as usize];
        let signs_differ = self.negative != other.negative;
        if let (Some(a), Some(b), -300..=300) = (self.few_digits(zeros[0]), other.few_digits(zeros[1]), scale)
        {
            let gap = to_double(if signs_differ { a + b } else { a.abs_diff(b) });
            let unit = 10f64.powi(scale.abs());
            return (gap > 0.0)
                .then(|| (if scale < 0 { gap / unit } else { gap * unit }, gap / to_double(a)));
        }
        let [a, b] =
            [self.digits(zeros[0]), other.digits(zeros[1])].map(|text| text.parse().unwrap_or(BigInt::ZERO));
        let (gap, reference) =
            (if signs_differ { &a + b } else { &a - b }.magnitude().to_string(), a.to_string());
        // Either alone may be beyond the range of doubles.
        let shift = -(reference.len() as i32);
        (gap != "0").then(|| (parse(&gap, scale), parse(&gap, shift) / parse(&reference, shift)))
    }
}

/// By halves, which the processor converts itself.
fn to_double(value: u128) -> f64 {
    (value >> 64) as u64 as f64 * (1u128 << 64) as f64 + value as u64 as f64
}

fn parse(digits: &str, scale: i32) -> f64 {
    format!("{digits}e{scale}").parse().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::text::token::Token;

    fn number(text: &str) -> Number<'_> {
        Token::first(b' ', text.as_bytes()).number.unwrap()
    }

    #[test]
    fn other_spellings_of_a_number_have_no_distance() {
        for (a, b) in [("1.50", "15e-1"), ("0.0", "-0.0"), ("100", "1e2")] {
            assert!(number(a).distance(&number(b)).is_none(), "{a} and {b}");
        }
    }

    #[test]
    fn digits_beyond_a_double_still_count() {
        let distance = number("9007199254740992").distance(&number("9007199254740993")).unwrap();
        assert_eq!(distance.absolute, 1.0);
        let distance = number("1.0e400").distance(&number("1.5e400")).unwrap();
        assert!((distance.relative - 0.5).abs() < 1e-12);
    }

    #[test]
    fn ulps_count_doubles_across_zero() {
        assert_eq!(number("1.0").ulps(&number("1.0000000000000002")), Some(1));
        assert_eq!(number("-5e-324").ulps(&number("5e-324")), Some(2));
        assert_eq!(number("1.0").ulps(&Number::Binary(f64::NAN)), None);
    }
}
