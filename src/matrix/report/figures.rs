//! The figures of a matrix: its grid, and how the outputs of wrong cells differ.

use super::grid::{self, list};
use crate::judge;
use crate::matrix::cell::{Cell, Summary, Verdict};
use crate::matrix::distinct::distinct;
use crate::paths::stays_inside;
use crate::report::figure::{Drawing, Figure, Square, Tone};
use crate::subject::result_in;
use std::path::Path;

/// So many different outputs are shown.
const MOST_SHOWN: usize = 12;

fn square(mark: &str, cells: &[&Cell]) -> Square {
    let tone = match cells.iter().map(|cell| cell.verdict()).max() {
        Some(Verdict::Identical) => Tone::Good,
        Some(Verdict::Equivalent) => Tone::Doubtful,
        Some(Verdict::Different | Verdict::Failed) => Tone::Bad,
        _ => Tone::Faint,
    };
    Square { mark: mark.into(), note: grid::kinds(cells.iter().copied()), tone }
}

fn grid(summary: &Summary, cells: &[Cell]) -> Option<Figure> {
    let table = grid::tables(summary, cells).into_iter().next().filter(|_| !cells.is_empty())?;
    let row = |marks: &Vec<String>| {
        let at = |column: &String| -> Vec<_> {
            cells.iter().filter(|cell| cell.row() == marks[0] && cell.column() == *column).collect()
        };
        marks.iter().zip(&table.rows[0]).map(|(mark, column)| square(mark, &at(column))).collect()
    };
    let note = "= is identical and ~ equivalent. Cells with the same letter are wrong in the same way.";
    let rows = table.rows.iter().map(row).collect();
    Some(Figure::new(table.title.trim_end_matches(':'), note, Drawing::Grid { rows }))
}

/// The folder under `outputs` with what a cell was judged by.
fn reference<'a>(summary: &'a Summary, cells: &'a [Cell], cell: &Cell) -> Option<&'a String> {
    let references = || cells.iter().filter(|other| other.reference && other.dataset == cell.dataset);
    let local =
        references().find(|other| other.target == cell.target).and_then(|anchor| anchor.outputs.as_ref());
    local.or(summary.given_outputs.get(&cell.dataset)).or_else(|| references().next()?.outputs.as_ref())
}

pub fn all(summary: &Summary, cells: &[Cell], outputs: &Path) -> Vec<Figure> {
    let wrong: Vec<_> = cells.iter().filter(|cell| cell.verdict() == Verdict::Different).collect();
    let mut figures = Vec::from_iter(grid(summary, cells));
    for key in distinct(&wrong, |cell| (&cell.dataset, cell.group)).into_iter().take(MOST_SHOWN) {
        let members: Vec<_> =
            wrong.iter().copied().filter(|cell| (&cell.dataset, cell.group) == key).collect();
        let Some((right, candidate)) = reference(summary, cells, members[0]).zip(members[0].outputs.as_ref())
        else {
            continue;
        };
        let dataset =
            if summary.datasets.len() > 1 { format!(", data set {}", key.0) } else { String::new() };
        let comparisons = members[0].judgement.comparisons.iter();
        for output in comparisons.filter(|output| output.comparison.verdict == judge::Verdict::Different) {
            if ![right, candidate, &output.name].iter().all(|name| stays_inside(name.as_ref())) {
                continue;
            }
            let files =
                [right, candidate].map(|folder| result_in(&outputs.join(folder), output.name.as_ref()));
            let title = format!("{} on {}{dataset}", output.name, list(&members));
            let drawing = judge::illustrate(&output.comparison, files.each_ref().map(|file| &**file));
            figures.extend(drawing.map(|drawing| Figure::new(title, output.comparison.sentence(), drawing)));
        }
    }
    figures
}
