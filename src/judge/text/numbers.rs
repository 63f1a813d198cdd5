//! Lists the numbers of a line as doubles, for analyses that weigh each by itself. This file is pure.

use super::number::Number;
use super::token::Token;

/// A number as a text shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Printed {
    pub value: f64,
    /// The worth of its last digit; 0 if it is not decimal.
    pub last_place: f64,
    pub is_integer: bool,
}

impl Printed {
    /// Whether this is what `value` looks like when it is rounded for printing.
    pub fn shows(&self, value: f64) -> bool {
        let slack = 0.501 * self.last_place + value.abs() * f64::EPSILON;
        self.value == value || (self.value - value).abs() <= slack || self.value.is_nan() && value.is_nan()
    }

    /// How many significant digits it shows.
    pub fn digits(&self) -> u32 {
        if self.last_place == 0.0 {
            16
        } else {
            ((self.value.abs() / self.last_place).log10() + 1.001) as u32
        }
    }
}

/// A piece of a line is a number, or else a word or a character.
pub enum Piece<'a> {
    Number(Printed),
    Text(&'a [u8]),
}

/// Splits a line, and leaves out its blanks.
pub fn pieces(line: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        start += line[start..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let token = Token::first(start.checked_sub(1).map_or(b' ', |before| line[before]), &line[start..]);
        start += token.text.len().max(1);
        let printed = |number: Number| {
            let last_place = match number {
                Number::Decimal(decimal) => {
                    10f64.powi(i32::from(decimal.exponent) - i32::from(decimal.fraction_digits))
                }
                _ => 0.0,
            };
            Some(Printed { value: number.nearest_double()?, last_place, is_integer: token.is_integer() })
        };
        Some(token.number.and_then(printed).map_or(Piece::Text(token.text), Piece::Number))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_knows_its_last_place() {
        let number = |piece| if let Piece::Number(number) = piece { Some(number) } else { None };
        let numbers: Vec<_> = pieces(b"x2 = -1.250e-3, n=17 ").filter_map(number).collect();
        assert_eq!(
            Vec::from_iter(numbers.iter().map(|number| (number.digits(), number.is_integer))),
            [(4, false), (2, true)]
        );
        assert!(numbers[0].shows(-0.0012504) && !numbers[0].shows(-0.0012506));
    }
}
