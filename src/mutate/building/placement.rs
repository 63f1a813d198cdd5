//! Where each mutant's switch and probes go. No I/O.

use crate::mutate::generation::Candidate;
use crate::mutate::source::outline::{Form, Outline, TokenKind};
use crate::syntax::tokens::{evaluate, holds, newlines};
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Placement {
    /// The anchor whose copy can hold the edit.
    pub slot: Option<usize>,
    /// Whether that copy does just what the edited text would.
    pub is_exact: bool,
    /// The anchor that runs when the edit does.
    pub anchor: Option<usize>,
    /// Whether the edit changes no value and no type.
    pub is_identical: bool,
}

/// The innermost anchor that holds `range` and passes `test`.
fn innermost(outline: &Outline, range: &Range<usize>, test: impl Fn(usize) -> bool) -> Option<usize> {
    let fits = |&index: &usize| {
        let anchor = &outline.anchors[index];
        // An insertion at a statement's edge is outside it.
        let is_inside = !range.is_empty()
            || anchor.form == Form::Gap
            || anchor.range.start < range.start && range.end < anchor.range.end;
        holds(&anchor.range, range) && is_inside && test(index)
    };
    (0..outline.anchors.len()).filter(fits).min_by_key(|&index| outline.anchors[index].range.len())
}

pub fn anchor_of(outline: &Outline, range: &Range<usize>) -> Option<usize> {
    innermost(outline, range, |index| !matches!(outline.anchors[index].form, Form::Element(..)))
}

pub fn place(outline: &Outline, Candidate { edit, is_tame, .. }: &Candidate) -> Placement {
    let (original, anchor) = (outline.words(&edit.range), anchor_of(outline, &edit.range));
    let around = edit.range.start.saturating_sub(1)..outline.text.len().min(edit.range.end + 1);
    let edges = edit.applied(&outline.text, around);
    let opens_comment = [&edges[..edges.len().min(2)], &edges[edges.len().saturating_sub(2)..]]
        .iter()
        .any(|pair| *pair == b"/*" || *pair == b"//");
    let keeps_lines = newlines(original.as_bytes()) == newlines(edit.replacement.as_bytes());
    let is_number = outline.token(&edit.range).is_some_and(|token| token.kind == TokenKind::Number);
    let has_same_value =
        is_number && evaluate(&original).is_some_and(|value| Some(value) == evaluate(&edit.replacement));
    // A macro may quote or paste the number, and `0` alone is also a null pointer in C++.
    let is_bare = !(outline.is_in_macro(&edit.range) || outline.is_cxx && original == "0");
    // No trace would show that such an edit outside a function changes nothing, but its object does.
    let needs_object = has_same_value && !is_bare && anchor.is_none();
    let may_change_type = original.contains("return") && outline.deduces_type_at(&edit.range);
    Placement {
        slot: innermost(outline, &edit.range, |index| outline.anchors[index].is_copyable)
            .filter(|_| !opens_comment),
        is_exact: *is_tame && keeps_lines && !may_change_type && !needs_object,
        anchor,
        is_identical: original == edit.replacement || has_same_value && is_bare,
    }
}
