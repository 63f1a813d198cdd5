//! Tells which column of a table a token is in, and so which tolerance it has. This file is pure.

use super::token::{self, Token};
use super::tolerance::Tolerance;
use crate::judge::column::{Treatment, Which};
use crate::judge::options::Options;
use std::ops::RangeInclusive;

/// Counts the columns of one line as its tokens go by.
pub struct Counter {
    /// Without one, blanks separate the columns.
    separator: Option<u8>,
    /// Columns count from 1.
    column: usize,
    nesting: Nesting,
    follows_number: bool,
    is_at_start: bool,
}

/// Separators do not count within quotes or parentheses, as in `"Smith, J."` and `(1.0, 2.0)`.
#[derive(Default)]
struct Nesting {
    is_quoted: bool,
    depth: usize,
}

impl Nesting {
    fn is_outside(&self) -> bool {
        !self.is_quoted && self.depth == 0
    }

    fn pass(&mut self, byte: u8) {
        match byte {
            b'"' => self.is_quoted ^= true,
            b'(' if !self.is_quoted => self.depth += 1,
            b')' if !self.is_quoted => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

impl Counter {
    /// For the line that `text` starts with.
    pub fn new(text: &[u8], commas_are_decimal: bool) -> Self {
        let line = text.iter().take(token::LONGEST).take_while(|&&byte| byte != b'\n');
        let (mut nesting, mut seen) = (Nesting::default(), [false; 256]);
        for &byte in line {
            nesting.pass(byte);
            seen[usize::from(byte)] |= nesting.is_outside();
        }
        seen[usize::from(b',')] &= !commas_are_decimal;
        let separator = b"\t;,".iter().copied().find(|&byte| seen[usize::from(byte)]);
        Self { separator, column: 1, nesting: Nesting::default(), follows_number: false, is_at_start: true }
    }

    /// Passes the blanks before a token and the token itself, and gives its column. A separator has none.
    pub fn pass(&mut self, has_blanks: bool, tabs: u64, token: &Token) -> Option<usize> {
        let is_outside = self.nesting.is_outside();
        let is_separator = is_outside && self.separator.is_some_and(|separator| token.text == [separator]);
        // In a table of fixed widths, a minus may touch the number before it.
        let touches = self.follows_number && token.number.is_some();
        self.column += match self.separator {
            _ if !is_outside => 0,
            Some(b'\t') => tabs as usize,
            Some(_) => is_separator.into(),
            None => (!self.is_at_start && (has_blanks || touches)).into(),
        };
        if let [byte] = *token.text {
            self.nesting.pass(byte);
        }
        // The mark that makes a header a comment is no column.
        let is_mark = self.is_at_start && matches!(token.text, b"#" | b"%");
        (self.is_at_start, self.follows_number) = (is_mark, token.number.is_some());
        (!is_separator && !is_mark).then_some(self.column)
    }
}

/// The tolerance of each column.
pub struct Tolerances {
    usual: Tolerance,
    /// A later rule wins. Columns without a tolerance are ignored.
    rules: Vec<(RangeInclusive<usize>, Option<Tolerance>)>,
    /// The names in rules that no header has.
    pub unknown: Vec<String>,
    pub commas_are_decimal: bool,
}

impl Tolerances {
    /// `head` is the start of the reference, in which names are looked for.
    pub fn new(options: &Options, head: &[u8]) -> Self {
        let (mut rules, mut unknown) = (Vec::new(), Vec::new());
        for rule in &options.columns {
            let columns = match &rule.which {
                Which::Numbered(range) => range.clone(),
                Which::Named(name) => match column_named(name, head, options.decimal_comma) {
                    Some(column) => column..=column,
                    None => {
                        unknown.push(name.clone());
                        continue;
                    }
                },
            };
            rules.push(match rule.treatment {
                Treatment::Within(limits) => (columns, Some(Tolerance::new(limits, false))),
                Treatment::Ignored => (columns, None),
            });
        }
        let usual = Tolerance::new(options.limits(), options.exact_integers);
        Self { usual, rules, unknown, commas_are_decimal: options.decimal_comma }
    }

    /// A counter for the line that `text` starts with, unless all columns are alike.
    #[inline]
    pub fn counter(&self, text: &[u8]) -> Option<Counter> {
        (!self.rules.is_empty()).then(|| Counter::new(text, self.commas_are_decimal))
    }

    /// `None` if the column's numbers are ignored.
    #[inline]
    pub fn of(&self, column: Option<usize>) -> Option<&Tolerance> {
        let rule = column.and_then(|column| self.rules.iter().rfind(|(range, _)| range.contains(&column)));
        rule.map_or(Some(&self.usual), |(_, tolerance)| tolerance.as_ref())
    }
}

/// The header is the first line with such a field that a line with a number in that column follows.
fn column_named(name: &str, head: &[u8], commas_are_decimal: bool) -> Option<usize> {
    let is_named =
        |field: &Field| field.text.trim_ascii().iter().filter(|&&byte| byte != b'"').eq(name.as_bytes());
    let mut header: Option<(usize, usize)> = None;
    for fields in head.split(|byte| b"\n\r".contains(byte)).map(|line| fields(line, commas_are_decimal)) {
        let is_row = |&(column, _): &(usize, usize)| fields.get(column).is_some_and(|field| field.has_number);
        if let Some(column) = fields.iter().position(is_named) {
            header = Some((column, fields.len()));
        } else if let Some((column, _)) = header.filter(is_row).filter(|&(_, width)| width == fields.len()) {
            return Some(column + 1);
        }
    }
    None
}

#[derive(Clone, Default)]
struct Field {
    text: Vec<u8>,
    has_number: bool,
}

fn fields(line: &[u8], commas_are_decimal: bool) -> Vec<Field> {
    let (mut counter, mut fields) = (Counter::new(line, commas_are_decimal), Vec::<Field>::new());
    for (blanks, token) in token::all(line, commas_are_decimal) {
        let tabs = blanks.iter().filter(|&&byte| byte == b'\t').count() as u64;
        let column = counter.pass(!blanks.is_empty(), tabs, &token);
        fields.resize(counter.column, Field::default());
        if let Some(field) = fields.last_mut().filter(|_| column.is_some()) {
            field.text.extend([blanks, token.text].concat());
            field.has_number |= token.number.is_some();
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Vec<String> {
        let text = |field: Field| String::from_utf8_lossy(field.text.trim_ascii()).into_owned();
        fields(line.as_bytes(), false).into_iter().map(text).collect()
    }

    #[test]
    fn a_line_is_split_by_the_separator_that_it_has() {
        assert_eq!(split("  1 (1.0, 2.0)  2.5-3.5"), ["1", "(1.0, 2.0)", "2.5", "-3.5"]);
        assert_eq!(split(r#"New York,"a, b",,4"#), ["New York", r#""a, b""#, "", "4"]);
        assert_eq!(split("a b\t\t1,5"), ["a b", "", "1,5"]);
        assert_eq!(split("# step energy"), ["step", "energy"]);
    }

    #[test]
    fn a_name_is_found_in_a_header_and_not_in_prose() {
        let table = b"The total energy is kept\n# step energy\n-----\n1 2.5\n";
        assert_eq!(
            ["energy", "step", "total"].map(|name| column_named(name, table, false)),
            [Some(2), Some(1), None]
        );
        assert_eq!(column_named("mean time", b"n,\"mean time\"\n1,2\n", false), Some(2));
    }
}
