//! The values that an input may take. This file is pure.

/// An interval of finite numbers, with both its ends.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl std::str::FromStr for Range {
    type Err = String;

    /// `LO:HI`, or one value.
    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let number = |part: &str| match part.trim() {
            "" => Err("the range is empty; expected LO:HI, as in -1:1".to_owned()),
            part => part
                .parse::<f64>()
                .ok()
                .or_else(|| hexf_parse::parse_hexf64(part, false).ok())
                .filter(|value| value.is_finite())
                .ok_or(format!("`{part}` is not a finite number; expected LO:HI, as in -1:1")),
        };
        let (from, to) = text.split_once(':').unwrap_or((text, text));
        let (low, high) = (number(from)?, number(to)?);
        if low > high {
            Err(format!("the range is reversed; did you mean {to}:{from}?"))
        } else {
            Ok(Self { low, high })
        }
    }
}

impl Range {
    /// The number so far along it, from 0 to 1.
    pub fn at(self, share: f64) -> f64 {
        self.low * (1.0 - share) + self.high * share
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_two_finite_numbers_in_order_or_one() {
        let read = |text: &str| text.parse::<Range>().map(|range| [range.low, range.high]);
        assert_eq!(
            [read("-1: 2e3"), read("7"), read("0x1p-1:1")],
            [Ok([-1.0, 2e3]), Ok([7.0; 2]), Ok([0.5, 1.0])]
        );
        for (text, cause) in
            [("2:1", "did you mean 1:2"), (":", "empty"), ("0:inf", "finite"), ("1,5", "finite")]
        {
            assert!(read(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
