//! Writes many mutants into one text, with switches that `errflow_mutant` sets. No I/O.

use super::placement::{Trial, TrialId};
use crate::mutate::source::outline::{AnchorId, Edit, Form, Outline, Table};
use crate::syntax::{Piece, Splice};
use std::{collections::BTreeMap, ops::Range};

/// The name of each constructor that patches a table starts with this.
const PATCHER: &str = "errflow_table_";

pub fn has_patch(text: &[u8]) -> bool {
    memchr::memmem::find(text, PATCHER.as_bytes()).is_some()
}

/// The part of a switch that a compiler's error is in.
pub enum Part {
    /// One mutant's copy of the code.
    Copy(TrialId),
    /// The rest of the switch whose first mutant this is.
    Switch(TrialId),
}

impl Part {
    pub fn of_tag(tag: usize) -> Self {
        if tag.is_multiple_of(2) { Self::Copy(TrialId(tag / 2)) } else { Self::Switch(TrialId(tag / 2)) }
    }

    fn enter(self) -> Piece {
        Piece::Enter(match self {
            Self::Copy(id) => 2 * id.0,
            Self::Switch(id) => 2 * id.0 + 1,
        })
    }
}

/// Writes one switch for each slot that has mutants.
pub fn switches<'a>(outline: &Outline, trials: impl Iterator<Item = (TrialId, &'a Trial)>) -> Vec<Splice> {
    let mut slots: BTreeMap<AnchorId, Vec<_>> = BTreeMap::new();
    for (id, Trial { edit, placement, .. }) in trials {
        placement.slot.into_iter().for_each(|slot| slots.entry(slot).or_default().push((id, edit)));
    }
    let switch = |(slot, mutants): (AnchorId, Vec<(TrialId, &Edit)>)| {
        let (range, form) = (outline.anchors[slot].range.clone(), outline.anchors[slot].form);
        if let Form::Element(table, element) = form {
            return patch(outline, &outline.tables[table], element, &range, &mutants);
        }
        // Each copy starts on the original's line, for `__LINE__` and for the trace.
        let line = format!("\n#line {}\n", outline.line_of(range.start));
        let cast = if let Form::Initialiser(variable) = form { &*outline.variables[variable] } else { "" };
        let cast = format!("? (__typeof__({cast}))(");
        let [start, test, open, close, end] = match form {
            Form::Initialiser(_) => ["(", "", &cast, ") : ", ")"],
            Form::Condition if outline.is_cxx => ["(", "", "? static_cast<bool>((", ")) : ", ")"],
            Form::Condition => ["(", "", "? !!(", ") : ", ")"],
            Form::Effect => ["(", "", "? (void)(", ") : ", ")"],
            _ => ["{ ", "if ", "{", "} else ", " }"],
        };
        let mut pieces = vec![Part::Switch(mutants[0].0).enter(), Piece::text(start)];
        for (id, edit) in mutants {
            let copy = Piece::text(edit.applied(&outline.text, range.clone()));
            let choice = Piece::text(format!("{test}(errflow_mutant == {}) ", id.number()));
            pieces.extend([choice, Part::Copy(id).enter()]);
            pieces.extend([Piece::text(format!("{open}{line}")), copy, Piece::text(close), Piece::Leave]);
        }
        let open = Piece::text(format!("{}{line}", open.trim_start_matches('?')));
        let close =
            Piece::text(format!("{}{end}", close.trim_end_matches([' ', ':']).trim_end_matches(" else")));
        pieces.extend([open, Piece::Source(range.clone()), close, Piece::Leave]);
        Splice { range, pieces }
    };
    slots.into_iter().map(switch).collect()
}

/// Writes a constructor after the table's declaration, which offers each mutant's element to `errflow_patch`.
fn patch(
    outline: &Outline,
    table: &Table,
    element: usize,
    range: &Range<usize>,
    mutants: &[(TrialId, &Edit)],
) -> Splice {
    let (first, place) = (mutants[0].0, format!("{}[{element}]", table.name));
    let start = format!(" __attribute__((constructor(102))) static void {PATCHER}{}(void) {{", first.0);
    let mut pieces = vec![Part::Switch(first).enter(), Piece::text(start)];
    for &(id, edit) in mutants {
        let copy = edit.applied(&outline.text, range.clone());
        // In braces, C++ refuses the same conversions as it does in the table.
        let (open, close) = if copy.starts_with(b"{") { ("", "") } else { ("{", "}") };
        let declaration = format!("{{ static __typeof__({place}) errflow_new = ");
        let call =
            format!("; errflow_patch({}, &{place}, &errflow_new, sizeof errflow_new); }}", id.number());
        pieces.extend([Piece::text(declaration), Part::Copy(id).enter(), Piece::text(open)]);
        pieces.extend([Piece::text(copy), Piece::text(close), Piece::Leave, Piece::text(call)]);
    }
    pieces.extend([Piece::text(format!("}}\n#line {}\n", outline.line_of(table.end - 1))), Piece::Leave]);
    Splice { range: table.end..table.end, pieces }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutate::generation::{Candidate, operators::Operator};
    use crate::mutate::source::walk::tests::{edit, outline};
    use crate::syntax::Spliced;

    fn switched(code: &str, original: &str, replacement: &str) -> Spliced {
        let outline = outline(code);
        let edit = edit(&outline, original, replacement);
        let trial = Trial::new(&outline, Candidate { edit, operator: Operator::Edit, is_tame: true });
        let splices = switches(&outline, [(TrialId(4), &trial)].into_iter());
        Spliced::new("", &outline.text, splices.iter().collect())
    }

    #[test]
    fn a_switch_holds_both_texts_on_the_originals_line_and_knows_whose_each_is() {
        let spliced = switched("int f(int a) { return a + 1; }", "+", "-");
        let expected = "int f(int a) { { if (errflow_mutant == 5) {\n#line 1\nreturn a - 1;} else {\n#line 1\nreturn a + 1;} } }";
        assert_eq!(String::from_utf8_lossy(&spliced.text), expected);
        assert!(matches!(spliced.tag_at(3, 1).map(Part::of_tag), Some(Part::Copy(TrialId(4)))));
        assert!(matches!(spliced.tag_at(5, 1).map(Part::of_tag), Some(Part::Switch(TrialId(4)))));
        assert!(!has_patch(&spliced.text));
    }

    #[test]
    fn an_element_of_a_table_is_patched_at_start_up() {
        let text = switched("static const int t[] = {3, 7};", "7", "8").text;
        assert!(has_patch(&text) && String::from_utf8_lossy(&text).contains("errflow_patch(5, &t[1],"));
    }
}
