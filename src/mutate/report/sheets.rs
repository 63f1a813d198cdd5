//! The page's tables of a campaign, which can be sorted and lead to the mutants. This file is pure.

use super::scores::{self, Score};
use crate::mutate::mutant::{Mutant, TestRecord};
use crate::report::figure::{Cell, Drawing, Figure, Row, Target};

pub const BY_FILE: &str = "Score by file";
pub const BY_FUNCTION: &str = "Score by function";

pub fn scores(mutants: &[Mutant], by_function: bool) -> Option<Figure> {
    let row = |Score { file, function, line, killed, survived, score, .. }: Score| {
        let place = line.map_or(file.into(), |line| format!("{file}:{line}"));
        let names = function.map(Cell::text).into_iter().chain([Cell::Text(place)]);
        let figures = [Cell::Percent(score?), Cell::count(killed), Cell::count(survived)];
        let target = Target::Findings { file: file.into(), function: function.map(Into::into), line };
        Some(Row { cells: names.chain(figures).collect(), target: Some(target) })
    };
    let rows: Vec<_> = scores::scores(mutants, by_function).into_iter().filter_map(row).collect();
    let columns = ["function", "file", "score", "killed", "survived"].map(String::from);
    let columns = columns[usize::from(!by_function)..].into();
    let title = if by_function { BY_FUNCTION } else { BY_FILE };
    (!rows.is_empty()).then(|| Figure::new(title, "", Drawing::Table { columns, rows }).first())
}

pub fn tests(tests: &[TestRecord]) -> Option<Figure> {
    let mut tests = Vec::from_iter(tests);
    tests.sort_by_key(|test| (!test.flaky, std::cmp::Reverse(test.kills)));
    let row = |TestRecord { name, seconds, kills, flaky }: &TestRecord| {
        let name = Cell::Text(format!("{name}{}", if *flaky { " (flaky)" } else { "" }));
        let time = seconds.map_or(Cell::text(""), |seconds| Cell::Number(format!("{seconds:.3}"), seconds));
        Row { cells: vec![name, Cell::count(*kills), time], target: None }
    };
    let (columns, rows) =
        (["test", "kills", "seconds"].map(String::from).into(), Vec::from_iter(tests.into_iter().map(row)));
    let note = "A mutant counts for the first test that failed on it.";
    (rows.len() > 1).then(|| Figure::new("Tests", note, Drawing::Table { columns, rows }))
}
