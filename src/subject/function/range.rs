//! The values that an input may take, and the one rule for which input a `--range` is for.
//! This file is pure.

use schemars::JsonSchema;
use serde::Deserialize;
use std::str::FromStr;

/// An interval of finite numbers, with both its ends.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl FromStr for Range {
    type Err = String;

    /// `LO:HI`, or one value.
    fn from_str(text: &str) -> Result<Self, String> {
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

/// The values that one input may take.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct InputRange {
    /// A range without a name is for the next of a function's inputs.
    pub name: Option<String>,
    pub range: Range,
}

impl FromStr for InputRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, range) =
            text.rsplit_once('=').map_or((None, text), |(name, range)| (Some(name.into()), range));
        Ok(Self { name, range: range.parse()? })
    }
}

impl TryFrom<String> for InputRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// Gives each range without a name that of the next of the `inputs` that no range names. Returns
/// whether there were enough.
pub fn name_in_order(ranges: &mut [InputRange], inputs: impl IntoIterator<Item = String>) -> bool {
    let taken: Vec<_> = ranges.iter().filter_map(|range| range.name.clone()).collect();
    let mut free = inputs.into_iter().filter(|name| !taken.contains(name));
    ranges.iter_mut().all(|range| {
        range.name = range.name.take().or_else(|| free.next());
        range.name.is_some()
    })
}

/// The range for each of the inputs, if there is just one for each.
pub fn one_for_each(ranges: &[InputRange], inputs: &[String]) -> Option<Vec<Range>> {
    let mut ranges = ranges.to_vec();
    (ranges.len() == inputs.len() && name_in_order(&mut ranges, inputs.to_vec())).then_some(())?;
    inputs
        .iter()
        .map(|input| Some(ranges.iter().find(|range| range.name.as_ref() == Some(input))?.range))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_without_names_go_in_order_to_the_inputs_that_are_left() {
        let lows = |ranges: &[&str]| {
            let ranges: Vec<_> = ranges.iter().map(|text| text.parse().unwrap()).collect();
            let found = one_for_each(&ranges, &["a", "b", "c"].map(String::from))?;
            Some(found.iter().map(|range| range.low).collect::<Vec<_>>())
        };
        assert_eq!(lows(&["1", "a=2", "3"]), Some(vec![2.0, 1.0, 3.0]));
        assert_eq!(
            [lows(&["1", "2"]), lows(&["1", "2", "d=3"]), lows(&["a=1", "a=2", "3"])],
            [None, None, None]
        );
    }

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
