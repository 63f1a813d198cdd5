//! What a run has seen: the digits of its outputs, and the places where it was blind. This file is pure.

use super::finding::{Finding, Place};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The values that left the program at one place, or the numbers at one place of a file that it wrote.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatOutput")]
pub struct Output {
    pub name: String,
    /// The place in the user's source, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub count: u64,
    /// The fewest correct digits among them.
    pub digits: u32,
    /// It is rounding noise by design or is suppressed, so `--min-digits` passes over it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
    /// All the digits that it shows are right, and it may have more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub at_least: bool,
}

impl Output {
    /// `worst` holds the values of the worst event, and the count of all.
    pub fn of(worst: &Finding) -> Self {
        let (place, operation) = (worst.called_from.as_ref().unwrap_or(&worst.place), &worst.place.operation);
        let name = match (&worst.name, worst.index.filter(|&index| index > 0 && worst.is_argument)) {
            (Some(_), _) if operation == "return" => "the function's result".into(),
            (Some(name), _) => name.clone(),
            (None, Some(index)) => format!("{operation}, value {}", index.saturating_add(1)),
            (None, None) => operation.clone(),
        };
        let is_finite =
            worst.native.0.is_finite() || worst.max_relative_error.0 == 0.0 && !worst.native.0.is_nan();
        let digits = if is_finite { worst.ty.correct_digits(worst.max_relative_error.0) } else { 0 };
        let (file, line) = (Some(place.file.clone()), Some(place.line));
        Self { name, file, line, count: worst.count, digits, excused: false, at_least: false }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        // What counts for the gate prevails over what is excused.
        if (other.excused, other.at_least, other.digits) < (self.excused, self.at_least, self.digits) {
            (self.excused, self.at_least, self.digits) = (other.excused, other.at_least, other.digits);
        }
    }
}

/// Gives one output for each name and line. Those of the source come first, in its order.
pub fn merge(outputs: impl IntoIterator<Item = Output>) -> Vec<Output> {
    let (mut merged, mut index_of) = (Vec::<Output>::new(), BTreeMap::new());
    for output in outputs {
        match *index_of.entry((output.file.clone(), output.line, output.name.clone())).or_insert(merged.len())
        {
            index if index < merged.len() => merged[index].absorb(&output),
            _ => merged.push(output),
        }
    }
    merged.sort_by_cached_key(|output| (output.file.is_none(), output.file.clone(), output.line));
    merged
}

/// A place where error could not be followed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "FloatBlindSpot")]
pub struct BlindSpot {
    /// A source file, or with line 0 a file that the program wrote.
    pub file: String,
    pub line: u32,
    /// What the error was not followed through.
    pub reason: String,
}

impl BlindSpot {
    pub fn at(place: &Place) -> Self {
        Self { file: place.file.clone(), line: place.line, reason: place.operation.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_keeps_the_fewest_digits_that_are_not_excused() {
        let output = |line, digits, excused| Output {
            name: "printf".into(),
            file: Some("a.c".into()),
            line: Some(line),
            count: 2,
            digits,
            excused,
            at_least: false,
        };
        let merged =
            merge([output(9, 0, true), output(9, 12, false), output(3, 15, false), output(9, 14, false)]);
        assert_eq!(
            Vec::from_iter(merged.iter().map(|output| (output.count, output.digits))),
            [(2, 15), (6, 12)]
        );
    }
}
