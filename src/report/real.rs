//! A number as JSON holds it: one that is not finite is the string "inf", "-inf" or "nan".

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A number that keeps its value in JSON even if it is not finite.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(into = "Written", try_from = "Written")]
pub struct Real(pub f64);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Written {
    Finite(f64),
    Other(String),
}

impl From<Real> for Written {
    fn from(Real(number): Real) -> Self {
        if number.is_finite() { Self::Finite(number) } else { Self::Other(number.to_string().to_lowercase()) }
    }
}

impl TryFrom<Written> for Real {
    type Error = std::num::ParseFloatError;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::Finite(number) => Ok(Self(number)),
            Written::Other(text) => text.parse().map(Self),
        }
    }
}

impl JsonSchema for Real {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Real".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "number"}, {"enum": ["inf", "-inf", "nan"]}]})
    }
}

impl Real {
    /// Like `%.*g`, without padding in the exponent.
    pub fn to_digits(self, digits: usize) -> String {
        let rounded: f64 = format!("{:.*e}", digits.max(1) - 1, self.0).parse().unwrap_or(self.0);
        let rounded = if rounded.is_finite() { rounded } else { self.0 };
        let is_plain =
            rounded == 0.0 || (1e-4..10f64.powi(digits.clamp(6, 15) as i32)).contains(&rounded.abs());
        if is_plain { format!("{rounded}") } else { format!("{rounded:e}").to_lowercase() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_are_not_finite_are_strings_in_json() {
        let text = r#"[0.1,"inf","-inf","nan"]"#;
        let numbers: Vec<Real> = serde_json::from_str(text).unwrap();
        assert_eq!(numbers[2], Real(f64::NEG_INFINITY));
        assert_eq!(serde_json::to_string(&numbers).unwrap(), text);
    }

    #[test]
    fn digits_are_rounded_and_not_padded() {
        let shown = [2.7000000001, -1e-9, 1e9, 123456.7, f64::NAN].map(|number| Real(number).to_digits(6));
        assert_eq!(shown, ["2.7", "-1e-9", "1e9", "123457", "nan"]);
    }
}
