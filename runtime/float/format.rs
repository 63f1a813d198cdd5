//! Reads `printf` formats: which argument each directive takes, and how many digits it shows.

/// This says which digits of a number reach the reader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shown {
    All,
    Digits(u32),
    Decimals(u32),
}

impl Shown {
    /// The worth of the last digit shown of a number of this size.
    pub fn last_place(self, size: f64) -> f64 {
        let shifted = |unit: f64, places: u32| (0..places.min(400)).fold(unit, |unit, _| unit / 10.0);
        match self {
            Self::All => 0.0,
            Self::Decimals(places) => shifted(1.0, places),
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
        let digits = digits.unwrap_or(6);
        match self.conversion.to_ascii_lowercase() {
            b'f' => Shown::Decimals(digits),
            b'e' => Shown::Digits(digits.saturating_add(1)),
            b'g' => Shown::Digits(digits),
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
        let mut float = Class::Double;
        while let Some(length) = cursor.take_if(|length| b"hlLqjzZt".contains(&length)) {
            if b"Lq".contains(&length) {
                float = Class::LongDouble;
            }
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
