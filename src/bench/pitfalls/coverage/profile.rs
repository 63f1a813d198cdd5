//! How often each line of a program ran. No I/O.

use crate::bench::pitfalls::warning::Place;
use regex::Regex;
use std::{collections::BTreeMap, sync::LazyLock};

const MANY_TRANSFERS: u64 = 500;

/// Calls that reach the kernel at once, or else those that do if the stream has no buffer.
static TRANSFERS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let direct = r"\b(p?read|p?write|dprintf|fflush) *\(|\b(endl|flush)\b";
    let buffered = r"\b(f?(read|write|gets|getc|puts|putc|printf|scanf)|getchar|putchar) *\(|\bcerr\b";
    [direct, buffered].map(pattern)
});
static BYTE_ORDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)endian|little|byte.?(order|swap|rev)|swap.?(byte|word|\d\d)|bswap|swab|is_?[lb]e\b")
});

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// A file's name, and a line in it.
pub type Position = (String, u32);

/// A line of code, with how often it ran.
pub struct Line {
    pub count: u64,
    pub function: String,
    pub source: String,
}

/// The counts of all the lines that have code, but for those in the system's headers.
#[derive(Default)]
pub struct Profile {
    pub lines: BTreeMap<Position, Line>,
}

impl Line {
    pub fn place(&self, (file, line): &Position, label: String) -> Place {
        Place::new(file.clone(), *line, Some(&self.source), label)
    }
}

impl Profile {
    pub fn executed(&self) -> impl Iterator<Item = (&Position, &Line)> {
        self.lines.iter().filter(|(_, line)| line.count > 0)
    }

    /// How many lines were executed.
    pub fn total(&self) -> u64 {
        self.lines.values().map(|line| line.count).sum()
    }

    pub fn mentions_byte_order(&self) -> bool {
        self.executed().any(|(_, line)| BYTE_ORDER.is_match(&line.source))
    }

    /// The line that most likely makes the program's small reads or writes.
    pub fn busiest_transfer(&self) -> Option<Place> {
        TRANSFERS.iter().find_map(|pattern| {
            let often = self.lines.iter().filter(|(_, line)| line.count >= MANY_TRANSFERS);
            let (position, line) = often
                .filter(|(_, line)| pattern.is_match(&line.source))
                .max_by_key(|(_, line)| line.count)?;
            Some(line.place(position, format!("runs {} times", line.count)))
        })
    }

    /// From lines of `COUNT FUNCTION SOURCE`.
    #[cfg(test)]
    pub fn parse(listing: &str) -> Self {
        let line = |(text, number): (&str, u32)| {
            let [count, function, source] = text.trim().splitn(3, ' ').collect::<Vec<_>>().try_into().ok()?;
            let line = Line { count: count.parse().ok()?, function: function.into(), source: source.into() };
            Some((("main.c".into(), number), line))
        };
        Self { lines: listing.lines().zip(1..).filter_map(line).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_call_is_blamed_before_a_busier_buffered_one() {
        let line = |listing| Profile::parse(listing).busiest_transfer().map(|place| place.line);
        assert_eq!(line("9000 main putchar(c);\n600 main write(1, &c, 1);"), Some(2));
        assert_eq!(line("9000 main putchar(c);\n3 main write(1, &c, 1);"), Some(1));
        assert_eq!(line("9000 main sum += c;"), None);
    }

    #[test]
    fn byte_order_counts_only_in_lines_that_ran() {
        assert!(Profile::parse("1 main x = bswap_32(x);").mentions_byte_order());
        assert!(!Profile::parse("0 main x = bswap_32(x);").mentions_byte_order());
    }
}
