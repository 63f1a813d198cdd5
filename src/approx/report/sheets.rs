//! The tables of `approx`: cut short for text, and whole and linked for the page. This file is pure.

use crate::approx::results::{Results, Spot, Variable};
use crate::report::figure::{Cell, Drawing, Figure, Link, Row, Target};
use crate::report::{Table, name_of};
use std::iter::zip;

/// A whole table, whose first row has the headings.
pub struct Sheet {
    table: Table,
    /// How many of the other rows text shows.
    most: usize,
}

fn cell(text: String) -> Cell {
    match text
        .split([' ', '%'])
        .next()
        .and_then(|number| number.parse().ok())
        .filter(|value: &f64| value.is_finite())
    {
        Some(value) => Cell::Number(text, value),
        None => Cell::Text(text),
    }
}

impl Sheet {
    /// It is `None` without any row. Empty columns are left out.
    pub fn new(
        title: impl Into<String>,
        header: &[&str],
        rows: impl Iterator<Item = Vec<String>>,
        most: usize,
    ) -> Option<Self> {
        let rows: Vec<_> = rows.collect();
        let is_used: Vec<_> =
            (0..header.len()).map(|column| rows.iter().any(|row| row[column] != "-")).collect();
        let keep =
            |row: Vec<_>| zip(row, &is_used).filter_map(|(cell, keeps)| keeps.then_some(cell)).collect();
        let header = header.iter().map(|&heading| heading.into()).collect();
        let rows: Vec<_> = [header].into_iter().chain(rows).map(keep).collect();
        (rows.len() > 1).then(|| Self { table: Table { title: title.into(), rows }, most })
    }

    pub fn shortened(self) -> Table {
        let Self { mut table, most } = self;
        let more = table.rows.drain(table.rows.len().min(most + 1)..).count();
        table.rows.extend((more > 0).then(|| vec![format!("and {more} more in --json and the page")]));
        table
    }

    /// A row that starts with a variable or a function leads to it.
    pub fn figure(self, results: &Results, variables: &[Variable]) -> Figure {
        let variables = variables.iter().map(|variable| (variable.full_name(), &variable.spot));
        let regions = results.functions.iter().chain(&results.blocks).filter(|region| region.has_source);
        let places: std::collections::HashMap<_, _> =
            regions.map(|region| (region.name.clone(), &region.spot)).chain(variables).collect();
        self.linked(|_, name| places.get(name.split(", ").next()?).copied())
    }

    /// `place` is given each row's position and its first cell.
    fn linked<'a>(self, place: impl Fn(usize, &str) -> Option<&'a Spot>) -> Figure {
        let link = |spot: &Spot| Target::Source(Link { file: spot.file.clone(), line: spot.line });
        let row = |(index, cells): (usize, Vec<String>)| Row {
            target: place(index, &cells[0]).map(link),
            cells: cells.into_iter().map(cell).collect(),
        };
        let mut rows = self.table.rows.into_iter();
        let columns = rows.next().unwrap_or_default();
        Figure::new(
            self.table.title,
            "",
            Drawing::Table { columns, rows: rows.enumerate().map(row).collect() },
        )
    }
}

/// Gives every variable's verdict, the approximable first.
pub fn verdicts(variables: &[Variable]) -> Option<Figure> {
    let mut variables = Vec::from_iter(variables);
    variables.sort_by_key(|variable| (!variable.is_approximable(), variable.holds != "real"));
    let row = |variable: &&Variable| {
        let (advice, bits) =
            (&variable.advice, variable.share.bits.map_or("-".into(), |bits| bits.to_string()));
        vec![variable.full_name(), name_of(advice.verdict), bits, advice.reason.clone()]
    };
    let sheet =
        Sheet::new("Verdicts", &["variable", "verdict", "bits", "reason"], variables.iter().map(row), 0)?;
    Some(sheet.linked(|index, _| Some(&variables[index].spot)).first())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_drops_empty_columns_and_counts_the_rows_that_do_not_fit() {
        let rows = ["a", "b", "c"].into_iter().map(|name| vec![name.into(), "-".into()]);
        assert_eq!(
            Sheet::new("", &["name", "bits"], rows, 1).unwrap().shortened().rows,
            [["name"], ["a"], ["and 2 more in --json and the page"]]
        );
    }
}
