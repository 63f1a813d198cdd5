//! Replaces ranges of a text, which may lie within each other. No I/O.

use std::cmp::Reverse;
use std::ops::Range;

/// A part of the text that a splice puts in.
#[derive(Clone)]
pub enum Piece {
    Text(Vec<u8>),
    /// The original, with the splices within it applied.
    Source(Range<usize>),
    /// What comes between these two belongs to the tag, so that a compiler's error can be traced to it.
    Enter(usize),
    Leave,
}

impl Piece {
    pub fn text(text: impl Into<Vec<u8>>) -> Self {
        Self::Text(text.into())
    }
}

/// The replacement of a range of a text. With an empty range it is an insertion.
pub struct Splice {
    pub range: Range<usize>,
    pub pieces: Vec<Piece>,
}

/// A text with its splices applied.
#[derive(Default)]
pub struct Spliced {
    pub text: Vec<u8>,
    /// Each tag's bytes, inner ones first.
    tags: Vec<(Range<usize>, usize)>,
    open: Vec<(usize, usize)>,
}

impl Spliced {
    /// Of two splices of one range, the earlier is the outer.
    pub fn new(prelude: &str, text: &[u8], mut splices: Vec<&Splice>) -> Self {
        splices
            .sort_by_key(|splice| (splice.range.start, !splice.range.is_empty(), Reverse(splice.range.end)));
        let mut spliced = Self { text: prelude.into(), ..Self::default() };
        // A byte order mark is allowed only at the very start.
        spliced.emit(text, if text.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 }..text.len(), &splices);
        spliced
    }

    /// The innermost tag at a line and column, each from 1.
    pub fn tag_at(&self, line: usize, column: usize) -> Option<usize> {
        let mut starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', &self.text).map(|at| at + 1));
        let offset = starts.nth(line.checked_sub(1)?)? + column.saturating_sub(1);
        self.tags.iter().find(|(range, _)| range.contains(&offset)).map(|(_, tag)| *tag)
    }

    fn emit(&mut self, text: &[u8], range: Range<usize>, splices: &[&Splice]) {
        let mut done = range.start;
        let first = splices.partition_point(|splice| splice.range.start < range.start);
        for (index, splice) in splices.iter().enumerate().skip(first) {
            // Only the whole text takes an insertion at its end.
            if splice.range.start >= range.end + usize::from(range.end == text.len()) {
                break;
            } else if splice.range.start < done || splice.range.end > range.end {
                continue;
            }
            self.text.extend(&text[done..splice.range.start]);
            for piece in &splice.pieces {
                match piece {
                    Piece::Text(bytes) => self.text.extend(bytes),
                    Piece::Source(part) => self.emit(text, part.clone(), &splices[index + 1..]),
                    Piece::Enter(tag) => self.open.push((self.text.len(), *tag)),
                    Piece::Leave => {
                        self.tags.extend(self.open.pop().map(|(start, tag)| (start..self.text.len(), tag)))
                    }
                }
            }
            done = splice.range.end;
        }
        self.text.extend(text.get(done..range.end).unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrap(range: Range<usize>, tag: usize) -> Splice {
        let inside = [Piece::text("("), Piece::Source(range.clone()), Piece::text(")")];
        Splice { range, pieces: [&[Piece::Enter(tag)], &inside[..], &[Piece::Leave]].concat() }
    }

    #[test]
    fn splices_nest_and_a_position_leads_back_to_the_innermost() {
        let spliced = Spliced::new("\n", b"a+b*c", vec![&wrap(2..5, 2), &wrap(0..5, 1)]);
        assert_eq!(spliced.text, b"\n(a+(b*c))");
        assert_eq!(
            [(2, 2), (2, 5), (1, 1)].map(|(line, column)| spliced.tag_at(line, column)),
            [Some(1), Some(2), None]
        );
    }

    #[test]
    fn a_byte_order_mark_does_not_follow_the_prelude() {
        assert_eq!(Spliced::new("p;", b"\xef\xbb\xbfx", Vec::new()).text, b"p;x");
    }
}
