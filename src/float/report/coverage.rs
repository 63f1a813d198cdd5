//! Says what a run has shown to be right, and where it was blind. This file is pure.

use crate::float::findings::coverage::{BlindSpot, Output};
use crate::report::figure::{Cell, Drawing, Figure, Link, Row, Target};
use crate::report::{Table, count};

/// A table lists so many outputs, and a warning so many places.
const MOST_ROWS: usize = 10;
const MOST_PLACES: usize = 3;
const TITLE: &str = "Correct digits";

fn place(output: &Output) -> String {
    match (&output.file, output.line) {
        (Some(file), Some(line)) => format!("{file}:{line} {}", output.name),
        _ => output.name.clone(),
    }
}

/// Gives the output with the fewest correct digits, of those that count.
fn weakest(outputs: &[Output]) -> Option<&Output> {
    outputs.iter().filter(|output| !output.excused && !output.at_least).min_by_key(|output| output.digits)
}

fn strength(output: &Output) -> impl Ord + use<> {
    (output.excused, output.at_least, output.digits)
}

fn digits(output: &Output) -> String {
    match output {
        Output { at_least: true, .. } => format!("all {} shown", output.digits),
        Output { excused: true, .. } => format!("{} (set aside)", output.digits),
        _ => output.digits.to_string(),
    }
}

pub fn table(outputs: &[Output]) -> Option<Table> {
    let mut shown: Vec<_> = outputs.iter().enumerate().collect();
    shown.sort_by_key(|(_, output)| strength(output));
    shown.truncate(MOST_ROWS);
    shown.sort_by_key(|&(index, _)| index);
    let row =
        |(_, output): (usize, &Output)| vec![place(output), count(output.count, "value"), digits(output)];
    let title = match outputs.len() {
        0 => return None,
        1..=MOST_ROWS => TITLE.into(),
        all => format!("{TITLE}, of the weakest {MOST_ROWS} of {all} outputs"),
    };
    Some(Table { title, rows: shown.into_iter().map(row).collect() })
}

/// The page's table, which has every output, the weakest first.
pub fn figure(outputs: &[Output]) -> Option<Figure> {
    let mut outputs = Vec::from_iter(outputs);
    outputs.sort_by_key(|output| strength(output));
    let row = |output: &Output| {
        let figures =
            [Cell::count(output.count as usize), Cell::Number(digits(output), output.digits.into())];
        let link = output.file.clone().zip(output.line).map(|(file, line)| Link { file, line });
        Row {
            cells: [Cell::Text(place(output))].into_iter().chain(figures).collect(),
            target: link.map(Target::Source),
        }
    };
    let (columns, rows) = (
        ["output", "values", "correct digits"].map(String::from).into(),
        Vec::from_iter(outputs.into_iter().map(row)),
    );
    (!rows.is_empty()).then(|| Figure::new(TITLE, "", Drawing::Table { columns, rows }))
}

pub fn conclusion(checked: u64, outputs: &[Output]) -> String {
    let digits = weakest(outputs)
        .filter(|output| output.digits > 0)
        .map(|output| format!(", at least {}", count(output.digits.into(), "correct digit")));
    format!("{} checked{}", count(checked, "value"), digits.unwrap_or_default())
}

/// Says whether `--min-digits` is met, and why.
pub fn gate(least: u32, outputs: &[Output]) -> (bool, String) {
    match weakest(outputs) {
        _ if outputs.is_empty() => (false, "no output was checked, so --min-digits is not met".into()),
        Some(output) if output.digits < least => (
            false,
            format!(
                "{} has {}, short of --min-digits {least}",
                place(output),
                count(output.digits.into(), "correct digit")
            ),
        ),
        _ => (true, format!("--min-digits {least} is met")),
    }
}

/// `way_out` says what has looked, or could look, where the shadow cannot.
pub fn warning(spots: &[BlindSpot], way_out: &str) -> Option<String> {
    let describe = |spot: &BlindSpot| match spot.line {
        0 => format!("{} ({})", spot.reason, spot.file),
        line => format!("{} ({}:{line})", spot.reason, spot.file),
    };
    let mut distinct: Vec<&BlindSpot> = Vec::new();
    for spot in spots {
        if distinct.len() < MOST_PLACES && distinct.iter().all(|known| known.reason != spot.reason) {
            distinct.push(spot);
        }
    }
    let more = (spots.len() > distinct.len()).then(|| format!(" and {} more", spots.len() - distinct.len()));
    let places: Vec<_> = distinct.into_iter().map(describe).collect();
    (!spots.is_empty()).then(|| {
        format!("the shadow is blind at {}{}; {way_out}", places.join(", "), more.unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_passes_over_checks_and_fails_on_nothing() {
        let output = |digits, excused| Output {
            name: "x".into(),
            file: None,
            line: None,
            count: 1,
            digits,
            excused,
            at_least: false,
        };
        let outputs = [output(0, true), output(12, false)];
        assert_eq!([gate(12, &outputs).0, gate(13, &outputs).0, gate(1, &[]).0], [true, false, false]);
    }
}
