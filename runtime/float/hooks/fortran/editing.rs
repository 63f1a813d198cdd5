//! Follows a Fortran format, to tell how many digits each item shows. This file is pure.

use crate::format::Shown;

/// Groups that nest deeper than this are taken to show all digits.
const DEEPEST: usize = 8;
/// A format that has no data edit descriptor would be followed for ever.
const MOST_STEPS: u32 = 1 << 16;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Group {
    start: u32,
    repeats: u32,
}

/// This is a place in a format. All zeros is its start.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Editing {
    position: u32,
    /// Where the format starts again once it is used up.
    reversion: u32,
    depth: u32,
    groups: [Group; DEEPEST],
    /// The latest data edit descriptor, its digits if it names any, and for how many more items it holds.
    letters: [u8; 2],
    has_digits: bool,
    digits: u32,
    repeats: u32,
    /// What `P` has set.
    scale: i32,
}

impl Editing {
    /// Gives the next character that is not a blank, in upper case, or 0 at the end.
    fn peek(&mut self, format: &[u8]) -> u8 {
        while format.get(self.position as usize) == Some(&b' ') {
            self.position += 1;
        }
        format.get(self.position as usize).map_or(0, u8::to_ascii_uppercase)
    }

    fn take_among(&mut self, format: &[u8], wanted: &[u8]) -> Option<u8> {
        let found = Some(self.peek(format)).filter(|found| wanted.contains(found))?;
        self.position += 1;
        Some(found)
    }

    fn number(&mut self, format: &[u8]) -> Option<u32> {
        let digits = core::iter::from_fn(|| self.take_among(format, b"0123456789"));
        digits
            .map(|digit| u32::from(digit - b'0'))
            .reduce(|sum, digit| sum.saturating_mul(10).saturating_add(digit))
    }

    fn skip_to(&mut self, format: &[u8], end: u8) {
        let rest = format.get(self.position as usize..).unwrap_or_default();
        self.position += rest.iter().position(|&byte| byte == end).map_or(rest.len(), |at| at + 1) as u32;
    }

    /// Takes one edit descriptor or parenthesis. Gives `None` if the format cannot be followed.
    fn step(&mut self, format: &[u8]) -> Option<()> {
        let (start, sign) = (self.position, self.take_among(format, b"+-"));
        let count =
            self.take_among(format, b"*").map(|_| u32::MAX).or_else(|| self.number(format)).unwrap_or(1);
        let letter = Some(self.peek(format)).filter(|&letter| letter != 0)?;
        self.position += 1;
        match letter {
            b'(' => {
                *self.groups.get_mut(self.depth as usize)? = Group { start: self.position, repeats: count };
                self.reversion = [self.position, start, self.reversion][self.depth.min(2) as usize];
                self.depth += 1;
            }
            b')' if self.depth == 1 => self.position = self.reversion,
            b')' => match self.groups.get_mut(self.depth.checked_sub(1)? as usize)? {
                Group { repeats: ..=1, .. } => self.depth -= 1,
                group => (group.repeats, self.position) = (group.repeats - 1, group.start),
            },
            b'\'' | b'"' => self.skip_to(format, letter),
            b'H' => self.position = self.position.saturating_add(count),
            b'P' => self.scale = count.min(400) as i32 * if sign == Some(b'-') { -1 } else { 1 },
            b'T' => _ = (self.take_among(format, b"LR"), self.number(format)),
            b'S' | b'R' => _ = self.take_among(format, b"SPUDZNC"),
            b'B' if self.take_among(format, b"NZ").is_some() => {}
            b'D' if self.take_among(format, b"CP").is_some() => {}
            b'A' | b'B' | b'D' | b'E' | b'F' | b'G' | b'I' | b'L' | b'O' | b'Z' => {
                let second = if letter == b'E' { self.take_among(format, b"NSX") } else { None };
                self.number(format);
                let digits = self.take_among(format, b".").and_then(|_| self.number(format));
                if digits.is_some() && b"EG".contains(&letter) && self.take_among(format, b"E").is_some() {
                    self.number(format);
                }
                (self.letters, self.repeats) = ([letter, second.unwrap_or(0)], count);
                (self.has_digits, self.digits) = (digits.is_some(), digits.unwrap_or(0));
            }
            _ => {}
        }
        Some(())
    }

    /// Moves on by one item of the output list, and says which of its digits are shown.
    pub fn next(&mut self, format: &[u8]) -> Shown {
        for _ in 0..MOST_STEPS {
            if self.repeats > 0 {
                break;
            }
            if self.step(format).is_none() {
                self.position = format.len() as u32;
                break;
            }
        }
        let Some(repeats) = self.repeats.checked_sub(1) else { return Shown::All };
        self.repeats = repeats;
        let digits = |more: i32| self.digits.saturating_add_signed(more);
        match self.letters {
            _ if !self.has_digits => Shown::All,
            [b'F', _] => Shown::Decimals(digits(self.scale)),
            [b'E', b'S' | b'N'] => Shown::Digits(digits(1)),
            [b'E' | b'D', 0] => Shown::Digits(digits(self.scale.min(1))),
            [b'G', _] => Shown::Digits(digits(self.scale.clamp(0, 1))),
            _ => Shown::All,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Shown::*;

    fn shown<const N: usize>(format: &str) -> [Shown; N] {
        let mut editing = Editing::default();
        core::array::from_fn(|_| editing.next(format.as_bytes()))
    }

    #[test]
    fn repeats_groups_and_texts_are_followed() {
        assert_eq!(shown("(a, 2f8.3, es12.4e3)"), [All, Decimals(3), Decimals(3), Digits(5), All]);
        assert_eq!(shown("('f1.1 it''s', 4Hf2.2, 3x, t10, g0, G 12.5)"), [All, Digits(5), All]);
        assert_eq!(shown("(1p, d15.7, -2p f9.4, sp, dc, en9.2)"), [Digits(8), Decimals(2), Digits(3)]);
    }

    #[test]
    fn a_format_starts_again_at_its_last_group() {
        assert_eq!(shown("(f5.1, 2(f5.2), f5.3)"), [1, 2, 2, 3, 2, 2, 3].map(Decimals));
        assert_eq!(shown("(i2, *(f5.2, :, ','))"), [All, Decimals(2), Decimals(2)]);
    }

    #[test]
    fn a_broken_format_shows_all() {
        for format in ["", "()", "('a')", "(((((((((f5.1)))))))))", "(99999999999H", ")"] {
            assert_eq!(shown(format), [All; 2], "{format}");
        }
    }
}
