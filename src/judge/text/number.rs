//! The distance between two printed numbers, without first rounding them. This file is pure.

use num_bigint::BigInt;

#[derive(Clone, Copy)]
pub enum Number<'a> {
    Decimal(Decimal<'a>),
    /// NaN, infinity or a hexadecimal float.
    Binary(f64),
}

#[derive(Clone, Copy)]
pub struct Decimal<'a> {
    pub negative: bool,
    pub integer: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: i32,
}

/// Both are positive.
#[derive(Clone, Copy, Default)]
pub struct Distance {
    pub absolute: f64,
    /// To the reference.
    pub relative: f64,
}

impl Number<'_> {
    /// From this reference to a candidate; `None` if they are equal. All NaNs are, and both zeros.
    pub fn distance(self, candidate: Self) -> Option<Distance> {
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
    pub fn ulps(self, other: Self) -> Option<u64> {
        let rank = |number: Self| {
            let double = number.nearest_double().filter(|double| double.is_finite())?;
            Some(double.abs().to_bits() as i64 * double.signum() as i64)
        };
        Some(rank(self)?.abs_diff(rank(other)?))
    }

    /// `None` if it is too large for one.
    fn nearest_double(self) -> Option<f64> {
        match self {
            Self::Binary(value) => Some(value),
            Self::Decimal(decimal) => {
                Some(parse(&decimal.digits(0), decimal.scale())).filter(|d| d.is_finite())
            }
        }
    }
}

impl Decimal<'_> {
    /// The power of ten of the last digit.
    fn scale(self) -> i32 {
        self.exponent - self.fraction.len() as i32
    }

    /// The sign and all digits, followed by `zeros`.
    fn digits(self, zeros: usize) -> String {
        let digits =
            self.integer.iter().chain(self.fraction).copied().chain(std::iter::repeat_n(b'0', zeros));
        self.negative.then_some('-').into_iter().chain(digits.map(char::from)).collect()
    }

    /// The same as an integer, if it is surely small enough to subtract another from.
    fn small(self, zeros: usize) -> Option<i128> {
        let value = |digits: &[u8]| {
            let append = |value: u64, digit: &u8| value * 10 + u64::from(digit - b'0');
            (digits.len() < 20).then(|| i128::from(digits.iter().fold(0, append)))
        };
        if self.integer.len() + self.fraction.len() + zeros > 37 {
            return None;
        }
        let whole = value(self.integer)? * 10i128.pow(self.fraction.len() as u32) + value(self.fraction)?;
        Some(whole * 10i128.pow(zeros as u32) * if self.negative { -1 } else { 1 })
    }

    /// Absolute and relative. The subtraction is exact, in units of the finer last digit.
    fn distance(self, other: Self) -> Option<(f64, f64)> {
        let scale = self.scale().min(other.scale());
        let [own_zeros, other_zeros] = [self, other].map(|number| (number.scale() - scale) as usize);
        if let (Some(a), Some(b), -300..=300) = (self.small(own_zeros), other.small(other_zeros), scale) {
            let (gap, unit) = (a.abs_diff(b) as f64, 10f64.powi(scale.abs()));
            return (a != b).then(|| (if scale < 0 { gap / unit } else { gap * unit }, gap / a.abs() as f64));
        }
        let [a, b] = [self.digits(own_zeros), other.digits(other_zeros)]
            .map(|digits| digits.parse::<BigInt>().unwrap_or_default());
        let [gap, reference] = [(&a - &b).magnitude(), a.magnitude()].map(ToString::to_string);
        // Either alone may be beyond the range of doubles.
        let shift = -(reference.len() as i32);
        (a != b).then(|| (parse(&gap, scale), parse(&gap, shift) / parse(&reference, shift)))
    }
}

fn parse(digits: &str, scale: i32) -> f64 {
    format!("{digits}e{scale}").parse().unwrap_or(f64::NAN)
}
