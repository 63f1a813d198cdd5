//! The last result that a mutant changes, in the words of the source. No I/O.

use crate::mutate::survey::entropy::Number;
use crate::mutate::testing::suite::TestId;
use std::path::PathBuf;

/// The type of a result or a parameter, as far as compiled code tells.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Number(Number),
    Boolean,
    Pointer,
}

/// A function whose results are worth reporting.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    /// It has its namespaces and classes, but no parameters.
    pub name: String,
    /// The line on which its definition names it.
    pub line: u32,
    pub result: Shape,
    /// These are known if an event can hold them all, and none is a pointer.
    pub parameters: Option<Vec<Shape>>,
}

/// The line of a test on which a call came back.
pub struct Caller {
    pub file: PathBuf,
    pub line: u32,
}

/// What a test could check to kill a masked mutant.
pub struct Lead {
    pub test: TestId,
    pub function: String,
    /// The original's result, and the mutant's.
    pub values: [String; 2],
    /// The original's result as code, if it can be written so.
    pub literal: Option<String>,
    pub arguments: Option<Vec<String>>,
    pub caller: Option<Caller>,
}

impl Shape {
    /// Writes a value as code. An address, an infinity and a NaN have no literal.
    pub fn literal(self, bits: u64, is_unsigned: bool) -> Option<String> {
        let Self::Number(Number { is_float, bits: width }) = self else {
            return if self == Self::Boolean {
                Some((bits & 1).to_string())
            } else {
                (bits == 0).then(|| "NULL".into())
            };
        };
        let spare = 64 - width.min(64);
        match (is_float, width) {
            (true, 32) => Some(f32::from_bits(bits as u32))
                .filter(|value| value.is_finite())
                .map(|value| format!("{value:?}f")),
            (true, _) => {
                Some(f64::from_bits(bits)).filter(|value| value.is_finite()).map(|value| format!("{value:?}"))
            }
            _ if is_unsigned => Some(format!("{}u", bits << spare >> spare)),
            _ => Some(((bits as i64) << spare >> spare).to_string()),
        }
    }

    pub fn describe(self, bits: u64, is_unsigned: bool) -> String {
        match (self, self.literal(bits, is_unsigned)) {
            (Self::Boolean, _) => (bits & 1 == 1).to_string(),
            (_, Some(literal)) => literal.trim_end_matches(['u', 'f']).into(),
            (Self::Number(Number { bits: 32, .. }), _) => f32::from_bits(bits as u32).to_string(),
            (Self::Number(_), _) => f64::from_bits(bits).to_string(),
            _ => "an address".into(),
        }
    }
}

/// Whether the text before a function's name gives it an unsigned result. Compiled code does not say.
pub fn is_unsigned(head: &str) -> bool {
    let is_it = |word: &str| {
        let is_short = word.strip_prefix('u').is_some_and(|bits| bits.parse::<u8>().is_ok());
        is_short || ["unsigned", "size_t"].contains(&word) || word.to_lowercase().contains("uint")
    };
    head.split(|c: char| !c.is_alphanumeric() && c != '_').any(is_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_written_as_its_type_has_it() {
        let (int, real) = (
            Shape::Number(Number { is_float: false, bits: 32 }),
            Shape::Number(Number { is_float: true, bits: 64 }),
        );
        assert_eq!(
            [false, true].map(|is_unsigned| int.literal(u64::MAX, is_unsigned).unwrap()),
            ["-1", "4294967295u"]
        );
        assert_eq!(
            (real.literal(0.1f64.to_bits(), false).unwrap(), real.literal(f64::NAN.to_bits(), false)),
            ("0.1".into(), None)
        );
        assert_eq!([0, 64].map(|address| Shape::Pointer.describe(address, false)), ["NULL", "an address"]);
        assert!(is_unsigned("static uint32_t ") && !is_unsigned("ssize_t "));
    }
}
