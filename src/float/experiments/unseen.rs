//! The numbers in a run's files that left the program by no way that the runtime watches.

use super::change::Spot;
use super::disturbance::{Disturbance, Movement};
use super::reading::near;
use super::text;
use crate::float::findings::coverage::{BlindSpot, Output};
use crate::float::findings::finding::Type;
use crate::float::lab::{Lab, Run, start_of};
use crate::judge::numbers::{Piece, Printed, pieces};

/// A number with fewer digits may well be part of a message, such as a version.
const COMPUTED_DIGITS: u32 = 5;
/// The numbers of a file after this many are listed together.
const MOST_LISTED: usize = 1000;

fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

fn numbers_of(line: &[u8]) -> impl Iterator<Item = Printed> {
    pieces(line).filter_map(|piece| if let Piece::Number(number) = piece { Some(number) } else { None })
}

/// Names the files that hold more reals than the runtime has checked.
pub fn blind_spots(run: &Run) -> Vec<BlindSpot> {
    let checked: u64 = run.events.outputs.values().map(|output| output.count).sum();
    let has_more = |bytes: &[u8]| {
        let is_computed = |number: &Printed| {
            !number.is_integer && number.value.is_finite() && number.digits() >= COMPUTED_DIGITS
        };
        if is_text(bytes) {
            bytes.len() as u64 > checked * u64::from(COMPUTED_DIGITS)
                && numbers_of(bytes).filter(is_computed).nth(checked as usize).is_some()
        } else {
            checked == 0 && run.events.decisions == 0
        }
    };
    let files = run.outcome.files().into_iter().filter(|(_, path)| has_more(&start_of(path)));
    files
        .map(|(file, _)| BlindSpot { file, line: 0, reason: "a way out that errflow does not know".into() })
        .collect()
}

/// Gives the correct digits of each real in the undisturbed run's files, unless a recorded value stands for it.
pub fn numbers(lab: &Lab, disturbed: &Disturbance) -> Vec<Output> {
    let trials = &disturbed.trials;
    let mut recorded: Vec<_> =
        trials.plain.series.values().flat_map(|series| &series.values).map(|value| value.native).collect();
    recorded.sort_by(f64::total_cmp);
    let output = |name: String, movement: Option<&Movement>, shown: u32| {
        let shift = movement.and_then(|movement| movement.worst.shift());
        let ty = shift.map_or(Type::Double, |shift| shift.precision.into());
        let moved = movement.filter(|_| shift.is_some_and(|shift| shift.passes_last_place()));
        let digits = moved
            .map_or(shown.min(ty.correct_digits(0.0)), |moved| ty.correct_digits(moved.relative_error()));
        let excused = movement.is_some_and(|movement| trials.is_check(lab, &movement.worst));
        Output { name, file: None, line: None, count: 1, digits, excused, at_least: moved.is_none() }
    };
    let mut outputs = Vec::new();
    for (&source, file) in &trials.plain.files {
        let (bytes, first) = (start_of(&file.path), outputs.len());
        if !is_text(&bytes) {
            let numbers = disturbed.of_source(source).filter(|movement| movement.worst.shift().is_some());
            outputs.extend(numbers.map(|movement| output(file.name.clone(), Some(movement), 0)));
            continue;
        }
        for (line, text) in (1..).zip(text::lines(&bytes)) {
            for (index, number) in numbers_of(text).enumerate() {
                let spot = Spot { source, line, number: Some(index) };
                let movement = disturbed.movements.get(&spot);
                let is_recorded =
                    || !near(&recorded, |&value| value, number.value, number.last_place).is_empty();
                if movement.is_some() || !(number.is_integer || trials.varies(spot) || is_recorded()) {
                    let name = match outputs.len() - first {
                        0..MOST_LISTED => format!("{}, line {line}, number {}", file.name, index + 1),
                        _ => format!("{}, further numbers", file.name),
                    };
                    outputs.push(output(name, movement, number.digits()));
                }
            }
        }
    }
    outputs
}
