//! A place in a stream of text, with enough read ahead for any token.

use super::alignment::Window;
use super::charset::first_character;
use super::source::{IGNORED_LINE, Source};
use super::token::{self, Token};
use crate::{failure::Result, judge::comparison::Place, report::count};

/// How many characters a message quotes.
const QUOTED: usize = 40;
/// So many bytes are in memory after the start of a line, and before any place, to look for inserted lines.
const AHEAD: usize = 64 << 10;
const BEHIND: usize = 16 << 10;

/// The blanks before a token.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Gap {
    spaces: u64,
    pub tabs: u64,
}

impl Gap {
    /// Whether the two could be padding. One tab more may be an empty field more, so that is not.
    #[inline]
    pub fn pads_like(self, other: Self) -> bool {
        self.tabs == other.tabs || self.tabs + other.tabs == 1 && self.width().min(other.width()) > 0
    }

    pub fn width(self) -> u64 {
        self.spaces + self.tabs
    }

    pub fn describe(self) -> String {
        match (self.spaces, self.tabs) {
            (0, 0) => "no space".into(),
            (spaces, 0) => count(spaces, "space"),
            (0, tabs) => count(tabs, "tab"),
            (spaces, tabs) => format!("{} and {}", count(spaces, "space"), count(tabs, "tab")),
        }
    }
}

/// A position in a text that is being read.
pub struct Cursor<'a> {
    pub source: Source<'a>,
    pub line: u64,
    /// Columns count characters, not bytes.
    pub column: u64,
    /// The byte before the place.
    pub before: u8,
    window: Vec<u8>,
    position: usize,
    has_more: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, line: 1, column: 1, before: b'\n', window: Vec::new(), position: 0, has_more: true }
    }

    /// After any `skip_` method, this is empty only at the end of the file.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.window[self.position..]
    }

    #[inline]
    fn read_ahead(&mut self) -> Result<()> {
        if self.rest().len() < token::LONGEST { self.refill() } else { Ok(()) }
    }

    #[cold]
    fn refill(&mut self) -> Result<()> {
        while self.rest().len() < AHEAD && self.has_more {
            let passed = self.position.saturating_sub(BEHIND);
            self.window.drain(..passed);
            self.position -= passed;
            self.has_more = self.source.read(&mut self.window)?;
        }
        Ok(())
    }

    /// The text that leads up to here, as far as it is in memory.
    pub fn behind(&self) -> &[u8] {
        &self.window[..self.position]
    }

    /// The text from the start of this line, unless that is too far back.
    pub fn window(&self) -> Option<Window<'_>> {
        let start = match memchr::memrchr2(b'\n', IGNORED_LINE, self.behind()) {
            Some(end) => end + 1,
            None => (self.position < BEHIND).then_some(0)?,
        };
        Some(Window { text: &self.window[start..], reaches_end: !self.has_more })
    }

    /// Goes back to where [`Self::window`] starts.
    pub fn restart_line(&mut self) {
        self.position = self.window().map_or(self.position, |window| self.window.len() - window.text.len());
        (self.column, self.before) = (1, b'\n');
    }

    #[inline]
    pub fn place(&self) -> Place {
        Place::Character { line: self.line, column: self.column }
    }

    /// Passes what [`Token::measure`] measured.
    #[inline]
    pub fn advance(&mut self, (bytes, characters): (usize, u64)) {
        self.position += bytes;
        self.column += characters;
        self.before = self.window[self.position - 1];
    }

    #[inline(always)]
    pub fn skip_blanks(&mut self) -> Result<Gap> {
        let mut gap = Gap::default();
        loop {
            self.read_ahead()?;
            match self.rest().first() {
                Some(b' ') => gap.spaces += 1,
                Some(b'\t') => gap.tabs += 1,
                _ => return Ok(gap),
            }
            self.advance((1, 1));
        }
    }

    /// Passes `length` bytes that end with a line, and then any ignored lines.
    pub fn skip_lines(&mut self, length: usize) -> Result<()> {
        self.line += memchr::memchr2_iter(b'\n', IGNORED_LINE, &self.rest()[..length]).count() as u64;
        self.start_line(length)
    }

    /// Goes to the line that starts after `length` bytes, or to the next that is not ignored.
    #[inline]
    fn start_line(&mut self, length: usize) -> Result<()> {
        self.position += length;
        (self.column, self.before) = (1, b'\n');
        loop {
            if self.rest().len() < AHEAD && self.has_more {
                self.refill()?;
            }
            if self.rest().first() != Some(&IGNORED_LINE) {
                return Ok(());
            }
            self.position += 1;
            self.line += 1;
        }
    }

    #[inline]
    pub fn skip_rest_of_line(&mut self) -> Result<()> {
        if self.rest().first() == Some(&b'\n') {
            self.line += 1;
            return self.start_line(1);
        }
        while !self.rest().is_empty() {
            if let Some(end) = memchr::memchr(b'\n', self.rest()) {
                return self.skip_lines(end + 1);
            }
            self.position = self.window.len();
            self.read_ahead()?;
        }
        Ok(())
    }

    /// For a message: `token`, which starts here, or else the text from here on.
    pub fn quote(&self, token: &Token) -> String {
        let mut rest = match (token.number, self.rest()) {
            (_, []) => return "the end of the file".into(),
            (_, [b'\n', ..]) => return "the end of the line".into(),
            (Some(_), _) => token.text,
            (None, rest) => &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())],
        };
        let mut characters = std::iter::from_fn(|| {
            let (character, length) = (!rest.is_empty()).then(|| first_character(rest))?;
            rest = &rest[length..];
            Some(character)
        });
        let start: String = characters.by_ref().take(QUOTED.max(token.text.len().min(4 * QUOTED))).collect();
        format!("`{start}{}`", if characters.next().is_some() { "…" } else { "" })
    }
}
