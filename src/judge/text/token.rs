//! Splits text into numbers, words and single characters. This file is pure.
//!
//! What only looks like a number stays a word, which must match exactly: a digest, a version, a
//! date, a time, or an integer with leading zeros.

use super::charset::first_character;
use super::digits;
use super::number::{Decimal, Number};

/// A longer run of digits or letters is split into words.
pub const LONGEST: usize = 4096;
/// Beyond that of any floating-point type.
const LARGEST_EXPONENT: u128 = 9999;
/// From this length on, digits around an `e` are taken for a hexadecimal digest.
const SHORTEST_DIGEST: usize = 8;

/// A number, a word or a single character of a text.
pub struct Token<'a> {
    /// Empty at the end of the file.
    pub text: &'a [u8],
    pub number: Option<Number<'a>>,
}

impl<'a> Token<'a> {
    /// The token that `text` starts with, given the byte `before` it.
    #[inline(always)]
    pub fn first(before: u8, text: &'a [u8]) -> Self {
        let text = &text[..text.len().min(LONGEST)];
        Self::number(before, text, b'.').unwrap_or_else(|| Self { text: &text[..word(text)], number: None })
    }

    /// The same place read as a number with a decimal comma, unless its commas separate fields.
    pub fn with_decimal_comma(before: u8, text: &'a [u8]) -> Option<Self> {
        let token = Self::number(before, &text[..text.len().min(LONGEST)], b',')?;
        (token.text.contains(&b',') && !token.is_field(before, text)).then_some(token)
    }

    /// Whether a comma joins it to more, as in CSV. `text` starts with this token.
    pub fn is_field(&self, before: u8, text: &[u8]) -> bool {
        before == b',' || matches!(text[self.text.len()..], [b',', next, ..] if !next.is_ascii_whitespace())
    }

    #[inline]
    pub fn is_integer(&self) -> bool {
        self.number.is_some() && self.text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+'))
    }

    /// Whether the two are one character, perhaps in two encodings.
    #[inline]
    pub fn is_same_character(&self, other: &Self) -> bool {
        !self.text.is_ascii()
            && !other.text.is_ascii()
            && first_character(self.text).0 == first_character(other.text).0
    }

    /// Its bytes and its characters.
    #[inline]
    pub fn measure(&self) -> (usize, u64) {
        let is_ascii = self.text.first().is_none_or(u8::is_ascii);
        (self.text.len(), if is_ascii { self.text.len() as u64 } else { 1 })
    }

    #[inline(always)]
    fn number(before: u8, text: &'a [u8], point: u8) -> Option<Self> {
        let signed = match *text.first()? {
            // Fixed-width columns let a minus touch the number before it.
            b'-' if !before.is_ascii_alphabetic() => true,
            _ if is_in_word(before) => return None,
            b'.' if before == b'.' => return None,
            first => first == b'+',
        };
        let (negative, unsigned) = (text[0] == b'-', &text[usize::from(signed)..]);
        let may_be_binary = matches!(unsigned, [b'A'..=b'z', ..] | [_, b'x' | b'X', ..] | [_, _, b'#', ..]);
        let (number, rest) = match may_be_binary.then(|| binary(unsigned)).flatten() {
            Some((value, rest)) => (Number::Binary(if negative { -value } else { value }), rest),
            None => decimal(negative, unsigned, point)?,
        };
        let may_be_cut_short = text.len() == LONGEST && rest.len() < SHORTEST_DIGEST;
        (!may_be_cut_short).then(|| Self { text: &text[..text.len() - rest.len()], number: Some(number) })
    }
}

/// Each token of one line, with the blanks before it.
pub fn all(line: &[u8], commas_are_decimal: bool) -> impl Iterator<Item = (&[u8], Token<'_>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (blanks, rest) = split_while(&line[at..], |byte| matches!(byte, b' ' | b'\t'));
        let before = line[..at + blanks.len()].last().copied().unwrap_or(b'\n');
        let with_comma = commas_are_decimal.then(|| Token::with_decimal_comma(before, rest)).flatten();
        let token = with_comma.unwrap_or_else(|| Token::first(before, rest));
        at += blanks.len() + token.text.len();
        (!rest.is_empty()).then_some((blanks, token))
    })
}

#[inline]
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[inline]
fn split_while(text: &[u8], belongs: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !belongs(byte)).unwrap_or(text.len()))
}

/// The length of a word such as `x1`, `lib-1.10` or `2024-01-15T12:30`, or else of one character.
#[inline]
fn word(text: &[u8]) -> usize {
    let joiners: &[u8] = match text.first() {
        None => return 0,
        Some(b'0'..=b'9') => b".-/:",
        Some(&first) if is_in_word(first) => b".-",
        Some(_) => return first_character(text).1,
    };
    let is_exponent =
        |at: usize| text[at] == b'+' && text[0].is_ascii_digit() && bare_exponent(&text[at..]).is_some();
    let joins = |at: usize| {
        joiners.contains(&text[at]) && text.get(at + 1).is_some_and(u8::is_ascii_digit) || is_exponent(at)
    };
    (0..text.len()).find(|&at| !is_in_word(text[at]) && !joins(at)).unwrap_or(text.len())
}

/// Splits off the `+05` or the like that follows the letter of an exponent.
#[inline(always)]
fn exponent(text: &[u8]) -> Option<(i16, &[u8])> {
    let (size, rest) = digits::split(&text[usize::from(matches!(text, [b'+' | b'-', ..]))..]);
    let size = (1..10).contains(&size.len()).then(|| digits::append(0, size))?;
    (size <= LARGEST_EXPONENT).then(|| (if text[0] == b'-' { -(size as i16) } else { size as i16 }, rest))
}

/// Splits off an exponent of three digits, for which Fortran's `E` and `D` formats drop the letter.
#[cold]
fn bare_exponent(text: &[u8]) -> Option<(i16, &[u8])> {
    let (power, rest) = exponent(text)?;
    let goes_on = rest.first().is_some_and(|&byte| is_in_word(byte) || byte == b'.');
    (text.len() - rest.len() == 4 && power.abs() >= 100 && !goes_on).then_some((power, rest))
}

#[inline(always)]
fn decimal(negative: bool, text: &[u8], point: u8) -> Option<(Number<'_>, &[u8])> {
    let (integer, after_integer) = digits::split(text);
    let (fraction, after_fraction) = match after_integer {
        [b',', b'0'..=b'9', ..] if point == b',' && !integer.is_empty() => digits::split(&after_integer[1..]),
        [b'.', digits @ ..] if point == b'.' => digits::split(digits),
        _ => (&[][..], after_integer),
    };
    if integer.is_empty() && fraction.is_empty() {
        return None;
    }
    let (exponent, rest) = match after_fraction {
        [b'e' | b'E' | b'd' | b'D', power @ ..] => exponent(power).unwrap_or((0, after_fraction)),
        [b'+' | b'-', ..] if !fraction.is_empty() && integer.len() <= 3 => {
            match bare_exponent(after_fraction) {
                // `0.5-100` may as well be a range, so it is a word.
                Some(_) if fraction.len() == 1 => return None,
                found => found.unwrap_or((0, after_fraction)),
            }
        }
        _ => (0, after_fraction),
    };
    let text = &text[..text.len() - rest.len()];
    let is_version = matches!(rest, [b'.', b'0'..=b'9', ..]);
    let unit = split_while(rest, is_in_word).0;
    let has_point_or_sign = after_fraction.len() < after_integer.len()
        || rest.len() < after_fraction.len() && matches!(after_fraction, [_, b'+' | b'-', ..]);
    let is_number = !is_version
        && unit.iter().all(u8::is_ascii_alphabetic)
        && (has_point_or_sign || !is_label(text, unit, rest));
    let (integer_digits, fraction_digits) = (integer.len() as u16, fraction.len() as u16);
    is_number.then_some((
        Number::Decimal(Decimal { negative, text, integer_digits, fraction_digits, exponent }),
        rest,
    ))
}

/// Whether `digits`, which have no point and no sign in an exponent, name something.
#[inline]
fn is_label(digits: &[u8], unit: &[u8], rest: &[u8]) -> bool {
    let is_padded = matches!(digits, [b'0', _, ..]);
    let is_digest = !unit.is_empty() && unit.iter().all(u8::is_ascii_hexdigit)
        || digits.iter().any(|letter| match letter {
            b'e' | b'E' => digits.len() >= SHORTEST_DIGEST,
            other => other.is_ascii_alphabetic(),
        });
    let is_date_or_time = match rest {
        [joiner @ (b'-' | b'/' | b':'), b'0'..=b'9', more @ ..] => {
            matches!(digits::split(more).1, [second, b'0'..=b'9', ..] if second == joiner)
        }
        _ => false,
    };
    is_padded || is_digest || is_date_or_time || digits == b"0" && matches!(unit, [b'x' | b'X', ..])
}

/// Splits off NaN, infinity or a hexadecimal float, as any C library prints them.
fn binary(text: &[u8]) -> Option<(f64, &[u8])> {
    let (value, rest) = match text {
        [b'1', b'.' | b',', b'#', old_windows @ ..] => {
            let (name, rest) = split_while(old_windows, |byte| byte.is_ascii_uppercase());
            let rest = split_while(rest, |byte| byte == b'0').1;
            (not_finite(name)?, rest.strip_prefix(b"e").and_then(exponent).map_or(rest, |(_, rest)| rest))
        }
        [b'0', b'x' | b'X', digits @ ..] => {
            let [b'p' | b'P', power @ ..] =
                split_while(digits, |byte| byte.is_ascii_hexdigit() || byte == b'.').1
            else {
                return None;
            };
            let rest = exponent(power)?.1;
            let literal = str::from_utf8(&text[..text.len() - rest.len()]).ok()?;
            (hexf_parse::parse_hexf64(literal, false).ok()?, rest)
        }
        [b'n' | b'N' | b'i' | b'I' | b'q' | b'Q' | b's' | b'S', ..] => {
            let (name, rest) = split_while(text, is_in_word);
            let value = not_finite(name).filter(|_| !name.eq_ignore_ascii_case(b"ind"))?;
            let after_payload =
                rest.strip_prefix(b"(").and_then(|rest| split_while(rest, is_in_word).1.strip_prefix(b")"));
            (value, after_payload.filter(|_| value.is_nan()).unwrap_or(rest))
        }
        _ => return None,
    };
    (!rest.first().copied().is_some_and(is_in_word)).then_some((value, rest))
}

fn not_finite(name: &[u8]) -> Option<f64> {
    let is_any = |names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()));
    match () {
        () if is_any(&["inf", "infinity"]) => Some(f64::INFINITY),
        () if is_any(&["nan", "qnan", "snan", "nanq", "ind"]) => Some(f64::NAN),
        () => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};

    const PIECES: &str = r"([0-9]{1,45}|[-+.,eEdDpx#(): _/]|0x|1\.#|INF|nan|[eE]-?[0-9]{1,5}|é){1,9}";

    fn value(text: &str) -> Option<Number<'_>> {
        let token = Token::first(b' ', text.as_bytes());
        token.number.filter(|_| token.text.len() == text.len())
    }

    #[test]
    fn an_exponent_needs_no_letter_if_it_has_three_digits() {
        let double = |text| value(text)?.nearest_double();
        assert_eq!(
            ["1.2345-120", "-.25+100", "123.45-102"].map(double),
            [1.2345e-120, -0.25e100, 123.45e-102].map(Some)
        );
        for other in ["1.25-12", "1.25-1200", "1.25-012", "1.25-120.5", "1.25-120j", "12-120", "0.5-100"] {
            assert_eq!(double(other), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_text_is_split_without_loss(text in PIECES, noise in any::<Vec<u8>>()) {
            let text = [text.as_bytes(), &noise].concat();
            let (mut at, mut last) = (0usize, Number::Binary(1.0));
            while at < text.len() {
                let before = at.checked_sub(1).map_or(b'\n', |at| text[at]);
                let token = Token::first(before, &text[at..]);
                prop_assert!(!token.text.is_empty() && text[at..].starts_with(token.text));
                let with_comma = Token::with_decimal_comma(before, &text[at..]).and_then(|token| token.number);
                for number in token.number.into_iter().chain(with_comma) {
                    prop_assert!(number.distance(&number).is_none());
                    prop_assert_eq!(number.distance(&last).is_some(), last.distance(&number).is_some());
                    prop_assert_eq!(number.ulps(&last), last.ulps(&number));
                    prop_assert!(last.distance(&number).is_none_or(|gap| gap.absolute > 0.0 && gap.relative > 0.0));
                    last = number;
                }
                at += token.text.len();
            }
        }

        #[test]
        fn distances_agree_with_those_of_doubles(a in prop::num::f64::NORMAL, ratio in -3.0..3.0f64, digits in 1..60usize) {
            let texts = [format!("{a:.digits$e}"), format!("{:.digits$}", a * ratio)];
            let [a, b] = texts.each_ref().map(|text| text.parse::<f64>().unwrap());
            let expected = (a - b).abs() / a.abs();
            prop_assume!(expected.is_finite() && expected > 1e-3);
            let found = value(&texts[0]).unwrap().distance(&value(&texts[1]).unwrap()).unwrap();
            prop_assert!((found.relative / expected - 1.0).abs() < 1e-9, "{texts:?}");
        }
    }
}
