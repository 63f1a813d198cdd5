//! Complex numbers such as `1+2j`, `1 - 2i` and `1 + 2im`. This file is pure.
//!
//! The scanner reads their parts as two numbers. Only where those disagree does it matter that they
//! belong together, so none of this is on the path of numbers that agree.

use super::number::Number;
use super::token::Token;

/// No real part is printed in more bytes.
const LONGEST_PART: usize = 80;
const UNITS: [&[u8]; 7] = [b"im", b"i", b"j", b"I", b"J", b"*I", b"*i"];

fn starts_with_unit(text: &[u8]) -> bool {
    let ends_word =
        |rest: &[u8]| !rest.first().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    UNITS.iter().any(|unit| text.strip_prefix(*unit).is_some_and(ends_word))
}

fn without_spaces(text: &[u8]) -> &[u8] {
    &text[text.iter().take_while(|&&byte| byte == b' ').count()..]
}

/// A number with the sign that joins it to the one before: an imaginary part, whose sign may stand
/// apart, or a real that touches its neighbour, as `%+e%+e` prints it.
pub fn signed_part(text: &[u8]) -> Option<Token<'_>> {
    let [sign @ (b'+' | b'-'), after_sign @ ..] = text else { return None };
    let unsigned = without_spaces(after_sign);
    let token = Token::first(b' ', unsigned);
    let (number, rest) = (token.number?, &unsigned[token.text.len()..]);
    let touches = unsigned.len() == after_sign.len() && !token.is_integer();
    (touches || starts_with_unit(rest)).then(|| Token {
        text: &text[..text.len() - rest.len()],
        number: Some(if *sign == b'-' { number.negated() } else { number }),
    })
}

/// The other part, if a number between these two texts is one part of a complex number.
pub fn other_part<'a>(before: &'a [u8], number: &[u8], after: &'a [u8]) -> Option<Number<'a>> {
    if !starts_with_unit(after) {
        let rest = without_spaces(after);
        return signed_part(rest).filter(|part| starts_with_unit(&rest[part.text.len()..]))?.number;
    }
    let near = &before[before.len().saturating_sub(LONGEST_PART)..];
    let is_joiner = |byte: &&u8| matches!(byte, b' ' | b'+' | b'-');
    let (real, joiners) = near.split_at(near.len() - near.iter().rev().take_while(is_joiner).count());
    if joiners.trim_ascii().is_empty() && !matches!(number, [b'+' | b'-', ..]) {
        return None;
    }
    (0..real.len()).find_map(|start| {
        let token = Token::first(start.checked_sub(1).map_or(b' ', |at| real[at]), &real[start..]);
        token.number.filter(|_| start + token.text.len() == real.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_joins_an_imaginary_part_or_a_touching_real() {
        let value = |text: &str| signed_part(text.as_bytes())?.number?.nearest_double();
        assert_eq!(["+2j)", "- 2.0im", "+ -2i", "+2.5"].map(value), [2.0, -2.0, -2.0, 2.5].map(Some));
        assert_eq!(["+2", "+ 2.5", "+2in", "+i"].map(value), [None; 4]);
    }

    #[test]
    fn each_part_finds_the_other() {
        let other = |[before, number, after]: [&str; 3]| {
            other_part(before.as_bytes(), number.as_bytes(), after.as_bytes())?.nearest_double()
        };
        assert_eq!(other(["z = (-1.5e+03+", "2", "j)"]), Some(-1500.0));
        assert_eq!(other(["7 3 ", "- 2", "i"]), Some(3.0));
        assert_eq!(other(["", "3", " - 4im"]), Some(-4.0));
        assert_eq!(
            [other(["3 ", "2", "j"]), other(["", "3", " -4.0"]), other(["3\n", "-2", "j"])],
            [None; 3]
        );
    }
}
