//! Streams a file's text with one kind of line ending, and without what is to be ignored.

use super::charset::{self, Charset};
use crate::failure::{OrCannot, Result};
use crate::judge::{format::Format, input::Input, options::Pattern};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::io::{self, Read, Seek, SeekFrom};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const BLOCK: u64 = 64 << 10;
/// Patterns see a longer line in pieces.
const LONGEST_LINE: usize = 1 << 20;

/// Stands for a line that was ignored whole, so that lines keep their numbers. No other is left.
pub const IGNORED_LINE: u8 = b'\r';

/// The traits of a text that decoding hides, such as its line endings, as far as it has been read.
#[derive(Clone, Copy)]
pub struct Form {
    pub charset: Charset,
    pub carriage_returns: u64,
    pub lacks_final_newline: bool,
    /// A hash of the text that was left out.
    pub ignored: u64,
    pub has_binary: bool,
}

/// A text file as a stream, decoded and without what is to be ignored.
pub struct Source<'a> {
    pub form: Form,
    input: &'a Input,
    patterns: &'a [Pattern],
    reader: Box<dyn Read>,
    block: Vec<u8>,
    /// Carriage returns whose meaning depends on the next byte.
    pending_returns: usize,
    /// Text that waits for the end of its line, for the patterns.
    unfiltered: Vec<u8>,
    is_within_line: bool,
}

impl<'a> Source<'a> {
    pub fn open(input: &'a Input, patterns: &'a [Pattern]) -> Result<Self> {
        let charset = if let Format::Text(charset) = input.format { charset } else { Charset::PLAIN };
        let mut file = input.reader()?;
        file.seek(SeekFrom::Start(charset.mark as u64)).or_cannot("read", &input.path)?;
        let reader: Box<dyn Read> = match charset.utf16 {
            None => Box::new(file),
            utf16 => Box::new(DecodeReaderBytesBuilder::new().encoding(utf16).build(file)),
        };
        Ok(Self {
            form: Form {
                charset,
                carriage_returns: 0,
                lacks_final_newline: false,
                ignored: 0,
                has_binary: false,
            },
            input,
            patterns,
            reader,
            block: Vec::new(),
            pending_returns: 0,
            unfiltered: Vec::new(),
            is_within_line: false,
        })
    }

    /// Appends some text, and says whether there may be more. Every line ends with `\n`.
    pub fn read(&mut self, text: &mut Vec<u8>) -> Result<bool> {
        if self.patterns.is_empty() {
            return self.read_lines(text).or_cannot("read", &self.input.path);
        }
        let mut lines = std::mem::take(&mut self.unfiltered);
        let has_more = self.read_lines(&mut lines).or_cannot("read", &self.input.path)?;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &lines) {
            let was_all_ignored = self.filter(&lines[start..end], text);
            text.push(if was_all_ignored { IGNORED_LINE } else { b'\n' });
            start = end + 1;
        }
        // The last byte stays behind, so that the line's end never looks like an empty line.
        if lines.len() - start > LONGEST_LINE {
            self.filter(&lines[start..lines.len() - 1], text);
            start = lines.len() - 1;
        }
        self.unfiltered = lines.split_off(start);
        Ok(has_more)
    }

    fn read_lines(&mut self, text: &mut Vec<u8>) -> io::Result<bool> {
        // A long run of carriage returns is let out as it comes, to bound the memory.
        let excess = self.pending_returns.saturating_sub(BLOCK as usize);
        text.resize(text.len() + excess, b'\n');
        self.pending_returns -= excess;

        self.block.clear();
        let has_more = self.reader.by_ref().take(BLOCK).read_to_end(&mut self.block)? > 0;
        self.form.has_binary |= charset::has_binary(&self.block);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\r', &self.block).chain([self.block.len()]) {
            if let piece @ [first, ..] = &self.block[start..end] {
                // Text mode on Windows turns a program's own CR LF into CR CR LF.
                let lone_returns = if *first == b'\n' { 0 } else { self.pending_returns };
                text.resize(text.len() + lone_returns, b'\n');
                text.extend(piece);
                self.pending_returns = 0;
                self.is_within_line = !piece.ends_with(b"\n");
            }
            self.pending_returns += usize::from(end < self.block.len());
            self.form.carriage_returns += u64::from(end < self.block.len());
            start = end + 1;
        }
        if !has_more {
            self.form.lacks_final_newline = self.is_within_line && self.pending_returns == 0;
            text.resize(
                text.len() + self.pending_returns + usize::from(self.form.lacks_final_newline),
                b'\n',
            );
        }
        Ok(has_more)
    }

    /// Appends what no pattern matches, and says whether they matched all of it.
    fn filter(&mut self, line: &[u8], text: &mut Vec<u8>) -> bool {
        let matches = self.patterns.iter().flat_map(|pattern| pattern.0.find_iter(line));
        let mut ranges: Vec<_> = matches.map(|found| found.range()).collect();
        ranges.sort_by_key(|range| range.start);
        let (length, mut kept_from) = (text.len(), 0);
        for range in &ranges {
            text.extend(line.get(kept_from..range.start).unwrap_or_default());
            kept_from = kept_from.max(range.end);
            self.form.ignored = xxh3_64_with_seed(&line[range.clone()], self.form.ignored);
        }
        text.extend(&line[kept_from..]);
        !ranges.is_empty() && text.len() == length
    }
}
