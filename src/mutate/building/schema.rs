//! Writes many mutants into one text, with switches that `errflow_mutant` sets. No I/O.

use crate::mutate::source::outline::{Edit, Form, Outline, Table};
use crate::syntax::{Piece, Splice};
use std::{collections::BTreeMap, ops::Range};

/// What the name of a constructor that patches a table starts with.
const PATCHER: &str = "errflow_table_";

pub fn has_patch(text: &[u8]) -> bool {
    memchr::memmem::find(text, PATCHER.as_bytes()).is_some()
}

/// A mutant's copy has the tag `2 * index`, and the rest of its switch the next.
pub fn culprit(tag: usize) -> (usize, bool) {
    (tag / 2, tag.is_multiple_of(2))
}

/// `mutants` have their index, their slot and their edit. Mutant `index` is on when the variable is `index + 1`.
pub fn switches<'a>(
    outline: &Outline,
    mutants: impl Iterator<Item = (usize, usize, &'a Edit)>,
) -> Vec<Splice> {
    let mut slots: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    mutants.for_each(|(index, slot, edit)| slots.entry(slot).or_default().push((index, edit)));
    let switch = |(slot, mutants): (usize, Vec<(usize, &Edit)>)| {
        let (range, form) = (outline.anchors[slot].range.clone(), outline.anchors[slot].form);
        if let Form::Element(table, element) = form {
            return patch(outline, &outline.tables[table], element, &range, &mutants);
        }
        // Each copy starts on the original's line, for `__LINE__` and for the trace.
        let line = format!("\n#line {}\n", outline.line_of(range.start));
        let [start, test, open, close, end] = match form {
            Form::Condition if outline.is_cxx => ["(", "", "? static_cast<bool>((", ")) : ", ")"],
            Form::Condition => ["(", "", "? !!(", ") : ", ")"],
            Form::Effect => ["(", "", "? (void)(", ") : ", ")"],
            _ => ["{ ", "if ", "{", "} else ", " }"],
        };
        let mut pieces = vec![Piece::Enter(2 * mutants[0].0 + 1), Piece::text(start)];
        for (index, edit) in mutants {
            let copy = Piece::text(edit.applied(&outline.text, range.clone()));
            pieces.extend([
                Piece::text(format!("{test}(errflow_mutant == {}) ", index + 1)),
                Piece::Enter(2 * index),
            ]);
            pieces.extend([Piece::text(format!("{open}{line}")), copy, Piece::text(close), Piece::Leave]);
        }
        let last = [
            format!("{}{line}", open.trim_start_matches('?')),
            format!("{}{end}", close.trim_end_matches([' ', ':']).trim_end_matches(" else")),
        ];
        let [open, close] = last.map(Piece::text);
        pieces.extend([open, Piece::Source(range.clone()), close, Piece::Leave]);
        Splice { range, pieces }
    };
    slots.into_iter().map(switch).collect()
}

/// A constructor after the table's declaration, which offers each mutant's element to `errflow_patch`.
fn patch(
    outline: &Outline,
    table: &Table,
    element: usize,
    range: &Range<usize>,
    mutants: &[(usize, &Edit)],
) -> Splice {
    let (first, place) = (mutants[0].0, format!("{}[{element}]", table.name));
    let start = format!(" __attribute__((constructor(102))) static void {PATCHER}{first}(void) {{");
    let mut pieces = vec![Piece::Enter(2 * first + 1), Piece::text(start)];
    for &(index, edit) in mutants {
        let copy = edit.applied(&outline.text, range.clone());
        // In braces, C++ refuses the same conversions as it does in the table.
        let (open, close) = if copy.starts_with(b"{") { ("", "") } else { ("{", "}") };
        pieces.extend([
            Piece::text(format!("{{ static __typeof__({place}) errflow_new = ")),
            Piece::Enter(2 * index),
        ]);
        pieces.extend([Piece::text(open), Piece::text(copy), Piece::text(close), Piece::Leave]);
        pieces.push(Piece::text(format!(
            "; errflow_patch({}, &{place}, &errflow_new, sizeof errflow_new); }}",
            index + 1
        )));
    }
    pieces.extend([Piece::text(format!("}}\n#line {}\n", outline.line_of(table.end - 1))), Piece::Leave]);
    Splice { range: table.end..table.end, pieces }
}
