//! Where each mutant's switch and probes go. No I/O.

use crate::mutate::generation::Candidate;
use crate::mutate::generation::operators::Operator;
use crate::mutate::id::id;
use crate::mutate::source::outline::{Anchor, AnchorId, Edit, Form, Outline, TokenKind};
use crate::syntax::tokens::{evaluate, holds, newlines};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64;

id!(TrialId => Trial, "The index of a mutant among this run's.");

impl TrialId {
    /// Gives the value of `errflow_mutant` that switches it on. Zero is the original.
    pub fn number(self) -> usize {
        self.0 + 1
    }
}

/// A mutant that is ready to be built and run.
pub struct Trial {
    /// The id that users know it by, which is a hash of its edit.
    pub name: String,
    pub edit: Edit,
    pub operator: Operator,
    pub placement: Placement,
}

impl Trial {
    pub fn new(outline: &Outline, Candidate { edit, operator, is_tame }: Candidate) -> Self {
        let text = format!("{} {:?} {}", outline.name, edit.range, edit.replacement);
        let name = format!("{:012x}", xxh3_64(text.as_bytes()) >> 16);
        Self { name, placement: place(outline, &edit, is_tame), edit, operator }
    }
}

/// The anchors at which one mutant is switched and probed, and how faithful its switch would be.
#[derive(Clone, Copy)]
pub struct Placement {
    /// The anchor whose copy can hold the edit.
    pub slot: Option<AnchorId>,
    /// Whether that copy does just what the edited text would.
    pub is_exact: bool,
    /// The anchor that runs when the edit does.
    pub anchor: Option<AnchorId>,
    /// Whether the edit changes no value and no type.
    pub is_identical: bool,
}

impl Placement {
    /// Whether a switch can stand in for compiling the edit by itself.
    pub fn can_switch(&self) -> bool {
        self.is_exact && self.slot.is_some()
    }
}

/// Finds the innermost anchor that holds `range` and passes `test`.
fn innermost(outline: &Outline, range: &Range<usize>, test: impl Fn(&Anchor) -> bool) -> Option<AnchorId> {
    let fits = |(_, anchor): &(AnchorId, &Anchor)| {
        // An insertion at a statement's edge is outside it.
        let is_inside = !range.is_empty()
            || anchor.form == Form::Gap
            || anchor.range.start < range.start && range.end < anchor.range.end;
        holds(&anchor.range, range) && is_inside && test(anchor)
    };
    AnchorId::all(&outline.anchors)
        .filter(fits)
        .min_by_key(|(_, anchor)| anchor.range.len())
        .map(|(id, _)| id)
}

pub fn anchor_of(outline: &Outline, range: &Range<usize>) -> Option<AnchorId> {
    innermost(outline, range, |anchor| !matches!(anchor.form, Form::Element(..)))
}

fn place(outline: &Outline, edit: &Edit, is_tame: bool) -> Placement {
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
    // A macro may quote or paste the number. In C++ `0` alone is also a null pointer, but the compiler
    // refuses a copy that loses that.
    let is_bare = !outline.is_in_macro(&edit.range);
    // No trace would show that such an edit outside a function changes nothing, but its object does.
    let needs_object = has_same_value && !is_bare && anchor.is_none();
    let may_change_type = (original.contains("return") || outline.expression(&edit.range).is_some())
        && outline.deduces_type_at(&edit.range);
    Placement {
        slot: innermost(outline, &edit.range, |anchor| anchor.is_copyable).filter(|_| !opens_comment),
        is_exact: is_tame && !outline.is_in_module && keeps_lines && !may_change_type && !needs_object,
        anchor,
        is_identical: original == edit.replacement || has_same_value && is_bare,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::source::walk::tests::{edit, outline};

    #[test]
    fn an_operand_is_probed_where_it_runs_and_switched_with_its_statement() {
        let outline = outline("int f(int a) { return a ? a + 1 : 0; }");
        let placement = place(&outline, &edit(&outline, "+", "-"), true);
        let code = |id: Option<AnchorId>| outline.words(&outline.anchors[id.unwrap()].range);
        assert_eq!([placement.anchor, placement.slot].map(code), ["a + 1", "return a ? a + 1 : 0;"]);
        assert!(placement.can_switch() && !placement.is_identical);
    }

    #[test]
    fn an_edit_that_opens_a_comment_or_adds_a_line_has_no_exact_switch() {
        let outline = outline("int f(int a, int *p) { return a+*p; }");
        assert!(place(&outline, &edit(&outline, "+", "/"), true).slot.is_none());
        assert!(!place(&outline, &edit(&outline, "+", "-\n"), true).can_switch());
    }

    #[test]
    fn a_number_of_the_same_value_is_identical() {
        let outline = outline("int f(void) { return 0; }");
        assert!(place(&outline, &edit(&outline, "0", "(0*2)"), true).is_identical);
        assert!(!place(&outline, &edit(&outline, "0", "(0+1)"), true).is_identical);
    }
}
