//! Edits that are not yet applied, so that more can join them and a place in the result can be traced back.
//! This file is pure.

use super::{Edit, Patch};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Edits of some files, all by the bytes of the originals.
#[derive(Clone, Default, PartialEq)]
pub struct Draft(BTreeMap<String, Edited>);

#[derive(Clone, PartialEq)]
struct Edited {
    old: Arc<[u8]>,
    /// They are in order, and do not overlap.
    edits: Vec<Edit>,
}

/// A line and a column in bytes, each from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Position {
    pub fn of(text: &[u8], offset: usize) -> Self {
        let start = memchr::memrchr(b'\n', &text[..offset]).map_or(0, |end| end + 1);
        Self {
            line: memchr::memchr_iter(b'\n', &text[..start]).count() as u32 + 1,
            column: (offset - start) as u32 + 1,
        }
    }

    /// Gives `None` if the text has no such place. Column 0 counts as the first.
    pub fn offset(self, text: &[u8]) -> Option<usize> {
        let mut starts = [0].into_iter().chain(memchr::memchr_iter(b'\n', text).map(|end| end + 1));
        let start = starts.nth((self.line as usize).checked_sub(1)?)?;
        Some(start + self.column.saturating_sub(1) as usize).filter(|&offset| offset <= text.len())
    }
}

/// Where a place in a patched file comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// For new text, this is where its edit starts.
    pub position: Position,
    pub is_new: bool,
}

impl Draft {
    /// Gives `None` if the edits overlap or lie outside the text. Insertions at one place keep their order.
    pub fn of(name: &str, old: &Arc<[u8]>, edits: impl IntoIterator<Item = Edit>) -> Option<Self> {
        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let is_apart = edits.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start);
        // The places of nodes that a macro has made can be out of order.
        let is_within = edits.iter().all(|edit| old.get(edit.range.clone()).is_some());
        (is_apart && is_within).then(|| Self([(name.into(), Edited { old: Arc::clone(old), edits })].into()))
    }

    /// Both together, if they do not overlap. What both have, such as an `#include`, is there once.
    pub fn join(&self, other: &Self) -> Option<Self> {
        let mut joined = self.clone();
        for (name, Edited { old, edits }) in &other.0 {
            let known = self.0.get(name).map_or(&[][..], |file| &file.edits);
            let all = known.iter().chain(edits.iter().filter(|edit| !known.contains(edit)));
            joined.0.extend(Self::of(name, old, all.cloned())?.0);
        }
        Some(joined)
    }

    pub fn patch(&self) -> Patch {
        self.0
            .iter()
            .fold(Patch::default(), |patch, (name, file)| patch.with(name, &file.old, file.edits.clone()))
    }

    /// Whether it changes something within a line of an original, or removes that line.
    pub fn touches(&self, name: &str, line: u32) -> bool {
        let Some(Edited { old, edits }) = self.0.get(name) else { return false };
        let covers = |Edit { range, text }: &Edit| {
            let [start, end] =
                [range.start, range.end.saturating_sub(1).max(range.start)].map(|at| Position::of(old, at));
            let is_before = range.is_empty() && start.column == 1 && text.ends_with('\n');
            (start.line..=end.line).contains(&line) && !is_before
        };
        edits.iter().any(covers)
    }

    pub fn origin(&self, name: &str, position: Position) -> Origin {
        let patch = self.patch();
        let offset = patch.files().find(|(file, _)| *file == name).and_then(|(_, new)| position.offset(new));
        let Some((mut offset, Edited { old, edits })) = offset.zip(self.0.get(name)) else {
            return Origin { position, is_new: false };
        };
        for Edit { range, text } in edits {
            if offset < range.start {
                break;
            } else if offset < range.start + text.len() {
                return Origin { position: Position::of(old, range.start), is_new: true };
            }
            offset = offset + range.len() - text.len();
        }
        Origin { position: Position::of(old, offset), is_new: false }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draft(edits: &[(usize, usize, &str)]) -> Option<Draft> {
        let edits = edits.iter().map(|&(start, end, text)| Edit { range: start..end, text: text.into() });
        Draft::of("a.c", &b"one\ntwo three\nfour\n"[..].into(), edits)
    }

    #[test]
    fn a_place_is_traced_back_through_the_edits_before_it() {
        let draft = draft(&[(4, 7, "2"), (0, 0, "#new\n")]).unwrap();
        let origin = |line, column| {
            let Origin { position, is_new } = draft.origin("a.c", Position { line, column });
            (position.line, position.column, is_new)
        };
        assert_eq!(
            [origin(1, 2), origin(3, 1), origin(3, 3), origin(4, 2)],
            [(1, 1, true), (2, 1, true), (2, 5, false), (3, 2, false)]
        );
        assert_eq!([1, 2, 3].map(|line| draft.touches("a.c", line)), [false, true, false]);
    }

    #[test]
    fn drafts_share_what_is_equal_and_refuse_what_overlaps() {
        let [one, other, clashing] =
            [(4, 7, "2"), (14, 18, "4"), (6, 9, "")].map(|edit| draft(&[(0, 0, "#new\n"), edit]).unwrap());
        let patch = one.join(&other).unwrap().patch();
        assert_eq!(patch.files().next().unwrap().1, b"#new\none\n2 three\n4\n");
        assert!(one.join(&clashing).is_none());
    }
}
