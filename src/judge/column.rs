//! A user's rule for some columns of a table, such as `2-4:rel=1e-6`. This file is pure.

use super::options::Limits;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{ops::RangeInclusive, str::FromStr};

const BAD_COLUMNS: &str = "expected columns such as 3, 2-4, 5- or a name from the header, and then a colon; \
                           columns count from 1";
const BAD_TREATMENT: &str =
    "after the colon, expected `exact`, `ignore`, or some of abs=E, rel=E and ulps=N with commas between";

/// How the numbers in some columns are compared.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Rule {
    pub which: Which,
    pub treatment: Treatment,
}

/// The columns that a rule is for.
#[derive(Clone, Debug, PartialEq)]
pub enum Which {
    Numbered(RangeInclusive<usize>),
    Named(String),
}

/// What a rule asks of its columns' numbers.
#[derive(Clone, Copy, Debug)]
pub enum Treatment {
    Within(Limits),
    Ignored,
}

fn which(text: &str) -> Option<Which> {
    if !text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
        return Some(Which::Named(text.into()));
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = first.parse().ok()?..=if last.is_empty() { usize::MAX } else { last.parse().ok()? };
    (*range.start() > 0 && !range.is_empty()).then_some(Which::Numbered(range))
}

fn treatment(text: &str) -> Option<Treatment> {
    let mut limits = Limits::default();
    match text {
        "ignore" => return Some(Treatment::Ignored),
        "exact" => return Some(Treatment::Within(limits)),
        _ => {}
    }
    for (name, value) in text.split(',').map(|limit| limit.split_once('=').unwrap_or_default()) {
        match name.trim() {
            "abs" => limits.abs = Some(value.trim().parse().ok()?),
            "rel" => limits.rel = Some(value.trim().parse().ok()?),
            "ulps" => limits.ulps = Some(value.trim().parse().ok()?),
            _ => return None,
        }
    }
    Some(Treatment::Within(limits))
}

impl FromStr for Rule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (columns, asked) = text.rsplit_once(':').ok_or(BAD_COLUMNS)?;
        Ok(Self {
            which: which(columns.trim()).ok_or(BAD_COLUMNS)?,
            treatment: treatment(asked.trim()).ok_or(BAD_TREATMENT)?,
        })
    }
}

impl TryFrom<String> for Rule {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_has_columns_and_a_treatment() {
        let which = |text: &str| text.parse::<Rule>().map(|rule| rule.which);
        assert_eq!(which("2-4:rel=1e-6, abs=1"), Ok(Which::Numbered(2..=4)));
        assert_eq!(which("5-:ignore"), Ok(Which::Numbered(5..=usize::MAX)));
        assert_eq!(which("t:ms:exact"), Ok(Which::Named("t:ms".into())));
        for bad in
            ["3", ":exact", "0:exact", "4-2:exact", "-1:exact", "1:", "1:1e-6", "1:rel=-1", "1:ulps=0.5"]
        {
            assert!(which(bad).is_err(), "{bad}");
        }
    }
}
