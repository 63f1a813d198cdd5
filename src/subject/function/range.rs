//! The values that an input may take. This file is pure.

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
