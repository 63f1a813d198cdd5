//! The matrix as a grid, in which cells that agree share a mark. No I/O.

use crate::matrix::cell::{Cause, Cell, Summary, Verdict};
use crate::matrix::distinct::distinct;
use crate::report::{Table, name_of};

/// How many builds a sentence names.
const NAMED: usize = 4;

/// The cells at one row and column: one for each data set.
type Square<'a> = Vec<&'a Cell>;

/// The names of the first few builds among `cells`.
pub fn list(cells: &[&Cell]) -> String {
    let names = distinct(cells, |cell| cell.name());
    let more =
        names.len().checked_sub(NAMED).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    names[..names.len().min(NAMED)].join(", ") + &more.unwrap_or_default()
}

fn worst<'a>(square: &Square<'a>) -> Option<&'a Cell> {
    square.iter().copied().rev().max_by_key(|cell| cell.verdict())
}

/// How a square is wrong on each data set. Squares with the same signature share a letter.
fn signature<'a>(square: &Square<'a>) -> Vec<Option<(Option<usize>, &'a str)>> {
    let of = |cell: &&'a Cell| match cell.verdict() {
        Verdict::Failed => Some((None, first_line(&cell.judgement.detail))),
        Verdict::Different => Some((cell.group, "")),
        _ => None,
    };
    square.iter().map(of).collect()
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// The mark for an index: A, B, ... Z, AA, AB.
fn letters(index: usize) -> String {
    let before = if index >= 26 { letters(index / 26 - 1) } else { String::new() };
    format!("{before}{}", char::from(b'A' + (index % 26) as u8))
}

/// The causes of some cells by name. A question mark follows one that is only suspected.
pub fn kinds<'a>(cells: impl Iterator<Item = &'a Cell>) -> String {
    let mut causes: Vec<_> = cells.flat_map(|cell| &cell.causes).collect();
    causes.sort_by_key(|cause| (cause.kind, !cause.confirmed));
    causes.dedup_by_key(|cause| cause.kind);
    let name = |cause: &Cause| name_of(cause.kind) + if cause.is_suspicion() { "?" } else { "" };
    causes.into_iter().map(name).collect::<Vec<_>>().join(", ")
}

/// The grid and its key.
pub fn tables(summary: &Summary, cells: &[Cell]) -> Vec<Table> {
    let (rows, columns) = (distinct(cells, Cell::row), distinct(cells, Cell::column));
    let square = |row: &String, column: &String| -> Square {
        cells.iter().filter(|cell| cell.row() == *row && cell.column() == *column).collect()
    };
    let squares: Vec<Vec<_>> =
        rows.iter().map(|row| columns.iter().map(|column| square(row, column)).collect()).collect();
    let mut signatures = Vec::new();
    let mut marks: Vec<(String, Vec<&Square>)> = Vec::new();
    let mut grid = vec![[String::new()].into_iter().chain(columns.iter().cloned()).collect()];
    for (name, squares) in rows.iter().zip(&squares) {
        let mut line = vec![name.clone()];
        for square in squares {
            let mark = match worst(square).map(|cell| (cell.verdict(), cell.reference)) {
                None => String::new(),
                Some((Verdict::Identical, true)) => "ref".into(),
                Some((Verdict::Identical, false)) => "=".into(),
                Some((Verdict::Equivalent, _)) => "~".into(),
                Some((Verdict::Unavailable, _)) => "-".into(),
                Some(_) => {
                    let signature = signature(square);
                    let index =
                        signatures.iter().position(|known| *known == signature).unwrap_or(signatures.len());
                    signatures.extend((index == signatures.len()).then_some(signature));
                    letters(index)
                }
            };
            match marks.iter_mut().find(|(known, _)| *known == mark) {
                Some((_, members)) => members.push(square),
                None => marks.push((mark.clone(), vec![square])),
            }
            let wrong = square.iter().filter(|cell| cell.verdict().is_wrong()).count();
            line.push(if wrong > 0 && square.len() > 1 {
                format!("{mark} {wrong}/{}", square.len())
            } else {
                mark
            });
        }
        grid.push(line);
    }
    marks.retain(|(mark, _)| !["", "ref"].contains(&&**mark));
    marks.sort_by_key(|(mark, _)| (mark.starts_with(char::is_alphabetic), mark.len(), "=~-".find(&**mark)));
    let datasets = summary.datasets.len();
    let several = if datasets > 1 { format!(", on {datasets} data sets") } else { String::new() };
    let key = marks.iter().flat_map(|(mark, squares)| explain(mark, squares, datasets > 1)).collect();
    vec![
        Table { title: format!("Compared with {}{several}:", summary.reference), rows: grid },
        Table { title: "Key:".into(), rows: key },
    ]
}

fn explain(mark: &str, squares: &[&Square], names_dataset: bool) -> Vec<Vec<String>> {
    let Some(example) = squares.first().and_then(|square| worst(square)) else { return Vec::new() };
    let (kinds, verdict) = (kinds(squares.iter().copied().flatten().copied()), name_of(example.verdict()));
    let mut detail = first_line(&example.judgement.detail).to_owned();
    match example.verdict() {
        Verdict::Unavailable => detail.clear(),
        _ if example.judgement.false_positive => detail = format!("the right bytes, but {detail}"),
        _ => {}
    }
    if names_dataset && !detail.is_empty() {
        detail = format!("on {}, {detail}", example.dataset);
    }
    let heading = vec![mark.into(), if kinds.is_empty() { verdict } else { format!("{verdict}: {kinds}") }];
    [heading].into_iter().chain((!detail.is_empty()).then(|| vec![String::new(), detail])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn cell(flags: &str, verdict: &str, group: Option<usize>) -> Cell {
        let cell = json!({
            "id": "", "target": "i686", "compiler": "gcc", "flags": flags, "dataset": "small",
            "reference": false, "verdict": verdict, "detail": "", "false_negative": false,
            "false_positive": false, "comparisons": [], "causes": [], "unexplained": false, "group": group,
        });
        serde_json::from_value(cell).unwrap()
    }

    #[test]
    fn cells_that_are_wrong_in_the_same_way_share_a_letter() {
        let summary = json!({
            "reference": "native", "datasets": ["small"], "notices": [], "incomplete": false,
            "resumed": 0, "builds": 0, "runs": 0,
        });
        let cells = [
            cell("-O0", "identical", None),
            cell("-O1", "different", Some(2)),
            cell("-O2", "different", Some(1)),
            cell("-O3", "different", Some(2)),
        ];
        let tables = tables(&serde_json::from_value(summary).unwrap(), &cells);
        assert_eq!(tables[0].rows[1], ["i686 gcc", "=", "A", "B", "A"]);
        assert_eq!(tables[1].rows, [["=", "identical"], ["A", "different"], ["B", "different"]]);
    }

    #[test]
    fn letters_go_on_after_z() {
        assert_eq!([0, 25, 26, 27, 702].map(letters), ["A", "Z", "AA", "AB", "AAA"]);
    }
}
