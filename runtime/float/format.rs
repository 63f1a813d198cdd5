//! Reads the formats of `printf` and `std::format`: which argument each directive takes, and how many digits it shows.

use crate::binary::{exponent, power_of_two};

/// This says which digits of a number reach the reader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    All,
    Digits(u32),
    Decimals(u32),
    /// This many bits behind the leading one.
    Bits(u32),
}

impl Shown {
    /// The worth of the last digit shown of a number of this size.
    pub fn last_place(self, size: f64) -> f64 {
        let shifted = |unit: f64, places: u32| (0..places.min(400)).fold(unit, |unit, _| unit / 10.0);
        match self {
            Self::All => 0.0,
            // Dividing down to zero would flag an underflow.
            Self::Digits(_) if size == 0.0 => 0.0,
            Self::Decimals(places) => shifted(1.0, places),
            Self::Bits(bits) => power_of_two(exponent(size) - bits.min(200) as i32),
            Self::Digits(digits) => {
                let mut leading = 1.0;
                while leading * 10.0 <= size && leading < 1e308 {
                    leading *= 10.0;
                }
                while leading > size {
                    leading /= 10.0;
                }
                shifted(leading, digits.max(1) - 1)
            }
        }
    }
}

/// A class says how an argument travels in a `va_list`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Word,
    Double,
    LongDouble,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Digits {
    Default,
    Given(u32),
    InArgument(usize),
}

/// This is one use that a format makes of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Use {
    pub index: usize,
    pub class: Class,
    conversion: u8,
    digits: Digits,
}

impl Use {
    /// `integer` gives the value of another argument, for `%.*f`.
    pub fn shown(&self, integer: impl Fn(usize) -> Option<i32>) -> Shown {
        let digits = match self.digits {
            Digits::Default => None,
            Digits::Given(digits) => Some(digits),
            Digits::InArgument(index) => integer(index).and_then(|digits| digits.try_into().ok()),
        };
        // The first hexadecimal digit of a `long double` holds four bits, and that of a `double` one.
        let leading = if self.class == Class::LongDouble { 3 } else { 0 };
        match (self.conversion.to_ascii_lowercase(), digits) {
            (b'f', _) => Shown::Decimals(digits.unwrap_or(6)),
            (b'e', _) => Shown::Digits(digits.unwrap_or(6).saturating_add(1)),
            (b'g', _) => Shown::Digits(digits.unwrap_or(6)),
            (b'a', Some(digits)) => Shown::Bits(digits.saturating_mul(4).saturating_add(leading)),
            (b'}', Some(digits)) => Shown::Digits(digits),
            _ => Shown::All,
        }
    }
}

struct Cursor<F> {
    character: F,
    position: usize,
    next_argument: usize,
}

impl<F: Fn(usize) -> u8> Cursor<F> {
    fn take_if(&mut self, wanted: impl Fn(u8) -> bool) -> Option<u8> {
        let found = (self.character)(self.position);
        let taken = found != 0 && wanted(found);
        self.position += usize::from(taken);
        taken.then_some(found)
    }

    fn take(&mut self, wanted: u8) -> bool {
        self.take_if(|found| found == wanted).is_some()
    }

    fn number(&mut self) -> u32 {
        let mut number = 0u32;
        while let Some(digit) = self.take_if(|found| found.is_ascii_digit()) {
            number = number.saturating_mul(10).saturating_add(u32::from(digit - b'0'));
        }
        number
    }

    /// The `2$` that names an argument.
    fn named_argument(&mut self) -> Option<usize> {
        let start = self.position;
        let number = self.number();
        if number > 0 && self.take(b'$') {
            return Some(number as usize - 1);
        }
        self.position = start;
        None
    }

    fn argument(&mut self, named: Option<usize>) -> usize {
        named.unwrap_or_else(|| {
            self.next_argument += 1;
            self.next_argument - 1
        })
    }

    /// The character behind the next one.
    fn second(&self) -> u8 {
        if (self.character)(self.position) == 0 { 0 } else { (self.character)(self.position + 1) }
    }

    /// The argument that a field in braces takes, unless that goes by a name.
    fn field_argument(&mut self) -> Option<usize> {
        let start = self.position;
        let number = self.number() as usize;
        let numbered = (self.position > start).then_some(number);
        let end = self.position;
        while self.take_if(|found| !b":}".contains(&found)).is_some() {}
        (self.position == end).then(|| self.argument(numbered))
    }

    /// A width or a precision.
    fn amount(&mut self, visit: &mut impl FnMut(Use)) -> Digits {
        if !self.take(b'*') {
            return Digits::Given(self.number());
        }
        let named = self.named_argument();
        let index = self.argument(named);
        visit(Use { index, class: Class::Word, conversion: b'*', digits: Digits::Default });
        Digits::InArgument(index)
    }
}

/// Visits each use of an argument, up to the first directive that glibc does not define.
/// `character` gives the format's characters, and 0 at its end.
pub fn parse(character: impl Fn(usize) -> u8, mut visit: impl FnMut(Use)) {
    let mut cursor = Cursor { character, position: 0, next_argument: 0 };
    while let Some(found) = cursor.take_if(|_| true) {
        if found != b'%' {
            continue;
        }
        let named = cursor.named_argument();
        while cursor.take_if(|flag| b"-+ #0'I".contains(&flag)).is_some() {}
        cursor.amount(&mut visit);
        let digits = if cursor.take(b'.') { cursor.amount(&mut visit) } else { Digits::Default };
        let (mut float, mut previous) = (Class::Double, 0);
        while let Some(length) = cursor.take_if(|length| b"hlLqjzZt".contains(&length)) {
            if b"Lq".contains(&length) || [previous, length] == *b"ll" {
                float = Class::LongDouble;
            }
            previous = length;
        }
        let conversion = cursor.take_if(|_| true).unwrap_or(0);
        let class = match conversion {
            b'%' | b'm' => continue,
            _ if b"aAeEfFgG".contains(&conversion) => float,
            _ if b"diouxXbBcCsSpn".contains(&conversion) => Class::Word,
            _ => return,
        };
        visit(Use { index: cursor.argument(named), class, conversion, digits });
    }
}

/// Visits each field of a format such as `{0:8.3f}`. Their types are unknown, so all count as `Class::Double`.
pub fn parse_braces(character: impl Fn(usize) -> u8, mut visit: impl FnMut(Use)) {
    let mut cursor = Cursor { character, position: 0, next_argument: 0 };
    while let Some(found) = cursor.take_if(|_| true) {
        if found != b'{' || cursor.take(b'{') {
            continue;
        }
        let index = cursor.field_argument();
        let (mut digits, mut conversion) = (Digits::Default, b'}');
        if cursor.take(b':') && b"<^>".contains(&cursor.second()) {
            cursor.take_if(|fill| fill != b'}');
        }
        while let Some(found) = cursor.take_if(|found| found != b'}') {
            match found {
                b'.' if cursor.take(b'{') => {
                    digits = cursor.field_argument().map_or(Digits::Default, Digits::InArgument);
                    cursor.take(b'}');
                }
                b'.' => digits = Digits::Given(cursor.number()),
                b'{' => _ = (cursor.field_argument(), cursor.take(b'}')),
                _ if b"aAeEfFgG".contains(&found) => conversion = found,
                _ => {}
            }
        }
        if let Some(index) = index {
            visit(Use { index, class: Class::Double, conversion, digits });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(format: &str) -> Vec<(usize, Shown)> {
        let mut found = Vec::new();
        parse(
            |index| format.as_bytes().get(index).copied().unwrap_or(0),
            |used| {
                if used.class != Class::Word {
                    found.push((used.index, used.shown(|index| Some(index as i32 + 10))));
                }
            },
        );
        found
    }

    #[test]
    fn each_directive_finds_its_argument_and_digits() {
        assert_eq!(floats("%d%% %s %8.3f"), [(2, Shown::Decimals(3))]);
        assert_eq!(floats("%g %-+.2Le %a"), [(0, Shown::Digits(6)), (1, Shown::Digits(3)), (2, Shown::All)]);
        assert_eq!(floats("%*.*lf %.f"), [(2, Shown::Decimals(11)), (3, Shown::Decimals(0))]);
        assert_eq!(floats("%2$.*1$g %3$05f"), [(1, Shown::Digits(10)), (2, Shown::Decimals(6))]);
    }

    #[test]
    fn hexadecimal_digits_are_bits_and_ll_is_a_long_double() {
        assert_eq!(
            floats("%.1a %.1La %.2lla"),
            [(0, Shown::Bits(4)), (1, Shown::Bits(7)), (2, Shown::Bits(11))]
        );
        assert_eq!(Shown::Bits(4).last_place(3.0), 0.125);
    }

    #[test]
    fn each_field_in_braces_finds_its_argument_and_digits() {
        let fields = |format: &str| {
            let mut found = Vec::new();
            parse_braces(
                |index| format.as_bytes().get(index).copied().unwrap_or(0),
                |used| found.push((used.index, used.shown(|index| Some(index as i32 + 10)))),
            );
            found
        };
        assert_eq!(fields("{{}} {} {:8.3f}"), [(0, Shown::All), (1, Shown::Decimals(3))]);
        assert_eq!(fields("{1:.>9.4} {0:f<5e}"), [(1, Shown::Digits(4)), (0, Shown::Digits(7))]);
        assert_eq!(fields("{:{}.{}f} {name} {:}>"), [(0, Shown::Decimals(12)), (3, Shown::All)]);
        assert_eq!(fields("{:."), [(0, Shown::Digits(0))]);
    }

    #[test]
    fn a_broken_format_ends_the_reading() {
        assert_eq!(floats("%f %y %f"), [(0, Shown::Decimals(6))]);
        assert_eq!(floats("100%"), []);
        assert_eq!(floats("%99999999999999999999.").len(), 0);
    }

    #[test]
    fn the_last_place_follows_the_size_only_for_significant_digits() {
        assert_eq!(Shown::Digits(3).last_place(12345.0), 100.0);
        assert_eq!(Shown::Decimals(1).last_place(12345.0), 0.1);
        assert_eq!(Shown::Digits(3).last_place(0.0), 0.0);
    }
}
